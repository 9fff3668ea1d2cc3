"""What a policy sees of a token: a few numbers about the picture, and a few about the result so far."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.tokens import MEDIAN, Scene, Token

_BINS = 6
_SAMPLED = 128  # pixels a side


def _pixels(scene: Scene) -> np.ndarray:
    """(N, 3) RGB, of data only."""
    stride = max(min(scene.valid.shape) // _SAMPLED, 1)
    valid = scene.valid[::stride, ::stride]
    return np.ascontiguousarray(scene.picture[:3, ::stride, ::stride][:, valid | ~valid.any()].T)


def _hsv(scene: Scene) -> np.ndarray:
    return np.asarray(cv2.cvtColor(_pixels(scene)[None], cv2.COLOR_RGB2HSV_FULL)[0])


def _histograms(pixels: np.ndarray) -> np.ndarray:
    counts = [np.bincount(channel.astype(int) * _BINS // 256, minlength=_BINS) for channel in pixels.T]
    return np.asarray(np.sqrt(np.concatenate(counts) / len(pixels)))


def _texture(scene: Scene) -> np.ndarray:
    """Roughness in the picture's own pixels, and at the usual step and twice that."""
    stride = max(len(scene.valid) // _SAMPLED, 1)
    finest = np.abs(np.diff(scene.picture[1, ::stride].astype(np.int16), axis=1)).mean() / 255
    coarser = [np.abs(cv2.Laplacian(scene.lightness(scene.step * k), -1)).mean() for k in (1, 2)]
    return np.asarray(np.log(np.array([finest, *coarser]) + 1e-3) / 4)


def _tones(scene: Scene) -> np.ndarray:
    """Of the whole image: its darkest, middle and lightest, and each band against the middle."""
    light = np.log(scene.tones[:3].mean(axis=0)[[0, MEDIAN, -1]] + 8)
    return np.concatenate([light / 2, 2 * (np.log(scene.tones[:, MEDIAN] + 8) - light[1])])


def _departure(scene: Scene) -> np.ndarray:
    """How far the image's tones are from the taught ones. Past a point, farther is all the same."""
    ratios = np.log((scene.tones + 8) / (scene.taught_tones + 8))
    return np.tanh([3 * np.abs(ratios).mean(), 15 * ratios[:, MEDIAN].std()])


# All are scaled so that a difference of 0.1 is about as telling in one as in another.
PICTURE_FEATURES: dict[str, Callable[[Scene], np.ndarray]] = {
    "rgb histogram": lambda scene: _histograms(_pixels(scene)) / 2,
    "hsv histogram": lambda scene: _histograms(_hsv(scene)) / 2,
    "hsv mean": lambda scene: _hsv(scene).mean(axis=0) / 255,
    "texture": _texture,
    "tones": _tones,
    "departure": _departure,
}


def picture_state(scene: Scene, names: Iterable[str] = PICTURE_FEATURES) -> dict[str, np.ndarray]:
    """Return a few numbers about the colours and texture of a scene, by the name of each set of features."""
    return {name: PICTURE_FEATURES[name](scene) for name in names}


def result_state(token: Token) -> np.ndarray:
    """Return four numbers: how much was found, in how large pieces, how surely, and the IoU to expect.

    With several classes, each is the mean over them.
    """
    return np.asarray(np.mean([_class_state(each) for each in token.by_class()], axis=0))


def _class_state(token: Token) -> np.ndarray:
    found = (token.values > 0.5).view(np.uint8)
    probability = token.values if token.probability is None else token.probability
    area, expected = cv2.countNonZero(found) + 1, cv2.sumElems(probability)[0] + 1
    agreed = cv2.mean(probability, found)[0] * area
    edge = area - cv2.countNonZero(cv2.erode(found, filters.square(1)))
    return np.array(
        [np.log(area / found.size + 0.003) / 4, edge / area, agreed / area, agreed / (area + expected - agreed)]
    ).round(8)  # the last bits of OpenCV's sums depend on where the arrays lie in memory
