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
_FOOT = 0.3048  # metres
_SAME_SIZE = 1.03  # the greatest ratio of two pixel sizes that count as the same
_COARSEST_DEGREES = 1e-3


class Frame:
    """Coordinates in pixels that lie north-up and are square on the ground.

    They are the grid's, mirrored or turned by quarters, and with the longer side cut to the shorter.
    """

    def __init__(self, grid: Grid) -> None:
        north_up, to_pixels = grid.north_up()
        self._on_earth = replace(north_up, crs="EPSG:4326") if _is_in_degrees(north_up) else north_up
        sides = np.array(self._on_earth.pixel_size())
        if not (np.isfinite(sides).all() and sides.min() > 0):
            raise ImageError(
                f"The image's extent {grid.bounds} does not lie on the Earth in {grid.crs_name}. "
                "Give it the right coordinate system with gdal_edit -a_srs."
            )
        self.grid = grid
        self._north_up = north_up
        self._to_pixels = Affine(*to_pixels.ravel().tolist())
        self.stretch = np.ones(2)
        if sides.max() > _SQUARE_ENOUGH * sides.min():
            self.stretch = np.minimum(sides / sides.min(), _MOST_STRETCH)
        self.size: np.ndarray = self.stretch * north_up.size  # the width and height

    def from_map(self, points: ArrayLike) -> np.ndarray:
        """Turn (..., 2) map coordinates into the frame's."""
        return np.asarray(self._north_up.to_pixels(points) * self.stretch)

    def to_map(self, points: ArrayLike) -> np.ndarray:
        """Turn (..., 2) coordinates of the frame into map coordinates."""
        return self._north_up.to_map(np.asarray(points) / self.stretch)

    def from_pixels(self, pixels: ArrayLike) -> np.ndarray:
        """Turn (..., 2) of the image's own pixel coordinates into the frame's."""
        return np.asarray(transform_points(~self._to_pixels, np.asarray(pixels, float)) * self.stretch)

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        """Turn (..., 2) coordinates of the frame into the image's own pixel coordinates."""
        return transform_points(self._to_pixels, np.asarray(points) / self.stretch)

    def pixel_size(self, at: ArrayLike | None = None) -> float:
        """Return the side on the ground of the square pixel `at` (by default the middle one), in the grid's unit."""
        sides = self._north_up.pixel_size(None if at is None else np.asarray(at) / self.stretch)
        return float(np.mean(sides / self.stretch))

    @property
    def metres_per_pixel(self) -> float | None:
        """The side of the middle pixel in metres, or None where the grid does not say or cannot be believed."""
        size = float(np.mean(self._on_earth.pixel_size() / self.stretch))
        return size if self._on_earth.unit == "m" and size >= FINEST_PIXEL else None

    @property
    def unknown_units_per_pixel(self) -> float | None:
        """The side of a pixel if the image has map coordinates but no unit, as with a world file; otherwise None."""
        return self.pixel_size() if self._on_earth.unit == "map units" else None


def _is_in_degrees(grid: Grid) -> bool:
    """Whether a grid that names no coordinate system can only be in longitude and latitude."""
    if grid.unit != "map units":
        return False
    return bool((np.abs(grid.outline) <= (360, 90)).all() and max(grid.pixel_size()) < _COARSEST_DEGREES)


def evident_unit(size: float, metres: float) -> float | None:
    """Return the metres in the unknown unit of a pixel's `size`: 1 or 0.3048, or None if it is not evident.

    It is evident if the size, read as metres or as feet, is within 3% of the expected `metres`.
    """
    return next((unit for unit in (1.0, _FOOT) if 1 / _SAME_SIZE < size * unit / metres < _SAME_SIZE), None)


def pixel_size_in_metres(frame: Frame, path: object, expected: float) -> float | None:
    """Return the side of a pixel in metres, or None for an image that says nothing of it.

    Where only the unit is missing, it is taken from the `expected` size in metres. If that does not settle it, a
    `UsageError` that names `path` asks for it.
    """
    if (size := frame.unknown_units_per_pixel) is None:
        return frame.metres_per_pixel
    if unit := evident_unit(size, expected):
        return size * unit
    raise UsageError(
        f"The pixels of {path} measure {size:.4g}, but it names no coordinate system, so that may be metres or feet. "
        f"Give the image its system. Or give --pixel-size {size:.4g} for metres or {size * _FOOT:.4g} for feet."
    )
