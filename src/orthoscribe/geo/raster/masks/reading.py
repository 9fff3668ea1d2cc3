"""Label masks as users have them: 0 and 1, 0 and 255, numbered, coloured, or on another grid."""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property

import cv2
import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster.masks.pixels import MaskPixels
from orthoscribe.geo.raster.masks.values import VOIDS, MaskValues
from orthoscribe.geo.raster.mosaics.mosaic import IMAGE_SUFFIXES
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.warping import WarpedWindow

UNLABELLED = -1
MASK_SUFFIXES = IMAGE_SUFFIXES | {".bmp", ".gif"}
_LEAST_BLOCK, _MOST_BLOCKS = 16, 128  # pixels a side of the blocks that `plots` is made of, and blocks along a side


class LabelRaster(ABC):
    """A raster of labels, which can be read on any grid."""

    def __init__(self, raster: Raster, pixels: MaskPixels) -> None:
        self.raster = raster
        self._pixels = pixels

    def read(self, to_mask: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return (height, width) int32 labels on another grid, whose pixels the (2, 3) matrix takes to the mask's.

        All beyond the mask is UNLABELLED.
        """
        if (warping := WarpedWindow.of(to_mask, width, height, self.raster.grid)) is None:
            return np.full((height, width), UNLABELLED, np.int32)
        values = self._labels_of(self._pixels.stored(warping.window, warping.shape))
        return warping.warped(values, outside=UNLABELLED).astype(np.int32)

    def grid_for(self, image: Grid, name: str) -> Grid:
        """Return the grid on which the mask lies for an image, which messages call `name`."""
        return grid_for(self.raster, image, name)

    def plots(self, placed: Grid, grid: Grid) -> shapely.Geometry:
        """Return a shape that covers its labelled ground, in the pixels of `grid`. `placed` is from `grid_for`."""
        move = reprojection(placed.crs, grid.crs)
        shapes = shapely.transform(
            self._labelled_boxes, lambda points: grid.to_pixels(move(placed.to_map(points))).round(3)
        )
        return shapely.union_all(shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)])

    @cached_property
    def _labelled_boxes(self) -> np.ndarray:
        """Boxes in its own pixels around the groups of blocks that have a labelled pixel."""
        size = np.array(self.raster.grid.size)
        if self._all_labelled():
            return np.array([shapely.box(0, 0, *size)])
        block = np.maximum(np.ceil(size / _MOST_BLOCKS).astype(int), _LEAST_BLOCK)
        block_width, block_height = block
        blocks = np.zeros(np.ceil(size / block).astype(int)[::-1], bool)
        for window, stored in self._pixels.parts():
            labelled = self._labels_of(stored) != UNLABELLED
            if labelled.any():
                labelled = np.broadcast_to(labelled, (window.height, window.width))
                (top, bottom), (left, right) = window.toranges()
                rows, first_rows = np.unique(np.arange(top, bottom) // block_height, return_index=True)
                cols, first_cols = np.unique(np.arange(left, right) // block_width, return_index=True)
                by_column = np.logical_or.reduceat(labelled, first_cols, axis=1)
                blocks[np.ix_(rows, cols)] |= np.logical_or.reduceat(by_column, first_rows, axis=0)
        self.raster.close()
        _, _, boxes, _ = cv2.connectedComponentsWithStats(blocks.view(np.uint8))
        starts, ends = boxes[1:, :2] * block, np.minimum((boxes[1:, :2] + boxes[1:, 2:4]) * block, size)
        return np.asarray(shapely.box(*starts.T, *ends.T))

    def _labels_of(self, stored: np.ndarray) -> np.ndarray:
        """From (bands, rows, cols) as stored to (rows, cols)."""
        if self._pixels.are_bytes:  # as most are: a table is quicker
            table = self._classified(np.arange(256, dtype=np.uint8)[None])
            return np.asarray(cv2.LUT(np.ascontiguousarray(stored[0]), table))
        return self._classified(stored)

    def classes_of(self, labels: np.ndarray) -> np.ndarray:
        """Return the uint8 number of each pixel's class, from what `read` gave."""
        return labels.clip(0).astype(np.uint8)

    @abstractmethod
    def _all_labelled(self) -> bool:
        """Whether no pixel is UNLABELLED."""

    @abstractmethod
    def _classified(self, stored: np.ndarray) -> np.ndarray:
        """From (bands, ...) as stored to float32 labels."""


class Mask(LabelRaster):
    """A label mask of one target.

    It reads as 0 for the background, UNLABELLED, or else a number that tells touching objects apart.
    """

    def __init__(self, raster: Raster) -> None:
        super().__init__(raster, MaskPixels(raster))
        values = MaskValues(self._pixels)
        self.void, self._threshold = values.void, values.threshold
        if self._threshold and len(raster.roles) >= 3 and values.middling_share > 0.5:
            raise LabelError(
                f"{raster.path} looks like a photograph, and not a mask. Are the files in the right order?"
            )
        # Only the other masks of its set can tell what such a value means when it stands alone.
        self.possible_void = next((void for void in VOIDS if values.levels.tolist() == [void]), None)
        self._black_is_target = values.has_clear and not len(values.levels)  # drawn on a clear ground
        # Warping leaves a clear collar around a mask that has a background of its own.
        self._clear_is_nodata = bool(values.has_clear and values.zeros and len(values.levels) and raster.grid.crs)
        self._has_nodata = values.has_nodata or self._clear_is_nodata
        # The highest of the values that mark the target, in order. One with soft edges has none.
        self.levels = values.levels[:0] if self._threshold else values.levels[values.levels != self.void]
        self._as_classes: np.ndarray | None = None

    def by_level(self, levels: np.ndarray) -> "Mask":
        """Return a copy in which each of these sorted values, which include its own, is a class."""
        mask = copy(self)
        mask._as_classes = levels
        return mask

    def classes_of(self, labels: np.ndarray) -> np.ndarray:
        """Return 1 for every object, and 0 elsewhere, unless it is read `by_level`."""
        return (labels > 0).view(np.uint8) if self._as_classes is None else super().classes_of(labels)

    def _all_labelled(self) -> bool:
        return not self._has_nodata and self.void is None

    def _classified(self, stored: np.ndarray) -> np.ndarray:
        pixels = self._pixels.decoded(stored)
        labels: np.ndarray
        if self._as_classes is not None:
            labels = np.searchsorted(self._as_classes, pixels.values, side="right")
        elif self._black_is_target:
            labels = ~pixels.clear
        elif self._threshold:
            labels = pixels.brightness > self._threshold
        else:  # folded, so that float32 tells large numbers apart
            labels = np.where(pixels.values > 0, np.ceil(pixels.values) % 16_777_213 + 1, 0)
        unlabelled = np.isnan(pixels.values) | (pixels.values < 0)
        if self.void is not None:
            unlabelled |= pixels.values == self.void
        if self._clear_is_nodata:
            unlabelled |= pixels.clear
        return np.where(unlabelled, UNLABELLED, labels).astype(np.float32)


def grid_for(raster: Raster, image: Grid, name: str) -> Grid:
    """Return the grid on which a mask lies for an image, which messages call `name`.

    That is its own if both are georeferenced. Otherwise it is the image's, and their sizes must be the same.
    """
    own = raster.grid
    if own.georeferenced and image.georeferenced:
        return own
    if (own.width, own.height) != (image.width, image.height):
        raise LabelError(
            f"{raster.path} is {own.width} x {own.height} pixels, but {name} is {image.width} x "
            f"{image.height}. They cannot be aligned unless both are georeferenced."
        )
    return image
