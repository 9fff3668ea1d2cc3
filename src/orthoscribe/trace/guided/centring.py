"""From a rough path to a smooth line on the road's middle."""

from collections.abc import Sequence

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


def faired(points: np.ndarray, heights: np.ndarray, stiffness: float, pinned: np.ndarray) -> np.ndarray:
    """Whittaker's smoother: it keeps to the points where the evidence is high, and bridges them evenly where not.

    The points at the `pinned` indices stay, and the line may bend freely there.
    """
    count = len(points)
    if count < 3:
        return points
    weights, stiff = np.minimum(heights / 0.5, 1) ** 2 + 0.01, np.full(count, float(stiffness))
    weights[pinned], stiff[pinned] = _PINNED, 0
    bands = np.zeros((3, count))
    for below, kernel in enumerate(([1, 4, 1], [-2, -2], [1])):
        bands[below, : count - below] = np.convolve(stiff[1:-1], kernel)
    bands[0] += weights
    solved = solveh_banded(bands, weights[:, None] * (points - points[0]), lower=True, check_finite=False)
    return np.asarray(solved + points[0])


def centred(window: Window, paths: Sequence[np.ndarray], stiffness: float, *, passes: int = 2) -> list[np.ndarray]:
    """Their ends stay. They are worked on together, laid end to end, since a network has thousands of short ones."""
    points, owners = polyline.resampled_together(paths, SPACING)
    firsts, lasts = np.searchsorted(owners, owners), np.searchsorted(owners, owners, side="right") - 1
    ends = np.column_stack([np.unique(firsts), np.unique(lasts)]).ravel()
    places, fixed = np.arange(len(points)), points[ends]
    for _ in range(passes):
        dx, dy = (points[np.minimum(places + 2, lasts)] - points[np.maximum(places - 2, firsts)]).T
        moved, heights = ridge(window, points, np.arctan2(dy, dx))
        moved[ends] = fixed
        points = faired(moved, heights, stiffness, ends)
    points[ends] = fixed
    return np.split(points, ends[2::2])
