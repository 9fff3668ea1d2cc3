"""The classes of one map, or of the change between two, counted block by block."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import LabelError
from orthoscribe.geo.footprints import touching
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED, grid_for
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.raster.mosaics.overlaps import earlier_overlaps, repeated_coverage
from orthoscribe.jobs.assess.choices import Choices
from orthoscribe.jobs.assess.result_files import legend_of_masks, open_result_mask, result_files
from orthoscribe.windows import Box, blocks_of

# A class of change is the first map's value, and twice the later one's.
_CHANGE = ("stable background", "loss", "gain", "stable target")
_NO_CLASS = 255


class _Masks:
    """A mask, or a folder of them. Where they overlap, the first with data counts."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path = path
        files = list(result_files(path)[0].values())
        if not files:
            raise LabelError(f"{path} is no mask, and holds none. `orthoscribe segment` writes them.")
        legend = legend_of_masks(files)
        self.grids = [grid_of(file) for file in files]
        if len(files) > 1 and not all(grid.crs for grid in self.grids):
            raise LabelError(f"Some masks in {path} have no coordinate system, so take one at a time.")
        self.earlier = earlier_overlaps(self.grids)
        if repeats := repeated_coverage(files, self.grids):
            later, earlier = repeats[0]
            raise LabelError(
                f"Some masks in {path} show the same ground, as {earlier.name} and {later.name} do. "
                "If they are of two years, give one as --later."
            )
        self.choices = Choices.of(legend)
        self.mask = lru_cache(16)(lambda number: open_result_mask(files[number], legend))
        self._choice_of_number = np.searchsorted(self.choices.values, [0, *legend.values]).astype(np.uint8)

    def read(self, numbers: list[int], grid: Grid, box: Box) -> np.ndarray:
        """Return each pixel's index in `choices`, or _NO_CLASS, in a box of the grid from the masks so numbered."""
        found = np.full(box.shape, _NO_CLASS, np.uint8)
        for mask in map(self.mask, reversed(numbers)):
            matrix = grid.affine_to(grid_for(mask.raster, grid, "the other mask"), *box.window)
            with mask.raster:  # which closes the file again
                values = mask.read(matrix, *box.shape[::-1])
            np.copyto(found, self._choice_of_number[mask.classes_of(values)], where=values != UNLABELLED)
        return found


class MaskWindow(NamedTuple):
    """One block of one of the first map's files."""

    file: int
    grid: Grid
    box: Box


class Census(NamedTuple):
    """How much of each class there is in each block. Areas are in the square of the grid's unit."""

    pixels: np.ndarray  # (blocks, classes)
    areas: np.ndarray  # the same, on the ground


class Strata:
    """The classes of a mask or a folder of them, or of its change to a `later` one.

    They lie on the first map's grids. Only ground that both maps have data for has a class. Change is of a single
    target, so with `later` a map of several classes raises `LabelError`.
    """

    def __init__(self, path: Path, later: Path | None) -> None:
        self._first = _Masks(path)
        self._later = _Masks(later) if later else None
        if self._later and (several := [each.path for each in (self._first, self._later) if each.choices.several]):
            raise LabelError(
                f"{several[0]} has several classes, and a sample of change is for one target. Sample and score each "
                "year without --later, which gives each class's area in it; or map just the class that matters."
            )
        self.name = f"{path} and {later}" if later else str(path)  # for messages
        self.of_change = later is not None
        self.choices = self._first.choices
        self.names = _CHANGE if later else self.choices.names
        self.grids = self._first.grids
        self.grid = self.grids[0]
        self._touching = lru_cache(2)(partial(touching, self._later.grids)) if self._later else None
        self.blocks = [
            MaskWindow(k, grid, box) for k, grid in enumerate(self._first.grids) for box in blocks_of(grid.size)
        ]

    def classes(self, block: MaskWindow) -> np.ndarray:
        """Return the block's (rows, cols) indices into `names`.

        Where there is no class, the value is above them all.
        """
        file, grid, box = block
        classes = self._first.read([file], grid, box)
        if earlier := self._first.earlier[file]:
            classes[self._first.read(earlier, grid, box) != _NO_CLASS] = _NO_CLASS
        if self._later and self._touching:
            classes |= 2 * self._later.read(self._touching(grid), grid, box)
        return classes

    def census(self, visit: Callable[[MaskWindow, np.ndarray], None] = lambda *_: None) -> Census:
        """Count the classes, and call `visit` with each block and its classes.

        A map with no data raises `LabelError`.
        """
        pixels, sizes = [], []
        for block in self.blocks:
            classes = self.classes(block)
            visit(block, classes)
            pixels.append(np.bincount(classes.ravel(), minlength=_NO_CLASS)[: len(self.names)])
            sizes.append([block.grid.pixel_area(np.reshape(block.box, (2, 2)).mean(axis=0))])
        if not np.any(pixels):
            other = f" where {self._later.path} has" if self._later else ""
            raise LabelError(f"{self._first.path} has no data{other}.")
        return Census(np.array(pixels), np.multiply(pixels, sizes))
