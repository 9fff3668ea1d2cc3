"""From a rough path to a smooth line on the road's middle."""

import numpy as np
from scipy.linalg import solveh_banded

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import Window

SPACING = 1.5
_ACROSS = np.linspace(-2, 2, 9)
_PINNED = 1e8


def ridge(window: Window, points: np.ndarray, headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points moved sideways onto the crest of the evidence, and its height there."""
    sideways = polyline.unit_vectors(headings + np.pi / 2)
    across = window.at(points[:, None] + _ACROSS[:, None] * sideways[:, None], headings[:, None])
    heights = across.max(axis=1)
    weights = np.maximum(across - 0.5 * heights[:, None], 0) + 1e-4
    return points + (weights @ _ACROSS / weights.sum(axis=1))[:, None] * sideways, heights


def faired(points: np.ndarray, heights: np.ndarray, stiffness: float, *, pin_end: bool = True) -> np.ndarray:
    """Whittaker's smoother: it keeps to the points where the evidence is high, and bridges them evenly where not."""
    count = len(points)
    if count < 3:
        return points
    weights = np.minimum(heights / 0.5, 1) ** 2 + 0.01
    weights[[0, -1] if pin_end else 0] = _PINNED
    bands = np.zeros((3, count))
    for below, kernel in enumerate(([1, 4, 1], [-2, -2], [1])):
        bands[below, : count - below] = stiffness * np.convolve(np.ones(count - 2), kernel)
    bands[0] += weights
    solved = solveh_banded(bands, weights[:, None] * (points - points[0]), lower=True, check_finite=False)
    return np.asarray(solved + points[0])


def centred(window: Window, path: np.ndarray, stiffness: float, *, passes: int = 2) -> np.ndarray:
    """Its ends stay."""
    points = polyline.resampled(path, SPACING)
    places = np.arange(len(points))
    for _ in range(passes):
        dx, dy = (points.take(places + 2, axis=0, mode="clip") - points.take(places - 2, axis=0, mode="clip")).T
        moved, heights = ridge(window, points, np.arctan2(dy, dx))
        moved[[0, -1]] = path[[0, -1]]
        points = faired(moved, heights, stiffness)
    points[[0, -1]] = path[[0, -1]]
    return points
