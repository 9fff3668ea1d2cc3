"""Labels in any of their forms, laid over an image's pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED, Mask
from orthoscribe.geo.rasterizing import rasterize_objects
from orthoscribe.geo.vector.reading import Features
from orthoscribe.labels import Labels


@dataclass(frozen=True)
class ImageLabels:
    """The labels of one image, in the pixels of a grid."""

    plots: shapely.Geometry  # covers the labelled ground
    read: Callable[[int, int, int, int], Labels]  # from a window's left, top, width and height
    outlines: np.ndarray | None = None  # if they came as polygons

    def within(self, plots: shapely.Geometry) -> "Labels":
        """Return these labels with the ground outside `plots` unlabelled."""
        parts = shapely.STRtree(shapely.get_parts(plots))

        def read(*window: int) -> Labels:
            labels = self.read(*window)
            return labels._replace(valid=labels.valid & (rasterize_objects(parts, *window) > 0))

        return ImageLabels(self.plots & plots, read, self.outlines)


def in_pixels(features: Features, grid: Grid) -> np.ndarray:
    """Return the features that lie on the grid, as (N,) valid shapes in its pixels."""
    frame = Frame(grid)
    shapes, _ = features.in_pixels(frame, 0)
    return np.asarray(shapely.make_valid(shapely.transform(shapes, frame.to_pixels)))


def labels_of_mask(mask: Mask, image: Grid, name: str, grid: Grid) -> ImageLabels:
    """Return a mask as labels on `grid`, which is the grid of the `image` called `name`, or that scaled.

    Each patch of one value, whose pixels share sides, is an object.
    """
    from skimage.measure import label  # slow to import, and a sample does without it

    mask_grid = mask.grid_for(image, name)

    def read(left: int, top: int, width: int, height: int) -> Labels:
        values = mask.read(grid.affine_to(mask_grid, left, top, width, height), width, height)
        mask.raster.close()
        return Labels.of_target(label(np.maximum(values, 0), connectivity=1).astype(np.int32), values != UNLABELLED)

    return ImageLabels(mask.plots(mask_grid, grid) & shapely.box(0, 0, grid.width, grid.height), read)


def labels_of_outlines(features: Features, grid: Grid) -> ImageLabels:
    """Return polygons as labels on `grid`. All that is not outlined is background."""
    outlines = in_pixels(features, grid)
    tree = shapely.STRtree(outlines)

    def read(left: int, top: int, width: int, height: int) -> Labels:
        return Labels.of_target(rasterize_objects(tree, left, top, width, height), np.ones((height, width), bool))

    return ImageLabels(shapely.box(0, 0, grid.width, grid.height), read, outlines)
