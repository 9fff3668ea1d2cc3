"""The kinds of ground on the left and on the right of a border, as a few samples of each show them."""

from typing import NamedTuple, Self

import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.trace import polyline
from orthoscribe.trace.edges.ground import FEATURES, GroundWindow

_DEPTHS = np.array([2.0, 3.0, 4.0, 5.0])  # cells from the border, at which its sides are sampled
_SAME = 0.4  # of the contrast: a side that has changed by less is the same
_STRETCH = 16  # cells of a border that give one sample of each side
_PROBE = 4  # cells along the border either way, by which a click alone is judged
_PROBED_HEADINGS = np.arange(16) * np.pi / 16


class Sides(NamedTuple):
    """Samples of the two sides of a border. Left is as it appears on the screen to one who follows the border."""

    means: np.ndarray  # (samples, 2, FEATURES): left, then right
    variances: np.ndarray  # (samples, FEATURES)

    @classmethod
    def along(cls, window: GroundWindow, cells: np.ndarray) -> Self:
        """Sample both sides of an (N, 2) line of some length, once for each stretch of it."""
        points = polyline.resample(cells, 1.0)
        values = _across(window, points, left_normals(polyline.smooth(points, 2.0)))
        stretches = np.array_split(values, max(round(len(points) / _STRETCH), 1))
        return cls(
            np.array([each.mean(axis=(0, 2)) for each in stretches]),
            np.array([each.var(axis=(0, 2)).mean(axis=0) for each in stretches]),
        )

    @classmethod
    def at(cls, window: GroundWindow, cell: np.ndarray) -> Self:
        """Sample the sides of the plainest border through a point. Which of them is the left is arbitrary."""
        ahead = polyline.unit_vectors(_PROBED_HEADINGS)[:, None]
        points = cell + np.arange(-_PROBE, _PROBE + 1)[:, None] * ahead
        values = _across(window, points, ahead[..., ::-1] * (1, -1))
        means, variances = values.mean(axis=(1, 3)), values.var(axis=(1, 3)).mean(axis=1)
        best = (np.square(means[:, 0] - means[:, 1]) / (variances + 1)).sum(axis=1).argmax()
        return cls(means[[best]], variances[[best]])

    @property
    def weights(self) -> np.ndarray:
        """The (FEATURES,) scales under which each side is about as even in every feature."""
        return np.asarray(1 / np.sqrt(self.variances.mean(axis=0) + 1))

    @property
    def contrast(self) -> float:
        """How far apart the two sides are, in multiples of how much each varies."""
        return float(np.linalg.norm((self.means[:, 0] - self.means[:, 1]) * self.weights, axis=1).mean())

    def swapped(self) -> Self:
        """Return the sides as one who goes the other way has them."""
        return self._replace(means=self.means[:, ::-1])

    def joined(self, other: "Sides") -> Self:
        """Return these samples with others."""
        return type(self)(np.concatenate([self.means, other.means]), np.concatenate([self.variances, other.variances]))

    def matched(self, other: "Sides") -> "Sides":
        """Return other samples, whose left and right are arbitrary, in the way that agrees best with these."""
        gaps = np.linalg.norm((self.means[:, None, :, None] - other.means[:, None]) * self.weights, axis=-1).min((0, 1))
        return other if gaps[0, 0] + gaps[1, 1] <= gaps[0, 1] + gaps[1, 0] else other.swapped()

    def continued_by(self, other: "Sides") -> bool:
        """Tell whether one sample of other sides is of this border still: plain, and with one side as before."""
        gaps = np.linalg.norm((self.means - other.means) * self.weights, axis=-1).min(axis=0)
        return bool(gaps.min() < _SAME * other._replace(variances=self.variances).contrast)

    def leftness(self, window: GroundWindow) -> np.ndarray:
        """Return (rows, cols) float32 from 1, for ground like the left, to -1. What is like neither is near 0."""
        weights = self.weights.astype(np.float32)
        return _leftness(window.values, np.ascontiguousarray(self.means * weights, np.float32), weights)


def left_normals(points: np.ndarray) -> np.ndarray:
    """Return the (N, 2) unit vectors to the left of a line, in coordinates whose y is down."""
    return polyline.unit_vectors(polyline.headings(points) - np.pi / 2)


def _across(window: GroundWindow, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Return (..., side, depth, FEATURES) beside (..., 2) points."""
    offsets = np.array([_DEPTHS, -_DEPTHS])[..., None]
    return window.at(points[..., None, None, :] + offsets * normals[..., None, None, :])[..., :FEATURES].astype(float)


@kernel()
def _leftness(values: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows, cols = values.shape[:2]
    result = np.zeros((rows, cols), np.float32)
    # A row at a time and feature by feature, so that the inner loops are vectorised.
    row, squares = np.empty((FEATURES, cols), np.float32), np.empty(cols, np.float32)
    nearest = np.empty((2, cols), np.float32)
    for y in range(rows):
        for x in range(cols):
            for feature in range(FEATURES):
                row[feature, x] = values[y, x, feature] * weights[feature]
        nearest[:] = np.inf
        for sample in range(len(means)):
            for side in range(2):
                squares[:] = 1e-3
                for feature in range(FEATURES):
                    mean = means[sample, side, feature]
                    for x in range(cols):
                        squares[x] += (row[feature, x] - mean) * (row[feature, x] - mean)
                for x in range(cols):
                    nearest[side, x] = min(nearest[side, x], squares[x])
        for x in range(cols):
            result[y, x] = (nearest[1, x] - nearest[0, x]) / (nearest[1, x] + nearest[0, x])
    return result
