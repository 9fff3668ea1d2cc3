"""Where to stop a run and ask: the paper's change detection and its queue of predictors, along a path."""

from operator import methodcaller

import numpy as np
from scipy import ndimage

from orthoscribe.online import EpsilonBand, Learner, MovingAverage, PredictorQueue
from orthoscribe.trace.guided.evidence import Belief, Evidence
from orthoscribe.trace.guided.profiles import prior_in
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.guided.tracking import TrackedRoad
from orthoscribe.trace.stroke import StopReason

_WINDOW = 12


def until_change(
    evidence: Evidence, belief: Belief, road: TrackedRoad, earlier: PredictorQueue, settings: GuidedSettings
) -> TrackedRoad:
    """Return the road up to its first lasting change. Only stretches of which the prior is unsure are examined."""
    assert belief.learner is not None
    faint = np.ones(len(road.points)) if belief.share else np.maximum(1 - road.strengths / settings.vouching, 0)
    stretches, _ = ndimage.label(ndimage.maximum_filter1d(faint > 0, _WINDOW))
    steps = np.flatnonzero(np.bincount(stretches, faint)[stretches] > settings.patience)
    if not len(steps):
        return road
    profiles, _ = evidence.profiles(belief.view, road.points[steps])
    # Where the learner has a share, the run's strength is partly its own, and cannot vouch for it.
    prior_support = np.minimum(prior_in(profiles) / settings.vouching, 1) if belief.share else 1 - faint[steps]
    change = first_change(profiles, prior_support, belief.learner.copy(), earlier, settings)
    if change is None:
        return road
    began, reason = change
    count = max(steps[began], 1)
    return TrackedRoad(road.points[:count], road.strengths[:count], reason)


def first_change(
    profiles: np.ndarray,
    prior_support: np.ndarray,
    predictor: Learner[bool],
    earlier: PredictorQueue,
    settings: GuidedSettings,
) -> tuple[int, StopReason] | None:
    """Return the step at which a lasting change begins and its kind, or None if there is none.

    `profiles` is (N, features). `prior_support` is (N,), from 0 to 1: how sure the prior is of a road at each step. A
    change adds the remainder to the doubt, and doubt must add up to stop a run, so that a car or a shadow does not.
    This trains `predictor` on the way, so give it a copy.
    """
    band, average = EpsilonBand(settings.epsilon), MovingAverage(_WINDOW, settings.delta)
    doubt = 0.0
    began, reason = 0, StopReason.UNSURE
    for step, (profile, support) in enumerate(zip(profiles, prior_support, strict=True)):
        change = None
        if support < 1:
            score = predictor.score_one(profile)
            if band.changed(score) or score < 0:
                change = StopReason.UNSURE
            elif average.changed(profile, True):
                change = StopReason.CHANGED
            least = max(score, 2 * settings.epsilon)
            if change and (successor := earlier.best(methodcaller("score_one", profile), above=least)):
                predictor = successor
                average = MovingAverage(_WINDOW, settings.delta)
                change = None
        if change:
            if not doubt:
                began, reason = step, change
            doubt += 1 - support
            if doubt > settings.patience:
                return began, reason
        else:
            doubt = max(doubt - 1, 0)
            if not doubt and step % 2:  # never across an occlusion; neighbouring profiles overlap by half
                predictor.learn_one(profile)
                average.add(profile, True)
    return None
