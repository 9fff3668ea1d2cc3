"""Labels in any of their forms, laid over an image's pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from orthoscribe.geo.burning import burnt
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mask_reading import UNLABELLED, Mask
from orthoscribe.geo.plane import Frame
from orthoscribe.geo.vector_reading import Features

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
    from skimage.measure import label as numbered  # slow to import, and a sample does without it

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
