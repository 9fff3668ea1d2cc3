"""The classes of one map, or of the change between two, counted block by block."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED, Mask
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.raster.mosaics.overlaps import earlier_overlaps, repeating
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.jobs.assess.result_files import result_files
from orthoscribe.windows import Box, blocks_of

# A class is the first map's value, and twice the later one's.
COVER, CHANGE = ("background", "target"), ("stable background", "loss", "gain", "stable target")
_NONE = 255


class _Masks:
    """A mask, or a folder of them. Where they overlap, the first with data counts."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path, files = path, list(result_files(path)[0].values())
        if not files:
            raise LabelError(f"{path} is no mask, and holds none. `orthoscribe segment` writes them.")
        self.grids = [grid_of(file) for file in files]
        if len(files) > 1 and not all(grid.crs for grid in self.grids):
            raise LabelError(f"Some masks in {path} have no coordinate system, so take one at a time.")
        self.earlier = earlier_overlaps(self.grids)
        for later, earlier in repeating(files, self.grids)[:1]:
            raise LabelError(
                f"Some masks in {path} show the same ground, as {earlier.name} and {later.name} do. "
                "If they are of two years, give one as --later."
            )
        self.mask = lru_cache(16)(lambda number: Mask(Raster(files[number], passing=True, collars=False)))

    def read(self, numbers: list[int], grid: Grid, box: Box) -> np.ndarray:
        """0, 1 or _NONE, by these of the masks."""
        found = np.full(box.shape, _NONE, np.uint8)
        for mask in map(self.mask, reversed(numbers)):
            matrix = grid.affine_to(mask.placed_for(grid, "the other mask"), *box.window)
            with mask.raster:  # which closes the file again
                values = mask.read(matrix, *box.shape[::-1])
            np.copyto(found, values > 0, where=values != UNLABELLED)
        return found

    def touching(self, grid: Grid) -> list[int]:
        ground = shapely.Polygon(grid.outline)
        placed = [grid.georeferenced and own.georeferenced for own in self.grids]
        return [k for k, own in enumerate(self.grids) if not placed[k] or own.outline_in(grid.crs).intersects(ground)]


class MaskWindow(NamedTuple):
    file: int
    grid: Grid
    box: Box


class Census(NamedTuple):
    pixels: np.ndarray  # (blocks, classes)
    areas: np.ndarray  # the same, on the ground


class Strata:
    """On the first map's grids. Only ground that both maps have data for has a class."""

    def __init__(self, path: Path, later: Path | None) -> None:
        self._first, self._later = _Masks(path), _Masks(later) if later else None
        self.names, self.grid = CHANGE if later else COVER, self._first.grids[0]
        self.grids = self._first.grids
        self._touching = lru_cache(2)(self._later.touching) if self._later else None
        self.blocks = [
            MaskWindow(k, grid, box) for k, grid in enumerate(self._first.grids) for box in blocks_of(grid.size)
        ]

    def classes(self, block: MaskWindow) -> np.ndarray:
        """Where there is none, the value is above them all."""
        file, grid, box = block
        classes = self._first.read([file], grid, box)
        if earlier := self._first.earlier[file]:
            classes[self._first.read(earlier, grid, box) != _NONE] = _NONE
        if self._later and self._touching:
            classes |= 2 * self._later.read(self._touching(grid), grid, box)
        return classes

    def census(self, seen: Callable[[MaskWindow, np.ndarray], None] = lambda *_: None) -> Census:
        """`seen` is shown each block's classes."""
        pixels, sizes = [], []
        for block in self.blocks:
            seen(block, classes := self.classes(block))
            pixels.append([np.count_nonzero(classes == each) for each in range(len(self.names))])
            sizes.append([block.grid.pixel_area(np.reshape(block.box, (2, 2)).mean(axis=0))])
        if not np.any(pixels):
            other = f" where {self._later.path} has" if self._later else ""
            raise LabelError(f"{self._first.path} has no data{other}.")
        return Census(np.array(pixels), np.multiply(pixels, sizes))
