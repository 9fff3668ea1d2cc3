"""A generated land-cover map with a rare class, and a result that errs along its borders."""

import cv2
import numpy as np
import shapely
from orchards import place
from scenery import UTM, on_map

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.legend import Legend

COVER = Legend.of({1: "building", 2: "tree", 5: "prés fauchés", 7: "water"}, background=False)
GRID = Grid(256, 256, tuple(place())[:6], UTM)

_FIELD, _ERROR = (cv2.GaussianBlur(each, (0, 0), 4) for each in np.random.default_rng(0).normal(size=(2, 256, 256)))


def _classes(field, shares):
    return np.array([7, 5, 2, 1], np.uint8)[np.searchsorted(np.quantile(field, np.cumsum(shares)), field)]


TRUTH = _classes(_FIELD, [0.02, 0.6, 0.3])
MAPPED = _classes(_FIELD + 0.3 * _ERROR, [0.015, 0.65, 0.26])


def write_map(path, values=MAPPED, legend=COVER):
    with geotiff(path, GRID, 1, "uint8", nodata=255, legend=legend) as write:
        write(values[None].astype("uint8"), 0, 0)
    return path


def true_values(points):
    cols, rows = on_map(shapely.get_coordinates(points), ~place()).astype(int).T
    return TRUTH[rows, cols].tolist()
