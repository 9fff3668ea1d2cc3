"""Between polygons and pixels, both in pixel coordinates."""

import numpy as np
import rasterio.features
import shapely
from affine import Affine

from orthoscribe.geo.raster import ungeoreferenced_allowed


def burnt(polygons: shapely.STRtree, left: int, top: int, width: int, height: int) -> np.ndarray:
    """(height, width) with the polygons numbered from 1. Where they overlap, the smaller lies on top."""
    near = polygons.geometries[np.sort(polygons.query(shapely.box(left, top, left + width, top + height)))]
    if not len(near):
        return np.zeros((height, width), np.int32)
    numbered = zip(near[np.argsort(-shapely.area(near), kind="stable")], range(1, len(near) + 1), strict=True)
    with ungeoreferenced_allowed():
        place = Affine.translation(left, top)
        return np.asarray(rasterio.features.rasterize(numbered, (height, width), transform=place, dtype="int32"))


def traced(numbers: np.ndarray) -> np.ndarray:
    """A polygon for each patch of one number above 0."""
    with ungeoreferenced_allowed():
        patches = rasterio.features.shapes(numbers.astype(np.int32), numbers > 0)
        return np.array([shapely.geometry.shape(patch) for patch, _ in patches], object)
