"""Coordinates in north-up pixels that are square on the ground, and the size of those pixels."""

from dataclasses import replace

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike

from orthoscribe.errors import ImageError, UsageError
from orthoscribe.geo.grid import Grid, transform_points

FINEST_PIXEL = 0.005  # metres; a finer one means a wrong coordinate system, and says nothing of the roads
_SQUARE_ENOUGH = 1.02
_MOST_STRETCH = 8.0
_FOOT, _SAME_SIZE = 0.3048, 1.03
_COARSEST_DEGREES = 1e-3


class Frame:
    """Coordinates in pixels that lie north-up and are square on the ground.

    They are the grid's, mirrored or turned by quarters, and with the longer side cut to the shorter.
    """

    def __init__(self, grid: Grid) -> None:
        turned, to_pixels = grid.north_up()
        self._on_earth = replace(turned, crs="EPSG:4326") if _is_in_degrees(turned) else turned
        sides = np.array(self._on_earth.pixel_size())
        if not (np.isfinite(sides).all() and sides.min() > 0):
            raise ImageError(
                f"The image's extent {grid.bounds} does not lie on the Earth in {grid.crs_name}. "
                "Give it the right coordinate system with gdal_edit -a_srs."
            )
        self.grid, self._turned, self._turn = grid, turned, Affine(*to_pixels.ravel().tolist())
        self.stretch = np.ones(2)
        if sides.max() > _SQUARE_ENOUGH * sides.min():
            self.stretch = np.minimum(sides / sides.min(), _MOST_STRETCH)
        self.size: np.ndarray = self.stretch * turned.size  # the width and height

    def from_map(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(self._turned.to_pixels(points) * self.stretch)

    def to_map(self, points: ArrayLike) -> np.ndarray:
        return self._turned.to_map(np.asarray(points) / self.stretch)

    def from_pixels(self, pixels: ArrayLike) -> np.ndarray:
        """From (..., 2) of the image's own pixel coordinates."""
        return np.asarray(transform_points(~self._turn, np.asarray(pixels, float)) * self.stretch)

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        return transform_points(self._turn, np.asarray(points) / self.stretch)

    def pixel_size(self, at: ArrayLike | None = None) -> float:
        """The side on the ground of the square pixel `at` (by default the middle one), in the grid's unit."""
        sides = self._turned.pixel_size(None if at is None else np.asarray(at) / self.stretch)
        return float(np.mean(sides / self.stretch))

    @property
    def metres_per_pixel(self) -> float | None:
        """None where the grid does not say, or cannot be believed."""
        size = float(np.mean(self._on_earth.pixel_size() / self.stretch))
        return size if self._on_earth.unit == "m" and size >= FINEST_PIXEL else None

    @property
    def unknown_units_per_pixel(self) -> float | None:
        """What a world file says of a pixel, if nothing says whether that is in metres or in feet."""
        return self.pixel_size() if self._on_earth.unit == "map units" else None


def _is_in_degrees(grid: Grid) -> bool:
    """Whether a grid that names no coordinate system can only be in longitude and latitude."""
    if grid.unit != "map units":
        return False
    return bool((np.abs(grid.outline) <= (360, 90)).all() and max(grid.pixel_size()) < _COARSEST_DEGREES)


def evident_unit(size: float, metres: float) -> float | None:
    """Metres to the unknown unit of a pixel's `size`, if as metres or as feet it is just the expected `metres`."""
    return next((unit for unit in (1.0, _FOOT) if 1 / _SAME_SIZE < size * unit / metres < _SAME_SIZE), None)


def metres_of(frame: Frame, path: object, expected: float) -> float | None:
    """The side of a pixel, or None for an image that says nothing of it. Where only the unit is unclear, it asks."""
    if (size := frame.unknown_units_per_pixel) is None:
        return frame.metres_per_pixel
    if unit := evident_unit(size, expected):
        return size * unit
    raise UsageError(
        f"The pixels of {path} measure {size:.4g}, but it names no coordinate system, so that may be metres or feet. "
        f"Give the image its system. Or give --pixel-size {size:.4g} for metres or {size * _FOOT:.4g} for feet."
    )
