"""Maps computed from the image a tile at a time, at the scale that suits the road, and sampled anywhere."""

from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.windows import Tiles

ROAD_PIXELS = 8.0  # a road's width at the scale that suits it
_TILE = 128
_CACHED_TILES = 512
_SLACK = 16  # a run samples near where it last did


class Imagery(Protocol):
    """An image in square pixels, which can be read at any scale. Its ground resolution is None if not known."""

    size: np.ndarray  # width, height
    metres_per_pixel: float | None

    def read(
        self, left: int, top: int, width: int, height: int, scale: float, *, natural: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a window's (height, width, 3) uint8 RGB and its (height, width) mask of valid pixels.

        The window is in pixels `scale` times as large as the image's, and may overhang the image. Tones are stretched
        to fill the range, or are those of a photograph if `natural`.
        """


def grey(rgb: np.ndarray) -> np.ndarray:
    """Convert (rows, cols, 3) uint8 RGB to (rows, cols) float32 grey from 0 to 1."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255


def scale_for(width: float) -> float:
    """Return the scale at which a road of this width in pixels is about ROAD_PIXELS wide.

    It is rounded to half octaves, so that roads of like width share their tiles, and is at least 0.5.
    """
    return float(2 ** (max(round(2 * np.log2(width / ROAD_PIXELS)), -2) / 2))


class FeatureMaps:
    """Maps that `compute(rgb, valid)` makes from the image, in cached tiles.

    `compute` returns (rows, cols, channels) float32, and looks no farther than `margin` pixels. Tiles lie on a fixed
    grid, so a value never depends on what was read before it.
    """

    def __init__(self, imagery: Imagery, compute: Callable[[np.ndarray, np.ndarray], np.ndarray], margin: int) -> None:
        self._imagery, self._compute, self._margin = imagery, compute, margin
        self._size = max(_TILE, 2 * margin)
        self._tiles = Tiles(self._tile, self._size, _CACHED_TILES * _TILE**2 // self._size**2)
        self._last_window = 0.0, np.zeros(2, int), np.empty((0, 0, 0), np.float32)  # its scale, corner and maps

    def window(self, corner: np.ndarray, size: np.ndarray, scale: float) -> np.ndarray:
        """Return the (rows, cols, channels) maps of a window, whose corner and size are in pixels of this scale."""
        return self._tiles.window(corner, size, scale)

    def hold(self, low: np.ndarray, high: np.ndarray, scale: float) -> None:
        """Make the maps between two corners, in the image's pixels, in one piece for the next calls of `sample`.

        That is quicker than tiles where most of the ground is sampled, and only once.
        """
        corner = np.floor(low / scale - self._margin - _SLACK).astype(int)
        size = np.ceil(high / scale + self._margin + _SLACK).astype(int) - corner
        left, top, width, height = np.r_[corner, size].tolist()
        maps = self._compute(*self._imagery.read(left, top, width, height, scale))
        self._last_window = scale, corner, np.ascontiguousarray(maps, np.float32)

    def sample(self, centres: np.ndarray, headings: np.ndarray, pattern: np.ndarray, scale: float) -> np.ndarray:
        """Return (N, K, channels) means over the R points of a (K, R, 2) pattern, at each of N places.

        The pattern gives distances ahead and to the right, and is turned to each of the (N,) headings in radians. It is
        in the image's own pixels, as are the (N, 2) centres.
        """
        centres, pattern = centres / scale - 0.5, pattern / scale
        last_scale, corner, window = self._last_window
        reach = np.sqrt((pattern[..., 0] ** 2 + pattern[..., 1] ** 2).max())
        low, high = centres.min(axis=0) - reach, centres.max(axis=0) + reach
        if last_scale != scale or (low - 2 < corner).any() or (high + 2 > corner + window.shape[1::-1]).any():
            corner, end = (low - _SLACK).astype(int), (high + _SLACK).astype(int)
            window = self.window(corner, end - corner, scale)
            self._last_window = scale, corner, window
        samples = np.zeros((len(centres), len(pattern), window.shape[2]))
        _add_samples(window, corner, centres, np.ascontiguousarray(headings, float), pattern, samples)
        return np.asarray(samples / pattern.shape[1])

    def _tile(self, scale: float, col: int, row: int) -> np.ndarray:
        size, margin = self._size, self._margin
        read = self._imagery.read(col * size - margin, row * size - margin, size + 2 * margin, size + 2 * margin, scale)
        return np.ascontiguousarray(self._compute(*read)[margin : margin + size, margin : margin + size], np.float32)


@kernel()
def _add_samples(
    window: np.ndarray,
    corner: np.ndarray,
    centres: np.ndarray,
    headings: np.ndarray,
    pattern: np.ndarray,
    samples: np.ndarray,
) -> None:
    for n in range(len(centres)):
        cos, sin = np.cos(headings[n]), np.sin(headings[n])
        for k in range(len(pattern)):
            for r in range(pattern.shape[1]):
                x = centres[n, 0] + pattern[k, r, 0] * cos - pattern[k, r, 1] * sin
                y = centres[n, 1] + pattern[k, r, 0] * sin + pattern[k, r, 1] * cos
                right, down = x - np.floor(x), y - np.floor(y)
                col, row = int(np.floor(x)) - corner[0], int(np.floor(y)) - corner[1]
                for c in range(window.shape[2]):
                    upper = window[row, col, c] * (1 - right) + window[row, col + 1, c] * right
                    lower = window[row + 1, col, c] * (1 - right) + window[row + 1, col + 1, c] * right
                    samples[n, k, c] += upper * (1 - down) + lower * down


def grid_pattern(ahead: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return a (len(right), len(ahead), 2) pattern for `FeatureMaps.sample`.

    It gives one sample for each distance to the right, averaged over the distances ahead.
    """
    pattern = np.empty((len(right), len(ahead), 2))
    pattern[..., 0], pattern[..., 1] = ahead, right[:, None]
    return pattern
