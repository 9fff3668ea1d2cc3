"""Small filters on (rows, cols) arrays, which the operators share."""

from functools import partial

import cv2
import numpy as np


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Return a Gaussian blur, with `sigma` in pixels. A wide one is made at a lower resolution, to cost no more."""
    if sigma < 3 or min(values.shape) < 4:
        return cv2.GaussianBlur(values, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
    return cv2.pyrUp(blurred(cv2.pyrDown(values), np.sqrt(sigma**2 - 2) / 2), dstsize=values.shape[::-1])


def shrunk(values: np.ndarray, factor: int) -> np.ndarray:
    """Return the means of blocks. `factor` is a power of two that divides both sides."""
    while factor > 1:
        values, factor = cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), factor // 2
    return values


def resized(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample (..., rows, cols) values to these rows and columns, linearly, unless they have them already."""
    if values.shape[-2:] == shape:
        return values
    if values.ndim > 2:
        return np.stack([resized(plane, shape) for plane in values])
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_LINEAR)


def slope(values: np.ndarray, across: int, down: int) -> np.ndarray:
    """Return the derivative of these orders in x and y, for each pixel."""
    return cv2.Sobel(values, -1, across, down, ksize=3, scale=1 / 8 if across + down == 1 else 1 / 4)


def magnitude(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Return the length of a vector for each pixel. OpenCV's own depends, in its last bit, on where arrays lie."""
    squares = across * across
    squares += down * down
    return np.asarray(np.sqrt(squares, out=squares))


def steepness(values: np.ndarray) -> np.ndarray:
    """Return the length of the gradient."""
    return magnitude(slope(values, 1, 0), slope(values, 0, 1))


def bends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum and the difference of the two principal curvatures."""
    xx, yy = slope(values, 2, 0), slope(values, 0, 2)
    return xx + yy, magnitude(xx - yy, 2 * slope(values, 1, 1))


def guided(values: np.ndarray, guide: np.ndarray, radius: int, smoothness: float) -> np.ndarray:
    """Smooth within what looks alike in the guide, and keep its edges (He, Sun and Tang, 2010).

    A variance of the guide below `smoothness` is no edge.
    """
    mean = partial(cv2.blur, ksize=(2 * radius + 1,) * 2)
    light, level = mean(guide), mean(values)
    gain = (mean(guide * values) - light * level) / (mean(guide * guide) - light * light + smoothness)
    return np.asarray(mean(gain) * guide + mean(level - gain * light))


def square(radius: int) -> np.ndarray:
    """Return a square kernel for morphology, which reaches so many pixels from its middle."""
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def lightness(picture: np.ndarray) -> np.ndarray:
    """Return the (rows, cols) lightness, from 0 to 1, of a (bands, rows, cols) picture in bytes."""
    red, green, blue = picture[:3]
    return cv2.addWeighted(cv2.addWeighted(red, 0.7, blue, 0.3, 0), 0.42 / 255, green, 0.58 / 255, 0, dtype=cv2.CV_32F)


def mixture(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """Return a mixture of two maps that has this share, from 0 to 1, of the second."""
    return np.asarray(first + np.float32(share) * (second - first))
