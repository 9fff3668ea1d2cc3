"""Loading a road layer, revising it, and getting it back."""

import json

import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import shapely
from road_helpers import FAR, FIELDS, LINES, exported, findings, points, read_layer, unnoded, write_layer
from scenery import UTM, at, offsets, on_map, write_image
from serving import served

from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.project.project import Project


@pytest.mark.parametrize(
    ("suffix", "crs"), [("gpkg", "EPSG:4326"), ("shp", "EPSG:3857"), ("geojson", "EPSG:4326"), ("fgb", UTM)]
)
def test_the_export_keeps_all_that_was_not_touched_and_marks_the_rest(client, tmp_path, suffix, crs):
    ids = {"fid": pa.array([7, 9, 20, 21, 40])} if suffix == "gpkg" else {}
    options = {"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}
    path = write_layer(tmp_path / f"in.{suffix}", crs=crs, fields=ids | FIELDS, **options)
    fields, shapes, ids, crs = read_layer(path)
    assert client.act("load-layer", path=str(path))["count"] == 4
    path.unlink()
    client.act("continue", line=1, point=[0, 100])
    client.act("click", point=[50, 80], straight=True)
    client.act("finish")
    client.act("delete", line=4)
    client.draw((200, 200), (260, 260))
    client.act("describe", line=3, name="New name", kind="")
    assert unnoded(client) == [[300, 100]]

    after, revised, new_ids, new_crs = exported(client, tmp_path, suffix)
    assert after["change"].to_pylist() == ["changed", "kept", "changed", "deleted", "kept", "new"]
    assert (new_crs, new_ids[:5], new_ids[5] > max(ids)) == (crs, ids, True)
    assert after.schema.types[:-1] == fields.schema.types
    expected = fields.to_pydict() | {"NAME": ["Ж <b>", None, "New name", "d", "e"]}
    assert after.drop_columns("change")[:5].to_pydict() == expected
    assert list(shapely.to_wkb(revised[1:5])) == list(shapely.to_wkb(shapes[1:]))
    assert revised[0].coords[1:] == shapes[0].coords[:]
    assert revised[5].coords[0] == shapes[1].coords[-1]


def test_the_exchange_formats_hold_the_lines_as_they_are_now(client, tmp_path):
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg")))
    client.act("delete", line=4)
    client.act("describe", line=3, name="New name", kind="track")
    osm, kml, dxf = (client.get(f"api/export/{suffix}").text for suffix in ("osm", "kml", "dxf"))
    assert osm.count("<way ") == kml.count("<Placemark>") == dxf.count("POLYLINE") == 4
    assert all(tag in osm for tag in ('k="name" v="New name"', 'k="highway" v="track"', 'k="lanes" v="4"'))
    assert "<name>Ж &lt;b&gt;</name>" in kml


def test_a_split_off_part_is_new_with_the_same_fields_and_a_join_keeps_the_loaded_line(client, tmp_path):
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg")))
    client.act("split", line=3, point=[300, 70])
    client.act("join", line=client.draw((40, 300), (90, 300)), other=4)
    fields, shapes, *_ = exported(client, tmp_path, "gpkg")
    assert fields["change"].to_pylist() == ["kept", "kept", "changed", "changed", "kept", "new"]
    assert (fields["lanes"][5].as_py(), shapes[2].coords[-1]) == (4, shapes[5].coords[0])
    assert np.all(np.diff(shapely.get_coordinates(shapes[3])[:, 0]) > 0)


def test_parts_heights_and_measures_are_kept(client, tmp_path):
    (x, y), (far, _) = on_map([(100, 100), FAR[0]])
    text = f"MULTILINESTRING ZM (({x} {y} 10 0, {x + 70} {y} 20 70), ({far} {y} 1 2, {far + 9} {y} 3 4))"
    shapes, kind = [shapely.from_wkt(text), None], "Measured 3D MultiLineString"
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg", crs=UTM, fields={}, kind=kind, shapes=shapes)))
    client.act("move-vertex", line=1, dragged=[150, 100], point=[150, 140])
    fields, (shape, nothing), *_ = exported(client, tmp_path, "gpkg")
    assert (fields["change"].to_pylist(), nothing) == (["changed", "kept"], None)
    more = shapely.get_coordinates(shape, include_z=True, include_m=True)[:, 2:]
    np.testing.assert_allclose(more, [[10, 0], [15, 35], [20, 70], [1, 2], [3, 4]])


def test_a_revised_layer_can_be_revised_again(client, tmp_path, cli, photo):
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg")))
    assert "already" in client.refusal("load-layer", path=str(tmp_path / "in.gpkg"))
    client.act("delete", line=4)
    assert (
        "4 kept, 0 changed, 0 new, 1 deleted" in cli("export", photo.with_suffix(".orthoscribe"), "-o", "again.gpkg")[1]
    )
    client.act("undo")
    assert client.act("undo")["layer"] is None
    assert client.act("load-layer", path=str(tmp_path / "again.gpkg"))["count"] == 3
    assert exported(client, tmp_path, "gpkg")[0].to_pydict() == read_layer(tmp_path / "again.gpkg")[0].to_pydict()


def test_a_layer_that_cannot_be_used_is_explained(client, tmp_path):
    (tmp_path / "notes.geojson").write_text("notes")
    elsewhere = write_layer(tmp_path / "far.gpkg", [FAR], fields={})
    for path, cause in {
        elsewhere: "misses the image",
        tmp_path / "notes.geojson": "not a vector",
        "none": "not exist",
    }.items():
        assert cause in client.refusal("load-layer", path=str(path))


def test_the_review_finds_and_mends_each_kind_of_difference(client, scene, tmp_path):
    main, lane, street, dead_end = (shapely.LineString(road.axis).simplify(0.5).coords[:] for road in scene.roads)
    along = shapely.LineString(scene.roads[1].axis).length
    shifted = [
        at(scene.roads[1], d) + np.array([14 * (100 <= d <= 220), 0]) for d in np.append(np.arange(0, along, 20), along)
    ]
    ghost = [(450, 560), (450, 440)]
    lines = [main, shifted, dead_end, dead_end[::-1], ghost]
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg", lines, fields={})))
    kinds = []
    while found := findings(client):
        kinds.append(found[0]["kind"])
        client.act("mend", place=found[0]["place"])
        assert len(kinds) < 12
    assert {"duplicate", "crossing", "missing", "moved", "not seen"} <= set(kinds)
    assert offsets(points(client, 2), lane).max() < 7
    whole = shapely.MultiLineString([line["points"] for line in client.lines().values()])
    assert whole.distance(shapely.LineString(street).interpolate(0.6, normalized=True)) < 3
    assert (whole.distance(shapely.Point(450, 500)) > 20, unnoded(client)) == (True, [])


@pytest.mark.parametrize("ids", [[30, 10], [0, 1], ["way/1", "way/2"], [None, None]])
def test_geojson_keeps_its_ids_and_gives_none_twice(client, tmp_path, ids):
    path = write_layer(tmp_path / "in.geojson", LINES[2:4], fields={"name": ["a", "b"]})
    content = json.loads(path.read_text())
    for feature, name in zip(content["features"], ids, strict=True):
        feature |= {} if name is None else {"id": name}
    path.write_text(json.dumps(content))
    client.act("load-layer", path=str(path))
    client.act("split", line=1, point=[300, 70])
    *kept, new = (feature.get("id") for feature in client.get("api/export/geojson").json()["features"])
    assert (kept, new is None or new not in ids) == (ids, True)


@pytest.mark.parametrize("suffix", ["gpkg", "fgb"])
def test_constraints_on_fields_do_not_stop_the_export(client, tmp_path, suffix):
    fields = [pa.field("code", pa.string(), False, {"GDAL:OGR:unique": "true"}), pa.field("shape", pa.binary())]
    table = pa.table([["a"], [shapely.LineString(on_map(LINES[2])).wkb]], pa.schema(fields))
    pyogrio.write_arrow(table, tmp_path / "in.gpkg", geometry_name="shape", geometry_type="LineString", crs=UTM)
    client.act("load-layer", path=str(tmp_path / "in.gpkg"))
    client.act("split", line=1, point=[300, 70])
    assert exported(client, tmp_path, suffix)[0]["code"].to_pylist() == ["a", None]


def test_a_shapefiles_text_is_kept_with_no_cpg(client, tmp_path):
    path = write_layer(tmp_path / "in.shp", LINES[:1], fields={"name": ["Straße"]}, encoding="CP1252")
    path.with_suffix(".cpg").unlink()
    assert client.act("load-layer", path=str(path))["lines"][0]["name"] == "Straße"


def test_an_overpass_stays_unnoded_when_a_line_is_nudged(client, tmp_path):
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg")))
    client.act("move-vertex", line=3, dragged=[300, 150], point=[303, 150], reach=1)
    assert exported(client, tmp_path, "gpkg")[0]["change"].to_pylist()[:3] == ["kept", "kept", "changed"]


def test_a_line_traced_over_a_loaded_one_takes_its_place(client, tmp_path):
    client.act("load-layer", path=str(write_layer(tmp_path / "in.gpkg")))
    side, over = client.draw((150, 300), (150, 350)), client.draw((240, 301), (95, 301))
    client.act(
        "mend", place=next(each for each in findings(client, among="faults") if each["kind"] == "duplicate")["place"]
    )
    assert (points(client, side)[0] in points(client, over), points(client, over)[0]) == (True, [95, 301])
    assert exported(client, tmp_path, "gpkg")[0]["change"][3].as_py() == "changed"


def test_lines_drawn_in_qgis_on_an_image_without_georeferencing_are_found_below_the_axis(scene, tmp_path):
    image = write_image(tmp_path / "scan.tif", scene.rgb, crs=None, transform=None)
    write_shapes(tmp_path / "in.gpkg", np.array([shapely.LineString([(10, -20), (90, -20)])]), "LineString", {}, None)
    with served(Project(image)) as client:
        assert client.act("load-layer", path=str(tmp_path / "in.gpkg"))["lines"][0]["points"] == [[10, 20], [90, 20]]
        client.act("move-vertex", line=1, dragged=[90, 20], point=[90, 40])
        assert exported(client, tmp_path, "gpkg")[1][0].coords[:] == [(10, -20), (90, -40)]


def test_a_feature_that_gdal_would_skip_is_reported(client, tmp_path):
    path = write_layer(tmp_path / "in.geojson", fields={})
    path.write_text(path.read_text().replace('"Feature"', '"feature"', 1))
    assert "1 of the features" in client.refusal("load-layer", path=str(path))
