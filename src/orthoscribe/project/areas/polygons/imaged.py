"""The part of the user's polygons that lies on the image's data. Only that is cover."""

from dataclasses import replace

import numpy as np
import shapely

from orthoscribe.geo.raster.image import Image
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.project.areas.polygons.layer import pixel_side, polygons_in
from orthoscribe.project.storage.shapes import Areas, is_own
from orthoscribe.windows import Box

_LONGEST_SIDE = 2048  # pixels that are read for one polygon. A larger one is looked at more coarsely


def on_imagery(polygons: Areas, image: Image) -> Areas:
    """Return the polygons without what lies on nodata, where a run's never lie. One that has nothing left is gone."""
    least_area = pixel_side(image.grid) ** 2
    changes = {}
    for number, polygon in polygons.where(is_own).items():
        gaps = _nodata_around(polygon.shape, image)
        if (gaps & polygon.shape).area > least_area:
            rest = polygons_in(polygon.shape - gaps, least_area)
            changes[number] = replace(polygon, shape=shapely.MultiPolygon(rest)) if rest else None
    return polygons.changed(changes)


def _nodata_around(shape: shapely.Geometry, image: Image) -> shapely.Geometry:
    grid = image.grid
    low, high = np.reshape(shapely.transform(shape, grid.to_pixels).bounds, (2, 2))
    box = Box(*np.concatenate([np.floor(low), np.ceil(high)]).astype(int).tolist())
    step = 1 << ((max(box.shape) - 1) // _LONGEST_SIDE).bit_length()
    box = box.coarsened(step)
    gaps = shapely.union_all(polygonize(~image.read(*box.window, step=step).valid))
    return shapely.transform(gaps, lambda pixels: grid.to_map((pixels + box[:2]) * step))
