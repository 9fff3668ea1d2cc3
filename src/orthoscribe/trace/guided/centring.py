"""From a rough path to a smooth line on the road's middle."""

from collections.abc import Sequence

import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import EvidenceWindow

SPACING = 1.5
_ACROSS = np.linspace(-2, 2, 9)
_PINNED = 1e8
_ROUNDS = 8
_GENTLE = 0.01  # the second difference, in cells, below which a bend is spread out and not gathered into a corner
_OUTLIER = 0.7  # cells from the line, beyond which a point pulls no harder


def move_to_ridge(window: EvidenceWindow, points: np.ndarray, headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 2) points moved sideways onto the ridge of the evidence, and the (N,) evidence there."""
    sideways = polyline.unit_vectors(headings + np.pi / 2)
    across = window.at(points[:, None] + _ACROSS[:, None] * sideways[:, None], headings[:, None])
    strengths = across.max(axis=1)
    weights = np.maximum(across - 0.5 * strengths[:, None], 0) + 1e-4
    return points + (weights @ _ACROSS / weights.sum(axis=1))[:, None] * sideways, strengths


def _smoothed(points: np.ndarray, strengths: np.ndarray, stiffness: float, pinned: np.ndarray) -> np.ndarray:
    """Smooth (N, 2) points, keeping to them where the evidence is strong and bridging them evenly where not.

    The points at the `pinned` indices stay, and the line may bend freely there.
    """
    if len(points) < 3:
        return points
    weights, stiff = _trust(strengths), np.full(len(points), float(stiffness))
    weights[pinned] = _PINNED
    stiff[pinned] = 0
    return polyline.whittaker(points, weights, stiff[1:-1])


def straightened(points: np.ndarray, strengths: np.ndarray, straightness: float, *, pinned: list[int]) -> np.ndarray:
    """Smooth (N, 2) evenly spaced points so that a straight road has no wobble, while bends and corners stay.

    It is an L1 trend filter: what costs is the total turning, whether gradual or sudden. The `pinned` indices stay.
    """
    if len(points) < 3:
        return points
    weights = _trust(strengths)
    weights[pinned] = _PINNED
    line = polyline.whittaker(points, weights, np.full(len(points) - 2, 4.0))
    for _ in range(_ROUNDS):
        bends, misses = np.hypot(*np.diff(line, 2, axis=0).T), np.hypot(*(line - points).T)
        line = polyline.whittaker(points, weights / np.hypot(1, misses / _OUTLIER), straightness / (bends + _GENTLE))
    return line


def _trust(strengths: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(strengths / 0.5, 1) ** 2 + 0.01)


def centre_paths(
    window: EvidenceWindow, paths: Sequence[np.ndarray], stiffness: float, *, passes: int = 2
) -> list[np.ndarray]:
    """Return (N, 2) paths resampled, moved onto the middle of the road and smoothed. Their ends stay.

    They are worked on together, laid end to end, since a network has thousands of short ones.
    """
    points, owners = polyline.resample_together(paths, SPACING)
    firsts, lasts = np.searchsorted(owners, owners), np.searchsorted(owners, owners, side="right") - 1
    ends = np.column_stack([np.unique(firsts), np.unique(lasts)]).ravel()
    places = np.arange(len(points))
    fixed = points[ends]
    for _ in range(passes):
        dx, dy = (points[np.minimum(places + 2, lasts)] - points[np.maximum(places - 2, firsts)]).T
        moved, strengths = move_to_ridge(window, points, np.arctan2(dy, dx))
        moved[ends] = fixed
        points = _smoothed(moved, strengths, stiffness, ends)
    points[ends] = fixed
    return np.split(points, ends[2::2])
