"""How far one year's map lies from the other's."""

from collections.abc import Sequence

import cv2
import numpy as np

from orthoscribe.legend import NODATA

_BLURS = 0.8, 5.0  # pixels: the deviations of the blurs whose difference is compared
_LEAST_LIKENESS = 0.25  # a correlation
_COST_OF_A_PIXEL = 0.01  # of shift, in correlation, so that the least of equally good shifts is taken


def detail_of(values: np.ndarray, valid: np.ndarray, blurs: tuple[float, float] = _BLURS) -> np.ndarray:
    """Return the (rows, cols) float32 differences of values from those around them, and 0 where they are not valid."""
    weights = valid.astype(np.float32)
    near, far = (
        cv2.GaussianBlur(weights * values.astype(np.float32), (0, 0), sigma)
        / np.maximum(cv2.GaussianBlur(weights, (0, 0), sigma), 1e-6)
        for sigma in blurs
    )
    return np.asarray(weights * (near - far))


def shift_between(
    maps: Sequence[np.ndarray], photos: Sequence[np.ndarray] | None, count: int, reach: int
) -> np.ndarray:
    """Return the x and y, in pixels, by which things lie farther on in the second year. It is 0 if nothing shows it.

    `maps` are two (rows, cols) arrays with the numbers of `count` classes, and NODATA. `photos` are two RGBA pictures
    of the same pixels. Shifts of up to `reach` pixels are tried.
    """
    valid = [each != NODATA for each in maps]
    layers = [
        [detail_of(each == number, known) for each, known in zip(maps, valid, strict=True)]
        for number in range(1, count + 1)
    ]
    likeness = _correlations(layers, valid, reach + 1)
    if photos:
        valid = [photo[..., 3] > 0 for photo in photos]
        # Squashed, so that a few bright roofs or deep shadows do not decide.
        details = [
            np.tanh(detail_of(np.log(8 + photo[..., :3].mean(axis=2)), known) / 0.1)
            for photo, known in zip(photos, valid, strict=True)
        ]
        likeness += _correlations([details], valid, reach + 1)
    offsets = np.indices(likeness.shape) - reach - 1
    row, col = np.unravel_index(np.argmax(likeness - _COST_OF_A_PIXEL * np.hypot(*offsets)), likeness.shape)
    distance = np.abs(offsets[:, row, col]).max()
    if likeness[row, col] < _LEAST_LIKENESS or not 0 < distance <= reach:
        return np.zeros(2)
    fractions = _summit(likeness[row, col - 1 : col + 2]), _summit(likeness[row - 1 : row + 2, col])
    return np.asarray(offsets[::-1, row, col] + fractions)


def _correlations(pairs: Sequence[Sequence[np.ndarray]], valid: Sequence[np.ndarray], reach: int) -> np.ndarray:
    """Return the correlation of pairs of layers on their common ground, for each (y, x) shift from -reach to reach."""
    products = np.zeros((2 * reach + 1, 2 * reach + 1))
    energies = np.zeros(2)
    common = valid[0] & valid[1]
    for first, second in pairs:
        products += cv2.matchTemplate(np.pad(second, reach), first, cv2.TM_CCORR)
        energies += [np.square(each[common], dtype=float).sum() for each in (first, second)]
    return products / np.sqrt(energies.prod()) if energies.min() > 1e-3 else 0 * products


def _summit(three: np.ndarray) -> float:
    """Return where a parabola through three values peaks, within half a step of the middle one."""
    left, middle, right = three
    return float(np.clip((right - left) / max(2 * (2 * middle - left - right), 1e-9), -0.5, 0.5))
