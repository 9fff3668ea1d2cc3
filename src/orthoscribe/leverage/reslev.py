"""ResLev, from Li, Bulitko, Greiner and Levner, "Improving an Adaptive Image Interpretation System by Leveraging"."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.leverage.ensemble import Ensemble, Round, predict_outputs


class ResLev(Ensemble):
    """Each round fits `estimator` (by default a small neural network) to the residuals, and adds it whole.

    After fitting, `sample_errors_` has the mean squared error after each round, and `condition_held_` whether the
    round met condition (1) of the paper's Theorem 1, under which that error falls.

    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> model = ResLev(DecisionTreeRegressor(max_depth=1), n_rounds=20).fit(X, np.sin(6 * X[:, 0]))
    >>> bool(model.condition_held_.all()), bool(model.sample_errors_[-1] < model.sample_errors_[0] / 5)
    (True, True)
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X of (samples, features) and y of (samples,) or (samples, outputs), and return self."""
        rows, residuals, random = self._begin(X, y)
        errors = [np.mean(residuals**2)]
        for _ in range(self.n_rounds):
            hypothesis = self._hypothesis(rows, residuals, random)
            residuals = residuals - predict_outputs(hypothesis, rows)
            errors.append(np.mean(residuals**2))
            self.rounds_.append(Round([hypothesis], np.ones(1), np.zeros(1)))
        self.sample_errors_, self.condition_held_ = np.array(errors[1:]), np.diff(errors) < 0
        return self
