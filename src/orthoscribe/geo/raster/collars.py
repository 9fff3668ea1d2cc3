"""Collars that a file does not declare: plain black or white that fills its rectangle where nothing was photographed.

They are told from shadows, roofs and dark backgrounds by their place, size and edge, in a coarse look at the whole.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from rasterio.windows import Window

from orthoscribe.geo.grid import Grid

# From a window and the shape to pick it in, to its (bands, rows, cols) colours as stored and its declared data.
Picker = Callable[[Window, tuple[int, int]], tuple[np.ndarray, np.ndarray]]

LOOKED_AT_WHOLE = 2048  # pixels a side. Anything larger is first probed
_FEWEST_CELLS, _MOST_CELLS, _CELL = 512, 2048, 8  # of the look a side, and the pixels of a cell between those
_PROBES, _PROBE = 9, 64  # a side, and the pixels a side of each
_WHITES = (1, 255, 1023, 2047, 4095, 16383, 32767, 65535)
_NOISE, _RINGING = 3, 20  # of 8-bit values after lossy compression: within a collar, and at its edge
_BLOCK = 8  # pixels, over which such compression smears an edge
_LEAST_STEP = 12 / 255  # from a collar to the picture beside it
_LEAST_CONTACT = 0.4  # with the image's edge, as a share of its shorter side
_ROOF, _GAP, _GAP_PIXELS = 50.0, 100.0, 256  # metres that a plain roof may measure, and the side of a sure gap
_AROUND = np.ones((3, 3), np.uint8)


class Collar(NamedTuple):
    level: float
    tolerance: float
    near: np.ndarray  # the cells of the look in or beside it

    def within(self, colours: np.ndarray, window: Window, grid: Grid) -> np.ndarray:
        """Which pixels of the (bands, rows, cols) colours, picked from this window, belong to it."""
        rows = _cells_at(window.row_off, window.height, colours.shape[1], self.near.shape[0] / grid.height)
        cols = _cells_at(window.col_off, window.width, colours.shape[2], self.near.shape[1] / grid.width)
        near = self.near.take(rows, axis=0, mode="clip").take(cols, axis=1, mode="clip")
        return near & _plain(colours, self.level, self.tolerance) if near.any() else near


def find_collars(pick: Picker, grid: Grid, overview_factor: int) -> list[Collar]:
    """At most one black and one white collar. A georeferenced image that is wholly black or white is all collar."""
    if max(grid.size) > LOOKED_AT_WHOLE * overview_factor and not _probes_find_plain_ground(pick, grid):
        return []
    longer = max(grid.size)
    cells = min(max(longer // _CELL, _FEWEST_CELLS), _MOST_CELLS, longer)
    cols, rows = (-(-side * cells // longer) for side in grid.size)
    colours, valid = pick(Window(0, 0, *grid.size), (rows, cols))
    found = (_collar(colours, valid, level, grid) for level in _levels(colours, valid))
    return [collar for collar in found if collar]


def _cells_at(start: float, length: float, count: int, cells_a_pixel: float) -> np.ndarray:
    return np.asarray((start + (np.arange(count) + 0.5) * length / count) * cells_a_pixel, int)


def _noise(colours: np.ndarray) -> int:
    return _NOISE if colours.dtype == np.uint8 else 0


def _plain(colours: np.ndarray, level: float, tolerance: float) -> np.ndarray:
    return np.asarray((colours.max(axis=0) <= level + tolerance) & (colours.min(axis=0) >= level - tolerance))


def _levels(colours: np.ndarray, valid: np.ndarray) -> list[float]:
    """The stored values that could be black and white. Below zero lie fill values such as -9999."""
    if colours.dtype == np.uint8:
        return [0.0, 255.0]
    values = colours[:, valid]
    values = values[np.isfinite(values)]
    if not values.size:
        return []
    low, high = float(values.min()), float(values.max())
    return [min(low, 0.0), high] if high > max(low, 0) or high in _WHITES else [min(low, 0.0)]


def _probes_find_plain_ground(pick: Picker, grid: Grid) -> bool:
    """The probes are squares within the image, and lines along its edge, where a collar may be thin."""
    width, height = np.minimum(grid.size, _PROBE).tolist()
    lefts, tops = (np.linspace(0, side, _PROBES, dtype=int) for side in (grid.width - width, grid.height - height))
    for top, left in product(tops.tolist(), lefts.tolist()):
        colours, valid = pick(Window(left, top, width, height), (height, width))
        edges = {0: top == 0, -1: top == tops[-1]}, {0: left == 0, -1: left == lefts[-1]}
        for level in _levels(colours, valid):
            plain = _plain(colours, level, _noise(colours)) & valid
            lines = [plain.take(end, axis) for axis in (0, 1) for end, on_edge in edges[axis].items() if on_edge]
            if plain.all() or any(line.all() for line in lines):
                return True
    return False


def _collar(colours: np.ndarray, valid: np.ndarray, level: float, grid: Grid) -> Collar | None:
    plain = _plain(colours, level, _noise(colours)) & valid
    if not plain.any():
        return None
    picture = valid & ~plain
    if not picture.any():
        is_blank = grid.georeferenced and (len(colours) > 1 or (colours[:, valid] == level).all())
        return Collar(level, _noise(colours), plain) if is_blank else None
    patches = _large_patches(plain, valid, grid, white=level > 0)
    if not patches or not _is_photograph(colours, picture, grid):
        return None
    distances = np.abs(colours.astype(float) - level).max(axis=0)
    contrast = 255 if colours.dtype == np.uint8 else np.nanpercentile(distances[picture], 99)
    collar, ringing = np.zeros_like(plain), int(np.ceil(_BLOCK * max(plain.shape) / max(grid.size)))  # cells
    for patch in patches:
        _, _, width, height = cv2.boundingRect(patch.view(np.uint8))
        beside, farther = (distances[_ring(patch, cells) & picture] for cells in (ringing, 3 * ringing + 1))
        solid = len(beside) <= 4 * (width + height)  # unlike a map's paper, or the ground among cells
        # What is merely over- or underexposed fades into the picture.
        sharp = not len(farther) or np.nanmedian(beside) > max(_LEAST_STEP * contrast, np.nanmedian(farther) / 2)
        if solid and sharp:
            collar |= patch
    if not collar.any():
        return None
    rim = distances[collar & _grown(picture, ringing)]
    if np.count_nonzero(rim) > 0.05 * rim.size:  # it was compressed with loss
        return Collar(level, _RINGING, _grown(collar, ringing + 1))
    return Collar(level, _noise(colours), _grown(collar, 2))


def _large_patches(plain: np.ndarray, valid: np.ndarray, grid: Grid, *, white: bool) -> list[np.ndarray]:
    """Those that run far along the image's edge or its declared nodata, or are larger than anything built."""
    outside = _grown(np.pad(~valid, 1, constant_values=True))[1:-1, 1:-1]
    cell = max(grid.size) / max(plain.shape)  # pixels
    if np.count_nonzero(plain & outside) * cell < _PROBE / 8 and np.count_nonzero(plain) * cell**2 < _GAP_PIXELS**2:
        return []
    count, numbers = cv2.connectedComponents(plain.view(np.uint8), connectivity=4)
    metres = min(grid.pixel_size()) if grid.unit == "m" else np.nan  # a pixel
    contacts = np.bincount(numbers[plain & outside], minlength=count) * cell  # pixels
    # A tilted photograph leaves a patch at each corner, and those count together.
    cornered = np.setdiff1d(numbers[[0, 0, -1, -1], [0, -1, 0, -1]], 0)
    contacts[cornered] = contacts[cornered].sum()
    least = _LEAST_CONTACT * min(grid.size)
    if white:
        least = min(np.fmax(least, _ROOF / metres), 0.99 * min(grid.size))
    gap = np.fmax(_GAP / metres, _GAP_PIXELS)
    large = contacts >= (min(least, 2 * gap) if metres > 0 else least)
    if metres > 0:
        room = cv2.distanceTransform(np.pad(plain, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
        large[numbers[2 * room * cell >= gap]] = True
    return [numbers == number for number in np.flatnonzero(large)]


def _is_photograph(colours: np.ndarray, picture: np.ndarray, grid: Grid) -> bool:
    """Not so a mask or a drawing, whose neighbouring pixels are alike; or objects on a microscope's dark ground."""
    pairs = picture[:, 1:] & picture[:, :-1]
    if np.count_nonzero((colours[..., 1:] != colours[..., :-1]).any(axis=0) & pairs) < 0.1 * np.count_nonzero(pairs):
        return False
    if grid.georeferenced:
        return True
    pieces = cv2.connectedComponentsWithStats(picture.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(pieces.max() > max(0.3 * picture.size, 0.95 * pieces.sum()))


def _ring(mask: np.ndarray, cells: int) -> np.ndarray:
    """One cell wide, just beyond so many around the mask."""
    within = _grown(mask, cells)
    return np.asarray(_grown(within) & ~within)


def _grown(mask: np.ndarray, cells: int = 1) -> np.ndarray:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _AROUND, iterations=cells) > 0)
