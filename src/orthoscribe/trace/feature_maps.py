"""Maps computed from the image a tile at a time, at the scale that suits the road, and sampled anywhere."""

from collections.abc import Callable
from typing import Protocol

import cv2
import numba
import numpy as np

from orthoscribe.windows import Tiles

ROAD_PIXELS = 8.0  # a road's width at the scale that suits it
_TILE = 128
_CACHED_TILES = 512
_SLACK = 16  # a run samples near where it last did


class Imagery(Protocol):
    size: np.ndarray  # width, height
    metres_per_pixel: float | None

    def read(
        self, left: int, top: int, width: int, height: int, scale: float, *, natural: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """RGB (height, width, 3) uint8 and its mask, in pixels `scale` times as large. It may overhang the image.

        Tones fill the range, or are a photograph's if `natural`.
        """


def grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255


def scale_for(width: float) -> float:
    """In half octaves, so that roads of like width share their tiles."""
    return float(2 ** (max(round(2 * np.log2(width / ROAD_PIXELS)), -2) / 2))


class FeatureMaps:
    """`compute(rgb, valid)` gives (rows, cols, channels) float32, and looks no farther than `margin` pixels.

    Tiles lie on a fixed grid, so a value never depends on what was read before it.
    """

    def __init__(self, imagery: Imagery, compute: Callable[[np.ndarray, np.ndarray], np.ndarray], margin: int) -> None:
        self._imagery, self._compute, self._margin = imagery, compute, margin
        self._size = max(_TILE, 2 * margin)
        self._tiles = Tiles(self._tile, self._size, _CACHED_TILES * _TILE**2 // self._size**2)
        self._last_window = (
            0.0,
            np.zeros(2, int),
            np.empty((0, 0, 0), np.float32),
        )  # the last window, its scale and corner

    def window(self, corner: np.ndarray, size: np.ndarray, scale: float) -> np.ndarray:
        return self._tiles.window(corner, size, scale)

    def sample(self, centres: np.ndarray, headings: np.ndarray, pattern: np.ndarray, scale: float) -> np.ndarray:
        """(N, K, channels): at each of N places, the means over the R points of a (K, R, 2) pattern.

        The pattern gives distances ahead and to the right, in the image's own pixels, as do the centres.
        """
        centres, pattern = centres / scale - 0.5, pattern / scale
        last_scale, corner, window = self._last_window
        if last_scale != scale or not _covers(window, corner, centres, pattern):
            reach = np.hypot(*pattern.T).max() + _SLACK
            corner, end = (centres.min(axis=0) - reach).astype(int), (centres.max(axis=0) + reach).astype(int)
            window = self.window(corner, end - corner, scale)
            self._last_window = scale, corner, window
        return _sample(window, corner, centres, np.ascontiguousarray(headings, float), pattern)

    def _tile(self, scale: float, col: int, row: int) -> np.ndarray:
        size, margin = self._size, self._margin
        read = self._imagery.read(col * size - margin, row * size - margin, size + 2 * margin, size + 2 * margin, scale)
        return np.ascontiguousarray(self._compute(*read)[margin : margin + size, margin : margin + size], np.float32)


@numba.njit(cache=True, nogil=True)
def _covers(window: np.ndarray, corner: np.ndarray, centres: np.ndarray, pattern: np.ndarray) -> bool:
    reach = np.sqrt((pattern[..., 0] ** 2 + pattern[..., 1] ** 2).max()) + 2
    for x, y in centres:
        if not (
            reach <= x - corner[0] <= window.shape[1] - reach and reach <= y - corner[1] <= window.shape[0] - reach
        ):
            return False
    return True


@numba.njit(cache=True, nogil=True)
def _sample(
    window: np.ndarray, corner: np.ndarray, centres: np.ndarray, headings: np.ndarray, pattern: np.ndarray
) -> np.ndarray:
    samples = np.zeros((len(centres), len(pattern), window.shape[2]))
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
    return np.asarray(samples / pattern.shape[1])


def grid_pattern(ahead: np.ndarray, right: np.ndarray) -> np.ndarray:
    """One sample for each distance to the right, averaged over the distances ahead."""
    pattern = np.empty((len(right), len(ahead), 2))
    pattern[..., 0], pattern[..., 1] = ahead, right[:, None]
    return pattern
