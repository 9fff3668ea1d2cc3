"""Tuning the paper's method and NNMA alike: one search, with as many trials for each."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from orthoscribe.experiments.interactive.drifting import Stream
from orthoscribe.online import KernelClassifier, NearestClassifier, Session

PAPER, NNMA = "The paper's method", "NNMA"
# Searched by their logarithms. A range of integers gives integers, and `fresh` and `queue` count from 0.
_SESSION = {"labels": (1, 40), "window": (1, 40), "threshold": (0.3, 30.0), "fresh": (0, 1)}
_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    NNMA: _SESSION | {"budget": (2, 256)},
    PAPER: _SESSION
    | {"queue": (0, 8), "takeover": (0.3, 2.0), "gamma": (0.01, 10.0), "decay": (1e-4, 0.3)}
    | {"c_labelled": (0.05, 5.0), "c_unlabelled": (0.002, 2.0), "epsilon": (0.005, 0.9)},
}


class Outcome(NamedTuple):
    """How a session did on one stream. Each measure is from 0 to 1."""

    accuracy: float  # on the examples that it did not ask about
    efficiency: float  # the share of those
    overall: float  # the accuracy on all, counting its guess where it asked

    def distance(self, weight: float = 1.0) -> float:
        """Return the distance from perfect accuracy and efficiency, with errors counting `weight` times."""
        return float(np.hypot(weight * (1 - self.accuracy), 1 - self.efficiency))


def session_with(settings: dict[str, Any]) -> Session[bool]:
    """Build a session from its own and its learner's settings. Without "gamma", it is the nearest neighbour."""
    own = {name: value for name, value in settings.items() if name in {*_SESSION, "queue", "takeover"}}
    rest = {name: value for name, value in settings.items() if name not in own}
    learner = KernelClassifier(**rest) if "gamma" in rest else NearestClassifier(**rest)
    return Session(learner, check_every=0, **{"queue": 0, **own})


def outcome(settings: dict[str, Any], stream: Stream) -> Outcome:
    """Run a new session over a stream, and measure it."""
    predictions, asked = session_with(settings).run(*stream)
    right = predictions == stream.ys
    return Outcome(float(right[~asked].sum() / max((~asked).sum(), 1)), float(1 - asked.mean()), float(right.mean()))


def tune(
    method: str, streams: Sequence[Stream], cost: Callable[[Outcome], float], seed: int, *, quick: bool
) -> dict[str, Any]:
    """Return the settings of least mean cost over the streams, found by differential evolution."""
    ranges = _RANGES[method]
    population, generations = (6, 1) if quick else (50, 39)

    def settings_at(place: np.ndarray) -> dict[str, Any]:
        return {name: _between(*ranges[name], share) for name, share in zip(ranges, place.tolist(), strict=True)}

    random = np.random.default_rng(seed)
    found = differential_evolution(
        lambda place: np.mean([cost(outcome(settings_at(place), stream)) for stream in streams]),
        [(0, 1)] * len(ranges),
        maxiter=generations,
        init=random.random((population, len(ranges))),
        tol=0,
        polish=False,
        seed=random,
    )
    return settings_at(found.x)


def _between(low: float, high: float, share: float) -> float:
    if isinstance(low, int):
        return int(round((low + 1) * ((high + 1) / (low + 1)) ** share) - 1)
    return float(low * (high / low) ** share)
