"""The input phase of a session: labelled profiles from a stretch that the user has vouched for."""

from collections.abc import Callable

import numpy as np

from orthoscribe.online import Learner
from orthoscribe.trace import polyline

ProfileSource = Callable[[np.ndarray, np.ndarray, float], tuple[np.ndarray, np.ndarray]]
_FEWEST_PLACES, _MOST_PLACES = 8, 32
_FARTHEST_BESIDE = 2.0


def teach(learner: Learner[bool], profiles: ProfileSource, middle: np.ndarray, width: float, beside: float) -> None:
    """Teach the learner from the (N, 2) `middle` of a road that is `width` pixels wide.

    Each on-road profile follows two off-road ones, from at least `beside` widths away.
    """
    widths = polyline.length(middle) / width
    count = int(np.clip(widths, _FEWEST_PLACES, _MOST_PLACES))
    places = polyline.points_at(middle, np.linspace(0, widths * width, count))
    headings = polyline.headings(places)
    random = np.random.default_rng(len(learner.coefficients) + count)  # the same clicks give the same lines
    sideways = beside * (_FARTHEST_BESIDE / beside) ** random.random((count, 3)) * [1, -1, 0]
    turns = random.normal(0, 0.3, (count, 3)) * [1, 1, 0]
    centres = places[:, None] + width * sideways[..., None] * polyline.unit_vectors(headings + np.pi / 2)[:, None]
    examples, valid = profiles(centres.reshape(-1, 2), (headings[:, None] + turns).ravel(), width)
    examples = examples.astype(np.float16).astype(float)  # as a project stores them
    for index in np.flatnonzero(valid):
        on_road = index % 3 == 2
        learner.learn_one(examples[index], on_road, elapsed=widths / count if on_road else 0.0)
