import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.online import KernelClassifier, PredictorQueue
from orthoscribe.trace.feature_maps import FeatureMaps, grey
from orthoscribe.trace.profile.features import FEATURES
from orthoscribe.trace.profile.settings import ProfileSettings
from orthoscribe.trace.profile.tracker import Tracker
from orthoscribe.trace.stroke import Mark, Stroke

BEHIND = np.array([[0.0, 0], [50, 0]])


def road_along_x(surface_at):
    """Profiles of a road on y = 0: the offset from it, and its surface. It has no data beyond x = 600."""

    def profiles(centres, headings, width):
        return np.column_stack([centres[:, 1] / 2, [surface_at(x) for x in centres[:, 0]]]), centres[:, 0] < 600

    return profiles


def taught(surface):
    learner = KernelClassifier(gamma=0.5, c_unlabelled=0.5)
    for offset, label in [(0, True), (2, False), (-2, False)] * 3:
        learner.learn_one([offset, surface], label)
    return learner


def run(surface_at, predictor, earlier=(), **settings):
    tracker = Tracker(road_along_x(surface_at), ProfileSettings(**settings), predictor, PredictorQueue(4, earlier), 10)
    path, reason, *_ = tracker.run(BEHIND)
    return path[-1, 0], reason


def test_an_earlier_predictor_takes_over_before_the_user_is_asked():
    def surface_at(x):
        return 0 if x < 300 else 5

    assert run(surface_at, taught(0)) == (pytest.approx(295, abs=10), "unsure")
    assert run(surface_at, taught(0), [taught(5), taught(9)])[0] > 580


def test_the_moving_average_stops_a_run_that_the_predictor_would_pass():
    def surface_at(x):
        return 0 if x < 300 else 0.6

    assert run(surface_at, taught(0), delta=0.5) == (pytest.approx(295, abs=10), "changed")
    assert run(surface_at, taught(0), delta=5)[0] > 580


def test_self_training_follows_a_slow_change_but_learns_nothing_of_an_occlusion():
    assert run(lambda x: x / 150, taught(0))[0] > 580
    predictor = taught(0)
    assert run(lambda x: 9 if 300 < x < 322 else 0, predictor)[0] > 580
    assert not predictor.support_vectors[:, 1].any()


@pytest.mark.parametrize("name", FEATURES)
def test_a_feature_has_no_seams_between_tiles(photo, name):
    plane, (compute, margin) = Plane(open_image(photo)), FEATURES[name]
    tiled = FeatureMaps(plane, lambda rgb, _: compute(grey(rgb))[..., None], margin).window(
        np.array([192, 192]), np.array([256, 256]), 1.0
    )
    whole = compute(grey(plane.read(0, 0, 640, 640, 1.0)[0]))[192:448, 192:448]
    assert np.abs(tiled[..., 0] - whole).max() < 0.03 * np.ptp(whole)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.booleans()), max_size=9), st.floats(0, 1))
def test_a_stroke_never_repeats_a_vertex_and_reverses_with_its_runs(steps, share):
    line = Stroke.at(np.zeros(2))
    for x, y, ran in steps:
        line = line.extended(np.array([[x, y]]), Mark.RUN if ran else Mark.LINK)
    cut = line.until(share * line.length)
    assert cut.length == pytest.approx(share * line.length, abs=0.02)
    assert np.diff(cut.along).all()
    tracked, clicked = cut.marks[1:] == Mark.RUN, cut.marks[1:-1] == Mark.CLICK
    tracked[1:] &= ~clicked  # a click stays one, so the segment that now leads to it counts as clicked
    assert (cut.reversed().marks[1:] == Mark.RUN).tolist() == tracked[::-1].tolist()
