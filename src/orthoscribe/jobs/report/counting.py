"""Counting a map's objects block by block: its polygons if it has any, and otherwise its separate patches."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.grouping import linked_groups
from orthoscribe.jobs.assess.mask_set import MaskWindow
from orthoscribe.legend import NODATA
from orthoscribe.windows import Box

_SQUARE = np.ones((3, 3), np.uint8)


def centred_in(shapes: np.ndarray, box: Box, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the polygons whose centroid is on a `valid` pixel of a box, and those (N, 2) centroids."""
    centroids = shapely.get_coordinates(shapely.centroid(shapes))
    places = np.floor(centroids).astype(int) - box[:2]
    inside = np.flatnonzero(((places >= 0) & (places < box.shape[::-1])).all(axis=1))
    cols, rows = places[inside].T
    inside = inside[valid[rows, cols]]
    return inside, centroids[inside]


def shares_of_own_class(shapes: np.ndarray, classes: np.ndarray, box: Box, pixels: np.ndarray) -> np.ndarray:
    """Return the share of each polygon's data in a box that has its class. It is NaN for one that has none there."""
    order = np.argsort(-shapely.area(shapes), kind="stable")
    numbers = rasterize(shapes[order], order.tolist(), *box.window, fill=-1)
    drawn = (numbers >= 0) & (pixels != NODATA)
    numbers = numbers[drawn]
    sizes = np.bincount(numbers, minlength=len(shapes))
    return np.bincount(numbers, pixels[drawn] == classes[numbers], len(shapes)) / np.where(sizes, sizes, np.nan)


def touching_groups(shapes: np.ndarray, kinds: np.ndarray, reach: float) -> list[list[int]]:
    """Group the indices of the shapes that are of one kind, and are linked by gaps of at most `reach`."""
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", reach)
    pairs = pairs[:, (pairs[0] < pairs[1]) & (kinds[pairs[0]] == kinds[pairs[1]])]
    return linked_groups(len(shapes), pairs.T.tolist())


class _Piece(NamedTuple):
    """The part of a patch that lies in one block."""

    rim: shapely.Geometry  # the middles of its pixels at the end of the block's data, on the first grid's map
    number: int  # of its class
    area: float
    centroid: np.ndarray  # on that map


class Patches:
    """The separate patches of some classes. One that runs over several blocks or files is one patch."""

    def __init__(self, grids: Sequence[Grid], numbers: Sequence[int]) -> None:
        self._grid, self._numbers = grids[0], numbers
        outlines = [grid.outline_in(self._grid.crs).area / (grid.width * grid.height) for grid in grids]
        self._reach = 1.5 * float(np.sqrt(max(outlines)))  # between the middles of pixels that share a corner
        self._pieces: list[_Piece] = []

    def add(self, block: MaskWindow, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N, 2) centroids in the grid's pixels and the classes of the patches that end within a block."""
        _, grid, box = block
        inner = cv2.erode((classes != NODATA).view(np.uint8), _SQUARE, borderValue=(0,))
        rows, cols = np.nonzero((classes != NODATA) & (inner == 0))
        to_first = reprojection(grid.crs, self._grid.crs)
        found, numbers = [np.empty((0, 2))], []
        for number in self._numbers:
            count, labels, boxes, centroids = cv2.connectedComponentsWithStats((classes == number).view(np.uint8))
            centroids = centroids + box[:2] + 0.5
            at_rim = labels[rows, cols]
            order = np.argsort(at_rim, kind="stable")[np.count_nonzero(at_rim == 0) :]
            cut, owners = np.unique(at_rim[order], return_inverse=True)
            if len(cut):
                middles = to_first(grid.to_map(np.column_stack([cols, rows])[order] + box[:2] + 0.5))
                areas = boxes[cut, cv2.CC_STAT_AREA] * block.pixel_area
                rims = shapely.multipoints(middles, indices=owners)
                self._pieces += map(_Piece, rims, [number] * len(cut), areas, to_first(grid.to_map(centroids[cut])))
            whole = np.setdiff1d(np.arange(1, count), cut)
            found.append(centroids[whole])
            numbers += [number] * len(whole)
        return np.concatenate(found), np.array(numbers, int)

    def rest(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N, 2) centroids on the first grid's map and the classes of the patches that `add` held back."""
        if not self._pieces:
            return np.empty((0, 2)), np.empty(0, int)
        rims, numbers, areas, centroids = map(np.array, zip(*self._pieces, strict=True))
        groups = touching_groups(rims, numbers, self._reach)
        middles = [np.average(centroids[group], axis=0, weights=areas[group]) for group in groups]
        return np.array(middles), numbers[[group[0] for group in groups]]
