"""Views that are too wide to read at once, for want of overviews. They fill in while they are asked for."""

import math
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe import right_of_way
from orthoscribe.errors import ImageError
from orthoscribe.geo.raster.image import TILE, Image, unblend_nodata
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic

_QUICK_SIDE, _QUICK_FILES = 2048, 3  # stored pixels and files, across a tile that is read while the page waits
_MOST_CANVASES = 400  # 100 MB
_REQUEST_LIFETIME = 4.0  # seconds for which a tile is worked on after it was asked for


class _Canvas(NamedTuple):
    rgba: np.ndarray
    missing: dict[tuple[int, int], None]  # the rows and columns of tiles at the coarsest level that is read directly


class Overviews:
    """An image's tiles at every level. A tile's pixels are 2 to the power of its level times the image's."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self._coarsest = coarsest_level(image)
        side = _QUICK_SIDE * image.overview_factor
        if isinstance(image, Mosaic):
            side = min(side, max(_QUICK_SIDE, _QUICK_FILES * image.rasters[0].grid.width))
        self._direct_level = int(np.log2(side / TILE))
        self._canvases: OrderedDict[tuple[int, int, int], _Canvas] = OrderedDict()
        self._requested: dict[tuple[int, int, int], float] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def tile(self, level: int, col: int, row: int) -> tuple[np.ndarray, bool]:
        """Return a tile as (TILE, TILE, 4) RGBA, and whether it is complete. If not, it fills in meanwhile."""
        if level <= self._direct_level or self._coarsest <= self._direct_level + 1:
            return self._image.read(col * TILE, row * TILE, TILE, TILE, step=2**level).rgba, True
        with self._lock:
            canvas = self._canvas(level, col, row)
            if canvas.missing:
                self._requested[level, col, row] = time.monotonic()
                if self._thread is None:
                    self._thread = threading.Thread(target=self._fill, daemon=True)
                    self._thread.start()
            return canvas.rgba.copy(), not canvas.missing

    def close(self) -> None:
        """Stop filling in tiles, and wait until that has ended."""
        with self._lock:
            self._requested.clear()
            thread = self._thread
        if thread:
            thread.join()

    def _canvas(self, level: int, col: int, row: int) -> _Canvas:
        if (level, col, row) not in self._canvases:
            count = 2 ** (level - self._direct_level)
            span = TILE * 2**self._direct_level
            grid = self._image.grid
            rows = range(max(row * count, 0), min((row + 1) * count, math.ceil(grid.height / span)))
            cols = range(max(col * count, 0), min((col + 1) * count, math.ceil(grid.width / span)))
            blank = np.zeros((TILE, TILE, 4), np.uint8)
            self._canvases[level, col, row] = _Canvas(blank, dict.fromkeys(product(rows, cols)))
            if len(self._canvases) > _MOST_CANVASES:
                self._canvases.popitem(last=False)
        self._canvases.move_to_end((level, col, row))
        return self._canvases[level, col, row]

    def _next(self) -> tuple[int, int] | None:
        """Return the (row, column) to read next: of the closest view still wanted, row by row as strips are stored."""
        with self._lock:
            self._requested = {
                key: at for key, at in self._requested.items() if at > time.monotonic() - _REQUEST_LIFETIME
            }
            wanted = []
            for level, col, row in self._requested:
                if missing := self._canvas(level, col, row).missing:
                    wanted.append((level, next(iter(missing))))
            if not wanted:
                self._thread = None
                return None
            _, place = min(wanted)
            return place

    def _fill(self) -> None:
        while place := self._next():
            row, col = place
            part: np.ndarray = np.zeros((TILE, TILE, 4), np.uint8)
            with suppress(ImageError):  # it stays blank, and is reported when it is worked on
                part = self._image.fresh_tile(2**self._direct_level, col, row)
            with self._lock:
                for level in range(self._direct_level + 1, self._coarsest + 1):
                    count = 2 ** (level - self._direct_level)
                    side = max(len(part) // 2, 1)
                    part = cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA)
                    canvas = self._canvas(level, col // count, row // count)
                    x, y = (index % count * TILE // count for index in (col, row))
                    canvas.rgba[y : y + side, x : x + side] = unblend_nodata(part.copy())
                    canvas.missing.pop(place, None)
            right_of_way.give()


def coarsest_level(image: Image) -> int:
    """Return the level at which one tile shows the whole image."""
    return max(int(np.ceil(np.log2(max(image.grid.width, image.grid.height) / TILE))), 0)
