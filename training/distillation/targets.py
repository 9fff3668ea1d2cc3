"""Points drawn as the soft images that a network learns to give."""

import numba
import numpy as np


@numba.njit
def peaks(points: np.ndarray, size: int, sigma: float) -> np.ndarray:
    """Return (size, size) in 0..1, with a Gaussian peak at each of the (N, 2) points. All lengths are in pixels."""
    targets = np.zeros((size, size), np.float32)
    reach = int(3 * sigma) + 1
    for x, y in points - 0.5:
        for row in range(max(int(y) - reach, 0), min(int(y) + reach + 1, size)):
            for col in range(max(int(x) - reach, 0), min(int(x) + reach + 1, size)):
                peak = np.exp(-0.5 * ((col - x) ** 2 + (row - y) ** 2) / sigma**2)
                targets[row, col] = max(targets[row, col], peak)
    return targets
