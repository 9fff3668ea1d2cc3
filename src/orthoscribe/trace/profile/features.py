"""The paper's four feature maps (section 5.1), for roads about ROAD_PIXELS wide.

Each takes (rows, cols) float32 grey from 0 to 1, and is scaled so that a clear road moves it by some tenths.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.trace.feature_maps import ROAD_PIXELS


def intensity(image: np.ndarray) -> np.ndarray:
    """Return the image, lightly smoothed."""
    return cv2.GaussianBlur(image, (5, 5), 0.7)


def gradient(image: np.ndarray) -> np.ndarray:
    """Return the magnitude of Sobel's gradient."""
    smooth = intensity(image)
    # Not cv2.magnitude, whose last bit depends on where the arrays lie in memory: lines would not be repeatable.
    return np.asarray(np.sqrt(cv2.Sobel(smooth, cv2.CV_32F, 1, 0) ** 2 + cv2.Sobel(smooth, cv2.CV_32F, 0, 1) ** 2) / 2)


def direction(image: np.ndarray) -> np.ndarray:
    """Return the strongest of eight Gabor responses, unsigned so that dark roads answer as light ones do."""
    return np.asarray(
        np.max([np.abs(cv2.filter2D(image, -1, kernel)) for kernel in _gabors(8, 2 * ROAD_PIXELS)], axis=0)
    )


def saliency(image: np.ndarray) -> np.ndarray:
    """Return the saliency of Itti, Koch and Niebur (1998), from intensity and four orientations but no colour."""
    pyramid = [image]
    for _ in range(5):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    oriented = [[np.abs(cv2.filter2D(level, -1, kernel)) for level in pyramid[1:]] for kernel in _gabors(4, 4.0)]
    conspicuous = _promote_peaks(_contrast(pyramid[1:])) + _promote_peaks(
        np.sum([_contrast(maps) for maps in oriented], axis=0)
    )
    return _resize_like(conspicuous, image)


@cache
def _gabors(count: int, wavelength: float) -> list[np.ndarray]:
    side = 2 * int(wavelength) + 1
    kernels = []
    for angle in np.arange(count) * np.pi / count:
        kernel, envelope = (
            cv2.getGaborKernel((side, side), wavelength / 4, angle, w, 0.6, 0) for w in (wavelength, 1e9)
        )
        kernel = kernel - envelope * kernel.sum() / envelope.sum()  # flat ground gives nothing, however bright
        kernels.append(kernel / kernel.clip(0).sum())
    return kernels


def _contrast(pyramid: list[np.ndarray]) -> np.ndarray:
    pairs = [(pyramid[centre], pyramid[centre + apart]) for centre in (0, 1) for apart in (2, 3)]
    maps = [_promote_peaks(np.abs(centre - _resize_like(surround, centre))) for centre, surround in pairs]
    return np.asarray(np.sum([_resize_like(contrast, pyramid[0]) for contrast in maps], axis=0))


def _promote_peaks(contrast: np.ndarray) -> np.ndarray:
    """Itti's N: favour a map whose peak stands above the rest. Judged nearby, not image-wide, so that tiles join."""
    window = (17, 17)
    peak = cv2.blur(cv2.dilate(contrast, np.ones(window, np.uint8)), window)
    usual = cv2.blur(cv2.dilate(contrast, np.ones((3, 3), np.uint8)), window)
    return np.asarray(contrast * np.clip(1 - usual / (peak + 1e-6), 0, 1) ** 2 * 2)


def _resize_like(level: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Enlarged about the first pixel's centre, which is the point that pyrDown keeps in place."""
    shrink = level.shape[1] / like.shape[1]
    warp = np.array([[shrink, 0, 0], [0, shrink, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(level, warp, like.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


class Feature(NamedTuple):
    """A function that makes a feature map, and how many pixels of context it needs."""

    compute: Callable[[np.ndarray], np.ndarray]
    margin: int  # how far it looks


FEATURES = {
    "intensity": Feature(intensity, 4),
    "gradient": Feature(gradient, 4),
    "direction": Feature(direction, 16),
    "saliency": Feature(saliency, 128),
}
