"""Figure 1 of the first paper: interactive classification of drifting series, against NNMA."""

from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from orthoscribe.experiments.interactive.drifting import Stream, drifting_stream
from orthoscribe.experiments.interactive.tuning import NNMA, PAPER, Outcome, outcome, session_with, tune
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim, ExperimentReport, Table

_METHODS = (PAPER, NNMA)
_GAP, _GAPS = 4.0, (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0)  # between the classes' means, in deviations
_WEIGHTS = (0.3, 1.0, 3.0, 10.0)  # of errors against labels, which moves a method along its curve
_TUNING, _TESTING = 12, 50  # series


class _Result(NamedTuple):
    settings: dict[str, Any]
    outcomes: list[Outcome]  # of each series

    @property
    def mean(self) -> Outcome:
        return Outcome(*np.mean(self.outcomes, axis=0).tolist())

    @property
    def distances(self) -> np.ndarray:
        return np.array([each.distance() for each in self.outcomes])


Results = dict[tuple[str, float, float], _Result]  # by method, gap and weight


def reproduce(options: ExperimentOptions) -> ExperimentReport:
    """Tune and test both methods on drifting series and, if River is installed, on its real streams."""
    gaps, weights = ((2.0, _GAP), (1.0,)) if options.quick else (_GAPS, _WEIGHTS)
    cases = sorted({*product(_METHODS, gaps, [1.0]), *product(_METHODS, [_GAP], weights)})
    done = options.each(
        _tune_and_test, ((*case, options.seed, options.quick) for case in cases), "Drifting series", 0.4
    )
    results: Results = dict(zip(cases, done, strict=True))
    leads = {gap: results[NNMA, gap, 1].distances - results[PAPER, gap, 1].distances for gap in gaps}
    sweep = []
    for gap, name in product(gaps, _METHODS):
        result = results[name, gap, 1]
        sweep.append((f"{gap:g}", name, result.mean.accuracy, result.mean.efficiency, float(result.distances.mean())))
    curve = []
    for weight, name in product(weights, _METHODS):
        mean = results[name, _GAP, weight].mean
        curve.append((f"{weight:g}", name, mean.accuracy, mean.efficiency))
    report = ExperimentReport(
        "Interactive classification of streams",
        f"Each method is tuned for each gap by the same search on {2 if options.quick else _TUNING} series, and tested "
        f"on {len(leads[_GAP])} others. Efficiency is the share of examples for which no label was asked, and accuracy "
        "is measured on those. The paper gives plots and no numbers.",
        [
            Table(f"At a gap of {_GAP:g} deviations", ("Weight of errors", "Method", "Accuracy", "Efficiency"), curve),
            Table("By difficulty", ("Gap", "Method", "Accuracy", "Efficiency", "Distance from (1, 1)"), sweep),
        ],
        [
            Claim.of_lead("It does better than NNMA on drifting series", leads[_GAP], "nearer to (1, 1)"),
            Claim.of_lead(
                "It does better over the levels of difficulty", np.mean([*leads.values()], axis=0), "nearer to (1, 1)"
            ),
        ],
        _figure(results, gaps, weights, _series(_GAP, options.seed, 1, 1)[0]),
    )
    if find_spec("river"):
        from orthoscribe.experiments.interactive import real_streams

        table, claims = real_streams.compare(options, 0.6)
        report.tables.append(table)
        report.claims += claims
    else:
        report.notes.append('The real streams were left out: they come with River. pip install ".[river]" adds it.')
    return report


def _series(gap: float, seed: int, purpose: int, count: int) -> list[Stream]:
    return [drifting_stream(gap, np.random.default_rng([seed, purpose, number])) for number in range(count)]


def _tune_and_test(method: str, gap: float, weight: float, seed: int, quick: bool) -> _Result:
    cost = partial(Outcome.distance, weight=weight)
    settings = tune(method, _series(gap, seed, 0, 2 if quick else _TUNING), cost, seed, quick=quick)
    return _Result(settings, [outcome(settings, each) for each in _series(gap, seed, 1, 3 if quick else _TESTING)])


def _figure(results: Results, gaps: tuple[float, ...], weights: tuple[float, ...], example: Stream) -> Figure:
    figure = Figure((11, 8), layout="constrained")
    axes = figure.subplot_mosaic([["series", "series"], ["plot", "sweep"]])
    predictions, asked = session_with(results[PAPER, _GAP, 1].settings).run(*example)
    marks: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "true": (example.ys, {"marker": ".", "color": "C0"}),
        "false": (~example.ys, {"marker": ".", "color": "C1"}),
        "asked": (asked, {"marker": "o", "color": "black", "fillstyle": "none"}),
        "wrong": ((predictions != example.ys) & ~asked, {"marker": "x", "color": "C3"}),
    }
    for name, (chosen, style) in marks.items():
        axes["series"].plot(np.flatnonzero(chosen), example.xs[chosen], linestyle="", label=name, **style)
    axes["series"].set(title="One series, as the paper's method meets it", xlabel="Time", ylabel="x")
    for name, marker in zip(_METHODS, "os", strict=True):
        means = np.array([results[name, _GAP, weight].mean for weight in weights])
        axes["plot"].plot(means[:, 0], means[:, 1], marker=marker, label=name)
        axes["sweep"].plot(gaps, [results[name, gap, 1].distances.mean() for gap in gaps], marker=marker, label=name)
    axes["plot"].plot(1, 1, "k*", markersize=12, label="ideal")
    axes["plot"].set(title="Tuned for several weights of errors", xlabel="Accuracy", ylabel="Efficiency")
    axes["sweep"].set(title="By difficulty", xlabel="Gap, in deviations", ylabel="Distance from (1, 1)", ylim=(0, None))
    for each in axes.values():
        each.legend()
    return figure
