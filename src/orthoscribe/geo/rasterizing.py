"""Between polygons and pixels, both in pixel coordinates."""

from collections.abc import Iterable

import numpy as np
import rasterio.features
import shapely
from affine import Affine

from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed


def rasterize_objects(polygons: shapely.STRtree, left: int, top: int, width: int, height: int) -> np.ndarray:
    """Return a (height, width) window with the polygons that reach it numbered from 1, and 0 elsewhere.

    Where they overlap, the smaller lies on top. The numbers hold only within this window.
    """
    near = largest_first(polygons, left, top, width, height)
    return rasterize(polygons.geometries[near], range(1, len(near) + 1), left, top, width, height)


def largest_first(polygons: shapely.STRtree, left: int, top: int, width: int, height: int) -> np.ndarray:
    """Return the indices of the polygons that may reach a window, in the order in which they are drawn."""
    near = np.sort(polygons.query(shapely.box(left, top, left + width, top + height)))
    return np.asarray(near[np.argsort(-shapely.area(polygons.geometries[near]), kind="stable")])


def rasterize(
    polygons: np.ndarray, values: Iterable[int], left: int, top: int, width: int, height: int, *, fill: int = 0
) -> np.ndarray:
    """Return a (height, width) int32 window in which each pixel has the value of the last polygon over its centre.

    Pixels that no polygon covers have the value `fill`.
    """
    if not len(polygons):
        return np.full((height, width), fill, np.int32)
    pairs = zip(polygons, values, strict=True)
    shift = Affine.translation(left, top)
    with ungeoreferenced_allowed():
        return np.asarray(rasterio.features.rasterize(pairs, (height, width), fill, transform=shift, dtype="int32"))


def polygonize(numbers: np.ndarray) -> np.ndarray:
    """Return a polygon for each patch of one number above 0 in a (rows, cols) array. Corners do not join patches."""
    with ungeoreferenced_allowed():
        patches = rasterio.features.shapes(numbers.astype(np.int32), numbers > 0)
        return np.array([shapely.geometry.shape(patch) for patch, _ in patches], object)
