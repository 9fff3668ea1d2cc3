"""The nearest-neighbour half of the paper's NNMA baseline; `MovingAverage` is the other half."""

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.online.learner import Learner, label_sign


class NearestClassifier(Learner):
    """Gives the label of the nearest of the last `budget` labelled examples. It learns nothing from unlabelled ones.

    The score runs from -1, on a false example, to 1, on a true one.

    >>> learner = NearestClassifier()
    >>> learner.learn_one([0.0], True)
    >>> learner.learn_one([4.0], False)
    >>> learner.score_one([1.0])
    0.5
    """

    def __init__(self, budget: int = 256) -> None:
        super().__init__(budget)

    def learn_one(self, x: ArrayLike, y: bool | None = None, *, elapsed: float = 1.0) -> None:
        x = self._checked(x, ndim=1)
        if y is None:
            return
        sign = label_sign(y)
        if self._count >= self.budget:
            self.restore(self.support_vectors[1:], self.coefficients[1:])
        self._store(self._count, x, sign)

    def _score(self, squared_distances: np.ndarray) -> np.ndarray:
        true = self.coefficients > 0
        if true.all() or not true.any():
            return np.full(len(squared_distances), self.coefficients[0])
        to_true, to_false = (np.sqrt(squared_distances[:, side].min(axis=1)) for side in (true, ~true))
        return np.asarray((to_false - to_true) / np.maximum(to_false + to_true, np.finfo(float).tiny))
