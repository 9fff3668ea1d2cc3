"""What the ground looks like around each cell: its colour, its texture, its land cover and its edges."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.pretrained.cover import BUILDING, CLASSES, cover_maps
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.windows import Tiles, mirrored_into_gaps

FEATURES = 4 + CLASSES  # colour, texture and land cover, each in about the least difference that means something
ROOF = 4 + BUILDING
TENSOR = slice(FEATURES, FEATURES + 3)  # the colour's structure tensor: xx, xy and yy
DATA = FEATURES + 3  # 1 on the image's data
_CELL_METRES = 0.35  # a shore or a wood has no finer outline, and the cover network knows this scale
_TILE, _MARGIN, _CACHED_TILES = 160, 24, 64
_COLOUR_UNITS, _TEXTURE_UNIT = np.array([5, 2, 2], np.float32), 0.3
COVER_UNIT = 0.15


class GroundWindow(NamedTuple):
    """A window of the ground. Within it, places are in cells, whose centres are at whole numbers."""

    values: np.ndarray  # (rows, cols, channels) float32
    corner: np.ndarray  # (2,) in cells of the whole image
    cell: float  # pixels

    def to_cells(self, pixels: np.ndarray) -> np.ndarray:
        """Convert (..., 2) of the image's pixels to the window's cells."""
        return np.asarray(pixels / self.cell - 0.5 - self.corner)

    def to_pixels(self, cells: np.ndarray) -> np.ndarray:
        """Convert (..., 2) of the window's cells to the image's pixels."""
        return np.asarray((cells + self.corner + 0.5) * self.cell)

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Return the (..., channels) values of the cells nearest to (..., 2) places."""
        inside = np.clip(np.rint(cells), 0, np.subtract(self.values.shape[1::-1], 1)).astype(int)
        cols, rows = inside[..., 0], inside[..., 1]
        return np.asarray(self.values[rows, cols])


class Ground:
    """An image's ground in cached tiles on a fixed grid, so that no value depends on what was read before."""

    def __init__(self, imagery: Imagery) -> None:
        self._imagery = imagery
        self.cell = float(2 ** max(round(np.log2(_CELL_METRES / (imagery.metres_per_pixel or np.inf) + 1e-9)), 0))
        self._tiles = Tiles(self._tile, _TILE, _CACHED_TILES)
        self._reader = ThreadPoolExecutor(1)
        self._reading: Future[GroundWindow] | None = None

    def around(self, pixels: np.ndarray, margin: float, cell: float) -> GroundWindow:
        """Return the window of cells of this size that holds (N, 2) pixels, and `margin` cells around them."""
        corner = np.floor(pixels.min(axis=0) / cell - margin).astype(int)
        size = np.ceil(pixels.max(axis=0) / cell + margin).astype(int) - corner
        return GroundWindow(self._tiles.window(corner, size, cell), corner, cell)

    def prefetch(self, pixel: np.ndarray) -> None:
        """Read the tiles around a point in the background, unless others are still being read."""
        if self._reading is None or self._reading.done():
            self._reading = self._reader.submit(self.around, pixel[None], 0.6 * _TILE, self.cell)

    def close(self) -> None:
        """End the reading in the background."""
        self._reader.shutdown()

    def _tile(self, cell: float, col: int, row: int) -> np.ndarray:
        side = _TILE + 2 * _MARGIN
        rgb, valid = self._imagery.read(col * _TILE - _MARGIN, row * _TILE - _MARGIN, side, side, cell, natural=True)
        core = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        if not valid[core].any():
            return np.zeros((_TILE, _TILE, DATA + 1), np.float32)
        data = cv2.morphologyEx(valid.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        picture = mirrored_into_gaps(np.moveaxis(rgb, -1, 0), valid)
        return np.ascontiguousarray(np.dstack([*_features(picture), data])[core], np.float32)


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Return (rows, cols, ...) values under a Gaussian of `sigma` cells."""
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma))


def gradients(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how much (rows, cols, ...) float32 values grow with each cell to the right, and with each cell down."""
    return cv2.Scharr(values, -1, 1, 0, scale=1 / 32), cv2.Scharr(values, -1, 0, 1, scale=1 / 32)


def _features(picture: np.ndarray) -> list[np.ndarray]:
    rgb = cv2.merge(list(picture))
    colour = blurred(cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) / _COLOUR_UNITS, 0.7)
    right, down = gradients(colour)
    tensor = np.dstack([each.sum(axis=2) for each in (right * right, right * down, down * down)])
    roughness = np.log(blurred(np.sqrt(tensor[..., 0] + tensor[..., 2]), 1.0) + 0.03)
    texture = cv2.morphologyEx(roughness, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))  # a border itself is no texture
    cover = cover_maps(picture, 1.0).likelihoods_at(1, slice(CLASSES))
    return [colour, texture / _TEXTURE_UNIT, np.moveaxis(cover, 0, -1) / COVER_UNIT, blurred(tensor, 0.7)]
