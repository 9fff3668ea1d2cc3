"""Labelled examples from lines that the user has accepted or cut."""

import numpy as np
from scipy.spatial import cKDTree

from orthoscribe.online import Learner
from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import Evidence
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.guided.profiles import prior_in

LONGEST_LESSON = 200  # cells
_FEWEST_PLACES, _MOST_PLACES = 16, 40
_DRAWN = 6  # places beside the road for each on it
_OFF_ROAD, _FARTHEST = 2.0, 20.0  # cells
_OTHER_ROAD = 0.25  # the prior's evidence above which a place is not taught as off-road
_REJECTED_CELLS = 15


def learn_accepted(learner: Learner[bool], evidence: Evidence, view: PriorView, line: np.ndarray) -> None:
    """Teach the learner from a line of (N, 2) cells that the user has accepted.

    Each on-road example follows two off-road ones: a random one, and the one that most fools the learner.
    """
    length = polyline.length(line)
    count = int(np.clip(length / 3, _FEWEST_PLACES, _MOST_PLACES))
    random = np.random.default_rng(len(learner.coefficients) + count)  # the same clicks give the same lines
    places = polyline.points_at(line, np.linspace(0, length, count))
    distances = _OFF_ROAD * (_FARTHEST / _OFF_ROAD) ** random.random((count, _DRAWN))
    away = distances * random.choice([-1, 1], (count, _DRAWN))
    beside = places[:, None] + away[..., None] * polyline.unit_vectors(polyline.headings(places) + np.pi / 2)[:, None]
    on_road, on_data = evidence.profiles(view, places)
    off_road, usable = evidence.profiles(view, beside.reshape(-1, 2))
    usable &= cKDTree(polyline.resample(line, 1.0)).query(beside.reshape(-1, 2))[0] >= 0.95 * _OFF_ROAD
    usable &= (prior_in(off_road) < _OTHER_ROAD) | (np.abs(away.ravel()) < 2 * _OFF_ROAD)
    scores = np.where(usable, learner.score_many(off_road), -np.inf).reshape(count, _DRAWN)
    for place in random.permutation(count):
        for drawn in place * _DRAWN + np.array([0, 1 + scores[place, 1:].argmax()]):
            if usable[drawn]:
                learner.learn_one(off_road[drawn], False, elapsed=0)
        if on_data[place]:
            learner.learn_one(on_road[place], True)


def learn_rejected(learner: Learner[bool], evidence: Evidence, view: PriorView, dropped: np.ndarray) -> bool:
    """Teach the start of a run that was cut off as off-road. Returns whether there was anything to teach.

    What the prior takes for a road is left out: such a run was most likely on the wrong road, not off all roads.
    """
    places = np.arange(3.0, min(polyline.length(dropped), _REJECTED_CELLS), 3)
    profiles, on_data = evidence.profiles(view, polyline.points_at(dropped, places))
    wrong = profiles[on_data & (prior_in(profiles) < _OTHER_ROAD)]
    for profile in wrong:
        learner.learn_one(profile, False, elapsed=0)
    return bool(len(wrong))
