"""What the learners share: a bounded set of weighted examples, and the checks around the core."""

import copy
import math
from abc import ABC, abstractmethod
from os import PathLike
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.online import core
from orthoscribe.online.examples import LARGEST, checked_column, checked_examples, checked_number, numbers
from orthoscribe.online.saving import SavedState, write
from orthoscribe.online.settings import check_settings, settings_of

Label = TypeVar("Label", bool, int, float)


class Learner(ABC, Generic[Label]):
    """Learns one example at a time. The first that it keeps fixes the number of features.

    Subclasses are dataclasses of their parameters. What is refused changes nothing.
    """

    budget: int
    label_type: type[Label]
    packed_rule: np.ndarray  # the bytes of a core.RULE
    outputs: int
    largest: float  # of the numbers in an example

    def __post_init__(self) -> None:
        check_settings(**settings_of(self))
        self._pack()
        self._store, self._count = np.zeros((self.outputs, 0)), 0

    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter may be changed between examples."""
        changed = name[0] != "_" and "_store" in vars(self) and name in settings_of(self)
        if changed:
            if name == "ranks":
                raise UsageError("The number of ranks cannot be changed. Make a new learner.")
            check_settings(**{name: value})
        super().__setattr__(name, value)
        if changed:
            self._pack()
            if self._count > self.budget:
                sizes = np.abs(self.coefficients).reshape(self._count, -1).sum(axis=1)
                kept = np.sort(np.argsort(sizes, kind="stable")[-self.budget :])
                self.restore(self.support_vectors[kept], self.coefficients[kept])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in settings_of(self).items())})"

    @abstractmethod
    def _rule(self) -> dict[str, Any]:
        """The fields of core.RULE that differ from 0."""

    def _pack(self) -> None:
        rule = {"outputs": 1, "largest": LARGEST, **self._rule()}
        record = np.zeros(1, core.RULE)
        record[0] = tuple(rule.get(name, 0) for name in core.RULE.names or ())
        self.packed_rule, self.outputs, self.largest = record.view(np.uint8), rule["outputs"], rule["largest"]

    def target_of(self, y: Any) -> float:
        """Return a label as the number that the core takes. An invalid label is a UsageError."""
        # -1 is refused, not read as true.
        if y is not True and y is not False and (np.ndim(y) or y not in (0, 1)):
            raise UsageError(f"A label must be True or False, not {y!r}.")
        return 1.0 if y else 0.0

    def targets_of(self, ys: ArrayLike | None, length: int) -> np.ndarray:
        """Return (length,) labels as the core takes them, with NaN where one is None, NaN or masked."""
        targets = checked_column(ys, length, "The labels")
        if self.label_type is not float:
            wrong = targets[~np.isin(targets, np.arange(self.outputs + 1)) & ~np.isnan(targets)]
            if len(wrong):
                self.target_of(wrong[0].item())  # raises, with the message that suits this learner
        return targets

    def learn_one(self, x: ArrayLike, y: Label | None = None, *, elapsed: float = 1.0) -> None:
        """Learn from a vector and its label, or from the vector alone.

        What is known decays as over `elapsed` examples, so a caller can decay by time or distance.
        """
        self._learn(x, math.nan if y is None else self.target_of(y), y is not None, elapsed)

    def _learn(self, x: ArrayLike, target: float, labelled: bool, elapsed: float) -> None:
        if elapsed != 1.0 and checked_number(elapsed, "elapsed") < 0:
            raise UsageError(f"elapsed must be 0 or more, not {elapsed}.")
        store, count, vector = self._store, self._count, self.vector_of(x)
        if count < self.budget:
            store = self._room_for(1, len(vector))
        after = core.learn_one(self.packed_rule, store, count, vector, target, labelled, float(elapsed))
        if after == core.REFUSED:
            self._checked(vector, 1)
        elif count < self.budget:
            self._store, self._count = store, after

    def learn_many(self, xs: ArrayLike, ys: ArrayLike | None = None, readings: ArrayLike | None = None) -> np.ndarray:
        """`learn_one` for each row in turn. Returns what was predicted for each just before.

        A label that is None, NaN or masked marks its row as unlabelled. One bad row refuses them all.
        """
        rows = self._checked(xs, 2)
        columns = self.targets_of(ys, len(rows)), self.readings_of(readings, len(rows))
        store = self._room_for(len(rows), rows.shape[1])
        self._count, predictions = core.learn_many(self.packed_rule, store, self._count, rows, *columns)
        self._store = store
        return np.asarray(predictions.astype(self.label_type))

    def readings_of(self, readings: ArrayLike | None, length: int) -> np.ndarray:
        """Return (length,) readings, with NaN where there is none. Only a regressor may be given any."""
        if readings is not None and self.label_type is not float:
            raise UsageError("Only a regressor takes readings.")
        return checked_column(readings, length, "The readings")

    def predict_one(self, x: ArrayLike) -> Label:
        """Return the label of one vector. It is False or 0 until something has been learned."""
        vector = self.vector_of(x)
        found = core.predict_one(self.packed_rule, self._store, self._count, vector)
        if math.isnan(found):
            self._checked(vector, 1)
            found = 0  # it has no features yet
        return self.label_type(found)

    def predict_many(self, xs: ArrayLike) -> np.ndarray:
        """Return the (N,) labels of (N, features) examples."""
        scores = self._scores(self._checked(xs, 2))
        return np.asarray(scores[:, 0] if self.label_type is float else (scores > 0).sum(axis=1), self.label_type)

    def score_one(self, x: ArrayLike) -> Any:
        """Return f(x) for one vector. It is 0 until something has been learned."""
        return float(self._scores(self._checked(x, 1)[None])[0, 0])

    def score_many(self, xs: ArrayLike) -> np.ndarray:
        """Return the (N,) values of f(x) for (N, features) examples."""
        return self._scores(self._checked(xs, 2))[:, 0]

    @property
    def support_vectors(self) -> np.ndarray:
        """A copy of the (N, features) support vectors, where N never exceeds `budget`."""
        return self._store[: -self.outputs, : self._count].T.copy()

    @property
    def coefficients(self) -> np.ndarray:
        """The (N,) signed weights of the support vectors, or (N, outputs) with several outputs."""
        weights = self._store[-self.outputs :, : self._count].T.copy()
        return weights[:, 0] if self.outputs == 1 else weights

    def restore(self, support_vectors: ArrayLike, coefficients: ArrayLike) -> None:
        """Replace what was learned by arrays shaped as `support_vectors` and `coefficients` are."""
        vectors, weights = numbers(support_vectors, "The support vectors"), numbers(coefficients, "The coefficients")
        if len(vectors):
            checked_examples(vectors, 2, None, self.largest)
        if (
            len(weights) != len(vectors)
            or weights.size != len(vectors) * self.outputs
            or not np.isfinite(weights).all()
        ):
            raise UsageError(
                f"Each support vector needs {self.outputs} finite coefficient(s), not {weights.shape} in all."
            )
        columns = np.column_stack([vectors, weights]) if len(vectors) else np.zeros((0, self.outputs))
        self._store, self._count = aligned_copy(columns.T, len(vectors)), len(vectors)

    def copy(self) -> Self:
        """Return an independent learner with the same parameters and knowledge."""
        twin = copy.copy(self)
        twin._store = aligned_copy(self._store, self._store.shape[1])
        return twin

    def save(self, path: str | PathLike[str]) -> None:
        """Write its parameters and all that it has learned, for `orthoscribe.online.load`."""
        write(path, SavedState(self, {}, {"support_vectors": self.support_vectors, "coefficients": self.coefficients}))

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(rows), self.outputs))
        if self._count:
            core.score_many(self.packed_rule, self._store, self._count, rows, scores)
        return scores

    def _room_for(self, more: int, features: int) -> np.ndarray:
        """The store, or a larger copy of it."""
        store = self._store if self._count else np.zeros((features + self.outputs, 0))
        return widen_store(store, self._count + more, self.budget)

    def vector_of(self, x: ArrayLike) -> np.ndarray:
        """Return an example as a float vector. Its length and values are left to the core, which checks faster."""
        if type(x) is np.ndarray and x.dtype is _FLOAT and x.ndim == 1:
            return np.ascontiguousarray(x)
        vector = numbers(x, "An example")
        return vector if vector.ndim == 1 and not isinstance(x, np.ma.MaskedArray) else self._checked(x, 1)

    def _checked(self, values: ArrayLike, ndim: int) -> np.ndarray:
        features = len(self._store) - self.outputs if self._count else None
        return checked_examples(values, ndim, features, self.largest)


_FLOAT = np.dtype(float)


def widen_store(store: np.ndarray, needed: int, budget: int) -> np.ndarray:
    """Return the store, or a copy with columns for `needed` support vectors, up to the budget.

    It doubles, so a vast budget costs nothing until it is used.
    """
    columns = store.shape[-1]
    if columns >= min(needed, budget):
        return store
    return aligned_copy(store, min(max(needed, 2 * columns, 16), budget))


def aligned_copy(store: np.ndarray, columns: int) -> np.ndarray:
    """Copy a store, with room for so many columns and rows on cache lines, which the core reads a fifth faster."""
    cache_lines = math.ceil(columns / 8) | 1  # an odd number, or rows would evict one another
    shape = *store.shape[:-1], cache_lines * 8
    spare = np.zeros(math.prod(shape) + 8)
    first_aligned = -spare.ctypes.data % 64 // 8
    wider = spare[first_aligned : first_aligned + math.prod(shape)].reshape(shape)
    wider[..., : store.shape[-1]] = store
    return wider
