"""What the leveraging methods share: their parameters, and predicting from a sum of rounds."""

import warnings
from collections import deque
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from orthoscribe.errors import UsageError


class Round(NamedTuple):
    """It adds `step` times the mean of its hypotheses, and `shift`. Both have one number for each output."""

    hypotheses: list[Any]
    step: np.ndarray
    shift: np.ndarray


def predict_outputs(hypothesis: Any, X: np.ndarray) -> np.ndarray:
    """Return a fitted regressor's predictions as (samples, outputs), however many outputs there are."""
    return np.asarray(hypothesis.predict(X), float).reshape(len(X), -1)


class Ensemble(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the leveraging regressors, whose prediction is a sum over `n_rounds` rounds."""

    rounds_: list[Round]
    _flat: bool  # whether y had one dimension

    def __init__(self, estimator: Any = None, n_rounds: int = 10, *, random_state: Any = None) -> None:
        self.estimator, self.n_rounds, self.random_state = estimator, n_rounds, random_state

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the prediction after the last round: (samples,) or (samples, outputs), as y was in `fit`."""
        return deque(self.staged_predict(X), maxlen=1)[0]

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Yield the prediction after each round, shaped as that of `predict`."""
        check_is_fitted(self, "rounds_")
        rows = validate_data(self, X, reset=False)
        total = np.zeros(1)
        for hypotheses, step, shift in self.rounds_:
            total = (
                total + step * np.mean([predict_outputs(hypothesis, rows) for hypothesis in hypotheses], axis=0) + shift
            )
            yield total[:, 0] if self._flat else total

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _begin(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.random.RandomState]:
        """The checked data, with y as (samples, outputs)."""
        if not isinstance(self.n_rounds, Integral) or self.n_rounds < 1:
            raise UsageError(f"n_rounds must be a whole number, 1 or more, not {self.n_rounds!r}.")
        rows, targets = validate_data(self, X, y, multi_output=True, y_numeric=True)
        self._flat = targets.ndim == 1
        self.rounds_ = []
        return rows, np.asarray(targets, float).reshape(len(rows), -1), check_random_state(self.random_state)

    def _hypothesis(self, X: np.ndarray, targets: np.ndarray, random: np.random.RandomState) -> Any:
        """A new base learner, fitted. Each has its own seed, or every round would make the same mistake."""
        learner = clone(self.estimator) if self.estimator is not None else _small_network()
        seeds = [name for name in learner.get_params() if name.endswith("random_state")]
        if seeds:
            learner.set_params(**{name: random.randint(2**31 - 1) for name in seeds})
        if targets.shape[1] > 1 and not get_tags(learner).target_tags.multi_output and not _has_many_outputs(learner):
            learner = MultiOutputRegressor(learner)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is allowed to be weak
            return learner.fit(X, targets if targets.shape[1] > 1 else targets[:, 0])


def _small_network() -> Any:
    return make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", max_iter=30))


def _has_many_outputs(learner: Any) -> bool:
    """scikit-learn's network fits several outputs at once, though its tags do not say so."""
    learner = getattr(learner, "regressor", learner)
    return isinstance(learner.steps[-1][1] if hasattr(learner, "steps") else learner, MLPRegressor)
