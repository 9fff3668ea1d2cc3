"""What the default method does beyond the paper's."""

import cv2
import numpy as np
import pytest
from scenery import along, at, in_pixels, offsets, on_map, write_image

from orthoscribe import Tracer
from orthoscribe.online import PredictorQueue
from orthoscribe.scenes import Road, countryside
from orthoscribe.trace.guided.change_detection import first_change
from orthoscribe.trace.guided.settings import GuidedSettings

MAIN = Road(Road.through([(0, 200), (150, 170), (320, 250), (480, 220)]))
BRANCH = Road(Road.through([at(MAIN, 180), (260, 170), (380, 100), (480, 40)]))
STEM = Road(Road.through([(200, 440), (240, 320), at(MAIN, 300)]))


@pytest.fixture(scope="module")
def junctions(tmp_path_factory):
    return write_image(tmp_path_factory.mktemp("roads") / "a.tif", countryside(480, 5, roads=[MAIN, BRANCH, STEM]).rgb)


def tip(line):
    return in_pixels(line.points[-1])


def test_one_click_at_the_edge_traces_the_straighter_arm_of_a_fork(junctions):
    line = Tracer(junctions).start(on_map(at(MAIN, 2)))
    assert line.stop_reason == "edge"
    assert offsets(in_pixels(line.points), MAIN.axis).max() < 3.5


def test_one_click_at_a_dead_end_runs_to_the_t_junction(junctions):
    line = Tracer(junctions).start(on_map(STEM.axis[0]))
    assert line.stop_reason == "t_junction"
    assert np.linalg.norm(tip(line) - STEM.axis[-1]) < 6


def test_one_click_at_a_t_junction_runs_down_its_stem_to_the_dead_end(junctions):
    line = Tracer(junctions).start(on_map(STEM.axis[-1]))
    assert line.stop_reason == "dead_end"
    assert np.linalg.norm(tip(line) - STEM.axis[0]) < 20


@pytest.mark.parametrize("point", [at(MAIN, 380), (60, 400)], ids=["in mid-road", "in a field"])
def test_one_click_waits_where_no_direction_is_clear(junctions, point):
    assert len(Tracer(junctions).start(on_map(point)).points) == 1


def test_a_click_off_a_wrong_run_cuts_back_and_reconnects(junctions):
    line = Tracer(junctions).start(on_map(at(MAIN, 2)))
    line.extend(on_map(at(BRANCH, 200)))
    pixels = in_pixels(line.points)
    assert offsets(pixels, np.vstack([MAIN.axis[:90], BRANCH.axis])).max() < 8
    assert np.linalg.norm(pixels[-1] - BRANCH.axis[-1]) < 5


def test_hover_follows_the_middle_of_the_road_round_its_bends(junctions):
    line = Tracer(junctions).start(on_map(at(MAIN, 400)))
    line.cut(on_map(at(MAIN, 400)))
    shown = in_pixels(line.preview(on_map(at(MAIN, 30))))
    assert offsets(shown, MAIN.axis).mean() < 0.8
    assert np.abs(np.diff(np.unwrap(np.arctan2(*np.diff(shown, axis=0).T)))).max() < 0.15


def test_a_run_crosses_a_line_and_shares_a_vertex_with_it(photo, scene):
    tracer = Tracer(photo)
    first = tracer.start(on_map(at(scene.roads[1], 2)))
    first.finish(on_map(at(scene.roads[1], 420)))
    second = tracer.start(on_map(at(scene.roads[0], -2)))
    assert tip(second)[0] < 380
    assert len({*map(tuple, first.points)} & {*map(tuple, second.points)}) == 1


def test_the_users_lines_take_over_where_the_prior_sees_nothing(tmp_path):
    """Faint green tracks on a speckled map, which no view of the prior shows as roads."""
    tracks = [Road(MAIN.axis + np.array([0, shift])) for shift in (-110, 20, 150)]
    picture = np.random.default_rng(0).normal((150, 130, 150), 25, (480, 480, 3))
    lines = [np.rint(track.axis - 0.5).astype(np.int32) for track in tracks]
    picture[cv2.polylines(np.zeros((480, 480), "u1"), lines, False, 1, 4) > 0] += (-30, 22, -30)
    path = write_image(tmp_path / "map.tif", picture.clip(0, 255).astype("u1").transpose(2, 0, 1))
    reached = []
    for settings in (GuidedSettings(), GuidedSettings(learning=False)):
        tracer = Tracer(path, settings)
        for track in tracks[:2]:
            line = tracer.start(on_map(at(track, 5)))
            line.cut(on_map(at(track, 5)))
            for distance in range(35, 250, 30):
                line.extend(on_map(at(track, distance)), straight=True)
            line.finish()
        line = tracer.start(on_map(at(tracks[2], 5)))
        line.extend(on_map(at(tracks[2], 40)))
        assert offsets(in_pixels(line.points), tracks[2].axis).max() < 5
        reached.append(along(tracks[2], tip(line)))
    assert reached[0] > 480
    assert reached[1] < 200


def test_a_negative_is_read_as_one_after_the_first_line(real_data, tmp_path):
    with Tracer(real_data / "roads" / "train" / "images" / "10378735.tif") as plain:
        image = plain._plane.image
        path = write_image(
            tmp_path / "negative.tif", 255 - image.read(0, 0, 800, 800).rgb.transpose(2, 0, 1), transform=None, crs=None
        )
    tracer = Tracer(path)
    line = tracer.start((497, 280))
    line.cut((497, 280))
    line.extend((520, 570), straight=True)
    assert tracer._editor.follower.belief(tracer._sketch).view.tone == "negative"


def test_a_lasting_change_stops_a_run_unless_the_prior_or_an_earlier_predictor_knows_it():
    settings = GuidedSettings()

    def taught(profile):
        learner = settings.learner()
        for _ in range(4):
            learner.learn_one(profile, True)
        return learner

    def change(profiles, vouched=0.0, earlier=()):
        queue = PredictorQueue(4, earlier)
        return first_change(np.array(profiles), np.full(len(profiles), vouched), taught([0.0]), queue, settings)

    lasting, passing = [[0.0]] * 10 + [[5.0]] * 30, [[0.0]] * 10 + [[5.0]] * 3 + [[0.0]] * 10
    assert change(lasting) == (10, "unsure")
    assert change(passing) is None
    assert change(lasting, vouched=1.0) is None
    assert change(lasting, earlier=[taught([5.0])]) is None
