"""An image as the engines see it: square pixels and even tones, however it was stored."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.image import Image, resampled

FINEST_PIXEL = 0.005  # metres; a finer one means a wrong coordinate system, and says nothing of the roads
_SQUARE_ENOUGH = 1.02
_MOST_STRETCH = 8.0
_WELL_EXPOSED = 180
_LEAST_TONE_RANGE = 64  # stretching a flat picture any further would only show its noise


class Frame:
    """Coordinates in pixels that are square on the ground: the grid's, with the longer side cut to the shorter."""

    def __init__(self, grid: Grid) -> None:
        sides = np.array(grid.pixel_size())
        if not (np.isfinite(sides).all() and sides.min() > 0):
            raise ImageError(
                f"The image's extent {grid.bounds} does not lie on the Earth in {grid.crs_name}. "
                "Give it the right coordinate system with gdal_edit -a_srs."
            )
        self.grid = grid
        self.stretch = np.ones(2)
        if sides.max() > _SQUARE_ENOUGH * sides.min():
            self.stretch = np.minimum(sides / sides.min(), _MOST_STRETCH)

    def from_map(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(self.grid.to_pixels(points) * self.stretch)

    def to_map(self, points: ArrayLike) -> np.ndarray:
        return self.grid.to_map(np.asarray(points) / self.stretch)

    def pixel_size(self, at: ArrayLike | None = None) -> float:
        """The side on the ground of the square pixel `at` (by default the middle one), in the grid's unit."""
        return float(
            np.mean(self.grid.pixel_size(None if at is None else np.asarray(at) / self.stretch) / self.stretch)
        )

    @property
    def metres_per_pixel(self) -> float | None:
        """None where the grid does not say, or cannot be believed."""
        return size if self.grid.unit == "m" and (size := self.pixel_size()) >= FINEST_PIXEL else None


class Plane:
    """An image in its `Frame`, to be read at any scale. `metres_per_pixel` overrides what its grid says."""

    def __init__(self, image: Image, metres_per_pixel: float | None = None) -> None:
        self.image = image
        self.frame = Frame(image.grid)
        self.size: np.ndarray = self.frame.stretch * [image.grid.width, image.grid.height]
        self.metres_per_pixel = metres_per_pixel or self.frame.metres_per_pixel
        low, high = image.tones
        span, levels = max(high - low, _LEAST_TONE_RANGE), np.arange(256)
        self._stretched = _table((levels - (low + high) / 2) * 255 / span + 127.5)
        # A well exposed picture stays as it is. A dull one moves toward that, by as much as it falls short.
        lack = max(1 - span / _WELL_EXPOSED, 0)
        self._natural = _table((levels - (low + high) / 2) / (1 - lack) + (low + high) / 2 * (1 - lack) + 120 * lack)

    def read(
        self, left: int, top: int, width: int, height: int, scale: float, *, natural: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """RGB (height, width, 3) and its mask, in pixels `scale` times as large as the frame's. Nodata is mid-grey.

        Tones are stretched to the full range or, if `natural`, are those of a well exposed photograph.
        """
        x, y = scale / self.frame.stretch
        rgba = resampled(self.image, np.array([[x, 0, left * x], [0, y, top * y]]), width, height)
        alpha = cv2.extractChannel(rgba, 3)
        rgb = cv2.LUT(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), self._natural if natural else self._stretched)
        return cv2.copyTo(rgb, alpha, np.full_like(rgb, 128)), alpha > 0


def _table(tones: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(np.rint(tones), 0, 255), np.uint8)
