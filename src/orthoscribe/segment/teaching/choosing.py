"""Trying every kind of policy on held-out examples, and keeping the best."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.linear_model import Ridge

from orthoscribe.leverage import ResLev, ValueLev
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.teaching import policies
from orthoscribe.segment.teaching.effort import EFFORTS
from orthoscribe.segment.teaching.expansion import Expansion

FIXED = "best fixed sequence"
_FOLDS = 8
_CHANCE = 0.002  # of a held-out reward: a gain must be more than that
_TRIFLE, _OUTLYING = 0.004, 0.1  # in IoU
_VALUE_LEV = ValueLev(Ridge(0.5), n_rounds=3, random_state=0)
LEARNERS: dict[str, Callable[[Expansion, np.ndarray, np.ndarray], policies.PolicyLearner]] = {
    FIXED: policies.Fixed,
    "greedy on Q, by ResLev": partial(policies.Greedy, regressor=ResLev(Ridge(1.0), n_rounds=2)),
    "leveraged for value": partial(policies.Hedged, regressor=_VALUE_LEV),
    "least commitment": partial(policies.LeastCommitment, regressor=_VALUE_LEV),
}


class Standing(NamedTuple):
    """How well a kind of policy did, as means over held-out cells."""

    iou: float
    relit_iou: float  # on their copies under other light
    reward: float  # on both: tempered, and less the charge for its time


class Chosen(NamedTuple):
    """The winning kind of policy, and the evidence for it."""

    name: str
    policies: dict[str, Policy]  # for each effort
    sequences: list[Steps]  # for each example, when it was held out
    standings: dict[str, Standing]  # of every kind of policy, with chance and hindsight
    rewards: np.ndarray  # like the expansion's IoUs: tempered, and less the charges


def choose_policy(
    expansion: Expansion, effort: str, relative_cost: Callable[..., float], *, may_choose: bool = True
) -> Chosen:
    """Try each kind of policy on held-out examples. `relative_cost(*sequences)` is their time, in usual runs.

    Unless it `may_choose`, the fixed sequence is kept, however the others did.
    """
    costs, everyone = np.array([relative_cost(steps) for steps in expansion.sequences]), np.arange(len(expansion.ious))
    rewards = {name: _tempered(expansion.ious) - each.price * costs for name, each in EFFORTS.items()}
    paid, real, weights = rewards[effort], expansion.real, expansion.weights

    def standing(ious: np.ndarray, earned: np.ndarray) -> Standing:
        given, relit = (np.average(ious[part], weights=weights[part]) for part in (real, ~real))
        return Standing(float(given), float(relit), float(np.average(earned, weights=weights)))

    chances = policies.random_chances(expansion)
    standings, sequences, earnings = {"random": standing(expansion.ious @ chances, paid @ chances)}, {}, {}
    with config_context(assume_finite=True, skip_parameter_validation=True):  # half the time of such small fits
        for name, learner in LEARNERS.items():
            sequences[name] = policies.held_out(expansion, partial(learner, expansion, paid), _FOLDS)
            columns, whole = expansion.columns_of(sequences[name]), learner(expansion, paid, everyone)
            earned = paid[everyone, columns]
            if isinstance(whole, policies.LeastCommitment):
                earned -= EFFORTS[effort].price * (relative_cost(*whole.several) - costs[columns]) + _CHANCE
            standings[name], earnings[name] = standing(expansion.ious[everyone, columns], earned), earned
        fit = [
            name
            for name in LEARNERS
            if name == FIXED or (may_choose and _pays(earnings[name] - earnings[FIXED], expansion))
        ]
        best = max(fit, key=lambda name: round(standings[name].reward, 6))
        saved = {name: LEARNERS[best](expansion, table, everyone).saved(best) for name, table in rewards.items()}
    standings["best possible, in hindsight"] = standing(expansion.ious.max(axis=1), paid.max(axis=1))
    return Chosen(best, saved, sequences[best], standings, paid)


def _pays(gains: np.ndarray, expansion: Expansion) -> bool:
    """Whether a policy's gains over the fixed sequence, one for each example, are more than chance.

    Choosing makes the result depend on where the cells are cut, so it has to earn its place. And readiness for other
    light may cost only a trifle on imagery like the taught.
    """
    shares = expansion.weights / expansion.weights.sum()
    error = np.sqrt(np.sum(np.square(shares * (gains - shares @ gains))))
    as_given = np.average(gains, weights=shares * expansion.real)
    return bool(shares @ gains > max(error, _CHANCE) and as_given >= -_TRIFLE)


def _tempered(ious: np.ndarray) -> np.ndarray:
    """A shortfall from a cell's best counts ever less as it grows, or one freak image would choose for all."""
    best = ious.max(axis=1, keepdims=True)
    return np.asarray(best - _OUTLYING * np.log1p((best - ious) / _OUTLYING))
