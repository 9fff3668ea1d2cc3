"""Where to stop a run and ask: the paper's change detection and its queue of predictors, along a path."""

from operator import methodcaller

import numpy as np
from scipy import ndimage

from orthoscribe.online import EpsilonBand, Learner, MovingAverage, PredictorQueue
from orthoscribe.trace.guided.evidence import Belief, Evidence
from orthoscribe.trace.guided.profiles import prior_in
from orthoscribe.trace.guided.running import Followed
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.stroke import StopReason

_WINDOW = 12


def until_change(
    evidence: Evidence, belief: Belief, road: Followed, earlier: PredictorQueue, settings: GuidedSettings
) -> Followed:
    """The road up to its first lasting change. Only the stretches that the prior does not vouch for are examined."""
    assert belief.learner is not None
    faint = np.ones(len(road.points)) if belief.share else np.maximum(1 - road.heights / settings.vouching, 0)
    stretches, _ = ndimage.label(ndimage.maximum_filter1d(faint > 0, _WINDOW))
    steps = np.flatnonzero(np.bincount(stretches, faint)[stretches] > settings.patience)
    if not len(steps):
        return road
    profiles, _ = evidence.profiles(belief.view, road.points[steps])
    vouched = np.minimum(prior_in(profiles) / settings.vouching, 1)
    change = first_change(profiles, vouched, belief.learner.copy(), earlier, settings)
    if change is None:
        return road
    count = max(steps[change[0]], 1)
    return Followed(road.points[:count], road.heights[:count], change[1])


def first_change(
    profiles: np.ndarray,
    vouched: np.ndarray,
    predictor: Learner[bool],
    earlier: PredictorQueue,
    settings: GuidedSettings,
) -> tuple[int, StopReason] | None:
    """The step at which a lasting change begins, and its kind. Trains `predictor` on the way, so give it a copy.

    `vouched` is from 0 to 1 for each step: how far the prior answers for it. A change casts doubt by the rest, and
    doubt must add up to stop a run, so that a car or a shadow does not.
    """
    band, average = EpsilonBand(settings.epsilon), MovingAverage(_WINDOW, settings.delta)
    doubt, began, reason = 0.0, 0, StopReason.UNSURE
    for step, (profile, backing) in enumerate(zip(profiles, vouched, strict=True)):
        change = None
        if backing < 1:
            score = predictor.score_one(profile)
            if band.changed(score) or score < 0:
                change = StopReason.UNSURE
            elif average.changed(profile, True):
                change = StopReason.CHANGED
            least = max(score, 2 * settings.epsilon)
            if change and (successor := earlier.best(methodcaller("score_one", profile), above=least)):
                predictor, average, change = successor, MovingAverage(_WINDOW, settings.delta), None
        if change:
            if not doubt:
                began, reason = step, change
            doubt += 1 - backing
            if doubt > settings.patience:
                return began, reason
        else:
            doubt = max(doubt - 1, 0)
            if not doubt and step % 2:  # never across an occlusion; neighbouring profiles overlap by half
                predictor.learn_one(profile)
                average.add(profile, True)
    return None
