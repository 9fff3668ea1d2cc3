"""A mask, or a folder of them, read as one map on any grid."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import LabelError
from orthoscribe.geo.footprints import GridIndex
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED, grid_for
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.raster.mosaics.overlaps import earlier_overlaps, repeated_coverage
from orthoscribe.jobs.assess.result_files import legend_of_masks, open_result_mask, result_files
from orthoscribe.legend import NODATA
from orthoscribe.windows import Box, blocks_of


class MaskWindow(NamedTuple):
    """One block of one of a map's files."""

    file: int
    grid: Grid
    box: Box

    @property
    def pixel_area(self) -> float:
        """The area on the ground of one of its pixels, in the square of the grid's unit."""
        return self.grid.pixel_area(np.reshape(self.box, (2, 2)).mean(axis=0))


def windows_of(grids: list[Grid]) -> list[MaskWindow]:
    """Return the blocks of all these grids, file by file."""
    return [MaskWindow(number, grid, box) for number, grid in enumerate(grids) for box in blocks_of(grid.size)]


class MaskSet:
    """A mask, or a folder of them. Where they overlap, the first with data counts.

    Its pixels are read as uint8 numbers of the `legend`'s classes, with 0 for the background, and NODATA. If the folder
    has two years' masks, `LabelError` is raised, and gives the `remedy`.
    """

    def __init__(self, path: Path, remedy: str) -> None:
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path = path
        self.files = files = list(result_files(path)[0].values())
        if not files:
            raise LabelError(f"{path} is no mask, and holds none. `orthoscribe segment` writes them.")
        self.legend = legend = legend_of_masks(files)
        self.grids = [grid_of(file) for file in files]
        if len(files) > 1 and not all(grid.crs for grid in self.grids):
            raise LabelError(f"Some masks in {path} have no coordinate system, so take one at a time.")
        self._earlier = earlier_overlaps(self.grids)
        if repeats := repeated_coverage(files, self.grids):
            later, earlier = repeats[0]
            raise LabelError(
                f"Some masks in {path} show the same ground, as {earlier.name} and {later.name} do. "
                f"If they are of two years, {remedy}."
            )
        self._index = GridIndex(self.grids)
        self._mask = lru_cache(16)(lambda number: open_result_mask(files[number], legend))

    def read(self, grid: Grid, box: Box) -> np.ndarray:
        """Return the (rows, cols) classes in a box of any grid."""
        return self._read(self._index.near(grid, box), grid, box)

    def own(self, block: MaskWindow) -> np.ndarray:
        """Return the (rows, cols) classes in one of its own blocks, with NODATA where an earlier file has data."""
        file, grid, box = block
        classes = self._read([file], grid, box)
        if earlier := self._earlier[file]:
            classes[self._read(earlier, grid, box) != NODATA] = NODATA
        return classes

    def _read(self, numbers: list[int], grid: Grid, box: Box) -> np.ndarray:
        found = np.full(box.shape, NODATA, np.uint8)
        for mask in map(self._mask, reversed(numbers)):
            matrix = grid.affine_to(grid_for(mask.raster, grid, "the other mask"), *box.window)
            with mask.raster:  # which closes the file again
                values = mask.read(matrix, *box.shape[::-1])
            np.copyto(found, mask.classes_of(values), where=values != UNLABELLED)
        return found
