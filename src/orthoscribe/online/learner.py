"""What the learners share: a bounded set of weighted examples."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError


class Learner(ABC):
    """A binary classifier that learns one example at a time. The first example fixes the number of features."""

    def __init__(self, budget: int) -> None:
        if budget < 1:
            raise UsageError(f"budget must be at least 1, not {budget}.")
        self.budget = budget
        self.restore(np.empty((0, 0)), np.empty(0))

    @abstractmethod
    def learn_one(self, x: ArrayLike, y: bool | None = None, *, elapsed: float = 1.0) -> None:
        """Learn from a vector and its label, or from the vector alone."""

    @abstractmethod
    def _score(self, squared_distances: np.ndarray) -> np.ndarray:
        """From (N, support vectors), which it may overwrite, to (N,)."""

    def score_many(self, xs: ArrayLike) -> np.ndarray:
        """f(x) for each row of (N, features). It is 0 until something has been learned.

        Rows of float32 are scored in float32, which is several times as fast.
        """
        single = getattr(xs, "dtype", None) == np.float32
        return self._scores(self._checked(xs, ndim=2, dtype=np.float32 if single else float))

    def score_one(self, x: ArrayLike) -> float:
        return float(self._scores(self._checked(x, ndim=1)[None])[0])

    def predict_one(self, x: ArrayLike) -> bool:
        return self.score_one(x) > 0

    @property
    def support_vectors(self) -> np.ndarray:
        """(N, features), where N never exceeds `budget`."""
        return self._vectors[: self._count]

    @property
    def coefficients(self) -> np.ndarray:
        """(N,): the signed weight of each support vector."""
        return self._coefficients[: self._count]

    def restore(self, support_vectors: np.ndarray, coefficients: np.ndarray) -> None:
        """Replace what was learned."""
        self._count = len(coefficients)
        self._vectors = np.array(support_vectors, float)
        self._coefficients = np.array(coefficients, float)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.restore(self.support_vectors, self.coefficients)
        return twin

    def _scores(self, xs: np.ndarray) -> np.ndarray:
        if not self._count:
            return np.zeros(len(xs))
        if len(xs) == 1:
            # Exact even for features far from zero, such as map coordinates, where the expansion below cancels.
            offsets = self.support_vectors - xs
            return self._score(np.einsum("ij,ij->i", offsets, offsets)[None])
        origin = self._vectors[0].astype(xs.dtype)
        xs, vectors = xs - origin, (self.support_vectors - origin).astype(xs.dtype)
        squared = xs @ (-2 * vectors.T)
        squared += np.einsum("ij,ij->i", vectors, vectors)
        squared += np.einsum("ij,ij->i", xs, xs)[:, None]
        return self._score(np.maximum(squared, 0, out=squared))

    def _store(self, slot: int, x: np.ndarray, coefficient: float) -> None:
        """Overwrite a slot, or fill the next free one."""
        if slot == len(self._coefficients):
            room = min(max(2 * slot, 16), self.budget)
            self._vectors = np.resize(self._vectors, (room, len(x)))
            self._coefficients = np.resize(self._coefficients, room)
        self._vectors[slot], self._coefficients[slot] = x, coefficient
        self._count = max(self._count, slot + 1)

    def _checked(self, values: ArrayLike, ndim: int, dtype: type = float) -> np.ndarray:
        return checked_examples(values, ndim, self._vectors.shape[1] if self._count else None, dtype)


def checked_examples(values: ArrayLike, ndim: int, features: int | None, dtype: type = float) -> np.ndarray:
    """One vector or rows of them, as floats. A lone number is a vector of one feature."""
    try:
        array: np.ndarray = np.atleast_1d(np.asarray(values, dtype))
    except (TypeError, ValueError) as error:
        raise UsageError(f"An example must be a vector of numbers: {error}") from error
    if array.ndim != ndim or not array.shape[-1] or features not in (None, array.shape[-1]):
        expected = f"{'rows' if ndim == 2 else 'a vector'} of {features or 'one or more'} features"
        raise UsageError(f"Expected {expected}, but got an array of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise UsageError("An example must not hold NaN or infinity.")
    return array


def label_sign(y: bool) -> float:
    # -1 is refused, not read as true.
    if y not in (True, False):
        raise UsageError(f"A label must be True or False, not {y!r}.")
    return 1.0 if y else -1.0
