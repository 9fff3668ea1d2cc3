"""The paper's two signs that a stream has changed (section 2.2)."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.online.learner import checked_examples


class MovingAverage:
    """A change is an example farther than `threshold` from the mean of the last `window` examples of its class.

    >>> detector = MovingAverage(window=3, threshold=1.0)
    >>> detector.add([0.0], True)
    >>> detector.changed([0.5], True), detector.changed([2.0], True)
    (False, True)
    """

    def __init__(self, window: int, threshold: float) -> None:
        if window < 1 or not threshold > 0:
            raise UsageError(f"window must be at least 1 and threshold above 0, not {window} and {threshold}.")
        self.threshold = threshold
        self._recent: dict[bool, deque[np.ndarray]] = {label: deque(maxlen=window) for label in (True, False)}
        self._features: int | None = None

    def add(self, x: ArrayLike, label: bool) -> None:
        example = checked_examples(x, 1, self._features)
        self._recent[label].append(example.copy())
        self._features = len(example)

    def changed(self, x: ArrayLike, label: bool) -> bool:
        """Never true for a class that has no examples yet."""
        example, recent = checked_examples(x, 1, self._features), self._recent[label]
        return bool(recent) and bool(np.linalg.norm(example - sum(recent) / len(recent)) > self.threshold)


@dataclass(frozen=True)
class EpsilonBand:
    """A change is a score too near the boundary to trust, or more than `share` of a set of scores being so.

    >>> EpsilonBand(0.2).changed(0.1), EpsilonBand(0.2, share=0.5).changed([0.1, 0.9, -0.8])
    (True, False)
    """

    epsilon: float
    share: float = 0.5

    def changed(self, scores: ArrayLike) -> bool:
        inside = np.abs(scores) <= self.epsilon
        return bool(np.count_nonzero(inside) > self.share * inside.size)
