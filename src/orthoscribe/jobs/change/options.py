"""What counts as change."""

from dataclasses import dataclass
from math import inf

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid

_USUAL_WIDTH, _USUAL_SHIFT = 1.5, 5.0  # metres
_FEW_PIXELS = 3  # of the coarser year. Neither the width nor the shift is less by default
_AREA_PER_WIDTH = 2  # squares of the least width, in the least area
_ASSUMED_PIXEL = 0.25  # metres, for a map that is not georeferenced


def pixel_metres(grid: Grid) -> tuple[float, float]:
    """Return the width and height of a grid's pixels in metres. Map units of no known kind are taken for metres."""
    return (_ASSUMED_PIXEL, _ASSUMED_PIXEL) if grid.unit == "px" else grid.pixel_size()


@dataclass(frozen=True)
class Limits:
    """The least that counts as change, and the most that counts as a shift."""

    min_width: float  # metres
    min_area: float  # square metres
    max_shift: float  # metres


@dataclass(frozen=True, kw_only=True)
class ChangeOptions:
    """The limits that the user set. Unfit ones raise `UsageError`."""

    min_width: float | None = None
    min_area: float | None = None
    max_shift: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < inf:
                raise UsageError(f"--{name.replace('_', '-')} must be 0 or more, not {value}.")

    def limits(self, grids: list[Grid]) -> Limits:
        """Return the limits, with the usual one for maps on these grids in place of each that was not set."""
        few_pixels = _FEW_PIXELS * max(max(pixel_metres(grid)) for grid in grids)
        width = max(_USUAL_WIDTH, few_pixels) if self.min_width is None else self.min_width
        area = _AREA_PER_WIDTH * width**2 if self.min_area is None else self.min_area
        return Limits(width, area, max(_USUAL_SHIFT, few_pixels) if self.max_shift is None else self.max_shift)
