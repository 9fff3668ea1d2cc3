"""The kernel learners as scikit-learn estimators. `fit` is one pass over the rows, in order, from nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from orthoscribe.errors import UsageError
from orthoscribe.online import kernel
from orthoscribe.online.learner import Learner
from orthoscribe.online.settings import ClassifierSettings, KernelSettings, RegressorSettings, settings_of


@dataclass(eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """`gamma=None` is 1 over the number of features, which suits standardised ones.

    `unlabelled` is the value of y, such as -1 or NaN, that marks a row as having no label.
    """

    gamma: Any = None
    _: KW_ONLY
    unlabelled: Any = None

    def _checked(self, X: ArrayLike, y: ArrayLike, *, first: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, which of them have labels, and those labels."""
        if y is None:
            raise UsageError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        rows = validate_data(self, X, reset=first, dtype=float)
        known, labels = self._labelled(y)
        check_consistent_length(rows, known)
        return rows, known, labels

    def _labelled(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which of y are labels, and those."""
        marker = self.unlabelled
        # A list of names and a marker that is a number would all become text.
        labels = column_or_1d(np.array(y, object) if marker is not None and isinstance(y, list) else y, warn=True)
        if labels.dtype != object:
            known = np.asarray(labels == labels if marker != marker else labels != marker, bool)
            return known, labels[known]
        known = np.array([str(label) != str(marker) for label in labels], bool)  # NaN and NA equal nothing
        return known, np.array(labels[known].tolist())

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy or, for a regressor, R², on the rows that have labels."""
        known, labels = self._labelled(y)
        measure = r2_score if is_regressor(self) else accuracy_score
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(measure(labels, self.predict(X)[known], sample_weight=weights))

    @contextmanager
    def _rollback_on_error(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            yield
        except Exception:
            self.__dict__ = before
            raise

    def _settings(self, kind: type) -> dict[str, Any]:
        return settings_of(self, kind) | ({"gamma": 1 / self.n_features_in_} if self.gamma is None else {})

    def _teach(
        self, learners: Sequence[Learner[Any]], rows: np.ndarray, known: np.ndarray, *more: Any, targets: Any
    ) -> Self:
        for learner, column in zip(learners, targets, strict=True):
            labels = np.full(len(rows), np.nan)
            labels[known] = column
            learner.learn_many(rows, labels, *more)
        self.learners_ = list(learners)
        return self

    def _rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "learners_")
        return np.asarray(validate_data(self, X, reset=False, dtype=float))

    def _current(self, kind: type) -> list[Learner[Any]]:
        """The learners, with any parameters that have been set since."""
        for name, value in self._settings(kind).items():
            for learner in self.learners_:
                if getattr(learner, name) != value:
                    setattr(learner, name, value)
        return self.learners_


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    classes_: np.ndarray
    score = _Estimator.score

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from nothing, in one pass over X of (samples, features) and y of (samples,)."""
        with self._rollback_on_error():
            return self._fit(X, y, None, first=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from further rows. `classes` is needed in the first call, unless that shows them all."""
        return self._fit(X, y, classes, first=not hasattr(self, "learners_"))

    def _fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, *, first: bool) -> Self:
        rows, known, labels = self._checked(X, y, first=first)
        classes = None if classes is None else self._labelled(classes)[1]
        if len(labels):
            check_classification_targets(labels)
        names = self._classes(labels if classes is None else classes) if first else self.classes_
        if len(names) < 2:
            raise UsageError(f"Two or more classes are needed, but there is {len(names)} class. Give `classes`.")
        numbers = {name: number for number, name in enumerate(names.tolist())}
        if unknown := {*labels.tolist(), *np.ravel([] if classes is None else classes).tolist()} - set(numbers):
            raise UsageError(f"The labels {sorted(unknown)} are not among the classes, {list(numbers)}.")
        self._learn(rows, known, np.array([numbers[label] for label in labels.tolist()]), len(names), first=first)
        self.classes_ = names
        return self

    def _classes(self, labels: ArrayLike) -> np.ndarray:
        return np.unique(labels)


@dataclass(eq=False, repr=False)
class KernelClassifier(_Classifier, ClassifierSettings):
    """`orthoscribe.online.KernelClassifier`, for any labels. With over two classes, each is set against the rest.

    >>> model = KernelClassifier(unlabelled=-1).fit([[0], [3], [0.5], [2.6]], [7, 8, -1, -1])
    >>> model.predict([[1], [2]])
    array([7, 8])
    """

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return (samples,) scores for the second of two classes, or (samples, classes) if there are more."""
        rows = self._rows(X)
        scores = np.column_stack([learner.score_many(rows) for learner in self.learners_])
        return scores[:, 0] if len(self.learners_) == 1 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the (samples,) classes of highest score."""
        scores = self.decision_function(X)
        return np.asarray(self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)])

    def _learn(self, rows: np.ndarray, known: np.ndarray, numbers: np.ndarray, count: int, *, first: bool) -> None:
        wanted = range(count) if count > 2 else [1]
        kind = ClassifierSettings
        learners = [kernel.KernelClassifier(**self._settings(kind)) for _ in wanted] if first else self._current(kind)
        self._teach(learners, rows, known, targets=[numbers == number for number in wanted])


@dataclass(eq=False, repr=False)
class KernelRanker(_Classifier, KernelSettings):
    """`orthoscribe.online.KernelRanker`. `ranks` lists the labels from lowest to highest; without it they are sorted.

    >>> model = KernelRanker(ranks=("poor", "fair", "good")).fit([[0], [2], [4]], ["poor", "fair", "good"])
    >>> model.predict([[2.2]]).tolist()
    ['fair']
    """

    _: KW_ONLY
    ranks: Any = None

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the (samples,) ranks, as their labels."""
        rows = self._rows(X)
        return np.asarray(self.classes_[self.learners_[0].predict_many(rows)])

    def _classes(self, labels: ArrayLike) -> np.ndarray:
        if self.ranks is not None:
            return np.array(self.ranks)
        return np.unique(labels)

    def _learn(self, rows: np.ndarray, known: np.ndarray, numbers: np.ndarray, count: int, *, first: bool) -> None:
        kind = KernelSettings
        learners = [kernel.KernelRanker(**self._settings(kind), ranks=count)] if first else self._current(kind)
        self._teach(learners, rows, known, targets=[numbers])


@dataclass(eq=False, repr=False)
class KernelRegressor(RegressorMixin, _Estimator, RegressorSettings):  # type: ignore[misc]
    """`orthoscribe.online.KernelRegressor`. An unlabelled row teaches by its entry in `readings`.

    >>> model = KernelRegressor(decay=0, unlabelled=np.nan).fit([[0], [0]], [0.55, np.nan], readings=[np.nan, 0.9])
    >>> model.predict([[0]]).round(6)
    array([0.6])
    """

    score = _Estimator.score

    def fit(self, X: ArrayLike, y: ArrayLike, readings: ArrayLike | None = None) -> Self:
        """Learn from nothing, in one pass over X of (samples, features) and y of (samples,)."""
        with self._rollback_on_error():
            return self._fit(X, y, readings, first=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, readings: ArrayLike | None = None) -> Self:
        """Learn from further rows."""
        return self._fit(X, y, readings, first=not hasattr(self, "learners_"))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the (samples,) predicted values."""
        rows = self._rows(X)
        return self.learners_[0].predict_many(rows)

    def _fit(self, X: ArrayLike, y: ArrayLike, readings: ArrayLike | None, *, first: bool) -> Self:
        rows, known, labels = self._checked(X, y, first=first)
        labels = labels.astype(float)
        if not np.isfinite(labels).all():
            raise UsageError(
                "Input y contains NaN or infinity. If NaN marks unlabelled rows, set unlabelled=numpy.nan."
            )
        kind = RegressorSettings
        learners = [kernel.KernelRegressor(**self._settings(kind))] if first else self._current(kind)
        return self._teach(learners, rows, known, readings, targets=[labels])
