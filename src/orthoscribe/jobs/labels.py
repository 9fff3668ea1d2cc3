"""Labels in any of their forms, laid over an image's pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from skimage.measure import label as numbered

from orthoscribe.errors import LabelError
from orthoscribe.geo.burning import burnt
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mask_reading import UNLABELLED, Mask
from orthoscribe.geo.mosaic import IMAGE_SUFFIXES
from orthoscribe.geo.plane import Frame
from orthoscribe.geo.raster import Raster
from orthoscribe.geo.vector_reading import VECTOR_SUFFIXES, Features, read_features

_PLOT_LINK, _PLOT_REACH = 2.0, 2.5  # objects' widths: half the gap that parts two plots, and how far a plot vouches


@dataclass(frozen=True)
class Labels:
    plots: shapely.Geometry  # covers the labelled ground
    read: Callable[[int, int, int, int], tuple[np.ndarray, np.ndarray]]  # a window's objects, and what is labelled
    outlines: np.ndarray | None = None  # if they came as polygons

    def within(self, plots: shapely.Geometry) -> "Labels":
        parts = shapely.STRtree(shapely.get_parts(plots))

        def read(*window: int) -> tuple[np.ndarray, np.ndarray]:
            objects, known = self.read(*window)
            return objects, known & (burnt(parts, *window) > 0)

        return Labels(self.plots & plots, read, self.outlines)


def in_pixels(features: Features, grid: Grid) -> np.ndarray:
    frame = Frame(grid)
    return np.asarray(
        shapely.make_valid(shapely.transform(features.in_pixels(frame, 0)[0], lambda xy: xy / frame.stretch))
    )


def of_mask(mask: Mask, image: Grid, name: str, grid: Grid) -> Labels:
    """`grid` is the image's, or that scaled."""
    placed = mask.placed_for(image, name)

    def read(left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        values = mask.read(grid.affine_to(placed, left, top, width, height), width, height)
        mask.raster.close()
        return numbered(np.maximum(values, 0), connectivity=1).astype(np.int32), values != UNLABELLED

    return Labels(mask.plots(placed, grid) & shapely.box(0, 0, grid.width, grid.height), read)


def of_outlines(features: Features, grid: Grid) -> Labels:
    """All that is not outlined is background."""
    outlines = in_pixels(features, grid)
    tree = shapely.STRtree(outlines)

    def read(left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        return burnt(tree, left, top, width, height), np.ones((height, width), bool)

    return Labels(shapely.box(0, 0, grid.width, grid.height), read, outlines)


def guessed_plots(outlines: np.ndarray, image: shapely.Geometry, least_share: float) -> shapely.Geometry | None:
    """The hulls of clusters of outlines. None if they vouch for that share of the image: it is then one plot."""
    width = float(np.sqrt(np.median(shapely.area(outlines))))
    clusters = shapely.get_parts(
        shapely.union_all(shapely.buffer(shapely.envelope(outlines), _PLOT_LINK * width, quad_segs=1))
    )
    tree = shapely.STRtree(outlines)
    hulls = [
        shapely.GeometryCollection(list(outlines[tree.query(part, "intersects")])).convex_hull for part in clusters
    ]
    if (shapely.union_all(shapely.buffer(hulls, _PLOT_REACH * width)) & image).area >= least_share * image.area:
        return None
    return shapely.union_all(shapely.buffer(hulls, 0.15 * width, quad_segs=2))


class LabelFiles:
    """One mask or vector file for all the images, or a folder of them with the images' stems."""

    def __init__(self, path: Path, grids: Sequence[Grid], layer: str | None = None) -> None:
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path, self._grids, self._layer = path, grids, layer
        self.by_stem = path.is_dir() and path.suffix.lower() != ".gdb"
        self._shared = cache(self._opened)
        self._stems: dict[str, list[Path]] = {}
        for file in sorted(path.iterdir()) if self.by_stem else ():
            if file.suffix.lower() in IMAGE_SUFFIXES | VECTOR_SUFFIXES and file.name[0] != ".":
                self._stems.setdefault(file.stem.casefold(), []).append(file)

    def file_for(self, image: Path) -> Path | None:
        if not self.by_stem:
            return self.path
        files = [file for file in self._stems.get(image.stem.casefold(), []) if file.resolve() != image.resolve()]
        if len(files) > 1:
            raise LabelError(f"Both {files[0]} and {files[1]} could be the labels of {image}. Move one away.")
        return files[0] if files else None

    def labels(self, image: Path, own: Grid, grid: Grid) -> Labels | None:
        """On `grid`, which is the image's `own` or that scaled. None where there are none for this image."""
        if (file := self.file_for(image)) is None:
            return None
        opened = self._opened(file, (own,)) if self.by_stem else self._shared(file, tuple(self._grids))
        if isinstance(opened, Features):
            if opened.crs and not own.georeferenced and file.suffix.lower() not in (".geojson", ".json"):
                raise LabelError(f"{file} is in map coordinates, but {image} has no georeferencing.")
            return of_outlines(opened, grid)
        labels = of_mask(opened, own, str(image), grid)
        placed = opened.placed_for(own, str(image))
        alone = self.by_stem or len(self._grids) == 1
        if alone and not shapely.intersects(shapely.Polygon(own.outline), placed.outline_in(own.crs)):
            raise LabelError(
                f"{file} misses {image}: it covers {placed.outline_in(own.crs).bounds}, and the image {own.bounds}. "
                "Check that it is the right file, and its coordinate system."
            )
        return labels if labels.plots.area else None

    def _opened(self, file: Path, grids: tuple[Grid, ...]) -> Mask | Features:
        if file.suffix.lower() in IMAGE_SUFFIXES:
            with Raster(file) as raster:
                if len(grids) > 1 and not (raster.grid.georeferenced and all(each.georeferenced for each in grids)):
                    raise LabelError(
                        "One mask can serve several images only if all are georeferenced. "
                        f"Give a folder of masks in place of {file}."
                    )
                return Mask(raster)
        return read_features(file, grids, "polygon", layer=self._layer)
