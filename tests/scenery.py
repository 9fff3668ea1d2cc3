"""Writing a scene in many ways, and comparing lines with its truth."""

import warnings

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from affine import Affine
from rasterio.enums import ColorInterp

from orthoscribe.geo.vector.writing import write_shapes

UTM = "EPSG:32632"
PIXEL = 0.7
TRANSFORM = Affine(PIXEL, 0, 500_000, 0, -PIXEL, 6_650_000)  # on the central meridian, near 60 degrees north


def write_image(path, bands, *, tags=None, palette=None, mask=None, **options):
    options = {"driver": "GTiff", "crs": UTM, "transform": TRANSFORM, **options}
    count, height, width = bands.shape
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", width=width, height=height, count=count, dtype=bands.dtype, **options) as image,
    ):
        if tags:
            image.colorinterp = [ColorInterp[tag] for tag in tags.split()]
        image.write(bands)
        if palette:
            image.write_colormap(1, palette)
        if mask is not None:
            image.write_mask(mask)
    return path


def on_map(pixels, transform=TRANSFORM):
    return np.asarray(pixels, float) @ np.reshape(transform[:6], (2, 3))[:, :2].T + (transform.c, transform.f)


def in_pixels(points):
    return on_map(points, ~TRANSFORM)


def at(road, distance):
    """The pixel so far along a road, or so far from its end if negative."""
    return np.array(shapely.LineString(road.axis).interpolate(distance).coords[0])


def along(road, pixel):
    return shapely.LineString(road.axis).project(shapely.Point(pixel))


def offsets(pixels, axis):
    dense = shapely.get_coordinates(shapely.LineString(pixels).segmentize(1))
    return shapely.distance(shapely.points(dense), shapely.LineString(axis))


def write_lines(path, lines, fields, crs, **options):
    shapes = np.array([shapely.LineString(line) for line in lines], object)
    write_shapes(path, shapes, "LineString", fields, crs, **options)


def read_lines(path):
    """The lines as arrays, the fields, and the CRS."""
    meta, _, shapes, values = pyogrio.raw.read(path, layer=0)
    lines = [shapely.get_coordinates(shape) for shape in shapely.from_wkb(shapes)]
    return lines, dict(zip(meta["fields"], values, strict=True)), meta["crs"]
