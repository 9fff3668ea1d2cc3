import os
import subprocess
import sys

import cv2
import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine
from scenery import PIXEL, TRANSFORM, UTM, in_pixels, on_map, read_lines, write_image, write_lines

import orthoscribe
from orthoscribe.errors import ImageError, OutputError
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.roads import group, tasks
from orthoscribe.pretrained.roads import RoadMaps, road_maps
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.guided.route import cheapest_path
from orthoscribe.trace.network import assembly, graph
from orthoscribe.trace.network.blocks import search
from orthoscribe.trace.network.blocks.looks import Looks
from orthoscribe.trace.network.blocks.roofs import cut_at_buildings
from orthoscribe.windows import Box


def network(path):
    lines, fields, _ = read_lines(path)
    return np.array([shapely.LineString(in_pixels(line)) for line in lines], object), fields


def share_near(lines, others, distance=4):
    points = shapely.points(shapely.get_coordinates(shapely.segmentize(lines, 1)))
    return shapely.dwithin(shapely.union_all(others), points, distance).mean()


@pytest.fixture
def truth(scene):
    return [shapely.LineString(road.axis) for road in scene.roads]


@pytest.mark.parametrize("block", [768, 128], ids=["one block", "many blocks"])
def test_the_network_is_complete_connected_and_noded(photo, truth, tmp_path, monkeypatch, block):
    monkeypatch.setattr(search, "_BLOCK", block)
    found = orthoscribe.roads(photo, tmp_path / "roads.gpkg")
    lines, fields = network(tmp_path / "roads.gpkg")
    assert share_near(truth, lines) > 0.96
    assert share_near(lines, truth) > 0.96
    assert len(set(graph.components(lines))) == 1
    assert found.roads == len(lines) == 8
    assert sorted(np.bincount(graph.nodes(lines).ravel()))[-3:] == [3, 3, 4]
    assert shapely.MultiLineString(list(lines)).is_simple
    assert fields["length_m"].sum() == pytest.approx(sum(shapely.length(truth)) * PIXEL, rel=0.05)
    assert np.median(fields["width_m"]) == pytest.approx(10 * PIXEL, rel=0.25)
    assert ((fields["confidence"] > 0.3) & (fields["confidence"] <= 1)).all()


def test_the_network_is_the_same_when_it_is_assembled_in_regions(photo, scene, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_BLOCK", 64)
    main, lane, *_ = (road.axis for road in scene.roads)
    write_lines(old := tmp_path / "old.gpkg", [on_map(main), on_map(lane + np.array([15, 0]))], {}, UTM)

    def found(name):
        orthoscribe.roads(photo, tmp_path / f"{name}.gpkg", workers=1)
        orthoscribe.roads(photo, tmp_path / f"{name}-new.gpkg", existing=old, tolerance=4, workers=1)
        return [network(tmp_path / f"{name}{ending}.gpkg")[0] for ending in ("", "-new", "-new-flagged")]

    wholes = found("whole")
    monkeypatch.setattr(assembly, "REGION", 64)
    monkeypatch.setattr(assembly, "_HELD_BACK", 20)
    for whole, parts in zip(wholes, found("parts"), strict=True):
        assert sorted(np.bincount(graph.nodes(parts).ravel())) == sorted(np.bincount(graph.nodes(whole).ravel()))
        assert shapely.MultiLineString(list(parts)).hausdorff_distance(shapely.MultiLineString(list(whole))) < 2


def test_the_nodes_are_written_too_and_other_layers_are_kept(photo, tmp_path):
    write_lines(tmp_path / "rivers.gpkg", [on_map([(0, 0), (9, 9)])], {}, UTM)
    path = (tmp_path / "rivers.gpkg").rename(tmp_path / "town.gpkg")
    found = orthoscribe.roads(photo, path, overwrite=True)
    assert sorted(pyogrio.list_layers(path)[:, 0]) == ["layer_styles", "rivers", "town", "town_nodes"]
    _, _, _, (ids, degrees) = pyogrio.raw.read(path, layer="town_nodes")
    _, _, _, ends = pyogrio.raw.read(path, layer="town", columns=["from", "to"])
    assert np.bincount(np.concatenate(ends))[ids].tolist() == degrees.tolist()
    assert degrees.sum() == 2 * found.roads
    (tmp_path / "roads-nodes.geojson").touch()
    with pytest.raises(OutputError, match=r"roads-nodes\.geojson exists"):
        orthoscribe.roads(photo, tmp_path / "roads.geojson")


@pytest.mark.parametrize("suffix", [".osm", ".kml", ".dxf"])
def test_the_network_is_written_for_other_programs(photo, tmp_path, suffix):
    found = orthoscribe.roads(photo, path := tmp_path / f"roads{suffix}")
    assert found.files == [path]
    assert path.read_text().count({".osm": "<way ", ".kml": "<Placemark>", ".dxf": "POLYLINE"}[suffix]) == found.roads


def test_no_road_runs_along_a_collar_or_its_light_fringe(scene, truth, tmp_path):
    rows, cols = np.mgrid[:640, :640]
    beyond = cols - 0.1 * rows - 500
    rgb = np.where(beyond > -2, 255, scene.rgb).astype(np.uint8)
    orthoscribe.roads(write_image(tmp_path / "collar.tif", rgb, mask=beyond < 0), tmp_path / "roads.gpkg")
    assert share_near(network(tmp_path / "roads.gpkg")[0], truth) > 0.98


def test_a_faint_stretch_is_cut_where_it_leads_through_a_building(tmp_path):
    rgb = np.full((200, 200, 3), (70, 100, 55))
    rgb[96:113, 83:123], rgb[92:99, 80:120], rgb[99:106, 80:120] = 25, (150, 80, 60), (125, 55, 35)  # shadow and roof
    rgb = np.random.default_rng(0).normal(rgb, 4).clip(0, 255).astype(np.uint8).transpose(2, 0, 1)
    plane = Plane(open_image(write_image(tmp_path / "house.tif", rgb)))

    def pieces(x, least):
        evidence = [0.8] * 5 + [least] * 11 + [0.8] * 5
        road = graph.lines_from([np.column_stack([np.linspace((x, 35), (x, 65), 21), evidence])])
        return shapely.get_num_coordinates(cut_at_buildings(road, plane, PriorView(1.0), 0)).tolist()

    assert (pieces(50, 0.1), pieces(50, 0.6), pieces(20, 0.1)) == ([5, 5], [21], [21])


def test_a_real_towns_network_has_no_spike_and_no_crossing_but_at_its_nodes(real_data, tmp_path):
    orthoscribe.roads(real_data / "roads" / "train" / "images" / "04.tif", tmp_path / "roads.gpkg")
    lines, _, _ = read_lines(tmp_path / "roads.gpkg")
    turns = np.concatenate([np.diff(np.unwrap(np.arctan2(*np.diff(line, axis=0).T))) for line in lines])
    assert len(lines) > 50
    assert np.degrees(np.abs(turns)).max() < 160
    assert len(shapely.get_parts(shapely.node(shapely.MultiLineString(lines)))) == len(lines)


def test_a_folder_gives_a_file_for_each_tile_and_whole_roads_counted_once(scene, photo, tmp_path):
    (tmp_path / "tiles").mkdir()
    for name, left in [("west", 0), ("east", 300)]:
        transform = Affine(PIXEL, 0, TRANSFORM.c + left * PIXEL, 0, -PIXEL, TRANSFORM.f)
        write_image(tmp_path / "tiles" / f"{name}.tif", scene.rgb[:, :, left : left + 340], transform=transform)
    whole = orthoscribe.roads(photo, tmp_path / "whole.gpkg")
    tiled = orthoscribe.roads(tmp_path / "tiles", tmp_path / "out")
    merged, _ = network(tmp_path / "out" / "merged.gpkg")
    assert len(set(graph.components(merged))) == 1
    assert tiled.length == pytest.approx(whole.length, rel=0.03)
    assert shapely.total_bounds(network(tmp_path / "out" / "west.gpkg")[0])[2] == pytest.approx(340, abs=0.01)


def test_existing_roads_are_left_out_and_those_moved_or_gone_are_flagged(photo, scene, truth, tmp_path):
    main, lane, street, dead_end = (road.axis for road in scene.roads)
    gone = np.array([[30.0, 30], [60, 250]])
    write_lines(
        tmp_path / "old.geojson", [on_map(line) for line in (main, lane + np.array([15, 0]), street, gone)], {}, UTM
    )
    found = orthoscribe.roads(photo, tmp_path / "new.gpkg", existing=tmp_path / "old.geojson", tolerance=4)
    new, _ = network(tmp_path / "new.gpkg")
    assert share_near(new, [truth[1], truth[3]], 8) > 0.95
    assert share_near([shapely.LineString(dead_end)], new) > 0.9
    assert min(shapely.distance(new, truth[0])) < 0.01
    _, fields = network(tmp_path / "new-flagged.gpkg")
    assert set(zip(fields["feature"], fields["status"], strict=True)) == {(1, "moved"), (3, "not seen")}
    assert fields["offset_m"][0] == pytest.approx(15 * PIXEL, abs=1.5)
    assert found.flagged == len(fields["status"])


@pytest.mark.parametrize("size", [1, 300])
def test_no_roads_make_a_valid_file(tmp_path, size):
    image = write_image(tmp_path / "sea.tif", np.full((3, size, size), 60, "u1"))
    write_lines(tmp_path / "none.gpkg", [], {}, UTM)
    assert orthoscribe.roads(image, tmp_path / "roads.shp", existing=tmp_path / "none.gpkg").roads == 0
    assert read_lines(tmp_path / "roads.shp")[0] == []


def test_nothing_is_replaced_or_half_written(photo, tmp_path):
    write_lines(tmp_path / "old.gpkg", [on_map([(0, 0), (9, 9)])], {}, UTM)
    with pytest.raises(OutputError, match="is an input"):
        orthoscribe.roads(photo, tmp_path / "old.gpkg", existing=tmp_path / "old.gpkg", overwrite=True)
    (tmp_path / "torn.tif").write_bytes(photo.read_bytes()[:100_000])
    with pytest.raises(ImageError, match=r"torn\.tif"):
        orthoscribe.roads(tmp_path / "torn.tif", tmp_path / "out" / "roads.gpkg")
    assert not (tmp_path / "out").exists()


def test_the_prior_starts_no_telemetry(photo, tmp_path):
    (home := tmp_path / "home").mkdir()
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(home))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")} | places
    subprocess.run(
        [sys.executable, "-m", "orthoscribe", "roads", photo, "-o", tmp_path / "out.gpkg"], env=environment, check=True
    )
    assert list(home.iterdir()) == []


def test_a_mapped_road_that_is_too_faint_to_be_drawn_is_not_flagged(photo, scene, tmp_path, monkeypatch):
    def faint(rgb):
        maps = road_maps(rgb)
        return maps._replace(likelihoods=maps.likelihoods / 12)

    for module in (tasks, group):
        monkeypatch.setattr(module, "network_of", lambda _: faint)
    invented = np.array([[20, 20], [200, 60]])
    write_lines(old := tmp_path / "old.gpkg", [on_map(scene.roads[0].axis), on_map(invented)], {}, UTM)
    assert orthoscribe.roads(photo, tmp_path / "new.gpkg", existing=old, workers=1).roads == 0
    assert read_lines(tmp_path / "new-flagged.gpkg")[1]["feature"].tolist() == [2]


def test_a_plain_and_a_mirrored_look_are_laid_on_the_same_cells(tmp_path):
    rows, cols = np.indices((96, 160))
    grey = (20 + rows + 0.75 * cols).astype("uint8")

    def brightness(rgb):  # in every channel
        return RoadMaps(cv2.resize(rgb[..., 0] / np.float32(255), None, fx=0.5, fy=0.5)[..., None].repeat(9, 2), 0, 0)

    with open_image(write_image(tmp_path / "ramp.tif", np.stack([grey] * 3))) as image:
        plane, evidence = Plane(image), np.zeros((40, 90, 9), np.float32)
        Looks(brightness, (1.45, 0.71)).fill(evidence, plane, PriorView(1.0), Box(0, 0, 90, 48), 8)
        expected = brightness(plane.read(0, 16, 160, 80, 1.0, natural=True)[0]).likelihoods
    np.testing.assert_allclose(evidence[:, :80], expected, atol=0.01)
    assert not evidence[:, 80:].any()


def test_evidence_above_one_costs_what_a_sure_road_does():
    values = np.ones((20, 20, 9), np.float32)
    values[:5] = 1e6
    window = EvidenceWindow(values, np.zeros(2, int))
    _, path = cheapest_path(window, np.array([[2.0, 6.0]]), np.array([17.0, 6.0]), 1.0)
    assert path.tolist() == [[x, 6] for x in range(2, 18)]
