import shutil

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely
from scenery import TRANSFORM, UTM, on_map, read_lines, write_lines

from orthoscribe.errors import OutputError, VectorError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector.formats import FORMATS
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.geo.vector.revising.layer import Layer

GRID = Grid(640, 640, TRANSFORM[:6], UTM)
LINE = on_map([[10, 10], [200, 50], [300, 400]])


def read_shapes(path, grid, kind, **options):
    return read_features(path, [grid], kind, **options).on_map_of(grid)


def write_shapes(path, shapes, crs=UTM, kind="Unknown", **options):
    pyogrio.raw.write(path, shapely.to_wkb(np.array(shapes, object)), [], [], geometry_type=kind, crs=crs, **options)
    return path


@pytest.mark.parametrize("suffix", [*FORMATS, ".GPKG"])
def test_lines_and_their_text_come_back_from_every_format(tmp_path, suffix):
    path, name = tmp_path / f"дороги 1{suffix}", 'Žižkova "třída" <b>\'&'
    write_lines(path, [LINE], {"name": np.array([name], object)}, UTM)
    np.testing.assert_allclose(shapely.get_coordinates(read_shapes(path, GRID, "line")), LINE, atol=1e-3, rtol=0)
    _, fields, crs = read_lines(path)
    assert fields["name"].tolist() == [name]
    assert crs == ("EPSG:4326" if suffix == ".geojson" else UTM)


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_lines_make_a_valid_file(tmp_path, suffix):
    write_lines(tmp_path / f"none{suffix}", [], {"length": np.empty(0)}, UTM)
    assert read_lines(tmp_path / f"none{suffix}")[0] == []


def test_an_output_is_replaced_only_when_asked_and_then_whole(tmp_path):
    path = tmp_path / "roads.shp"
    write_lines(path, [LINE], {}, UTM)
    path.unlink()  # its .dbf alone is worth keeping
    with pytest.raises(OutputError, match="--overwrite"):
        write_lines(path, [], {}, UTM)
    write_lines(path, [LINE, LINE], {}, None, overwrite=True)
    lines, _, crs = read_lines(path)
    assert (len(lines), crs) == (2, None)


@pytest.mark.parametrize("fields", [{"a_long_field_name": np.ones(1)}, {"name": np.array(["я" * 128], object)}])
def test_a_shapefiles_limits_are_reported(tmp_path, fields):
    with pytest.raises(OutputError, match="GeoPackage"):
        write_lines(tmp_path / "roads.shp", [LINE], fields, UTM)
    assert not list(tmp_path.iterdir())


def test_odd_shapes_in_another_crs_are_used_as_meant(tmp_path):
    to_degrees = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform
    bow_tie = shapely.Polygon(on_map([[0, 0], [100, 100], [100, 0], [0, 100]]))
    boxes = shapely.MultiPolygon([shapely.box(*on_map([[x, 300], [x + 100, 200]]).ravel()) for x in (200, 600)])
    shapes = shapely.force_3d(
        shapely.transform([bow_tie, boxes, None, shapely.Point(LINE[0])], to_degrees, interleaved=False)
    )
    polygons = read_shapes(write_shapes(tmp_path / "odd.gpkg", shapes, "EPSG:4326"), GRID, "polygon")
    assert shapely.is_valid(polygons).all()
    assert not shapely.has_z(polygons).any()
    assert sorted(shapely.area(polygons) / 0.49) == pytest.approx([2500, 2500, 10_000, 10_000], rel=1e-3)


@pytest.mark.parametrize("folder", [".", "parts"])
def test_a_zipped_shapefile_is_read(tmp_path, folder):
    write_lines(tmp_path / "parts" / "roads.shp", [LINE], {}, UTM)
    shutil.make_archive(tmp_path / "roads", "zip", tmp_path / ("parts" if folder == "." else "."), folder)
    assert len(read_shapes(tmp_path / "roads.zip", GRID, "line")) == 1


def test_the_one_fitting_layer_is_chosen_or_all_are_listed(tmp_path):
    path = write_shapes(tmp_path / "map.gpkg", [shapely.Polygon(LINE)], kind="Polygon", layer="lakes")
    write_shapes(path, [shapely.LineString(LINE)], kind="LineString", layer="roads")
    assert len(read_shapes(path, GRID, "line")) == 1
    write_shapes(path, [shapely.LineString(LINE)] * 2, kind="LineString", layer="rivers")
    with pytest.raises(VectorError, match=r"--layer.*'roads'.*'rivers'"):
        read_shapes(path, GRID, "line")
    assert len(read_shapes(path, GRID, "line", layer="rivers")) == 2


def test_shapes_that_miss_the_image_give_both_extents(tmp_path):
    path = write_shapes(tmp_path / "far.gpkg", [shapely.LineString([(1, 2), (3, 4)])])
    with pytest.raises(VectorError, match=r"x 1 to 3, y 2 to 4.*x 500000 to 500448"):
        read_shapes(path, GRID, "line")


def test_a_coordinate_that_is_no_number_is_traced_to_its_feature(tmp_path):
    (tmp_path / "torn.geojson").write_text('{"type": "LineString", "coordinates": [[9, 60], [Infinity, 60]]}')
    with pytest.raises(VectorError, match=r"Feature 0 of .*torn\.geojson"):
        read_shapes(tmp_path / "torn.geojson", GRID, "line")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_measures_are_loaded_without_a_warning(tmp_path, suffix):
    line = shapely.from_wkt(f"LINESTRING M ({', '.join(f'{x} {y} {m}' for m, (x, y) in enumerate(LINE))})")
    path, wkb = tmp_path / f"roads{suffix}", shapely.to_wkb(np.array([line]), flavor="iso")
    pyogrio.raw.write(path, wkb, [], [], geometry_type="Measured LineString", crs=UTM)
    layer = Layer.read(path, GRID)
    assert shapely.get_coordinates(layer.shapes, include_m=True)[:, 2].tolist() == [0, 1, 2]
