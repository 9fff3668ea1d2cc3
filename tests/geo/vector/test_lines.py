"""Networks with their nodes, and the formats for programs that are no GIS."""

from xml.etree import ElementTree

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from scenery import UTM, on_map, read_lines

from orthoscribe.errors import OutputError
from orthoscribe.geo.vector.formats import EXCHANGE_FORMATS, FORMATS
from orthoscribe.geo.vector.lines import nodes
from orthoscribe.geo.vector.lines.writing import network_files, write_lines, write_network
from orthoscribe.geo.vector.writing import FeatureBatch, write_shapes

TEE = [on_map(line) for line in ([(0, 0), (40, 3), (100, 0)], [(100, 0), (200, 0)], [(100, 90), (100, 0)])]
AWKWARD = 'Žižkova "třída" <b>&\n0\nEOF\x01 東京'
TO_DEGREES = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform


def rows(lines, **fields):
    shapes = np.array([shapely.LineString(line) for line in lines], object)
    return FeatureBatch(shapely.to_wkb(shapes), {name: np.array(values, object) for name, values in fields.items()})


def ways(path):
    """Each way's node ids and tags, and the nodes' longitudes and latitudes."""
    root = ElementTree.parse(path).getroot()
    places = {node.get("id"): (float(node.get("lon")), float(node.get("lat"))) for node in root.iter("node")}
    assert [each.tag for each in root] == sorted(each.tag for each in root)
    members = [[node.get("ref") for node in way.iter("nd")] for way in root.iter("way")]
    return members, [{tag.get("k"): tag.get("v") for tag in way.iter("tag")} for way in root.iter("way")], places


@pytest.mark.parametrize("suffix", FORMATS)
def test_edges_name_the_nodes_at_their_ends_across_parts(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(nodes, "_BATCH", 2)
    write_network(path := tmp_path / f"net{suffix}", [rows(TEE[:2]), rows([]), rows(TEE[2:])], UTM, overwrite=False)
    lines, edges, _ = read_lines(path)
    meta, _, points, values = pyogrio.raw.read(network_files(path)[-1], layer="net_nodes" if suffix == ".gpkg" else 0)
    fields = dict(zip(meta["fields"], values, strict=True))
    places = dict(zip(fields["id"], shapely.get_coordinates(shapely.from_wkb(points)), strict=True))
    assert sorted(fields["degree"]) == [1, 1, 1, 3]
    for line, start, end in zip(lines, edges["from"], edges["to"], strict=True):
        np.testing.assert_array_equal(line[[0, -1]], [places[start], places[end]])


def test_a_network_replaces_only_its_own_two_layers(tmp_path):
    point = shapely.to_wkb([shapely.Point(1, 2)])
    pyogrio.raw.write(path := tmp_path / "net.gpkg", point, [], [], geometry_type="Point", crs=UTM, layer="nodes")
    for lines in (TEE, TEE[:1]):
        write_network(path, [rows(lines)], UTM, overwrite=True)
    counts = {name: pyogrio.read_info(path, layer=name)["features"] for name, kind in pyogrio.list_layers(path) if kind}
    assert counts == {"nodes": 1, "net": 1, "net_nodes": 2}


def test_ways_share_a_node_wherever_lines_share_a_vertex(tmp_path):
    through, side = np.vstack([TEE[0], TEE[1][1:]]), TEE[2]
    fields = {"name": [AWKWARD, None], "class": ["Living street", "Feldweg"]}
    write_lines(path := tmp_path / "roads.osm", [rows([through, side], **fields)], UTM, overwrite=False)
    members, tags, places = ways(path)
    assert members[0][2] == members[1][-1]
    assert len(places) == 5
    assert len(pyogrio.raw.read(path, layer="lines", USE_CUSTOM_INDEXING="NO")[2]) == 2
    assert all(int(node) < 0 for node in places)
    np.testing.assert_allclose([places[node] for node in members[0]], np.transpose(TO_DEGREES(*through.T)), 0, 1e-7)
    assert tags == [
        {"highway": "living_street", "name": AWKWARD.replace("\x01", " ")},
        {"highway": "road", "note": "Feldweg"},
    ]


def test_a_line_that_is_too_long_for_a_way_becomes_ways_that_meet(tmp_path):
    line = on_map(np.column_stack([np.arange(2500), np.zeros(2500)]))
    write_lines(tmp_path / "roads.osm", [rows([line])], UTM, overwrite=False)
    first, second = ways(tmp_path / "roads.osm")[0]
    assert (len(first), len(second), first[-1]) == (2000, 501, second[0])


def test_gdal_reads_the_lines_and_fields_of_a_kml(tmp_path):
    write_network(path := tmp_path / "a&b.kml", [rows(TEE, name=["<b>Ž&</b>", None, "c"])], UTM, overwrite=False)
    lines, _, crs = read_lines(path)
    assert crs == "EPSG:4326"
    np.testing.assert_allclose(lines[0][:, :2], np.transpose(TO_DEGREES(*TEE[0].T)), rtol=0, atol=1e-8)
    first = ElementTree.parse(path).find(".//{*}Placemark")
    assert first.findtext("{*}name") == "<b>Ž&</b>"
    assert {each.get("name"): each.text for each in first.findall(".//{*}SimpleData")} == {"from": "1", "to": "2"}


def test_gdal_reads_the_lines_of_a_dxf_on_the_layers_of_their_classes(tmp_path):
    fields = {"name": [AWKWARD * 9, None, None], "class": ["A/b", "a/B", None]}
    write_lines(path := tmp_path / "roads.dxf", [rows(TEE, **fields)], UTM, overwrite=False)
    lines, fields, _ = read_lines(path)
    np.testing.assert_array_equal(np.vstack(lines), np.vstack(TEE))
    assert fields["Layer"].tolist() == ["A_b", "A_b", "roads"]
    text = path.read_text("ascii")
    assert "$INSUNITS\n70\n6\n" in text
    assert max(map(len, text.splitlines())) <= 255


@pytest.mark.parametrize("suffix", EXCHANGE_FORMATS)
def test_no_lines_make_a_file_and_other_shapes_are_refused(tmp_path, suffix):
    write_network(path := tmp_path / f"none{suffix.upper()}", [rows([])], UTM, overwrite=False)
    assert read_lines(path)[0] == [] if suffix == ".dxf" else ElementTree.parse(path).find(".//{*}way") is None
    with pytest.raises(OutputError, match="--overwrite"):
        write_lines(path, [rows(TEE)], UTM, overwrite=False)
    with pytest.raises(OutputError, match="only for roads"):
        write_shapes(tmp_path / f"points{suffix}", shapely.points([[1, 2]]), "Point", {}, UTM)


@pytest.mark.parametrize("suffix", [".osm", ".kml"])
def test_longitude_and_latitude_need_a_coordinate_system(tmp_path, suffix):
    with pytest.raises(OutputError, match="has no coordinate system"):
        write_lines(tmp_path / f"roads{suffix}", [rows(TEE)], None, overwrite=False)
    assert not list(tmp_path.iterdir())
