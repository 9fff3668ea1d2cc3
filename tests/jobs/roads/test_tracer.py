"""What a cartographer may expect of every method."""

import tracemalloc

import numpy as np
import pytest
import shapely
from scenery import PIXEL, along, at, in_pixels, offsets, on_map, read_lines, write_image

from orthoscribe import Tracer
from orthoscribe.errors import UsageError
from orthoscribe.scenes import Road, countryside
from orthoscribe.trace.methods import warm_up
from orthoscribe.trace.profile.profiles import PROFILE_NAMES

BEND = Road.through([(0, 200), (150, 170), (320, 250), (480, 220)])
PAPER_METHODS = ["paper", "nearest"]


@pytest.fixture(params=["default", *PAPER_METHODS])
def method(request):
    return request.param


def traced(tracer, road, *distances):
    line = tracer.start(on_map(at(road, distances[0])))
    for distance in distances[1:]:
        line.extend(on_map(at(road, distance)))
    return line


def tracer_on(tmp_path, roads, method, *, dry=False, size=480, **options):
    return Tracer(
        write_image(tmp_path / "roads.tif", countryside(size, 5, roads=roads, dry=dry).rgb), method, **options
    )


@pytest.mark.parametrize("dry", [False, True], ids=["light road", "dark road"])
def test_two_clicks_trace_a_road_to_the_edge(tmp_path, method, dry):
    road = Road(BEND, width=10)
    line = traced(tracer_on(tmp_path, [road], method, dry=dry), road, 10, 70)
    pixels = in_pixels(line.points)
    assert line.stop_reason == "edge"
    assert pixels[-1, 0] == pytest.approx(480, abs=0.6)
    assert offsets(pixels, road.axis).mean() < 1.2
    assert line.tracked[-1]
    assert not line.tracked[0]


@pytest.mark.parametrize("width", [5, 10, 22])
def test_the_width_is_measured(tmp_path, method, width):
    road = Road(BEND, width=width)
    line = traced(tracer_on(tmp_path, [road], method), road, 10, 70)
    line.finish()
    assert line.width == pytest.approx(width * PIXEL, rel=0.15)


def test_a_tree_over_the_road_is_jumped(tmp_path, method):
    road = Road(BEND, trees_at=(250,))
    line = traced(tracer_on(tmp_path, [road], method), road, 10, 90)
    assert along(road, in_pixels(line.points[-1])) > 400


def test_a_run_stops_at_a_dead_end(tmp_path, method):
    road = Road(BEND[:150])
    line = traced(tracer_on(tmp_path, [road], method), road, 10, 70)
    assert line.stop_reason in ("unsure", "lost", "changed", "dead_end")
    assert np.linalg.norm(in_pixels(line.points[-1]) - road.axis[-1]) < 50
    assert offsets(in_pixels(line.points), road.axis).max() < 6


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_a_new_surface_stops_the_run_until_it_is_taught(tmp_path, method):
    road = Road(BEND, resurfaced_from=230)
    line = traced(tracer_on(tmp_path, [road], method), road, 10, 70)
    assert 170 < along(road, in_pixels(line.points[-1])) < 240
    line.extend(on_map(at(road, 250)), straight=True)
    line.extend(on_map(at(road, 320)))
    assert line.stop_reason == "edge"


def test_a_run_ends_on_an_existing_line_with_a_shared_vertex(photo, scene, method, tmp_path):
    tracer, (main, _, street, _) = Tracer(photo, method), scene.roads
    first = tracer.start(on_map(at(main, 150)))
    for distance in (200, 250, 300):
        first.extend(on_map(at(main, distance)), straight=True)
    first.finish()
    second = traced(tracer, street, 170, 110)
    assert second.stop_reason == "junction"
    assert (first.points == second.points[-1]).all(axis=1).any()
    tracer.export(tmp_path / "roads.gpkg", tolerance=50)
    exported, _, _ = read_lines(tmp_path / "roads.gpkg")
    assert (exported[0] == exported[1][-1]).all(axis=1).any()


def test_lines_that_cross_share_a_vertex(photo):
    tracer = Tracer(photo)
    for start, end in [((100, 100), (300, 333)), ((100, 300), (301, 100))]:
        drawn(tracer, start, end).finish()
    first, second = ({*map(tuple, line.points)} for line in tracer.lines)
    assert len(first & second) == 1


def drawn(tracer, *pixels):
    line = tracer.start(on_map(pixels[0]))
    line.cut(on_map(pixels[0]))
    for pixel in pixels[1:]:
        line.extend(on_map(pixel), straight=True)
    return line


def test_side_roads_traced_first_are_joined_to_the_road_traced_after(photo):
    tracer = Tracer(photo)
    short, long, apart = (
        drawn(tracer, *ends) for ends in [((100, 50), (100, 197)), ((200, 203), (200, 50)), ((300, 50), (300, 185))]
    )
    for line in (short, long, apart):
        line.finish()
    through = drawn(tracer, (20, 200), (400, 200))
    through.finish()
    assert through.points[1:-1].tolist() == [short.points[-1].tolist(), long.points[0].tolist()]
    assert in_pixels(apart.points[-1]) == pytest.approx([300, 185])


def test_a_line_that_crosses_itself_is_noded(photo):
    line = drawn(Tracer(photo), (100, 100), (300, 100), (300, 200), (200, 200), (200, 50))
    assert (line.points == on_map((200, 100))).all(axis=1).sum() == 2


def test_simplifying_makes_no_new_crossing(photo, tmp_path):
    tracer = Tracer(photo)
    drawn(tracer, (100, 100), (200, 120), (300, 100))
    drawn(tracer, (200, 110), (200, 50))
    tracer.export(tmp_path / "roads.gpkg", tolerance=30)
    assert shapely.MultiLineString(read_lines(tmp_path / "roads.gpkg")[0]).is_simple


def test_a_click_behind_the_last_click_leaves_no_spike(photo, scene, method):
    road = scene.roads[1]
    line = drawn(Tracer(photo, method), at(road, 20), at(road, 60), at(road, 100))
    line.finish(on_map(at(road, 70)))
    assert line.length == pytest.approx(50 * PIXEL, abs=1)


def test_a_ring_road_closes_on_itself(tmp_path, method):
    angles = np.linspace(0, 2 * np.pi, 500)
    road = Road(240 + 190 * np.column_stack([np.cos(angles), np.sin(angles)]))
    scene = countryside(480, 1, roads=[Road(road.axis[:260]), Road(road.axis[240:])])
    line = traced(Tracer(write_image(tmp_path / "ring.tif", scene.rgb), method), road, 10, 60)
    assert line.stop_reason == "junction"
    assert (line.points[:-1] == line.points[-1]).all(axis=1).any()
    assert line.length == pytest.approx(2 * np.pi * 190 * PIXEL, rel=0.03)


def test_a_run_ends_where_the_data_does(tmp_path, method):
    road = Road(BEND)
    mask = np.indices((480, 480))[1] < 300
    line = traced(
        Tracer(write_image(tmp_path / "collar.tif", countryside(480, 1, roads=[road]).rgb, mask=mask), method),
        road,
        10,
        70,
    )
    assert line.stop_reason == "edge"
    assert 298 < in_pixels(line.points)[:, 0].max() <= 300


def test_hovering_changes_nothing_and_shows_what_a_click_does(photo, scene, method):
    road, lines = scene.roads[1], []
    for hovering in (False, True):
        line = traced(Tracer(photo, method), road, 20, 80)
        for distance in range(0, 600, 70) if hovering else ():
            line.preview(on_map(at(road, distance) + 30))
        shown = line.preview(on_map(at(road, 500)))
        line.extend(on_map(at(road, 500)))
        np.testing.assert_array_equal(line.points[: len(shown)], shown)
        lines.append(line.points)
    np.testing.assert_array_equal(*lines)


def test_cutting_and_a_straight_segment_are_exact(photo, scene, method):
    line = traced(Tracer(photo, method), scene.roads[1], 20, 80)
    middle = shapely.LineString(line.points).interpolate(70).coords[0]
    line.cut(middle)
    assert line.length == pytest.approx(70, abs=0.1)
    assert line.stop_reason is None
    before = line.points
    line.extend(on_map((5, 5)), straight=True)
    np.testing.assert_allclose(line.points, [*before, on_map((5, 5))], rtol=1e-12)


def test_a_click_back_along_the_run_leaves_no_spike(photo, scene, method):
    road = scene.roads[1]
    line = traced(Tracer(photo, method), road, 20, 80)
    line.finish(on_map(at(road, 130)))
    assert line.length == pytest.approx(110 * PIXEL, abs=2)
    assert np.linalg.norm(np.diff(line.points, axis=0), axis=1).min() > 0


@pytest.mark.parametrize("name", [name for name in PROFILE_NAMES if name.endswith("across")])
def test_each_feature_alone_follows_a_road(tmp_path, name):
    road = Road(BEND)
    features = {name: 1, name.replace("across", "along"): 0.2}
    pixels = in_pixels(traced(tracer_on(tmp_path, [road], "paper", features=features), road, 10, 50, 90).points)
    assert along(road, pixels[-1]) > 140
    assert np.median(offsets(pixels, road.axis)) < 2


def test_mistakes_are_explained(photo):
    with pytest.raises(UsageError, match="paper, nearest"):
        Tracer(photo, "magic")
    with pytest.raises(UsageError, match="saliency_along"):
        Tracer(photo, "paper", features={"colour": 1})
    tracer = Tracer(photo)
    for point, cause in [((10, 10), "map coordinates: x 500000"), ((np.nan, 0), "outside"), ("here", "two numbers")]:
        with pytest.raises(UsageError, match=cause):
            tracer.start(point)
    line = tracer.start(on_map((5, 5)))
    line.finish(on_map((50, 5)))
    with pytest.raises(UsageError, match="finished"):
        line.extend(on_map((90, 5)))


def test_a_closed_tracer_holds_no_evidence_though_the_collector_has_not_run(photo, scene):
    warm_up()
    tracemalloc.start()
    try:
        with Tracer(photo) as tracer:
            traced(tracer, scene.roads[0], 10, 60)
            in_use, _ = tracemalloc.get_traced_memory()
        assert tracemalloc.get_traced_memory()[0] < in_use / 2
    finally:
        tracemalloc.stop()
