"""Lines and points drawn as the soft images that a network learns to give."""

import numba
import numpy as np

from orthoscribe.pretrained.roads import DIRECTIONS


@numba.njit
def ridges(segments: np.ndarray, size: int) -> np.ndarray:
    """Return (1 + DIRECTIONS, size, size) in 0..1: Gaussian ridges along all the segments, and then by direction.

    `segments` is (N, 2, 2), as x and y in the pixels of the result. A ridge has a standard deviation of one pixel.
    """
    targets = np.zeros((1 + DIRECTIONS, size, size), np.float32)
    for (x0, y0), (x1, y1) in segments - 0.5:
        dx, dy = x1 - x0, y1 - y0
        turn = np.arctan2(dy, dx) / np.pi * DIRECTIONS - np.arange(DIRECTIONS)
        shares = np.exp(-0.5 * (((turn + DIRECTIONS / 2) % DIRECTIONS - DIRECTIONS / 2) / 0.8) ** 2)
        for row in range(max(int(min(y0, y1)) - 4, 0), min(int(max(y0, y1)) + 5, size)):
            for col in range(max(int(min(x0, x1)) - 4, 0), min(int(max(x0, x1)) + 5, size)):
                along = min(max(((col - x0) * dx + (row - y0) * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
                squared = (col - x0 - along * dx) ** 2 + (row - y0 - along * dy) ** 2
                if squared < 16:
                    ridge = np.exp(-0.5 * squared)
                    targets[0, row, col] = max(targets[0, row, col], ridge)
                    for k in range(DIRECTIONS):
                        targets[1 + k, row, col] = max(targets[1 + k, row, col], ridge * shares[k])
    return targets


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
