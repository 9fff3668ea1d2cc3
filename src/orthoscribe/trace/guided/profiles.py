"""A profile for every cell, for the learner to score: the network's features, and the colours across the road.

The features tell roads in photographs apart. The colours carry what the network never saw, such as the ink of a map.
"""

import cv2
import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.pretrained.roads import FEATURES
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.prior import CELL, DIRECTIONS, PriorMaps, PriorView

_MEASURED = 16  # the values of a profile that come from the pixels and the likelihoods; the features follow them
PROFILE = _MEASURED + FEATURES
_MARGIN = 10  # cells
_ANGLES = 16
_PRIOR_WEIGHT = 0.5  # low, so that a road which the prior misses still looks like the others
_FEATURE_WEIGHT = 0.12  # low, since they also tell a road's direction, and a lesson should hold in every direction
_ACROSS = np.array([0.0, 2.5, 5.0, 8.0, 12.0])  # pixels
_ALONG = np.array([-10.0, -6.5, -3.0, 0.0, 3.0, 6.5, 10.0])
_OPPONENTS = np.array([[0.3, 0.5, 0.2], [1, -1, 0], [-0.5, -0.5, 1]], np.float32) / 255


def _offsets() -> np.ndarray:
    """(angles, 2 sides, across, along, xy) in whole pixels."""
    turns = np.exp(1j * np.pi * np.arange(_ANGLES) / _ANGLES)[:, None, None, None]
    places = turns * (_ALONG + 1j * np.array([1, -1])[:, None, None] * _ACROSS[:, None])
    return np.asarray(np.rint(np.stack([places.real, places.imag], axis=-1)).astype(np.int64))


_OFFSETS = _offsets()


def cell_profiles(imagery: Imagery, view: PriorView, left: int, top: int, prior: PriorMaps) -> np.ndarray:
    """Return (rows, cols, PROFILE + 2) values for the cells that `prior` covers.

    Each cell has its profile, then the local orientation in radians, then 1 on data or 0 on nodata.
    """
    rows, cols = (CELL * (side + 2 * _MARGIN) for side in prior.likelihoods.shape[:2])
    rgb, valid = imagery.read(CELL * (left - _MARGIN), CELL * (top - _MARGIN), cols, rows, view.scale)
    # An even kernel, so that a cell's last pixel holds the value at the cell's centre.
    kernel = np.array([1, 3, 3, 1], np.float32) / 8
    colours = cv2.sepFilter2D(cv2.transform(rgb.astype(np.float32), _OPPONENTS), -1, kernel, kernel)
    core = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    angles, coherence = _orientations(np.ascontiguousarray(colours[1::CELL, 1::CELL]))
    found = np.empty((*prior.likelihoods.shape[:2], PROFILE + 2), np.float32)
    means = np.empty((2, len(_ACROSS), 3), np.float32)
    _measure(colours, angles[core].copy(), coherence[core].copy(), prior.likelihoods, _OFFSETS, means, found)
    # Roots, so that no one strong feature decides how alike two cells are.
    found[..., _MEASURED:PROFILE] = cv2.resize(_FEATURE_WEIGHT * np.sqrt(prior.features), None, fx=2, fy=2)
    found[..., -1] = valid[::CELL, ::CELL][core]
    return found


def prior_in(profiles: np.ndarray) -> np.ndarray:
    """Return the (N,) evidence of the prior for any centreline, as (N, PROFILE) profiles hold it."""
    return np.asarray((profiles[:, 14] / _PRIOR_WEIGHT) ** 2)


def _orientations(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The direction along which the colours change least, and how marked it is, by the structure tensor."""
    dx, dy = (cv2.Scharr(colours, -1, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.transform(product, np.ones((1, 3))) for product in (dx * dx, dy * dy, dx * dy))
    # Evened out, so that one bright roof does not outvote a faint road.
    tensor = np.dstack([xx - yy, 2 * xy, xx + yy]) / (xx + yy + 4e-4)[..., None]
    cos, sin, total = cv2.split(cv2.GaussianBlur(tensor, (17, 17), 2.8))
    return (np.arctan2(sin, cos) + np.pi) / 2, np.hypot(cos, sin) / (total + 0.02)


@kernel(fastmath=True)
def _measure(
    colours: np.ndarray,
    angles: np.ndarray,
    coherence: np.ndarray,
    prior: np.ndarray,
    offsets: np.ndarray,
    means: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill in the measured part of each profile, and its orientation. `means` is room for one cell's colours."""
    for row in range(angles.shape[0]):
        for col in range(angles.shape[1]):
            turn = round(angles[row, col] / np.pi * _ANGLES) % _ANGLES
            y, x = CELL * (row + _MARGIN) + 1, CELL * (col + _MARGIN) + 1
            squares = 0.0
            for side in range(2):
                for k in range(len(_ACROSS)):
                    light = red = blue = np.float32(0)
                    for j in range(len(_ALONG)):
                        v, u = y + offsets[turn, side, k, j, 1], x + offsets[turn, side, k, j, 0]
                        light, red, blue = light + colours[v, u, 0], red + colours[v, u, 1], blue + colours[v, u, 2]
                        if side + k == 0:
                            squares += colours[v, u, 0] ** 2
                    means[side, k, 0] = light / len(_ALONG)
                    means[side, k, 1], means[side, k, 2] = red / len(_ALONG), blue / len(_ALONG)
            centre, spread = means[0, 0, 0], 0.0
            for k in range(1, len(_ACROSS)):
                spread += (means[0, k, 0] - centre) ** 2 + (means[1, k, 0] - centre) ** 2
            gain = 0.35 / np.sqrt(spread / 8 + 0.04**2)
            profile = found[row, col]
            # A road looks the same from both ends, so only sums and unsigned differences of its sides count.
            for k in range(1, len(_ACROSS)):
                profile[k - 1] = gain * ((means[0, k, 0] + means[1, k, 0]) / 2 - centre)
            for k in range(1, 4):
                profile[3 + k] = gain * 0.7 * abs(means[0, k, 0] - means[1, k, 0])
            profile[7] = 2.5 * centre
            profile[8] = 1.2 * np.sqrt(np.sqrt(max(squares / len(_ALONG) - centre**2, 0.0)))
            for c in (1, 2):
                profile[7 + 2 * c] = np.arcsinh(10 * means[0, 0, c]) * 0.7
                profile[8 + 2 * c] = np.arcsinh(10 * (means[0, 0, c] - (means[0, 3, c] + means[1, 3, c]) / 2)) * 0.7
            profile[13] = 0.8 * coherence[row, col]
            profile[14] = _PRIOR_WEIGHT * np.sqrt(prior[row, col, 0])
            profile[15] = 0.3 * np.sqrt(prior[row, col, 1 + (turn + 1) // 2 % DIRECTIONS])
            profile[PROFILE] = angles[row, col]
