"""The tasks of segmenting one image or mosaic. Any worker can do any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.area import clip
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.mosaics.overlaps import CoveredGround
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.vector.reading import Features
from orthoscribe.geo.vector.writing import FeatureBatch
from orthoscribe.jobs.assess.zones import WHOLE, Tally, Zoning
from orthoscribe.jobs.run.batch import ImageFile, ImageGroup
from orthoscribe.jobs.run.checkpoints import Arrays, Checkpoints, WorkFolder
from orthoscribe.jobs.segment.inference import Segmenter
from orthoscribe.jobs.segment.output_paths import OutputPaths
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.legend import NODATA, Legend
from orthoscribe.segment.segmentation import CellResult, Cells
from orthoscribe.windows import Box, blocks_of

_LARGE_OBJECTS = "large objects"
_CACHED_CELLS = 12


@dataclass(frozen=True)
class SegmentPlan:
    """All that a worker needs to know of a segment job. It is pickled, and holds no open file."""

    segmenter: Segmenter
    fingerprint: object  # of all in the segmenter
    work: WorkFolder
    outputs: OutputPaths
    finds_objects: bool  # to write them, to count them by zone, or to hand them back
    squared: tuple[int, ...]  # the numbers of the classes whose objects get straight walls
    zones: Features | None  # their ids count from 0
    model_name: str  # that the masks record; empty if it has none

    @property
    def legend(self) -> Legend:
        """The model's classes."""
        return self.segmenter.recipe.legend

    @property
    def underlaid(self) -> tuple[int, ...]:
        """The squared classes, if they have neighbours that must fit around them."""
        return self.squared if self.legend.several else ()


class MaskBlock(NamedTuple):
    """The result in one block of a file. Areas are in the square of the file's unit."""

    mask: np.ndarray  # (rows, cols) uint8
    probability: np.ndarray | None  # if it is wanted: (classes, rows, cols) float16, which holds its 257 levels
    areas: np.ndarray  # of each class, and last of all the data
    own_areas: Tally  # the same, without what earlier files show
    lacks_heights: bool  # for some of the image's data


class StoredObjects(NamedTuple):
    """Some objects that lie in a checkpoint on the disk, and what is needed of them without reading it."""

    checkpoints: Checkpoints
    name: str
    grid: Grid
    bounds: np.ndarray  # on the map; NaN if there are none
    own: np.ndarray  # which of them no earlier group shows
    counts: Tally  # of those that are things, by class
    legend: Legend

    def table(self) -> ObjectTable:
        """Read all of them from the checkpoints, including those that an earlier group shows."""
        arrays = self.checkpoints[self.name]
        fields = {name: arrays[name] for name in ("confidence", "height") if name in arrays}
        return ObjectTable(self.grid, arrays["shapes"], {"class": arrays["class"], **fields})


def object_rows(grid: Grid, objects: StoredObjects, *, clipped: bool = False) -> FeatureBatch:
    """Return the objects that no earlier group shows, whole and on the grid's map.

    With `clipped`, return instead all that lie on the grid, cut to its outline.
    """
    table = objects.table()
    table = table.clipped(grid) if clipped else table.only(objects.own).on_map_of(grid)
    return table.with_class_names(objects.legend).rows()


class SegmentTasks:
    """The tasks for one group of files. Unpickling it opens the files anew, so any process can do them."""

    def __init__(self, plan: SegmentPlan, group: ImageGroup) -> None:
        self.plan, self.group = plan, group
        self.image = group.open()
        self.image.keeps_tiles = False
        self.checkpoints = group.checkpoints(
            plan.work, self.image, plan.fingerprint, plan.finds_objects, plan.underlaid
        )
        self.segmented_image = plan.segmenter.prepare(self.image, self._with_checkpoints, objects=plan.finds_objects)
        self._zoning = lru_cache(4)(partial(Zoning, plan.zones))
        self._file = lru_cache(4)(self._open_file)
        self._other_groups = group.covered_by_others()
        self._inside = lru_cache(4)(group.area.in_pixels) if group.area else None

    def __reduce__(self) -> tuple[Any, ...]:
        return SegmentTasks, (self.plan, self.group)

    def cells_on_files(self) -> list[int]:
        """Return the numbers of the cells that some file's mask needs. A mosaic may be mostly empty ground."""
        numbers = set()
        for file in self.group.files:
            for box in blocks_of(file.grid.size) if self.group.area else [Box(0, 0, *file.grid.size)]:
                if self._in_area(file, box):
                    numbers.update(self.segmented_image.cells_for(file.grid, box))
        return sorted(numbers)

    def _in_area(self, file: ImageFile, box: Box) -> bool:
        """Whether any of a box of a file's pixels lies in the job's area."""
        return self._inside is None or bool(self._inside(file.grid).intersects(shapely.box(*box)))

    def _cut_to_area(self, columns: Arrays) -> Arrays:
        """Outlines follow the model's coarser pixels, so they may reach a little over the border."""
        if not self.group.area:
            return columns
        shapes, owners = clip(columns["shapes"], self.group.area.on_map(self.image.grid.crs))
        return {name: shapes if name == "shapes" else values[owners] for name, values in columns.items()}

    def cell(self, number: int) -> tuple[int, float]:
        """Segment a cell into its checkpoint. Return how many pixels of data it has, and its novelty."""
        result = self.segmented_image.segmentation.cell(number)
        return result.pixels, result.novelty

    def sheets(self, cells: list[int]) -> list[list[int]]:
        """Sort cells into the groups whose objects are found together."""
        return self.segmented_image.segmentation.cells.sheets(cells, self._outlining.SHEET)

    def objects(self, cells: list[int]) -> tuple[StoredObjects, list[np.ndarray]]:
        """Find and store a sheet's objects. Return them, and its pieces of those that reach beyond it."""
        image, outlining = self.segmented_image, self._outlining
        columns = [f"piece {field}" for field in outlining.Pieces._fields]

        def find() -> Arrays:
            options = {"underlaid": self.plan.underlaid} if self.plan.underlaid else {}
            whole, pieces = outlining.found_in(image.segmentation, cells, image.recipe, **options)
            return {**self._cut_to_area(image.on_map(whole)), **dict(zip(columns, pieces, strict=True))}

        name = f"objects {cells[0]}"
        arrays = self.checkpoints(name, find)
        return self._stored_objects(name, arrays), [arrays[column] for column in columns]

    def large_objects(self, pieces: list[list[np.ndarray]]) -> StoredObjects:
        """Join the pieces that `objects` gave for all the sheets into whole objects, and store them."""
        outlining, image = self._outlining, self.segmented_image
        together = outlining.Pieces(*map(np.concatenate, zip(*pieces, strict=True)))
        return self.stored(_LARGE_OBJECTS, lambda: image.on_map(outlining.reunited(together)))

    def stored(self, name: str, make: Callable[[], Arrays]) -> StoredObjects:
        """Store the objects that `make` returns under a name, unless an earlier run has."""
        return self._stored_objects(name, self.checkpoints(name, lambda: self._cut_to_area(make())))

    @property
    def _outlining(self) -> ModuleType:
        """Lone objects each have an outline of their own, and neighbouring classes share theirs."""
        from orthoscribe.segment.objects import coverage, outlines  # SciPy and scikit-image are slow to import

        return coverage if self.plan.legend.several else outlines

    def block(self, place: tuple[ImageFile, Box]) -> MaskBlock:
        """Return the mask and the areas in one box of a file's pixels."""
        file, box = place
        if not self._in_area(file, box):
            count = len(self.plan.legend.classes)
            blank = np.full((count, *box.shape), np.nan, np.float16) if self.plan.outputs.probability else None
            return MaskBlock(np.full(box.shape, NODATA, np.uint8), blank, np.zeros(count + 1), Tally(), False)
        raster, earlier = self._file(file)
        window = self.segmented_image.window(file.grid, box, raster)
        pixel_area = file.grid.pixel_area(np.reshape(box, (2, 2)).mean(axis=0))
        data = np.ones(box.shape, bool) if window.valid is None else window.valid
        shown_before, count = earlier.on(file.grid, *box.window), len(self.plan.legend.classes)
        own = self._zoning(file.grid).pixels(box, window.classes, data & ~shown_before, count)
        repeated = window.classes[data & shown_before]
        return MaskBlock(
            mask=window.mask,
            probability=window.probability().astype(np.float16) if self.plan.outputs.probability else None,
            areas=pixel_area * (own[WHOLE] + [*np.bincount(repeated, minlength=count + 1)[1:], len(repeated)]),
            own_areas=own.times(pixel_area),
            lacks_heights=window.lacks_heights,
        )

    def _open_file(self, file: ImageFile) -> tuple[Raster, CoveredGround]:
        bands, area = self.group.bands, self.group.area
        raster = (
            self.image if isinstance(self.image, Raster) else Raster(file.place, bands, single_pass=True, area=area)
        )
        return raster, CoveredGround(file.earlier, bands)

    def _with_checkpoints(self, segment_cell: Cells) -> Cells:
        @lru_cache(_CACHED_CELLS)
        def cell(number: int) -> CellResult:
            def compute() -> Arrays:
                fields, *figures = segment_cell(number)
                return {"fields": fields, "figures": np.array(figures)}

            arrays = self.checkpoints(f"cell {number}", compute)
            pixels, novelty, doubt = arrays["figures"].tolist()
            return CellResult(arrays["fields"], int(pixels), novelty, doubt)

        return cell

    def _stored_objects(self, name: str, arrays: Arrays) -> StoredObjects:
        grid, shapes = self.image.grid, arrays["shapes"]
        centroids = shapely.get_coordinates(shapely.centroid(shapes))
        own = ~self._other_groups.at(centroids, grid.crs)
        bounds = shapely.total_bounds(shapes) if len(shapes) else np.full(4, np.nan)
        legend, classes = self.plan.legend, arrays["class"]
        counted = own & np.isin(classes, legend.things)
        counts = self._zoning(grid).points(grid.to_pixels(centroids[counted]), classes[counted], len(legend.classes))
        return StoredObjects(self.checkpoints, name, grid, bounds, own, counts, legend)
