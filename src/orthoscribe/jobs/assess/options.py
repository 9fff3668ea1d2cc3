"""The options of `sample` and `score`."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

from orthoscribe.errors import UsageError

_USUAL_PRECISION = 2.0  # percentage points
_FEWEST_POINTS = 20
_MOST_POINTS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    """How many points are drawn, and from what. Unfit values raise `UsageError`."""

    later: Path | None = None  # the mask or folder of a later year, for a sample of change
    precision: float | None = None  # percentage points either way, at 95% confidence
    points: int | None = None  # how many, in place of a precision
    seed: int = 0
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.precision is not None and self.points is not None:
            raise UsageError("Give the precision or the number of points, not both.")
        precision_fits = self.precision is None or 0.1 <= self.precision <= 50
        points_fit = self.points is None or _FEWEST_POINTS <= self.points <= _MOST_POINTS
        if not precision_fits or not points_fit or self.seed < 0:
            raise UsageError(
                f"The precision is from 0.1 to 50 percentage points, the points from {_FEWEST_POINTS} to "
                f"{_MOST_POINTS:,}, and the seed 0 or more."
            )

    @property
    def margin_of_error(self) -> float:
        """The precision that was asked for, or else the usual one, as a share of the area."""
        return (_USUAL_PRECISION if self.precision is None else self.precision) / 100


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    """How a result is set against its reference. An unfit tolerance raises `UsageError`."""

    area: Path | None = None  # a vector file of the plots to which masks and objects are limited
    layer: str | None = None  # of the reference
    area_layer: str | None = None  # of the area's file
    class_field: str | None = None  # that has the class of each polygon of the reference
    classes: str | PathLike[str] | Mapping[Any, Any] | None = None  # the name of each value in the reference
    tolerance: float = 5.0  # metres within which two lines agree, or pixels without a coordinate system
    later: Path | None = None  # the mask or folder of a later year, for a sample of change

    def __post_init__(self) -> None:
        if not 0 < self.tolerance < inf:
            raise UsageError(f"The tolerance must be above 0, not {self.tolerance}.")
