"""Labels in any of their forms, laid over an image's pixels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED, LabelRaster
from orthoscribe.geo.rasterizing import largest_first, rasterize, rasterize_objects
from orthoscribe.geo.vector.reading import Features
from orthoscribe.labels import Labels


@dataclass(frozen=True)
class ImageLabels:
    """The labels of one image, in the pixels of a grid."""

    plots: shapely.Geometry  # covers the labelled ground
    read: Callable[[int, int, int, int], Labels]  # from a window's left, top, width and height
    outlines: np.ndarray | None = None  # if they came as polygons: those that have a class
    outline_classes: np.ndarray | None = None  # the number of each one's class

    def within(self, plots: shapely.Geometry) -> "ImageLabels":
        """Return these labels with the ground outside `plots` unlabelled."""
        parts = shapely.STRtree(shapely.get_parts(plots))

        def read(*window: int) -> Labels:
            labels = self.read(*window)
            return labels._replace(valid=labels.valid & (rasterize_objects(parts, *window) > 0))

        return replace(self, plots=self.plots & plots, read=read)


def in_pixels(features: Features, grid: Grid) -> np.ndarray:
    """Return the features that lie on the grid, as (N,) valid shapes in its pixels."""
    return in_pixels_with_ids(features, grid)[0]


def in_pixels_with_ids(features: Features, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return what `in_pixels` does, and the (N,) ids of the features that the shapes came from."""
    frame = Frame(grid)
    shapes, ids = features.in_pixels(frame, 0)
    return np.asarray(shapely.make_valid(shapely.transform(shapes, frame.to_pixels))), ids


def labels_of_mask(mask: LabelRaster, placed: Grid, grid: Grid) -> ImageLabels:
    """Return a mask that lies on the grid `placed` as labels on `grid`.

    Each patch of one value, whose pixels share sides, is an object.
    """
    from skimage.measure import label  # slow to import, and a sample does without it

    def read(left: int, top: int, width: int, height: int) -> Labels:
        values = mask.read(grid.affine_to(placed, left, top, width, height), width, height)
        mask.raster.close()
        instances = label(np.maximum(values, 0), connectivity=1).astype(np.int32)
        return Labels(mask.classes_of(values), instances, values != UNLABELLED)

    return ImageLabels(mask.plots(placed, grid) & shapely.box(0, 0, grid.width, grid.height), read)


def labels_of_outlines(outlines: np.ndarray, numbers: np.ndarray, rest: int, grid: Grid) -> ImageLabels:
    """Return (N,) polygons in the pixels of `grid` as labels. Where they overlap, the smaller lies on top.

    `numbers` has each one's class, and `rest` is that of all other ground. Either may be 0 or UNLABELLED.
    """
    tree = shapely.STRtree(outlines)

    def read(left: int, top: int, width: int, height: int) -> Labels:
        near = largest_first(tree, left, top, width, height)
        drawn = rasterize(outlines[near], range(1, len(near) + 1), left, top, width, height)
        classes = np.array([rest, *numbers[near]], np.int8)[drawn]
        return Labels(np.maximum(classes, 0).view(np.uint8), drawn * (classes > 0), classes != UNLABELLED)

    plots = shapely.box(0, 0, grid.width, grid.height)
    if rest == UNLABELLED:
        plots &= shapely.union_all(shapely.envelope(outlines[numbers != UNLABELLED]))
    return ImageLabels(plots, read, outlines[numbers > 0], numbers[numbers > 0])
