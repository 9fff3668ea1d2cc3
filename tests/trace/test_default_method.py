"""What the default method does beyond the paper's."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenery import along, at, in_pixels, offsets, on_map, write_image

from orthoscribe import Tracer
from orthoscribe.online import PredictorQueue
from orthoscribe.pretrained.roads import road_maps
from orthoscribe.scenes import Road, countryside
from orthoscribe.trace import polyline
from orthoscribe.trace.guided.centring import straightened
from orthoscribe.trace.guided.evidence import learnt_evidence
from orthoscribe.trace.guided.learning.change_detection import first_change
from orthoscribe.trace.guided.profiles import PROFILE
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.methods import editor_for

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


def faint_tracks(tmp_path):
    """Faint red tracks on a speckled map, as light as their ground, which no view of the prior shows as roads."""
    tracks = [Road(MAIN.axis + np.array([0, shift])) for shift in (-110, 20, 150)]
    picture = np.random.default_rng(0).normal((150, 130, 150), 25, (480, 480, 3))
    lines = [np.rint(track.axis - 0.5).astype(np.int32) for track in tracks]
    picture[cv2.polylines(np.zeros((480, 480), "u1"), lines, False, 1, 4) > 0] += (32, -16, 0)
    return write_image(tmp_path / "map.tif", picture.clip(0, 255).astype("u1").transpose(2, 0, 1)), tracks


def teach_by_hand(tracer, tracks):
    for track in tracks:
        line = tracer.start(on_map(at(track, 5)))
        line.cut(on_map(at(track, 5)))
        for distance in range(35, 250, 30):
            line.extend(on_map(at(track, distance)), straight=True)
        line.finish()


def reach_on(tracer, track):
    line = tracer.start(on_map(at(track, 5)))
    line.extend(on_map(at(track, 40)))
    assert offsets(in_pixels(line.points), track.axis).max() < 5
    return along(track, tip(line))


def test_the_users_lines_take_over_where_the_prior_sees_nothing(tmp_path):
    path, tracks = faint_tracks(tmp_path)
    reached = []
    for settings in (GuidedSettings(), GuidedSettings(learning=False)):
        teach_by_hand(tracer := Tracer(path, settings), tracks[:2])
        reached.append(reach_on(tracer, tracks[2]))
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


STREET = Road(np.column_stack([np.linspace(0, 640, 321), np.linspace(300, 340, 321)]))


def street_through(tmp_path, ground, length):
    """A straight street, which for so many pixels lies in a shadow or in a wood, or gives way to a field."""
    rgb, noise = countryside(640, 5, roads=[STREET]).rgb, np.random.default_rng(0).normal(0, 3, (3, 70, length))
    covers = {
        "shadow": 22 + noise,
        "wood": rgb[:, 345:415, 230 : 230 + length],
        "field": np.reshape((110, 150, 75), (3, 1, 1)) + noise,
    }
    rgb[:, 285:355, 250 : 250 + length] = covers[ground]
    return write_image(tmp_path / "street.tif", rgb)


@pytest.mark.parametrize("length", [90, 160])
@pytest.mark.parametrize("ground", ["shadow", "wood"])
def test_a_hidden_road_that_goes_on_straight_is_followed(tmp_path, ground, length):
    line = Tracer(street_through(tmp_path, ground, length)).start(on_map(at(STREET, 2)))
    assert line.stop_reason == "edge"
    assert offsets(in_pixels(line.points), STREET.axis).max() < 4
    line.cut(on_map(at(STREET, 20)))
    line.extend(on_map(at(STREET, 120)))
    assert line.stop_reason == "edge"  # nor does the learner stop it


@pytest.mark.parametrize("length", [90, 160])
def test_two_dead_ends_in_line_are_not_joined_across_open_ground(tmp_path, length):
    line = Tracer(street_through(tmp_path, "field", length)).start(on_map(at(STREET, 2)))
    assert 240 < tip(line)[0] < 300


def test_a_click_beside_a_run_moves_it_over_and_the_run_keeps_that_distance(tmp_path):
    tracer = Tracer(write_image(tmp_path / "wide.tif", countryside(640, 5, roads=[Road(STREET.axis, 16)]).rgb))
    line = tracer.start(on_map(at(STREET, 2)))
    line.extend(on_map(at(STREET, 200) + np.array([0, 6])))
    pixels = in_pixels(line.points)
    beside = np.interp([100, 200, 280], *pixels.T) - np.interp([100, 200, 280], *STREET.axis.T)
    np.testing.assert_allclose(beside, [3, 6, 5], atol=1.5)


def test_clicks_on_ground_that_shows_nothing_are_joined_by_a_smooth_curve_or_a_corner(tmp_path):
    tracer = Tracer(write_image(tmp_path / "plain.tif", np.full((3, 480, 480), 90, "u1")))
    circle = 240 + 200 * polyline.unit_vectors(np.linspace(0, 1.4, 61))
    line = tracer.start(on_map(circle[0]))
    line.extend(on_map(circle[30]), straight=True)
    shown = in_pixels(line.preview(on_map(circle[60])))
    assert offsets(shown[1:], circle).max() < 2
    corner = in_pixels(line.preview(on_map((200, 200))))
    assert offsets(corner[1:], [circle[30], (200, 200)]).max() < 0.5


def test_straightening_takes_out_a_wobble_and_keeps_a_corner():
    steps = np.arange(0, 100, 2.0)
    corner = np.vstack([np.column_stack([steps, 0 * steps]), np.column_stack([100 + 0 * steps, steps])])
    wobbly = corner + 0.6 * np.sin(np.arange(100) * np.pi / 5)[:, None] * [1, -1]
    drawn = straightened(wobbly, np.ones(100), GuidedSettings().straightness, pinned=[0])
    assert offsets(drawn[10:40], corner).max() < 0.25
    assert offsets(drawn, corner).max() < 1.5


@pytest.mark.parametrize("maker", ["the released version", "another network"])
def test_a_learner_of_other_features_is_taught_again_from_its_lines(tmp_path, maker):
    path, tracks = faint_tracks(tmp_path)
    tracer = Tracer(path)
    teach_by_hand(tracer, tracks[:2])
    if maker == "another network":

        def network(rgb):
            maps = road_maps(rgb)
            return maps._replace(quarter=maps.quarter[..., ::-1])

        tracer._editor = editor_for(tracer._plane, "default", network=network)
    else:
        old = [
            replace(each, layout="cells", support_vectors=each.support_vectors[:, :16])
            for each in tracer._sketch.sessions
        ]
        tracer._sketch = replace(tracer._sketch, sessions=tuple(old))
    assert reach_on(tracer, tracks[2]) > 480
    assert len({each.layout for each in tracer._sketch.sessions}) == 2


def test_the_learnt_evidence_is_of_the_learners_own_scores():
    profiles = np.random.default_rng(0).normal(0, 0.1, (60, PROFILE))
    learner = GuidedSettings().learner()
    assert learnt_evidence(learner, profiles).max() < 0.1
    learner.learn_many(profiles, profiles[:, 0] > 0)
    expected = 0.85 / (1 + np.exp(-5.5 * (learner.score_many(profiles) - 0.48)))
    np.testing.assert_allclose(learnt_evidence(learner, profiles), expected, atol=1e-4)
