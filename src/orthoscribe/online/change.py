"""The paper's two signs that a stream has changed (section 2.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.online.core import compiled
from orthoscribe.online.examples import checked_examples
from orthoscribe.online.settings import check_settings


@compiled
def add_recent(recent: np.ndarray, seen: np.ndarray, kind: int, x: np.ndarray) -> None:
    """Record an example of class `kind`.

    `recent` is (classes, window, features), filled in a ring; `seen` counts the examples of each class.
    """
    row = seen[kind] % recent.shape[1]
    for feature in range(len(x)):
        recent[kind, row, feature] = x[feature]
    seen[kind] += 1


@compiled
def distance_from_recent(recent: np.ndarray, seen: np.ndarray, kind: int, x: np.ndarray) -> float:
    """Return the distance of `x` from the mean of its class, or 0 if that has no examples."""
    count, total = min(seen[kind], recent.shape[1]), 0.0
    for feature in range(len(x)):
        offset = 0.0
        for row in range(count):
            offset += recent[kind, row, feature] - x[feature]
        total += offset * offset
    return float(np.sqrt(total) / max(count, 1))


class MovingAverage:
    """A change is an example farther than `threshold` from the mean of the last `window` examples of its class.

    >>> detector = MovingAverage(window=3, threshold=1.0)
    >>> detector.add([0.0], True)
    >>> detector.changed([0.5], True), detector.changed([2.0], True)
    (False, True)
    """

    def __init__(self, window: int, threshold: float) -> None:
        check_settings(window=window, threshold=threshold)
        self.threshold = threshold
        self._recent, self._seen = np.zeros((2, window, 0)), np.zeros(2, np.int64)

    def add(self, x: ArrayLike, label: bool) -> None:
        """Add a vector to the recent examples of its class."""
        example = checked_examples(x, 1, self._recent.shape[2] or None)
        if not self._recent.size:
            self._recent = np.zeros((*self._recent.shape[:2], len(example)))
        add_recent(self._recent, self._seen, 1 if label else 0, example)

    def changed(self, x: ArrayLike, label: bool) -> bool:
        """Tell whether a vector is far from its class's mean. It never is, for a class with no examples yet."""
        example = checked_examples(x, 1, self._recent.shape[2] or None)
        return distance_from_recent(self._recent, self._seen, 1 if label else 0, example) > self.threshold


@dataclass(frozen=True)
class EpsilonBand:
    """A change is a score too near the boundary to trust, or more than `share` of a set of scores being so.

    >>> EpsilonBand(0.2).changed(0.1), EpsilonBand(0.2, share=0.5).changed([0.1, 0.9, -0.8])
    (True, False)
    """

    epsilon: float
    share: float = 0.5

    def changed(self, scores: ArrayLike) -> bool:
        """Tell whether more than `share` of one or more scores lie within `epsilon` of 0."""
        inside = np.abs(scores) <= self.epsilon
        return bool(np.count_nonzero(inside) > self.share * inside.size)
