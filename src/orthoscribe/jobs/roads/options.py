"""The options of `roads`."""

from dataclasses import dataclass
from math import inf
from os import PathLike

from orthoscribe.errors import UsageError
from orthoscribe.geo.frame import FINEST_PIXEL
from orthoscribe.jobs.roads.model import RoadModel
from orthoscribe.jobs.run.options import BatchOptions

SERVICE_RESOLUTION = 0.5  # metres a pixel. The network looks at 1 m, and finer pixels add alleys and widths


@dataclass(frozen=True, kw_only=True)
class RoadOptions(BatchOptions):
    """What a job that finds roads is given besides its images. Unfit values raise `UsageError`."""

    model: RoadModel | None = None  # in place of the network that ships
    existing: str | PathLike[str] | None = None  # a vector file of the roads that are mapped already
    layer: str | None = None  # of that file
    tolerance: float = 5.0  # metres within which a road counts as mapped
    pixel_size: float | None = None  # in metres; it overrides what the images say

    def __post_init__(self) -> None:
        pixel_size_fits = self.pixel_size is None or FINEST_PIXEL <= self.pixel_size < inf
        if not (0.01 <= self.tolerance < inf and pixel_size_fits):
            raise UsageError(
                f"The tolerance must be 0.01 m or more and a pixel {FINEST_PIXEL} m or more, "
                f"not {self.tolerance} and {self.pixel_size}."
            )
