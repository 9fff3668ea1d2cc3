"""The paper's method on the streams that ship with River, against River's learners given as many labels."""

from collections.abc import Callable
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from river import datasets, forest, linear_model, naive_bayes, neighbors, optim, tree

from orthoscribe.experiments.interactive.drifting import Stream
from orthoscribe.experiments.interactive.tuning import NNMA, PAPER, Outcome, outcome, session_with, tune
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim, Table

_NAMES, _TUNED_ON, _QUICK_LENGTH = ("Bananas", "Phishing", "Shuttle"), 0.25, 200
_RIVALS: dict[str, Callable[[int], Any]] = {
    "logistic regression": lambda _: linear_model.LogisticRegression(optim.SGD(0.1)),
    "passive-aggressive": lambda _: linear_model.PAClassifier(0.1),
    "naive Bayes": lambda _: naive_bayes.GaussianNB(),
    "Hoeffding tree": lambda _: tree.HoeffdingTreeClassifier(grace_period=50),
    "nearest neighbours": lambda _: neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=1000)),
    "adaptive forest": lambda seed: forest.ARFClassifier(seed=seed),
    "Mondrian forest": lambda seed: forest.AMFClassifier(seed=seed),
}


class _Trial(NamedTuple):
    stream: Stream
    outcome: Outcome
    asked: np.ndarray


def compare(options: ExperimentOptions, share: float) -> tuple[Table, list[Claim]]:
    """Return the table of accuracies and the claims drawn from it. `share` is its part of the progress bar."""
    cases = list(product(_NAMES, (PAPER, NNMA)))
    done = options.each(_trial, ((*case, options.seed, options.quick) for case in cases), "Real streams", share / 3)
    trials = dict(zip(cases, done, strict=True))
    rows, claims = [], []
    for name in _NAMES:
        stream, ours, asked = trials[name, PAPER]
        theirs = trials[name, NNMA]
        ways = _placements(asked)
        rivals = list(product(list(_RIVALS)[: 2 if options.quick else None], ways))
        contests = ((rival, stream, ways[way], options.seed) for rival, way in rivals)
        scores = options.each(_river_accuracy, contests, f"River on {name}", share * 2 / 9)
        best, (rival, way) = max(zip(scores, rivals, strict=True))
        commoner = float(max(stream.ys.mean(), 1 - stream.ys.mean()))
        nnma = f"{theirs.outcome.overall:.3f} with {theirs.asked.sum()} labels"
        rows.append((name, len(asked), int(asked.sum()), ours.overall, best, f"{rival}, {way}", nnma, commoner))
        evidence = f"{ours.overall:.4f} against {best:.4f}"
        claims.append(Claim.that(f"Ours: it is as accurate as River's best on {name}", ours.overall >= best, evidence))
    columns = "Stream", "Examples", "Labels", PAPER, "River's best", "Which", NNMA, "The commoner class"
    return Table("Accuracy on real streams, of every prediction before its label is seen", columns, rows), claims


def _trial(name: str, method: str, seed: int, quick: bool) -> _Trial:
    """The first quarter sets the scales and the parameters. The rest is then run from nothing."""
    examples = list(islice(getattr(datasets, name)(), _QUICK_LENGTH if quick else None))
    xs, ys = np.array([list(x.values()) for x, _ in examples], float), np.array([y for _, y in examples], bool)
    cut = int(_TUNED_ON * len(ys))
    xs = (xs - xs[:cut].mean(axis=0)) / np.maximum(xs[:cut].std(axis=0), 1e-9)
    random = np.random.default_rng(seed)
    # In several orders, or the search would fit the luck of the first few labels.
    orders = [random.permutation(cut)[:2000] for _ in range(2 if quick else 5)]
    settings = tune(method, [Stream(xs[order], ys[order]) for order in orders], _cost, seed, quick=quick)
    stream = Stream(xs[cut:], ys[cut:])
    return _Trial(stream, outcome(settings, stream), session_with(settings).run(*stream).asked)


def _cost(found: Outcome) -> float:
    return float(np.hypot(1 - found.overall, 1 - found.efficiency))


def _placements(asked: np.ndarray) -> dict[str, np.ndarray]:
    places = np.arange(len(asked))
    spread = np.isin(places, np.linspace(0, len(asked), asked.sum(), endpoint=False).astype(int))
    return {"the first labels": places < asked.sum(), "evenly spread labels": spread, "the same labels": asked}


def _river_accuracy(rival: str, stream: Stream, labelled: np.ndarray, seed: int) -> float:
    model = _RIVALS[rival](seed)
    right = 0
    for row, label, given in zip(stream.xs.tolist(), stream.ys.tolist(), labelled, strict=True):
        x = dict(enumerate(row))
        right += bool(model.predict_one(x)) == label
        if given:
            model.learn_one(x, label)
    return right / len(labelled)
