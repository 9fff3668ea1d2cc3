"""ResLev on Friedman's three regression problems, with weak and strong base learners."""

from itertools import product

import numpy as np
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim, Table
from orthoscribe.leverage import ResLev

# The noise is the usual one for each: about a third of the signal for the second and third.
_PROBLEMS = {"1": (make_friedman1, 1.0), "2": (make_friedman2, 125.0), "3": (make_friedman3, 0.1)}
_BASES = {
    "weak: a stump": DecisionTreeRegressor(max_depth=1),
    "weak: 2 units, 5 steps": MLPRegressor(hidden_layer_sizes=(2,), activation="tanh", solver="lbfgs", max_iter=5),
    "strong: a tree of depth 6": DecisionTreeRegressor(max_depth=6),
    "strong: 16 units, 100 epochs": MLPRegressor(
        hidden_layer_sizes=(16,), activation="tanh", learning_rate_init=0.03, max_iter=100
    ),
}
_TRAIN_SIZE, _TEST_SIZE = 200, 2000


def compare(options: ExperimentOptions, share: float) -> tuple[Table, list[Claim]]:
    """Return the table of errors and the claims drawn from it. `share` is its part of the progress bar."""
    repeats, rounds = (2, 2) if options.quick else (10, 20)
    cases = list(product(_PROBLEMS, _BASES, range(repeats * options.seed, repeats * (options.seed + 1)), [rounds]))
    found = np.reshape(
        options.each(_trial, cases, "Friedman's problems", share), (len(_PROBLEMS), len(_BASES), repeats, -1)
    )
    means = found.mean(axis=2).reshape(-1, found.shape[-1]).tolist()
    rows = [(*case, *each[:4], f"{each[4]:.0%}") for case, each in zip(product(_PROBLEMS, _BASES), means, strict=True)]
    errors = [f"{kind} error, round {number}" for kind in ("Sample", "Test") for number in (1, rounds)]
    table = Table(
        f"ResLev on Friedman's problems: means of {repeats} draws, as shares of the variance",
        ("Problem", "Base learner", *errors, "Rounds in which (1) failed"),
        rows,
    )
    _, _, first_test_errors, last_test_errors, failures = np.moveaxis(found, -1, 0)
    falls = first_test_errors - last_test_errors
    weak, strong = failures.reshape(len(_PROBLEMS), 2, -1).mean(axis=(0, 2))
    return table, [
        Claim.of_lead("On Friedman's problems, ResLev helps weak learners", falls[:, :2], "test error lower"),
        Claim.of_lead("There it can harm strong ones", -falls[:, 2:], "test error higher"),
        Claim.that(
            "There (1) fails more often for strong ones", strong > weak, f"{strong:.1%} of rounds against {weak:.1%}"
        ),
    ]


def _trial(problem: str, base: str, seed: int, rounds: int) -> list[float]:
    make, noise = _PROBLEMS[problem]
    table = np.column_stack(make(_TRAIN_SIZE + _TEST_SIZE, noise=noise, random_state=seed))
    train, test = np.split(StandardScaler().fit(table[:_TRAIN_SIZE]).transform(table), [_TRAIN_SIZE])
    model = ResLev(_BASES[base], rounds, random_state=seed).fit(train[:, :-1], train[:, -1])
    errors = [np.mean((stage - test[:, -1]) ** 2) for stage in model.staged_predict(test[:, :-1])]
    return [*model.sample_errors_[[0, -1]], errors[0], errors[-1], 1 - model.condition_held_.mean()]
