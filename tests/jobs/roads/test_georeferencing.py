"""One scene, placed in many ways, gives one road."""

import numpy as np
import pyproj
import pytest
import rasterio.warp
from affine import Affine
from rasterio.control import GroundControlPoint
from scenery import PIXEL, TRANSFORM, UTM, along, at, in_pixels, offsets, on_map, read_lines, write_image

from orthoscribe import Tracer
from orthoscribe.scenes import Road, countryside

ROAD = Road(Road.through([(60, 60), (170, 200), (320, 280), (480, 420)]))


@pytest.fixture(scope="module")
def rgb():
    return countryside(480, 1, roads=[ROAD]).rgb


def warped(path, rgb, crs, size=None):
    size = {"dst_width": size[0], "dst_height": size[1]} if size else {}
    bounds = rasterio.transform.array_bounds(480, 480, TRANSFORM)
    transform, width, height = rasterio.warp.calculate_default_transform(UTM, crs, 480, 480, *bounds, **size)
    bands = np.zeros((3, height, width), "u1")
    rasterio.warp.reproject(rgb, bands, TRANSFORM, None, None, UTM, dst_transform=transform, dst_crs=crs, resampling=1)
    return write_image(path, bands, crs=crs, transform=transform, nodata=0), crs


def control_points(path, rgb):
    corners = [(0, 0), (480, 0), (0, 480), (480, 480)]
    points = [GroundControlPoint(row, col, *on_map((col, row))) for col, row in corners]
    return write_image(path, rgb, transform=None, gcps=points), UTM


X, Y, SIDE = TRANSFORM.c, TRANSFORM.f, 480 * PIXEL
PLACINGS = {
    "degrees": lambda path, rgb: warped(path, rgb, "EPSG:4326"),
    "Web Mercator": lambda path, rgb: warped(path, rgb, "EPSG:3857"),
    "US survey feet": lambda path, rgb: warped(path, rgb, "+proj=tmerc +lon_0=8 +datum=WGS84 +units=us-ft"),
    "oblong pixels": lambda path, rgb: warped(path, rgb, UTM, (960, 400)),
    "five times finer": lambda path, rgb: warped(path, rgb, UTM, (2400, 2400)),
    "south up": lambda path, rgb: (
        write_image(path, rgb[:, ::-1], transform=Affine(PIXEL, 0, X, 0, PIXEL, Y - SIDE)),
        UTM,
    ),
    "rotated": lambda path, rgb: (
        write_image(path, np.rot90(rgb, axes=(1, 2)), transform=Affine(0, -PIXEL, X + SIDE, -PIXEL, 0, Y)),
        UTM,
    ),
    "sidecar": lambda path, rgb: (write_image(path.with_suffix(".png"), rgb, driver="PNG"), UTM),
    "control points": control_points,
    "grey": lambda path, rgb: (write_image(path, rgb.mean(axis=0, keepdims=True).astype("u2") * 16), UTM),
}


@pytest.mark.parametrize("placing", PLACINGS)
def test_the_export_lies_on_the_road_with_its_true_size(rgb, tmp_path, placing):
    path, crs = PLACINGS[placing](tmp_path / "photo.tif", rgb)
    to_image = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform
    with Tracer(path) as tracer:
        line = tracer.start(to_image(*on_map(at(ROAD, 20))))
        line.extend(to_image(*on_map(at(ROAD, 90))))
        line.finish()
        tracer.export(tmp_path / "roads.gpkg")
    (points,), fields, written_crs = read_lines(tmp_path / "roads.gpkg")
    pixels = in_pixels(
        np.column_stack(pyproj.Transformer.from_crs(written_crs, UTM, always_xy=True).transform(*points.T))
    )
    assert along(ROAD, pixels[-1]) > 480
    assert offsets(pixels, ROAD.axis).mean() < 1.2
    assert fields["length_m"] == pytest.approx((along(ROAD, pixels[-1]) - 20) * PIXEL, rel=0.01)
    assert fields["width_m"] == pytest.approx(ROAD.width * PIXEL, rel=0.15)


def test_degrees_tagged_as_metres_are_traced_with_a_warning(rgb, tmp_path, caplog):
    transform = Affine(1e-5, 0, 10, 0, -1e-5, 60)
    line = Tracer(write_image(tmp_path / "wrong.tif", rgb, transform=transform)).start(on_map(at(ROAD, 20), transform))
    line.extend(on_map(at(ROAD, 90), transform))
    assert offsets(on_map(line.points, ~transform), ROAD.axis).mean() < 1.2
    assert "Check that system" in caplog.text


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp", ".fgb"])
def test_without_georeferencing_it_works_in_pixels_and_says_so_once(rgb, tmp_path, caplog, suffix):
    tracer = Tracer(write_image(tmp_path / "plain.tif", rgb, crs=None, transform=None))
    tracer.start(at(ROAD, 20)).extend(at(ROAD, 90))
    tracer.export(tmp_path / f"roads{suffix}")
    (points,), fields, _ = read_lines(tmp_path / f"roads{suffix}")
    assert offsets(points, ROAD.axis).mean() < 1.2
    assert fields["length_px"] > 450
    assert caplog.text.count("no georeferencing") == 1
