"""Windowed, cached reading, for any source that can make one window."""

import weakref
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.windows import Tiles, relative_to, warp, window_from_tiles

TILE = 256
_CACHED_TILES = 512  # 128 MB
_STRIP = 2 * TILE  # rows that are converted at once


@dataclass(frozen=True)
class Patch:
    """Pixels with their mask and their place."""

    rgba: np.ndarray  # (rows, cols, 4) uint8, or more bands if restyled; the last is 255 for data and 0 for none
    image_grid: Grid
    left: int
    top: int
    step: int

    @property
    def grid(self) -> Grid:
        """The grid of these pixels."""
        rows, cols, _ = self.rgba.shape
        return self.image_grid.window(self.left, self.top, cols, rows, self.step)

    @property
    def rgb(self) -> np.ndarray:
        """The (rows, cols, 3) colours."""
        return self.rgba[..., :3]

    @property
    def valid(self) -> np.ndarray:
        """The (rows, cols) mask, which is True for data."""
        return self.rgba[..., -1] > 0


class Image(ABC):
    """An image of any size, read a window at a time. Safe to share between threads."""

    path: Location
    grid: Grid
    roles: tuple[str, ...]  # of the stored bands
    overview_factor: int  # of the coarsest overview; 1 if there is none
    channels = 4  # of what `read` gives, with the mask
    keeps_tiles = True  # which is of no use to work that passes over the image once

    def __init__(self) -> None:
        # With no cycle, an image that is dropped closes its files at once. A mosaic may pass through thousands.
        image = weakref.proxy(self)
        self._tiles = Tiles(lambda *key: image.fresh_tile(*key), TILE, _CACHED_TILES)

    @property
    @abstractmethod
    def tones(self) -> tuple[float, float]:
        """The darkest and lightest values that `read` gives, outliers aside."""

    def read(self, left: int, top: int, width: int, height: int, *, step: int = 1) -> Patch:
        """Read a window, given in pixels that are `step` (a power of two) times as large as the image's.

        It may overhang the image, or miss it: there is no data there.
        """
        if step == 1 and not self.keeps_tiles:
            return Patch(self._in_strips(left, top, width, height), self.grid, left, top, step)

        def tile(col: int, row: int) -> np.ndarray:
            if 0 <= col * TILE * step < self.grid.width and 0 <= row * TILE * step < self.grid.height:
                return self._tiles.tile(step, col, row) if self.keeps_tiles else self.fresh_tile(step, col, row)
            return np.zeros((TILE, TILE, self.channels), np.uint8)

        return Patch(window_from_tiles(tile, TILE, left, top, width, height), self.grid, left, top, step)

    def fresh_tile(self, step: int, col: int, row: int) -> np.ndarray:
        """Read the (TILE, TILE, channels) pixels of a tile that touches the image, without the cache."""
        return self._pixels(step, col * TILE, row * TILE, TILE, TILE)

    def _in_strips(self, left: int, top: int, width: int, height: int) -> np.ndarray:
        x, y = max(left, 0), max(top, 0)
        right, bottom = min(left + width, self.grid.width), min(top + height, self.grid.height)
        rgba = np.zeros((height, width, self.channels), np.uint8)
        if right <= x:
            return rgba
        for row in range(y, bottom, _STRIP):
            strip = self._pixels(1, x, row, right - x, min(_STRIP, bottom - row))
            rgba[row - top : row - top + len(strip), x - left : right - left] = strip
        return rgba

    @abstractmethod
    def _pixels(self, step: int, left: int, top: int, width: int, height: int) -> np.ndarray:
        """Return (height, width, channels) bytes for a window whose top-left pixel lies on the image."""

    def forget(self) -> None:
        """Free the cached tiles."""
        self._tiles.clear()

    def close(self) -> None:
        """Free the cached tiles and any open files. A later read opens them again."""
        self.forget()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def unblend_nodata(rgba: np.ndarray) -> np.ndarray:
    """Undo the darkening of pixels that resampling has mixed with nodata, and make the mask all or nothing again.

    The (rows, cols, channels) bytes, whose last channel is the mask, are changed in place and returned.
    """
    alpha = rgba[..., -1]
    mixed = (alpha > 0) & (alpha < 255)
    if mixed.any():
        share = alpha[mixed, None] / 255
        rgba[mixed] = np.where(share >= 0.5, np.minimum(np.rint(rgba[mixed] / share), 255), 0)
    return rgba


def shrunk_to(rgba: np.ndarray, width: int, height: int) -> np.ndarray:
    """Average (rows, cols, channels) bytes, whose last channel is the mask, down to a size. Nodata darkens nothing."""
    if rgba.shape[:2] == (height, width):
        return rgba
    return unblend_nodata(cv2.resize(rgba, (width, height), interpolation=cv2.INTER_AREA))


def resample(image: Image, to_pixels: np.ndarray, width: int, height: int, *, sharp: bool = False) -> np.ndarray:
    """Return the (height, width, 4) RGBA of another grid, whose pixels the (2, 3) matrix takes to the image's.

    `sharp` takes longer, and keeps the fine texture of the colours.
    """
    sides = np.linalg.norm(to_pixels[:, :2], axis=0)
    step = 2 ** max(int(np.log2(sides.min() * 1.001)), 0)
    to_pixels, sides = to_pixels / step, sides / step
    shift = np.rint(to_pixels[:, 2])
    if np.abs(to_pixels - [[1, 0, shift[0]], [0, 1, shift[1]]]).max() < 1e-5:
        return image.read(int(shift[0]), int(shift[1]), width, height, step=step).rgba
    corners = to_pixels @ [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]]
    low, high = np.floor(corners.min(axis=1)) - 4, np.ceil(corners.max(axis=1)) + 4
    rgba = image.read(*map(int, low), *map(int, high - low), step=step).rgba
    if sides.max() > 1.2:
        sigma_x, sigma_y = 0.35 * np.sqrt(np.maximum(sides**2 - 1, 0.01))
        rgba = cv2.GaussianBlur(rgba, (7, 7), sigma_x, sigmaY=sigma_y)
    to_window = relative_to(to_pixels, low)
    result = warp(rgba, to_window, (width, height), outside=0)
    if sharp:
        result[..., :3] = warp(rgba[..., :3], to_window, (width, height), cv2.INTER_CUBIC, outside=0)
    return unblend_nodata(result)
