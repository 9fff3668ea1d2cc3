"""Tracing along the borders of a generated river, pond, wood and barn."""

import numpy as np
import pyogrio
import pytest
import shapely
from scenery import in_pixels, offsets, on_map, write_image
from wetlands import wetland

import orthoscribe
from orthoscribe.trace import polyline


@pytest.fixture(scope="module", params=[0, 1])
def scene(request):
    return wetland(request.param)


@pytest.fixture
def tracer(scene, tmp_path):
    with orthoscribe.EdgeTracer(write_image(tmp_path / "wetland.tif", scene.rgb)) as tracer:
        yield tracer


def overlap(found, truth):
    found = shapely.transform(found, in_pixels)
    return (found & truth).area / (found | truth).area


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("ends", [(150, 340), (520, 330)])
def test_a_hover_keeps_to_its_own_bank(scene, tracer, side, ends):
    start, end = polyline.points_at(scene.banks[side], ends)
    path = in_pixels(tracer.start(on_map(start)).preview(on_map(end)))
    assert path[-1] == pytest.approx(end, abs=0.01)
    assert offsets(path, scene.banks[side]).max() < 3


def test_a_run_follows_the_bank_to_the_edge_of_the_image(scene, tracer):
    bank = scene.banks[0]
    line = tracer.start(on_map(polyline.points_at(bank, 100)))
    line.extend(on_map(polyline.points_at(bank, 160)))
    assert line.stop_reason == "edge"
    assert in_pixels(line.points)[-1, 0] > 635
    assert offsets(in_pixels(line.points), bank).mean() < 1


def test_one_click_on_a_pond_goes_round_it(scene, tracer, tmp_path):
    line = tracer.start(on_map(scene.pond.exterior.coords[20]))
    assert line.stop_reason == "junction"
    assert (line.points[0] == line.points[-1]).all()
    line.finish(line.points[0])
    (pond,) = tracer.polygons
    assert overlap(pond, scene.pond) > 0.97
    assert tracer.export(tmp_path / "ponds.gpkg") == 1
    assert pyogrio.read_info(tmp_path / "ponds.gpkg")["geometry_type"] == "Polygon"


@pytest.mark.parametrize("way", [1, -1])
def test_clicks_on_the_corners_of_a_roof_give_its_straight_sides(scene, tracer, way):
    corners = shapely.get_coordinates(scene.barn)[::way] + 0.5
    line = tracer.start(on_map(corners[0]))
    for corner in corners[1:]:
        line.extend(on_map(corner))
    assert in_pixels(line.points) == pytest.approx(corners, abs=0.01)


def test_a_run_stops_where_the_border_fades(tmp_path):
    rows, cols = np.indices((200, 400))
    darkness = 70 * (rows > 100) * np.clip((260 - cols) / 40, 0, 1)
    rgb = np.array([120, 140, 90])[:, None, None] - darkness + np.random.default_rng(0).normal(0, 4, (3, 200, 400))
    with orthoscribe.EdgeTracer(write_image(tmp_path / "fading.tif", rgb.clip(1, 255).astype(np.uint8))) as tracer:
        line = tracer.start(on_map((40, 101)))
        line.extend(on_map((80, 101)))
        assert line.stop_reason == "unsure"
        assert 190 < in_pixels(line.points)[-1, 0] < 265
        assert tracer.polygons == []
        assert tracer.export(tmp_path / "borders.geojson") == 1


def test_hovering_changes_nothing(scene, tracer, tmp_path):
    clicks = on_map(shapely.get_coordinates(scene.wood.exterior.interpolate([0, 60, 200])))
    with orthoscribe.EdgeTracer(tmp_path / "wetland.tif") as twin:
        lines = [each.start(clicks[0]) for each in (tracer, twin)]
        for click in clicks[1:]:
            for pixel in [(0, 0), (640, 640), (300, 20)]:
                lines[0].preview(on_map(pixel))
            for line in lines:
                line.extend(click)
        assert np.array_equal(*(line.points for line in lines))


@pytest.mark.parametrize("value", [0, 90])
def test_blank_ground_gives_a_straight_line(tmp_path, value):
    image = write_image(tmp_path / "blank.tif", np.full((3, 90, 90), value, np.uint8))
    with orthoscribe.EdgeTracer(image) as tracer:
        line = tracer.start(on_map((5, 5)))
        line.extend(on_map((80, 40)))
        line.extend(on_map((80, 40)))
        assert len(line.points) == 2
