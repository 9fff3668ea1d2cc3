"""What a loaded layer keeps on its way to the export: ids, fields, heights, measures and junctions."""

import io
import json
import zipfile

import numpy as np
import pyproj
import pytest
import shapely
from rasterio.transform import from_origin
from road_helpers import LINES, read_layer, write_layer
from scenery import UTM, on_map, write_image
from serving import served

from orthoscribe.project.project import Project

SUFFIXES = ["gpkg", "geojson", "shp", "fgb"]
TWO = LINES[2:4]


def exported(client, folder, suffix="gpkg"):
    if suffix != "shp":
        return read_layer(client.save(f"export/{suffix}", folder / f"out.{suffix}"))
    zipfile.ZipFile(io.BytesIO(client.get("api/export/shp").content)).extractall(folder / "out")
    return read_layer(next((folder / "out").glob("*.shp")))


def load(client, folder, lines, suffix="gpkg", crs=UTM, fields=None, **options):
    path = write_layer(folder / f"in.{suffix}", lines, crs, fields or {}, **options)
    return client.act("load-layer", path=str(path))


def load_geojson(client, folder, members):
    path = write_layer(folder / "in.geojson", TWO, fields={})
    content = json.loads(path.read_text())
    content["features"] = [feature | own for feature, own in zip(content["features"], members, strict=True)]
    path.write_text(json.dumps(content))
    client.act("load-layer", path=str(path))
    return content["features"]


GEOJSON = {
    "arcgis": [{"id": k, "properties": {"OBJECTID": k, "ID": "R-1"}} for k in (11, 22)],
    "osm": [{"id": f"way/{k}", "properties": {"id": f"way/{k}"}} for k in (1, 2)],
    "geoserver": [{"id": f"roads.{k}", "properties": {"id": 4 * k + 1}} for k in (1, 2)],
    "cases": [{"properties": {"name": f"a{k}", "Name": f"b{k}", "id": k}} for k in (1, 2)],
    "loose": [
        {"properties": {"lanes": "2;3", "tags": {"lit": True}, "refs": [1, 2]}, "tippecanoe": {"minzoom": 4}},
        {"id": 7, "properties": {"lanes": 2}},
    ],
}


@pytest.mark.parametrize("kind", GEOJSON)
def test_geojson_comes_back_as_it_was_written_and_new_lines_have_new_ids(client, tmp_path, kind):
    before = load_geojson(client, tmp_path, GEOJSON[kind])
    client.act("split", line=1, point=[300, 70])
    client.draw((400, 400), (450, 450))
    after = client.get("api/export/geojson").json()["features"]
    assert [each["properties"].pop("change") for each in after] == ["changed", "kept", "new", "new"]
    assert (after[0] | {"geometry": None}, after[1]) == (before[0] | {"geometry": None}, before[1])
    for ids in (
        [each.get("id") for each in after],
        *([each["properties"].get(key) for each in after] for key in ("id", "OBJECTID")),
    ):
        assert ids == [None] * 4 or (len(set(ids)) == 4 and all(ids[2:]))
    assert after[2]["properties"].get("ID") == before[0]["properties"].get("ID")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("arcgis", {"OBJECTID": [11, 22, 23], "ID": ["R-1"] * 3}),
        ("osm", {"id": ["way/1", "way/2", "new-1"]}),
        ("geoserver", {"id": [5, 9, 10], "id_1": ["roads.1", "roads.2", "new-1"]}),
        ("cases", {"name": ["a1", "a2", "a1"], "Name_1": ["b1", "b2", "b1"], "id": [1, 2, 3]}),
        ("loose", {"id": [None, 7, 8], "lanes": ["2;3", "2", "2;3"], "refs": ["[1, 2]", None, "[1, 2]"]}),
    ],
)
def test_geojson_keeps_its_ids_and_fields_in_other_formats(client, tmp_path, kind, expected):
    load_geojson(client, tmp_path, GEOJSON[kind])
    client.act("split", line=1, point=[300, 70])
    for suffix in ("gpkg", "shp", "fgb"):
        fields = exported(client, tmp_path, suffix)[0].to_pydict()
        assert {name: fields[name] for name in expected} == expected


@pytest.mark.parametrize("source", ["gpkg", "shp", "fgb"])
def test_a_split_off_line_does_not_repeat_an_id_field(client, tmp_path, source):
    options = {"SPATIAL_INDEX": "NO"} if source == "fgb" else {}
    load(client, tmp_path, TWO, source, fields={"id": [5, 9], "uuid": ["a", "b"], "lanes": [1, 2]}, **options)
    client.act("split", line=1, point=[300, 70])
    for suffix in SUFFIXES:
        fields = exported(client, tmp_path, suffix)[0].to_pydict()
        assert (fields["id"], fields["uuid"], fields["lanes"]) == ([5, 9, 10], ["a", "b", None], [1, 2, 1])


def test_a_layer_with_no_prj_is_exported_in_the_images_system(client, tmp_path):
    path = write_layer(tmp_path / "in.shp", TWO, UTM, {"name": ["a", "b"]})
    path.with_suffix(".prj").unlink()
    client.act("load-layer", path=str(path))
    for suffix in SUFFIXES:
        _, shapes, _, crs = exported(client, tmp_path, suffix)
        assert (pyproj.CRS(crs), list(shapes)) == (pyproj.CRS(UTM), list(read_layer(path)[1]))


WEST = [(100, 100, 10, 0), (200, 100, 50, 100)]
EAST = [(200, 100, 50, 100), (300, 100, 90, 200)]
SIDE = [(200, 200, 20, 0), (200, 150, 30, 50), (200, 100, 50, 100)]
RING = [(400, 300, 1, 0), (500, 300, 2, 100), (500, 400, 3, 200), (400, 300, 1, 340)]
AS_LOADED = [[vertex[2:] for vertex in line] for line in (WEST, EAST, SIDE, RING)]


def drag(line, vertex, target, reach=1):
    return "move-vertex", {"line": line, "dragged": vertex, "point": target, "reach": reach}


def split(line, point):
    return "split", {"line": line, "point": point}


JOIN = "join", {"line": 1, "other": 2}


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        ([drag(1, [200, 100], [203, 103])], {}),
        ([drag(1, [200, 100], [196, 100])], {}),
        ([drag(3, [200, 100], [210, 110], reach=0), drag(3, [200, 150], [215, 160])], {}),
        ([drag(1, [100, 100], [90, 60]), drag(1, [200, 100], [203, 103])], {}),
        ([drag(4, [400, 300], [390, 290])], {}),
        ([drag(1, [150, 100], [150, 120])], {0: [(10, 0), (30, 50), (50, 100)]}),
        ([("reverse", {"line": 4})], {3: AS_LOADED[3][::-1]}),
        ([("reverse", {"line": 1}), drag(1, [200, 100], [203, 103])], {0: AS_LOADED[0][::-1]}),
        ([split(1, [125, 100])], {0: [(10, 0), (20, 25)], 4: [(20, 25), (50, 100)]}),
        ([split(1, [125, 100]), ("delete", {"line": 5})], {0: [(10, 0), (20, 25)]}),
        (
            [split(1, [125, 100]), drag(1, [125, 100], [125, 110]), drag(2, [200, 100], [203, 103])],
            {0: [(10, 0), (20, 25)], 4: [(20, 25), (50, 100)]},
        ),
        ([JOIN, drag(1, [300, 100], [310, 110])], {0: [(10, 0), (50, 100), (90, 200)]}),
        ([JOIN, drag(1, [200, 100], [203, 103])], {0: [(10, 0), (50, 100), (90, 200)]}),
        ([JOIN, split(1, [250, 100])], {0: [(10, 0), (50, 100), (70, 150)], 4: [(70, 150), (90, 200)]}),
        (
            [*(("click", {"point": at, "straight": True}) for at in ([150, 40], [150, 100])), ("finish", {})],
            {0: [(10, 0), (30, 50), (50, 100)], 4: [(30, 50), (30, 50)]},
        ),
    ],
)
def test_heights_and_measures_go_with_their_vertices(client, tmp_path, actions, expected):
    found = revised_extras(client, tmp_path, actions)
    for row, values in (dict(enumerate(AS_LOADED)) | expected).items():
        np.testing.assert_allclose(found[row], values, atol=1e-3)


def test_a_retraced_stretch_has_measures_that_rise_between_its_ends(client, tmp_path):
    found = revised_extras(client, tmp_path, [("retrace", {"line": 3, "via": [[200, 180], [215, 150], [200, 120]]})])
    measures = found[2][:, 1]
    np.testing.assert_allclose(measures[[0, 1, -2, -1]], [0, 20, 80, 100], atol=0.5)
    assert (np.diff(measures) > 0).all()


def revised_extras(client, folder, actions):
    shapes = []
    for line in map(np.array, (WEST, EAST, SIDE, RING)):
        vertices = np.hstack([on_map(line[:, :2]), line[:, 2:]])
        shapes.append(shapely.from_wkt(f"LINESTRING ZM ({', '.join(' '.join(map(str, v)) for v in vertices)})"))
    load(client, folder, None, shapes=shapes, kind="Measured 3D LineString")
    for action, details in actions:
        client.act(action, **details)
    revised = exported(client, folder)[1]
    return [shapely.get_coordinates(shape, include_z=True, include_m=True)[:, 2:] for shape in revised]


@pytest.mark.parametrize(
    "fields",
    [
        {"change": ["kept", "kept", None, "deleted"]},
        {"CHANGE": ["kept", "", "new", "Deleted "]},
        {"change": ["kept", "kept", "ask Ann", "deleted"]},
        {"change": ["widened", "paved", None, None], "change_1": ["kept", "kept", "kept", "deleted"]},
    ],
)
def test_deleted_lines_stay_deleted_in_an_export_that_was_edited_elsewhere(client, tmp_path, fields):
    assert load(client, tmp_path, LINES[:4], fields=fields)["count"] == 3
    *others, marks = exported(client, tmp_path)[0].to_pydict().values()
    assert marks == ["kept", "kept", "kept", "deleted"]
    assert others == [texts for texts in fields.values() if {"ask Ann", "paved"} & set(texts)]


def test_a_junction_beyond_the_image_stays_whole_when_it_is_dragged(client, tmp_path):
    lines = [[(50, 100), (-5, 100)], [(-5, 100), (-40, 100)], [(-40, 100), (-90, 100)], [(-90, 100), (-200, 100)]]
    assert load(client, tmp_path, lines)["count"] == 2
    client.act("move-vertex", line=1, dragged=[-5, 100], point=[-8, 104], reach=1)
    client.act("move-vertex", line=2, dragged=[-40, 100], point=[-42, 106], reach=1)
    fields, shapes, *_ = exported(client, tmp_path)
    assert fields["change"].to_pylist() == ["changed", "changed", "changed", "kept"]
    assert [shape.coords[-1] for shape in shapes[:-1]] == [shape.coords[0] for shape in shapes[1:]]


def test_a_part_with_a_name_of_its_own_becomes_a_feature(client, tmp_path):
    parts = [shapely.LineString(on_map(line)) for line in TWO]
    shapes, fields = [shapely.MultiLineString(parts)], {"name": ["Old"], "oneway": ["yes"]}
    load(client, tmp_path, None, fields=fields, shapes=shapes, kind="MultiLineString")
    client.act("describe", line=1, name="New", kind="")
    fields, shapes, *_ = exported(client, tmp_path)
    assert fields.to_pydict() == {"name": ["Old", "New"], "oneway": ["yes", "yes"], "change": ["changed", "new"]}
    assert [list(shape.geoms) for shape in shapes] == [parts[1:], parts[:1]]
    client.act("describe", line=2, name="New", kind="")
    assert exported(client, tmp_path)[0]["name"].to_pylist() == ["New"]


@pytest.mark.parametrize("loaded", [True, False])
def test_a_vertex_placed_by_hand_is_not_simplified_away(client, tmp_path, loaded):
    if loaded:
        load(client, tmp_path, LINES[3:4])
    else:
        client.draw(*LINES[3])
    client.act("move-vertex", line=1, dragged=[150, 300], point=[150, 300.3])
    fields, (shape,), *_ = exported(client, tmp_path)
    np.testing.assert_allclose(shape.coords[1], on_map([(150, 300.3)])[0], atol=0.01, rtol=0)
    assert not loaded or fields["change"].to_pylist() == ["changed"]


def test_a_new_vertex_is_read_back_at_its_place_where_the_datum_has_several_shifts(scene, tmp_path):
    left, top = map(round, pyproj.Transformer.from_crs(4326, 31467, always_xy=True).transform(9.9, 51.5))
    image = write_image(tmp_path / "de.tif", scene.rgb, crs="EPSG:31467", transform=from_origin(left, top, 1, 1))
    to_file = pyproj.Transformer.from_crs("EPSG:31467", "EPSG:4326", always_xy=True).transform
    shapes = [shapely.LineString([to_file(left + x, top - 100) for x in (100, 200)])]
    with served(Project(image)) as client:
        load(client, tmp_path, None, crs="EPSG:4326", shapes=shapes)
        client.draw((100, 300), (200, 300))
        again = client.save("export/gpkg", tmp_path / "again.gpkg")
    with served(Project(image.rename(tmp_path / "other.tif"))) as client:
        lines = client.act("load-layer", path=str(again))["lines"]
    np.testing.assert_allclose(lines[1]["points"], [(100, 300), (200, 300)], atol=0.02)
