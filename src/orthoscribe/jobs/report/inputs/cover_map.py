"""A map as its user holds it: masks or polygons, and whatever lies beside them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.masks.origins import Origin
from orthoscribe.geo.raster.mosaics.overlaps import CoveredGround, earlier_overlaps
from orthoscribe.geo.raster.mosaics.strays import is_photograph
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.geo.vector.polygon_layer import PolygonLayer
from orthoscribe.geo.vector.reading import Features, is_folder, layers_of
from orthoscribe.jobs.assess.mask_set import MaskSet, MaskWindow
from orthoscribe.jobs.assess.result_files import refuse_heights, result_files, unzipped
from orthoscribe.jobs.labels.class_names import folded, listing
from orthoscribe.jobs.report.inputs.imagery import Imagery, Photos, find_photos
from orthoscribe.jobs.report.inputs.polygons import Polygons
from orthoscribe.legend import NODATA, TARGET, Legend
from orthoscribe.windows import Box

_MERGED = "merged.gpkg"
_OF_TWO_YEARS = "give each year a folder of its own"


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    """How a map is read."""

    class_name: str | None = None  # the one of several classes to report on, or what a single target is called
    class_field: str | None = None  # of polygons
    polygon_layer: str | None = None  # if their file has several
    image: Location | None = None  # the photo or folder that it was made from, in place of a search
    date: str | None = None  # of that imagery, in any words


class CoverMap:
    """Masks or polygons, read on any grid as uint8 numbers of the `legend`'s classes, 0 for none, and NODATA.

    Masks have their objects in the layers that `segment` put beside them. Polygons speak for the ground of the mask
    beside them, or else of their photos. With neither they have no `grids`, until `spread_over` gives them one.
    """

    def __init__(self, path: Path, options: MapOptions) -> None:
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path, self._options = path, options
        masks, vectors = result_files(path)
        if not masks and not vectors:
            raise LabelError(f"{path} holds no masks and no polygons. `orthoscribe segment` writes them.")
        self.of_polygons = not masks
        refuse_heights(masks.values())
        beside = _raster_beside(path) if self.of_polygons else path
        photo = beside if beside and beside != path and beside.is_file() and is_photograph(beside) else None
        self.masks = MaskSet(beside, _OF_TWO_YEARS) if beside and not photo else None
        self.origins = [Origin.of_mask(file) for file in self.masks.files] if self.masks else []
        self._image = image = options.image or photo
        if image:
            self.photos: Photos | None = Photos.at(image, self.masks.grids if self.masks else ())
        else:
            self.photos = find_photos(self.origins, path if is_folder(path) else path.parent)
        self.grids: list[Grid] = self.masks.grids if self.masks else self.photos.grids if self.photos else []
        if self.masks and self.photos and image:
            self.photos.check_fit(self.grids, path)
        self._earlier = earlier_overlaps(self.grids) if self.grids else []
        self._ground: Features | None = None
        self.polygons = self._polygons(list(vectors.values()) if self.of_polygons else _layers_beside(path))
        self._stored = self.polygons.legend if self.polygons else self.masks.legend if self.masks else TARGET
        self.legend = self._stored
        self._numbers = np.arange(NODATA + 1, dtype=np.uint8)  # in the legend, for each in the stored one
        if options.class_name is not None and self._stored.several:
            self._choose(options.class_name)

    def _polygons(self, files: list[Path]) -> Polygons | None:
        name = self._options.polygon_layer
        layers = [PolygonLayer(file, self.grids, name, "--polygon-layer") for file in files]
        legend = self.masks.legend if self.masks else None
        if self._options.class_field and not self.of_polygons:
            raise UsageError(f"--class-field is for polygons. The classes of {self.path} are those of its legend.")
        return Polygons(layers, legend, self._options.class_field) if layers else None

    def _choose(self, name: str) -> None:
        by_name = {folded(each.name): each for each in self._stored.classes}
        by_value = {str(each.value): each for each in self._stored.classes}
        if (chosen := (by_value | by_name).get(folded(name))) is None:
            raise UsageError(f"{self.path} has no class '{name}'. Its classes: {listing(self._stored.names)}.")
        self.read_as(Legend((chosen._replace(value=1),), background=True))

    def read_as(self, legend: Legend) -> None:
        """Read its several classes as those of the same names in another legend. The rest are then of no class."""
        numbers = {folded(name): number for number, name in enumerate(legend.names, 1)}
        self._numbers[1 : len(self._stored.classes) + 1] = [numbers.get(folded(name), 0) for name in self._stored.names]
        self.legend = legend

    def spread_over(self, ground: Features) -> None:
        """Take polygons that have no grids to speak for this ground."""
        assert self.polygons is not None
        self._ground = ground
        self.grids = [self.polygons.grid_over(shapely.total_bounds(ground.shapes), ground.crs)]

    @property
    def is_spread(self) -> bool:
        """Whether it is polygons with no mask or photo, which only are taken to speak for some ground."""
        return self._ground is not None

    @property
    def subject(self) -> str:
        """What a map of one class shows, such as "trees". It is empty if that is not known, or there are several."""
        if self.legend.several:
            return ""
        return self.legend.names[0] if self._stored.several else self._options.class_name or self.imagery.model

    @property
    def imagery(self) -> Imagery:
        """What is known of its photos."""
        origins = self.origins
        if self.photos and self._image:
            model = Imagery.of(origins, []).model
            origins = [origin._replace(model=model) for origin in self.photos.origins]
        photos = [self._image] if self._image else self.photos.files[:1] if self.photos else []
        return Imagery.of(origins, [self.path.absolute(), *photos], self._options.date)

    @property
    def files(self) -> list[Location]:
        """All the files that are read for it."""
        return [self.path, *(file for part in (self.masks, self.polygons, self.photos) if part for file in part.files)]

    def read(self, grid: Grid, box: Box) -> np.ndarray:
        """Return the (rows, cols) classes in a box of any grid."""
        if self.masks:
            return self._classes(self.masks.read(grid, box), grid, box)
        if self._ground:
            ground, _ = self._ground.in_pixels(frame := Frame(grid.window(*box.window)), margin=2)
            ground = shapely.transform(ground, frame.to_pixels)
            shown = rasterize(ground, [1] * len(ground), 0, 0, *box.shape[::-1])
        else:
            assert self.photos is not None
            shown = self.photos.read(grid, box)[..., 3]
        return self._classes(np.where(shown, np.uint8(0), np.uint8(NODATA)), grid, box)

    def own(self, block: MaskWindow) -> np.ndarray:
        """Return the (rows, cols) classes in a block of its own grids, with NODATA where an earlier file has data."""
        file, grid, box = block
        if self.masks:
            return self._classes(self.masks.own(block), grid, box)
        classes = self.read(grid, box)
        if self.photos and (earlier := [self.photos.files[number] for number in self._earlier[file]]):
            classes[CoveredGround(earlier, None).on(grid, *box.window)] = NODATA
        return classes

    def _classes(self, stored: np.ndarray, grid: Grid, box: Box) -> np.ndarray:
        if self.of_polygons and self.polygons:
            stored = np.where(stored == NODATA, stored, self.polygons.draw(grid, box))
        return np.asarray(cv2.LUT(stored, self._numbers))

    def objects(self, grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N,) polygons of things that may reach a box, in the grid's pixels, and their classes."""
        assert self.polygons is not None
        shapes, stored = self.polygons.within(grid, box)
        classes = self._numbers[stored]
        counted = np.isin(classes, self.legend.things if self.legend.several else 1)
        return shapes[counted], classes[counted]


def _raster_beside(polygons: Path) -> Path | None:
    """Return the mask or photo of the same name as a layer, or for a folder's merged layer, that folder."""
    if polygons.name == _MERGED and result_files(polygons.parent)[0]:
        return polygons.parent
    return raster if (raster := polygons.with_suffix(".tif")).is_file() else None


def _layers_beside(masks: Path) -> list[Path]:
    """Return the one layer that has all the objects of a mask or a folder, if there is one."""
    masks = unzipped(masks)
    if not is_folder(masks):
        layer = masks.with_suffix(".gpkg")
    else:
        files = list(result_files(masks)[0].values())
        if len(files) > 1 and any(file.parent != masks for file in files):  # which the merged layer knows nothing of
            return []
        layer = masks / _MERGED if len(files) > 1 else files[0].with_suffix(".gpkg")
    return [layer] if layer.is_file() and len(layers_of(layer, "polygon")) else []
