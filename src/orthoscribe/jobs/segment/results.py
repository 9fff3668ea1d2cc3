"""What a segment job reports."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orthoscribe.geo.locations import Location
from orthoscribe.jobs.report.zone_figures import ZoneResult


class ImageResult(NamedTuple):
    """The figures of one image. Areas are in the square of the `unit`."""

    image: Location
    cover: float  # the target's share of the data, from 0 to 1
    target_area: float
    imaged_area: float
    unit: str  # "m", "map units" or "px"
    objects: int | None  # the polygons in its own file, or None if that was not asked for
    class_areas: dict[str, float]  # by the classes' names


@dataclass
class SegmentResult:
    """The figures of a whole job, and the files that it wrote.

    In the totals, ground and objects that several files show count once. Areas are in the square of the `unit`.
    With several classes, the `cover`, the `target_area` and the `objects` are those of them all together.
    """

    cover: float = 0.0
    target_area: float = 0.0
    imaged_area: float = 0.0
    unit: str = "m"
    objects: int | None = None  # None unless objects or zones were asked for
    class_areas: dict[str, float] = field(default_factory=dict)  # by the classes' names
    class_shares: dict[str, float] = field(default_factory=dict)  # of the imaged area
    class_objects: dict[str, int] = field(default_factory=dict)  # of the classes of things, if they were counted
    images: list[ImageResult] = field(default_factory=list)
    zones: list[ZoneResult] = field(default_factory=list)
    unlike: list[Location] = field(default_factory=list)  # images that are unlike the taught ones
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


class ResultWithObjects(NamedTuple):
    """A job's result with its objects in memory. Each is whole, however many files it lies on, and is there once."""

    summary: SegmentResult
    polygons: np.ndarray  # (N,) on the first image's map, or in its pixels if it has no georeferencing
    confidences: np.ndarray  # (N,) from 0 to 1
    classes: np.ndarray  # (N,) numbers in the model's legend, from 1
