"""Collars that a file does not declare: plain black or white that fills its rectangle where nothing was photographed.

They are told from shadows, roofs and dark backgrounds by their place, size and edge, in a coarse overview of the
whole image. A *cell* is one pixel of that overview.
"""

from collections.abc import Callable
from itertools import compress, product
from typing import NamedTuple

import cv2
import numpy as np
from rasterio.windows import Window

from orthoscribe.geo.grid import Grid
from orthoscribe.windows import Box

# From a window and the shape to read it at, to its (bands, rows, cols) colours as stored and its declared data.
WindowReader = Callable[[Window, tuple[int, int]], tuple[np.ndarray, np.ndarray]]

UNPROBED_SIDE = 2048  # pixels a side. Anything larger is first probed
_FEWEST_CELLS, _MOST_CELLS = 512, 2048  # along the overview's longer side
_CELL_PIXELS = 8  # pixels a side, as far as those limits allow
_PROBES = 9  # along each side of the image
_PROBE_PIXELS = 64  # pixels a side
_WHITES = (1, 255, 1023, 2047, 4095, 16383, 32767, 65535)
_NOISE, _RINGING = 3, 20  # of 8-bit values after lossy compression: within a collar, and at its edge
_BLOCK = 8  # pixels, over which such compression smears an edge
_LEAST_STEP = 12 / 255  # from a collar to the picture beside it
_LEAST_CONTACT = 0.4  # with the image's edge, as a share of its shorter side
_ROOF_METRES = 50.0  # metres that a roof of one colour may measure
# A square of one colour that is this many metres and pixels a side is surely a gap.
_GAP_METRES, _GAP_PIXELS = 100.0, 256
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Collar(NamedTuple):
    """A collar: the pixels within `tolerance` of a stored `level` that lie in the cells marked `near`."""

    level: float
    tolerance: float
    near: np.ndarray  # the cells in or beside it

    def within(self, colours: np.ndarray, window: Window, grid: Grid) -> np.ndarray:
        """Return its (rows, cols) mask, for the (bands, rows, cols) colours that were read from this window."""
        rows = _cells_at(window.row_off, window.height, colours.shape[1], self.near.shape[0] / grid.height)
        cols = _cells_at(window.col_off, window.width, colours.shape[2], self.near.shape[1] / grid.width)
        near = self.near.take(rows, axis=0, mode="clip").take(cols, axis=1, mode="clip")
        return near & _at_level(colours, self.level, self.tolerance) if near.any() else near


def find_collars(read: WindowReader, grid: Grid, overview_factor: int) -> list[Collar]:
    """Return at most one black and one white collar. A georeferenced image that is wholly either is all collar."""
    if max(grid.size) > UNPROBED_SIDE * overview_factor and not _probes_find_plain_ground(read, grid):
        return []
    longer = max(grid.size)
    cells = min(max(longer // _CELL_PIXELS, _FEWEST_CELLS), _MOST_CELLS, longer)
    cols, rows = (-(-side * cells // longer) for side in grid.size)
    colours, valid = read(Window(0, 0, *grid.size), (rows, cols))
    found = (_collar(colours, valid, level, grid) for level in _levels(colours, valid))
    return [collar for collar in found if collar]


def _cells_at(start: float, length: float, count: int, cells_per_pixel: float) -> np.ndarray:
    return np.asarray((start + (np.arange(count) + 0.5) * length / count) * cells_per_pixel, int)


def _noise(colours: np.ndarray) -> int:
    return _NOISE if colours.dtype == np.uint8 else 0


def _at_level(colours: np.ndarray, level: float, tolerance: float) -> np.ndarray:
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


def _probes_find_plain_ground(read: WindowReader, grid: Grid) -> bool:
    """The probes are squares within the image, and lines along its edge, where a collar may be thin."""
    width, height = np.minimum(grid.size, _PROBE_PIXELS).tolist()
    lefts, tops = (np.linspace(0, side, _PROBES, dtype=int) for side in (grid.width - width, grid.height - height))
    for top, left in product(tops.tolist(), lefts.tolist()):
        colours, valid = read(Window(left, top, width, height), (height, width))
        on_edge = top == 0, top == tops[-1], left == 0, left == lefts[-1]
        for level in _levels(colours, valid):
            plain = _at_level(colours, level, _noise(colours)) & valid
            sides = plain[0], plain[-1], plain[:, 0], plain[:, -1]
            if plain.all() or any(side.all() for side in compress(sides, on_edge)):
                return True
    return False


def _collar(colours: np.ndarray, valid: np.ndarray, level: float, grid: Grid) -> Collar | None:
    plain = _at_level(colours, level, _noise(colours)) & valid
    if not plain.any():
        return None
    picture = valid & ~plain
    if not picture.any():
        is_blank = grid.georeferenced and (len(colours) > 1 or (colours[:, valid] == level).all())
        return Collar(level, _noise(colours), plain) if is_blank else None
    ringing = int(np.ceil(_BLOCK * max(plain.shape) / max(grid.size)))  # cells
    numbers, boxes = _large_patches(plain, valid, grid, white=level > 0)
    if not boxes or not _is_photograph(colours, picture, grid):
        return None
    contrast = 255 if colours.dtype == np.uint8 else np.nanpercentile(_distances(colours[:, picture], level), 99)
    collar = np.zeros_like(plain)
    whole = Box(0, 0, *plain.shape[::-1])
    for number, box in boxes.items():
        place = (box.grown(3 * ringing + 2) & whole).within(whole)
        patch = numbers[place] == number
        rings = (_ring(patch, cells) & picture[place] for cells in (ringing, 3 * ringing + 1))
        beside, farther = (_distances(colours[:, *place][:, ring], level) for ring in rings)
        solid = len(beside) <= 4 * sum(box.shape)  # unlike a map's paper, or the ground among cells
        # What is merely over- or underexposed fades into the picture.
        sharp = not len(farther) or np.nanmedian(beside) > max(_LEAST_STEP * contrast, np.nanmedian(farther) / 2)
        if solid and sharp:
            collar[place] |= patch
    if not collar.any():
        return None
    rim = _distances(colours[:, collar & _dilated(picture, ringing)], level)
    if np.count_nonzero(rim) > 0.05 * rim.size:  # it was compressed with loss
        return Collar(level, _RINGING, _dilated(collar, ringing + 1))
    return Collar(level, _noise(colours), _dilated(collar, 2))


def _distances(colours: np.ndarray, level: float) -> np.ndarray:
    """How far from the level each of (bands, N) pixels lies, in the band that is farthest."""
    return np.asarray(np.maximum(colours.max(axis=0).astype(float) - level, level - colours.min(axis=0).astype(float)))


def _large_patches(
    plain: np.ndarray, valid: np.ndarray, grid: Grid, *, white: bool
) -> tuple[np.ndarray, dict[int, Box]]:
    """Number the plain patches, and give the box of each large one. A vast mosaic may have thousands.

    Those are large that run far along the image's edge or its declared nodata, or are larger than anything built.
    """
    outside = _dilated(np.pad(~valid, 1, constant_values=True))[1:-1, 1:-1]
    cell = max(grid.size) / max(plain.shape)  # pixels
    if (
        np.count_nonzero(plain & outside) * cell < _PROBE_PIXELS / 8
        and np.count_nonzero(plain) * cell**2 < _GAP_PIXELS**2
    ):
        return plain, {}
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(plain.view(np.uint8), connectivity=4)
    metres = min(grid.pixel_size()) if grid.unit == "m" else np.nan  # a pixel
    contacts = np.bincount(numbers[plain & outside], minlength=count) * cell  # pixels
    # A tilted photograph leaves a patch at each corner, and those count together.
    cornered = np.setdiff1d(numbers[[0, 0, -1, -1], [0, -1, 0, -1]], 0)
    contacts[cornered] = contacts[cornered].sum()
    least = _LEAST_CONTACT * min(grid.size)
    if white:
        least = min(np.fmax(least, _ROOF_METRES / metres), 0.99 * min(grid.size))
    gap = np.fmax(_GAP_METRES / metres, _GAP_PIXELS)
    large = contacts >= (min(least, 2 * gap) if metres > 0 else least)
    if metres > 0:
        room = cv2.distanceTransform(np.pad(plain, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
        large[numbers[2 * room * cell >= gap]] = True
    corners = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    return numbers, {number: Box(*corners[number].tolist()) for number in np.flatnonzero(large).tolist()}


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
    within = _dilated(mask, cells)
    return np.asarray(_dilated(within) & ~within)


def _dilated(mask: np.ndarray, cells: int = 1) -> np.ndarray:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _NEIGHBOURS, iterations=cells) > 0)
