"""More features, for imagery whose brightness says little by itself."""

from collections.abc import Iterator

import cv2
import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import operator
from orthoscribe.segment.tokens import MEDIAN, Token


def _between_extremes(light: np.ndarray) -> Iterator[np.ndarray]:
    smooth = filters.blurred(light, 0.7)
    yield np.log(smooth + 0.01)
    for radius in (1, 2, 4, 8, 16):
        square = filters.square(radius)
        high, low = cv2.dilate(smooth, square), cv2.erode(smooth, square)
        span = high - low + 0.01
        yield from ((light - (high + low) / 2) / span, np.log(span))
        if 1 < radius < 16:
            yield from ((smooth - cv2.dilate(low, square)) / span, (cv2.erode(high, square) - smooth) / span)
        if radius == 4:
            yield from (derivative / span for sigma in (1, 2) for derivative in _derivatives(light, sigma))


def _derivatives(light: np.ndarray, sigma: float) -> tuple[np.ndarray, ...]:
    """The two principal curvatures, and the steepness."""
    smooth = filters.blurred(light, sigma)
    total, difference = filters.bends(smooth)
    return total + difference, total - difference, filters.steepness(smooth)


@operator("features", "features", margin=0, cost=150, key="local contrast", imagery="other")
def local_contrast(token: Token) -> np.ndarray:
    """Where each pixel lies between the darkest and lightest near it. It looks no farther than the features did."""
    return np.stack([*token.values, *_between_extremes(token.scene.lightness(token.step))])


@operator("features", "features", margin=0, cost=60, key="whole-image tones", imagery="other")
def whole_image_tones(token: Token) -> np.ndarray:
    """What kind of image this is, and where each pixel lies among its tones."""
    darkest, median, lightest = token.scene.tones[:3].mean(axis=0)[[0, MEDIAN, -1]].tolist()
    above = (255 * filters.blurred(token.scene.lightness(token.step), 0.7) - median) / (lightest - darkest + 3)
    constants = (np.full_like(above, np.log(tone + 2)) for tone in (darkest, median, lightest))
    return np.stack([*token.values, *constants, above, np.sqrt(np.abs(above))])


OPERATORS = (local_contrast, whole_image_tones)
