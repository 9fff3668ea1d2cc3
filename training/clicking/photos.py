"""Real photos with numbered objects."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import pyogrio.raw
import rasterio.features
import shapely
from distillation.corpus import BUILDING, CLASSES, Tile
from PIL import Image
from scipy import ndimage
from skimage.measure import label, regionprops
from skimage.segmentation import watershed

from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.pretrained import cover

_WATER = 1 << CLASSES.index("water")
_PLANTS = 1 << CLASSES.index("tree") | 1 << CLASSES.index("low vegetation")


@dataclass
class Photo:
    """A photo, and those of its objects that are fit to learn from."""

    rgb: np.ndarray  # (rows, cols, 3) uint8
    numbers: np.ndarray  # (rows, cols) uint16, with 0 for the background
    objects: np.ndarray  # (N, 4): the number, the x and y of the middle, and the square root of the area
    halvings: list[np.ndarray] = field(init=False)  # of the colours, beginning with the photo itself

    def __post_init__(self) -> None:
        self.halvings = [self.rgb]
        for _ in range(3):
            self.halvings.append(cv2.resize(self.halvings[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def photo_of(rgb: np.ndarray, numbers: np.ndarray, least_side: float, least_solidity: float = 0.0) -> Photo:
    """Return a photo with the objects that are large enough, in pixels, and that fill enough of their convex hull."""
    objects = []
    for region in regionprops(numbers):
        if region.area >= least_side**2:
            hull = cv2.convexHull(region.coords.astype(np.int32))
            if region.area >= least_solidity * cv2.contourArea(hull):
                objects.append([region.label, *np.add(region.centroid[::-1], 0.5), np.sqrt(region.area)])
    return Photo(np.ascontiguousarray(rgb), numbers.astype(np.uint16), np.reshape(objects, (-1, 4)))


def footprints(tile: Tile) -> Photo:
    """Return the buildings of a tile. Those that touch are one object there, so ragged blocks are left out.

    So are those of which the cover network sees nothing: registers hold buildings that were built after the flight.
    """
    photo = photo_of(tile.rgb, label(tile.classes == BUILDING, connectivity=1), 11, 0.72)
    (building,) = cover.cover_maps(np.moveaxis(tile.rgb, -1, 0), 1).likelihoods_at(1, [cover.BUILDING])
    photo.objects = photo.objects[ndimage.mean(building, photo.numbers, photo.objects[:, 0].astype(int)) > 0.3]
    return photo


def waters_and_greens(tile: Tile) -> Photo:
    """Return each stretch of water and of vegetation, in a tile that outlines them."""
    return photo_of(tile.rgb, label((tile.classes == _WATER) + 2 * (tile.classes == _PLANTS)), 18, 0.55)


def crowns_around_stems(tile: Tile) -> Photo:
    """Return model-labelled crowns: the vegetation that the cover network takes for trees, shared out among stems."""
    rgb = cv2.resize(tile.rgb, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    (tree,) = cover.cover_maps(np.moveaxis(rgb, -1, 0), 1).likelihoods_at(1, [cover.TREE])
    green = cv2.resize(((tile.classes & ~np.uint8(_PLANTS)) == 0).astype(np.float32), None, fx=2, fy=2)
    canopy = cv2.GaussianBlur(tree * (0.4 + 0.6 * green), (0, 0), 1.5) > 0.5
    stems = np.zeros(canopy.shape, np.int32)
    cols, rows = np.clip(2 * tile.trees, 0, np.subtract(canopy.shape[::-1], 1)).astype(int).T
    stems[rows, cols] = np.arange(len(rows)) + 1
    distance = ndimage.distance_transform_edt(stems == 0)
    numbers = watershed(distance - ndimage.distance_transform_edt(canopy), stems, mask=canopy)
    photo = photo_of(rgb, numbers, 13, 0.88)
    # A crown that is not around its stem has run into trees that nobody marked.
    number, x, y, side = photo.objects.T
    stem = 2 * tile.trees[number.astype(int) - 1]
    photo.objects = photo.objects[np.hypot(x - stem[:, 0], y - stem[:, 1]) < 0.25 * side]
    return photo


def labelled_folder(folder: Path) -> list[Photo]:
    """Return the photos in FOLDER/images, with the polygons of labels.geojson or the numbered masks in labels."""
    photos = []
    for path in sorted(each for each in (folder / "images").iterdir() if each.suffix != ".xml"):
        with Raster(path) as image:
            rgb, _ = Plane(image).read(0, 0, *image.grid.size, 1, natural=True)
        if (folder / "labels.geojson").exists():
            meta, _, shapes, _ = pyogrio.raw.read(folder / "labels.geojson", columns=[])
            shapes = shapely.transform(shapely.from_wkb(shapes), reprojection(meta["crs"], image.grid.crs))
            shapes = shapely.transform(shapes, image.grid.to_pixels)
            shapes = shapes[shapely.intersects(shapes, shapely.box(0, 0, *image.grid.size))]
            numbered = [(shape, number) for number, shape in enumerate(shapes, 1)]
            numbers = rasterio.features.rasterize(numbered, out=np.zeros(rgb.shape[:2], np.int32))
        else:
            numbers = np.array(Image.open(next((folder / "labels").glob(f"{path.stem}.*"))))
        photos.append(photo_of(rgb, numbers, 8))
    return photos
