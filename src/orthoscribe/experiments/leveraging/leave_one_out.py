"""One run of the second paper's leave-one-out: a policy is learned without an image, and measured after each round."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orthoscribe.leverage import ResLev, SquareLevR, ValueLev
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.policies.policy import followed
from orthoscribe.segment.teaching.expansion import Expansion
from orthoscribe.segment.teaching.policies import Greedy, Hedged

METHODS = {"ResLev": (ResLev, Greedy), "SquareLev.R": (SquareLevR, Greedy), "ValueLev": (ValueLev, Hedged)}


class Setup(NamedTuple):
    """The features that the base learner sees, and the size and training of its network."""

    features: tuple[str, ...]  # of the picture; a probability or a mask always adds its own four
    hidden: tuple[int, ...]
    steps: int  # of L-BFGS


class Measures(NamedTuple):
    """Each has a number for each round. Those of Q are NaN for ValueLev, which does not predict it."""

    sample_error: np.ndarray
    generalisation_error: np.ndarray
    failures: np.ndarray  # the share of the regressors for which condition (1) failed
    relative_reward: np.ndarray
    regret: np.ndarray


def leave_out(group: int, expansion: Expansion, setup: Setup, method: str, rounds: int, seed: int) -> Measures:
    """Learn a policy without the images of one group, and return its measures on them after each round.

    Errors are measured in the states of their best sequences, which no policy can change.
    """
    expansion = replace(expansion, pictures={name: expansion.pictures[name] for name in setup.features})
    left_out, taught = np.flatnonzero(expansion.groups == group), np.flatnonzero(expansion.groups != group)
    network = MLPRegressor(hidden_layer_sizes=setup.hidden, activation="tanh", solver="lbfgs", max_iter=setup.steps)
    leveraging, policy = METHODS[method]
    # Without scaled targets, a network's random start would drown the small residuals of later rounds.
    base = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler(), check_inverse=False
    )
    regressor = leveraging(base, rounds, random_state=seed)
    learner = policy(expansion, expansion.ious, taught, regressor, raw=True)

    @cache
    def staged(steps: Steps) -> np.ndarray:
        """(rounds, examples, options)."""
        fit = learner.fitted(steps)
        return np.array(list(fit.model.staged_predict(fit.inputs)) if fit.model else [fit.worth] * rounds)

    def reward(example: int, stage: int) -> float:
        way = followed(lambda steps: learner.fitted(steps).options[staged(steps)[stage, example].argmax()])
        return float(expansion.ious[example, expansion.columns[way]])

    with config_context(assume_finite=True, skip_parameter_validation=True):
        rewards = [[reward(example, stage) for example in left_out.tolist()] for stage in range(rounds)]
        earned = np.array(rewards).mean(axis=1)
        best = expansion.ious[left_out].max(axis=1).mean()
        of_q = []
        if leveraging is not ValueLev:
            for example in left_out:
                way = expansion.sequences[expansion.ious[example].argmax()]
                for steps in (way[:length] for length in range(len(way) + 1)):
                    if (fit := learner.fitted(steps)).model:
                        error = np.mean((staged(steps)[:, example] - fit.worth[example]) ** 2, axis=1)
                        of_q.append([fit.model.sample_errors_, error, ~fit.model.condition_held_])
    sample, general, failures = np.mean(of_q, axis=0) if of_q else np.full((3, rounds), np.nan)
    return Measures(sample, general, failures, earned / max(best, 1e-9), best - earned)
