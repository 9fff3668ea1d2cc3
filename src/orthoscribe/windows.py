"""Rectangles of pixels, and windows cut from a plane that is kept as square tiles."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from itertools import product
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

Tile = TypeVar("Tile")


class Box(NamedTuple):
    """A rectangle of whole pixels, with y down. The column `right` and the row `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def window(self) -> tuple[int, int, int, int]:
        """The left, top, width and height."""
        return self.left, self.top, self.right - self.left, self.bottom - self.top

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of an array that holds it."""
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        """The number of its pixels, which is 0 for the intersection of boxes that lie apart."""
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def grown(self, margin: int) -> "Box":
        """Return the box with `margin` pixels added on every side."""
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def __and__(self, other: "Box") -> "Box":
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def coarsened(self, factor: int) -> "Box":
        """Return the smallest box that covers it, in pixels `factor` times as large."""
        return Box(self.left // factor, self.top // factor, -(-self.right // factor), -(-self.bottom // factor))

    def aligned(self, multiple: int) -> "Box":
        """Return the smallest box that covers it and whose sides lie on multiples of `multiple`."""
        return Box(*(side * multiple for side in self.coarsened(multiple)))

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """Return the slices of its rows and columns in an array of the `outer` box, which must contain it."""
        left, top = outer[:2]
        return slice(self.top - top, self.bottom - top), slice(self.left - left, self.right - left)


def blocks_of(size: tuple[int, int], side: int = 2048) -> list[Box]:
    """Cover an image of this (width, height) with squares, row by row. Those at the right and bottom are cut."""
    corners = product(range(0, size[1], side), range(0, size[0], side))
    return [Box(left, top, left + side, top + side) & Box(0, 0, *size) for top, left in corners]


def warp(
    values: np.ndarray,
    to_values: np.ndarray,
    size: tuple[int, int],
    interpolation: int = cv2.INTER_LINEAR,
    *,
    outside: float | None = None,
) -> np.ndarray:
    """Resample (rows, cols) or (rows, cols, channels) values to a window of this width and height.

    The (2, 3) matrix takes the window's pixel coordinates to those of the values. In both, (0, 0) is the top-left
    corner of the first pixel. Beyond the values lies `outside` or, by default, the nearest of them.
    """
    # OpenCV puts whole numbers at the centres of pixels.
    matrix = np.column_stack([to_values[:, :2], to_values @ [0.5, 0.5, 1] - 0.5])
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, matrix, size, flags=flags, borderMode=border, borderValue=outside or 0)


def relative_to(matrix: np.ndarray, corner: ArrayLike) -> np.ndarray:
    """Change a (2, 3) matrix that leads into a grid, so that it leads into the window with this (left, top)."""
    return np.column_stack([matrix[:, :2], matrix[:, 2] - corner])


def mirrored_into_gaps(picture: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Reflect the data of (bands, rows, cols) over the nodata beside it, so that filters meet no false edge.

    Some of the (rows, cols) must be `valid`. Where a reflection would fall on nodata, the nearest data is taken.
    """
    if valid.all():
        return picture
    rows, cols = valid.shape
    _, nearest = cv2.distanceTransformWithLabels(
        (~valid).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    # The labels count the pixels of data from 1. Such a pixel is its own nearest, and so stays as it is.
    edge = np.concatenate([[0], np.flatnonzero(valid)]).astype(np.int32).take(np.asarray(nearest, np.int32))
    edge_row = edge // cols
    row = np.clip(2 * edge_row - np.arange(rows, dtype=np.int32)[:, None], 0, rows - 1)
    col = np.clip(2 * (edge - edge_row * cols) - np.arange(cols, dtype=np.int32), 0, cols - 1)
    beyond = row * cols + col
    return np.asarray(picture.reshape(len(picture), -1).take(np.where(valid.take(beyond), beyond, edge), axis=1))


def window_from_tiles(
    tile: Callable[[int, int], np.ndarray], size: int, left: int, top: int, width: int, height: int
) -> np.ndarray:
    """Return a (height, width, ...) copy of a window, which must not be empty, from square tiles.

    `tile(col, row)` gives the (size, size, ...) array of one tile.
    """
    window = None
    for row in range(top // size, (top + height - 1) // size + 1):
        for col in range(left // size, (left + width - 1) // size + 1):
            x, y = col * size - left, row * size - top
            part = tile(col, row)[max(-y, 0) : height - y, max(-x, 0) : width - x]
            if window is None:
                window = np.empty((height, width, *part.shape[2:]), part.dtype)
            window[max(y, 0) : y + size, max(x, 0) : x + size] = part
    assert window is not None
    return window


class Tiles(Generic[Tile]):
    """A cache of the last `capacity` tiles that `make(*key, col, row)` made. No two threads make the same one."""

    def __init__(self, make: Callable[..., Tile], size: int, capacity: int) -> None:
        self._make, self._size, self._capacity = make, size, capacity
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[Tile]]] = OrderedDict()
        self._lock = threading.Lock()

    def tile(self, *key: Hashable) -> Tile:
        """Return the tile for `(*key, col, row)`. It is shared, so it must not be changed."""
        with self._lock:
            lock, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._capacity:
                self._slots.popitem(last=False)
        with lock:
            if not made:
                made.append(self._make(*key))
        return made[0]

    def window(self: "Tiles[np.ndarray]", corner: np.ndarray, size: np.ndarray, *key: Hashable) -> np.ndarray:
        """Return a (height, width, ...) copy of a window.

        `corner` is its (left, top), and `size` its (width, height).
        """
        return window_from_tiles(
            lambda col, row: self.tile(*key, col, row), self._size, *corner.tolist(), *size.tolist()
        )

    def clear(self) -> None:
        """Free all the tiles."""
        with self._lock:
            self._slots.clear()
