"""Areas and accuracies from a stratified random sample, whose strata are the map's classes.

Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014), "Good practices for estimating area and assessing
accuracy of land change", Remote Sensing of Environment 148. The numbers of equations are theirs.
"""

from typing import NamedTuple

import numpy as np

_Z = 1.96
_LEAST = 100  # points in a stratum


class Estimate(NamedTuple):
    value: float
    error: float  # the standard error

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return _Z * self.error


def allocation(weights: np.ndarray, error_rates: np.ndarray, margin: float, total: int | None = None) -> np.ndarray:
    """How many points each stratum gets: for this `margin` if the map errs at these rates (13), or `total` in all."""
    spreads = weights * np.sqrt(error_rates * (1 - error_rates))
    present = weights > 0
    if total is None:
        return np.array(np.ceil(np.maximum(spreads * spreads.sum() * (_Z / margin) ** 2, _LEAST * present)), int)
    least = min(_LEAST, max(total // (2 * present.sum()), 2)) * present
    ends = np.rint(np.cumsum(least + (total - least.sum()) * spreads / spreads.sum())).astype(int)
    return np.asarray(np.diff(ends, prepend=0))


class ErrorMatrix(NamedTuple):
    counts: np.ndarray  # (map's class, reference's class). A row of any weight has two points or more
    weights: np.ndarray  # each class's share of the map

    @property
    def proportions(self) -> np.ndarray:
        """Of the whole area (4)."""
        return np.asarray(self.weights[:, None] * self._shares)

    def mean(self, values: np.ndarray) -> Estimate:
        """Over the whole area, of a value for each reference class or for each cell. See (9) and (10)."""
        means = (self._shares * values).sum(axis=1)
        variances = (self._shares * (values - means[:, None]) ** 2).sum(axis=1) / np.maximum(self._sizes - 1, 1)
        return Estimate(float(self.weights @ means), float(np.sqrt(self.weights**2 @ variances)))

    @property
    def overall(self) -> Estimate:
        """(1) and (5)."""
        return self.mean(np.eye(len(self.weights)))

    def users(self, chosen: int) -> Estimate | None:
        """How much of what the map shows as a class is so: (2) and (6)."""
        shown = np.eye(len(self.weights))[chosen]
        return self._ratio(np.diag(shown), shown[:, None] * np.ones(len(shown)))

    def producers(self, chosen: int) -> Estimate | None:
        """How much of a class the map shows as such: (3) and (7)."""
        true = np.eye(len(self.weights))[chosen]
        return self._ratio(np.diag(true), true)

    def _ratio(self, above: np.ndarray, below: np.ndarray) -> Estimate | None:
        if not (whole := self.mean(below).value):
            return None
        ratio = self.mean(above).value / whole
        return Estimate(ratio, self.mean(above - ratio * below).error / whole)

    @property
    def _sizes(self) -> np.ndarray:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def _shares(self) -> np.ndarray:
        return np.asarray(self.counts / np.maximum(self._sizes, 1)[:, None])
