"""The options of `segment`."""

from dataclasses import dataclass
from os import PathLike

from orthoscribe.jobs.run.options import BatchOptions


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(BatchOptions):
    """What a segment job is to write, and how the model is to be run."""

    objects: bool = False  # whether to write each object as a polygon
    shape: str | None = None  # of the objects: "smooth" or "square"; by default square only for `buildings`
    probability: bool = False  # whether to write each pixel's probability
    zones: str | PathLike[str] | None = None  # a vector file of polygons to report on
    layer: str | None = None  # of the zones' file
    zone_name: str | None = None  # the field that names the zones
    title: str | None = None  # of the page on the zones
    date: str | None = None  # of the imagery, in any words, for that page
    height: str | PathLike[str] | None = None  # a canopy height model, as a file or a folder
    min_height: float | None = None  # in metres; what is lower is left out
    effort: str | None = None  # by default the one that the model was taught at
    pixel_size: float | None = None  # in metres; it overrides what the images say
