"""SquareLev.R, from Duffy and Helmbold, "Boosting Methods for Regression" (2002)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.leverage.ensemble import Ensemble, Round, predict_outputs


class SquareLevR(Ensemble):
    """Each round fits `estimator` to the centred residuals, and adds the multiple of it that leaves least variance.

    After fitting, `correlations_` has for each round and output the correlation c of the hypothesis with the
    residuals: the round multiplies their variance by 1 - c². `sample_errors_` and `condition_held_` are as for
    `ResLev`; the condition is tested on the hypothesis before it is scaled.

    >>> from sklearn.linear_model import Ridge
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> SquareLevR(Ridge(alpha=1000), n_rounds=1).fit(X, 3 * X[:, 0] + 1).predict([[2.0]]).round(6)
    array([7.])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X of (samples, features) and y of (samples,) or (samples, outputs), and return self."""
        rows, residuals, random = self._begin(X, y)
        errors, held, correlations = [], [], []
        for _ in range(self.n_rounds):
            centred = residuals - residuals.mean(axis=0)
            hypothesis = self._hypothesis(rows, centred, random)
            guess = predict_outputs(hypothesis, rows)
            covariance, variance = np.mean(centred * guess, axis=0), guess.var(axis=0)
            # What varies by rounding alone would get a vast step.
            varies = variance > 1e-20 * np.mean(guess**2, axis=0) + 1e-300
            step = np.divide(covariance, variance, out=np.zeros_like(variance), where=varies)
            shift = np.mean(residuals - step * guess, axis=0)
            residuals = residuals - step * guess - shift
            self.rounds_.append(Round([hypothesis], step, shift))
            errors.append(np.mean(residuals**2))
            held.append(np.sum((centred - guess) ** 2) < np.sum(centred**2))
            correlations.append(step * np.sqrt(variance / np.maximum(centred.var(axis=0), 1e-300)))
        self.sample_errors_, self.condition_held_, self.correlations_ = map(np.array, (errors, held, correlations))
        return self
