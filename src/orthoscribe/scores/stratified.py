"""Areas and accuracies from a stratified random sample, whose strata are the map's classes.

Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014), "Good practices for estimating area and assessing
accuracy of land change", Remote Sensing of Environment 148. The numbers of equations are theirs.
"""

from typing import NamedTuple

import numpy as np

Z = 1.96  # standard errors either way, in a plain interval of 95%
_UNSEEN = 0.25  # points that each possible value is given in each stratum, for the interval
_LEAST = 100  # points in a stratum


class Estimate(NamedTuple):
    """An estimated value, with its standard error and 95% interval."""

    value: float
    error: float  # the standard error
    low: float  # of the 95% interval
    high: float


def allocation(weights: np.ndarray, error_rates: np.ndarray, margin: float, total: int | None = None) -> np.ndarray:
    """Return how many points each stratum gets, given its share of the map and its expected error rate.

    There are enough for a 95% interval of plus or minus `margin` (equation 13), or else `total` in all. A stratum of no
    weight gets none.
    """
    spreads = weights * np.sqrt(error_rates * (1 - error_rates))
    present = weights > 0
    if total is None:
        return np.array(
            np.ceil(np.maximum(spreads * spreads.sum() * (Z / margin) ** 2, np.where(present, _LEAST, 0))), int
        )
    least = np.where(present, min(_LEAST, max(total // (2 * present.sum()), 2)), 0)
    ends = np.rint(np.cumsum(least + (total - least.sum()) * spreads / spreads.sum())).astype(int)
    return np.asarray(np.diff(ends, prepend=0))


class ErrorMatrix(NamedTuple):
    """The sample's points counted by the map's class and the reference's, from which estimates are made."""

    counts: np.ndarray  # (map's class, reference's class). A row of any weight has two points or more
    weights: np.ndarray  # each class's share of the map

    @property
    def proportions(self) -> np.ndarray:
        """The (classes, classes) estimated shares of the whole area (equation 4)."""
        return np.asarray(self.weights[:, None] * self._shares)

    def mean(self, values: np.ndarray) -> Estimate:
        """Estimate the mean over the whole area of a value for each reference class, or for each cell.

        `values` is (classes,) or (classes, classes). See equations 9 and 10.
        """
        means = (self._shares * values).sum(axis=1)
        variances = (self._shares * (values - means[:, None]) ** 2).sum(axis=1) / np.maximum(self._sizes - 1, 1)
        value = float(self.weights @ means)
        shift, reach = self._interval(np.broadcast_to(values, self.counts.shape))
        error = float(np.sqrt(self.weights**2 @ variances))
        return Estimate(value, error, value + min(shift - reach, 0), value + max(shift + reach, 0))

    def _interval(self, values: np.ndarray) -> tuple[float, float]:
        """Its middle, from the estimate, and half its width. With many errors seen, they are 0 and 1.96 errors.

        That plain interval misses a rare class too often. So an error that no point found is not taken to be
        impossible, and the middle is moved by the skew: the first term of an Edgeworth expansion.
        """
        counts = self.counts + _UNSEEN / (values[:, :, None] == values[:, None]).sum(axis=2)
        shares, sizes = counts / counts.sum(axis=1, keepdims=True), np.maximum(self._sizes, 2)
        deviations = values - (shares * values).sum(axis=1, keepdims=True)
        variance = self.weights**2 @ ((shares * deviations**2).sum(axis=1) / (sizes - 1))
        third = self.weights**3 @ ((shares * deviations**3).sum(axis=1) / sizes**2)
        return float(third / (variance or 1) * (2 * Z**2 + 1) / 6), Z * float(np.sqrt(variance))

    @property
    def overall(self) -> Estimate:
        """The overall accuracy (equations 1 and 5)."""
        return self.mean(np.eye(len(self.weights)))

    def users(self, chosen: int) -> Estimate | None:
        """Estimate the user's accuracy: how much of what the map shows as a class is so (equations 2 and 6).

        It is None if the map shows none of the class.
        """
        shown = np.eye(len(self.weights))[chosen]
        return self._ratio(np.diag(shown), shown[:, None] * np.ones(len(shown)))

    def producers(self, chosen: int) -> Estimate | None:
        """Estimate the producer's accuracy: how much of a class the map shows as such (equations 3 and 7).

        It is None if no point of the sample is of the class.
        """
        true = np.eye(len(self.weights))[chosen]
        return self._ratio(np.diag(true), true)

    def _ratio(self, above: np.ndarray, below: np.ndarray) -> Estimate | None:
        if not (whole := self.mean(below).value):
            return None
        ratio = self.mean(above).value / whole
        _, error, low, high = self.mean(above - ratio * below)
        return Estimate(ratio, error / whole, ratio + low / whole, ratio + high / whole)

    @property
    def _sizes(self) -> np.ndarray:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def _shares(self) -> np.ndarray:
        return np.asarray(self.counts / np.maximum(self._sizes, 1)[:, None])
