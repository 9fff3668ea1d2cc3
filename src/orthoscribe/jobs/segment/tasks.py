"""The tasks of segmenting one image or mosaic. Any worker can do any of them."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.mosaics.overlaps import CoveredGround
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.vector.reading import Features
from orthoscribe.geo.vector.writing import FeatureBatch
from orthoscribe.jobs.assess.zones import Tally, Zoning
from orthoscribe.jobs.run.batch import ImageFile, ImageGroup
from orthoscribe.jobs.run.checkpoints import Arrays, Checkpoints, WorkFolder
from orthoscribe.jobs.segment.inference import NODATA, Segmenter
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.segment.segmentation import CellResult, Cells
from orthoscribe.windows import Box

_LARGE = "large objects"
_HELD_CELLS = 12


@dataclass(frozen=True)
class Order:
    segmenter: Segmenter
    fingerprint: object  # of all in the segmenter
    work: WorkFolder
    objects: bool
    probability: bool
    zones: Features | None  # their ids count from 0


class MaskBlock(NamedTuple):
    mask: np.ndarray
    probability: np.ndarray | None
    areas: np.ndarray  # of the target, and of all the data
    own_areas: Tally  # the same, without what earlier files show
    lacks_heights: bool  # for some of the image's data


class StoredObjects(NamedTuple):
    """Where some objects are kept."""

    kept: Checkpoints
    name: str
    grid: Grid
    bounds: np.ndarray  # on the map; NaN if there are none
    own: np.ndarray  # which of them no earlier group shows
    counts: Tally  # of those


def object_rows(grid: Grid, objects: StoredObjects, *, clipped: bool = False) -> FeatureBatch:
    """Their own, on the map of a grid; or all that lie on it, `clipped`."""
    arrays = objects.kept[objects.name]
    table = ObjectTable(objects.grid, arrays["shapes"], {k: arrays[k] for k in ("confidence", "height") if k in arrays})
    return (table.clipped(grid) if clipped else table.only(objects.own).on_map_of(grid)).rows()


class SegmentTasks:
    def __init__(self, order: Order, group: ImageGroup) -> None:
        self.order, self.group, self.image = order, group, group.open()
        self.image.keeps_tiles = False
        self._kept = group.kept(order.work, self.image, order.fingerprint, order.objects)
        self.segmented_image = order.segmenter.planned(self.image, self._remembered, objects=order.objects)
        self._zoning, self._file = lru_cache(4)(partial(Zoning, order.zones)), lru_cache(4)(self._opened)
        self._other_groups = group.claims_of_others()

    def __reduce__(self) -> tuple[Any, ...]:
        return SegmentTasks, (self.order, self.group)

    def cells_on_files(self) -> list[int]:
        """The cells that have a say in some file's mask. A mosaic may be mostly empty ground."""
        segmentation, found = self.segmented_image.segmentation, set()
        for file in self.group.files:
            found.update(segmentation.touching(self.segmented_image.placed(file.grid, Box(0, 0, *file.grid.size))[0]))
        return sorted(found)

    def cell(self, number: int) -> tuple[int, float]:
        """Its pixels of data, and its novelty."""
        result = self.segmented_image.segmentation.cell(number)
        return result.pixels, result.novelty

    def objects(self, number: int) -> tuple[StoredObjects, list[np.ndarray]]:
        """Those of a cell, and its pieces of large ones."""
        from orthoscribe.segment.objects import outlines  # SciPy and scikit-image are slow to import

        def found() -> Arrays:
            whole, pieces = outlines.cell_objects(
                self.segmented_image.segmentation, number, self.segmented_image.recipe.splitter
            )
            return {**self.segmented_image.on_map(whole), **pieces._asdict()}

        arrays = self._kept(name := f"objects {number}", found)
        return self._counted(name, arrays), [arrays[name] for name in outlines.Pieces._fields]

    def large_objects(self, pieces: list[list[np.ndarray]]) -> StoredObjects:
        from orthoscribe.segment.objects import outlines

        together = outlines.Pieces(*map(np.concatenate, zip(*pieces, strict=True)))
        return self._counted(
            _LARGE, self._kept(_LARGE, lambda: self.segmented_image.on_map(outlines.reunited(together)))
        )

    def block(self, place: tuple[ImageFile, Box]) -> MaskBlock:
        file, box = place
        raster, earlier = self._file(file)
        block = self.segmented_image.block(file.grid, box, raster)
        mask, area = block.mask, file.grid.pixel_area(np.reshape(box, (2, 2)).mean(axis=0))
        target, data, own = mask == 1, mask != NODATA, ~earlier.on(file.grid, *box.window)
        return MaskBlock(
            mask,
            block.probability().astype(np.float16) if self.order.probability else None,  # which holds its 257 levels
            area * np.array([np.count_nonzero(target), np.count_nonzero(data)]),
            self._zoning(file.grid).pixels(box, target & own, data & own).times(area),
            block.lacks_heights,
        )

    def _opened(self, file: ImageFile) -> tuple[Raster, CoveredGround]:
        bands = self.group.bands
        raster = self.image if isinstance(self.image, Raster) else Raster(file.place, bands, passing=True)
        return raster, CoveredGround(file.earlier, bands)

    def _remembered(self, segmented: Cells) -> Cells:
        @lru_cache(_HELD_CELLS)
        def cell(number: int) -> CellResult:
            def made() -> Arrays:
                fields, *figures = segmented(number)
                return {"fields": fields, "figures": np.array(figures)}

            arrays = self._kept(f"cell {number}", made)
            pixels, novelty, doubt = arrays["figures"].tolist()
            return CellResult(arrays["fields"], int(pixels), novelty, doubt)

        return cell

    def _counted(self, name: str, arrays: Arrays) -> StoredObjects:
        grid, shapes = self.image.grid, arrays["shapes"]
        middles = shapely.get_coordinates(shapely.centroid(shapes))
        own = ~self._other_groups.at(middles, grid.crs)
        bounds = shapely.total_bounds(shapes) if len(shapes) else np.full(4, np.nan)
        return StoredObjects(
            self._kept, name, grid, bounds, own, self._zoning(grid).points(grid.to_pixels(middles[own]))
        )
