"""The predictors of earlier sessions, tried at a change before the user is asked (the paper's section 2.7)."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from orthoscribe.errors import UsageError
from orthoscribe.online.learner import Learner


class PredictorQueue:
    """The last `capacity` predictors, oldest first.

    >>> from orthoscribe.online import KernelClassifier
    >>> learner, queue = KernelClassifier(), PredictorQueue(capacity=4)
    >>> learner.learn_one([0.0], True)
    >>> queue.push(learner)
    >>> queue.best(lambda earlier: abs(earlier.score_one([0.1])), above=0.2).predict_one([0.1])
    True
    """

    def __init__(self, capacity: int, predictors: Iterable[Learner[Any]] = ()) -> None:
        if capacity < 0:
            raise UsageError(f"capacity must be 0 or more, not {capacity}.")
        self._predictors = deque(predictors, maxlen=capacity)

    def push(self, predictor: Learner[Any]) -> None:
        """Keep the predictor as it is now."""
        self._predictors.append(predictor.copy())

    def best(self, merit: Callable[[Learner[Any]], float], *, above: float) -> Learner[Any] | None:
        """Return a copy of the predictor of highest merit, the latest among equals, or None if none is `above`."""
        chosen = None
        for predictor in reversed(self._predictors):
            if (value := merit(predictor)) > above:
                chosen, above = predictor, value
        return None if chosen is None else chosen.copy()

    def __iter__(self) -> Iterator[Learner[Any]]:
        return iter(self._predictors)

    def __len__(self) -> int:
        return len(self._predictors)
