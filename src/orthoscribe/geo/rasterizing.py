"""Between polygons and pixels, both in pixel coordinates."""

from collections.abc import Iterable

import numpy as np
import rasterio.features
import shapely
from affine import Affine

from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed


def rasterize_objects(polygons: shapely.STRtree, left: int, top: int, width: int, height: int) -> np.ndarray:
    """(height, width) with the polygons numbered from 1. Where they overlap, the smaller lies on top."""
    near = polygons.geometries[np.sort(polygons.query(shapely.box(left, top, left + width, top + height)))]
    return rasterize(
        near[np.argsort(-shapely.area(near), kind="stable")], range(1, len(near) + 1), left, top, width, height
    )


def rasterize(
    polygons: np.ndarray, values: Iterable[int], left: int, top: int, width: int, height: int, *, fill: int = 0
) -> np.ndarray:
    """(height, width) int32, with each polygon's value laid over the earlier ones'."""
    if not len(polygons):
        return np.full((height, width), fill, np.int32)
    pairs, place = zip(polygons, values, strict=True), Affine.translation(left, top)
    with ungeoreferenced_allowed():
        return np.asarray(rasterio.features.rasterize(pairs, (height, width), fill, transform=place, dtype="int32"))


def polygonize(numbers: np.ndarray) -> np.ndarray:
    """A polygon for each patch of one number above 0."""
    with ungeoreferenced_allowed():
        patches = rasterio.features.shapes(numbers.astype(np.int32), numbers > 0)
        return np.array([shapely.geometry.shape(patch) for patch, _ in patches], object)
