"""Fine-tuning the whole cover network to one target, and running the result."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from orthoscribe.pretrained.cover import CLASSES
from orthoscribe.pretrained.runtime import session_with, weights_of
from orthoscribe.pretrained.tuning import fine_tune

_STEPS, _BATCH, _CROP, _RATE = 200, 4, 64, 0.002  # a crop's side is in pixels of the labels
_EXPOSURE = 0.1  # a logarithm


class LabelledPhoto(NamedTuple):
    """A photo as the network takes it, with labels at half its resolution."""

    rgb: np.ndarray  # (rows, cols, 3) uint8
    target: np.ndarray  # the share of each pixel that is the target
    known: np.ndarray  # the share that is labelled


def tuned(photos: Sequence[LabelledPhoto], kind: int, seed: int) -> list[np.ndarray]:
    """Tune the network so that its class `kind` is the target. Return its weights, with that number last."""
    random = np.random.default_rng(seed)
    places = [np.argwhere(photo.known > 0) for photo in photos]
    shares = np.array([len(each) for each in places]) / sum(map(len, places))

    def draw() -> list[np.ndarray]:
        number = random.choice(len(photos), p=shares)
        return _crop(photos[number], random.choice(places[number]), random)

    weights = fine_tune(
        weights_of("cover_tunable"),
        draw,
        partial(_cross_entropy_gradient, kind),
        steps=_STEPS,
        batch=_BATCH,
        rate=_RATE,
    )
    return [*(each.astype(np.float16) for each in weights), np.array(kind)]


def probability(weights: Sequence[np.ndarray], rgb: np.ndarray) -> np.ndarray:
    """Run what `tuned` gave on a (rows, cols, 3) photo and on its opposite view. The result has half the resolution."""
    network, kind = session_with("cover_tunable", weights[:-1]), int(weights[-1])
    plain, opposite = (
        network.run(["likelihoods"], {"rgb": np.ascontiguousarray(view[None])})[0][0, ..., kind]
        for view in (rgb, rgb[::-1, ::-1])
    )
    return np.asarray((plain + opposite[::-1, ::-1]) / 2)


def _cross_entropy_gradient(kind: int, logits: np.ndarray, target: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Of the class `kind` against all the other classes together."""
    others = [other for other in range(CLASSES) if other != kind]
    rest = np.logaddexp.reduce(logits[..., others], axis=-1)
    error = (expit(logits[..., kind] - rest) - target) * known / known.sum()
    gradient = np.zeros_like(logits)
    gradient[..., kind] = error
    gradient[..., others] = -error[..., None] * np.exp(logits[..., others] - rest[..., None])
    return gradient


def _crop(photo: LabelledPhoto, centre: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The photo and its labels around a place, turned, mirrored and exposed at random."""
    top, left = np.clip(centre - _CROP // 2, 0, np.maximum(np.array(photo.known.shape) - _CROP, 0))
    turns, direction = int(random.integers(4)), random.choice([1, -1])
    parts = []
    for values, zoom in zip(photo, (2, 1, 1), strict=True):
        part = values[zoom * top : zoom * (top + _CROP), zoom * left : zoom * (left + _CROP)]
        lack = [(0, zoom * _CROP - side) for side in part.shape[:2]] + [(0, 0)] * (part.ndim - 2)
        parts.append(np.rot90(np.pad(part, lack, "symmetric"), turns)[::direction].astype(np.float32))
    parts[0] *= np.exp(random.normal(0, _EXPOSURE))
    return parts
