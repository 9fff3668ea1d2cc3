"""Probabilities that need no teaching, and ways to refine any probability."""

from collections.abc import Callable
from functools import partial

import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Operator, operator
from orthoscribe.segment.tokens import Token


def _index(token: Token, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """0.5 lies halfway between the measure's values for the dark and the light end of the whole image."""
    low, high = np.sort(measure(token.scene.tones[:, [1, -1]] / 255)).tolist()
    values = measure(np.stack([filters.shrunk(band, token.scene.step) for band in token.values]) / np.float32(255))
    return np.asarray(np.clip((values - low) / max(high - low, 0.03), 0, 1))


def _greenness(token: Token) -> np.ndarray:
    """NDVI where there is a fourth band, and excess green where there is none."""
    red, green, blue, *others = (filters.shrunk(band, token.scene.step) / np.float32(255) for band in token.values)
    plants, bare = (others[0], red) if others else (green, (red + blue) / 2)
    return np.asarray(np.clip(0.3 + (1.2 if others else 4) * (plants - bare) / (plants + bare + 0.06), 0, 1))


def _plain(key: str, function: Callable[[Token], np.ndarray]) -> Operator:
    return Operator(key, "image", "probability", function, margin=0, cost=30, family="index", imagery="other")


@operator("probability", "probability", margin=2, cost=3, family="refine")
def blur(token: Token) -> np.ndarray:
    return filters.blurred(token.values, 1.0)


@operator("probability", "probability", margin=4, cost=15, family="refine", key="guided filter")
def guided_filter(token: Token) -> np.ndarray:
    """Smooth within what looks alike, and keep the picture's edges."""
    return np.asarray(np.clip(filters.guided(token.values, token.scene.lightness(token.step), 2, 3e-4), 0, 1))


OPERATORS = (
    _plain("greenness", _greenness),
    _plain("brightness", partial(_index, measure=lambda bands: bands[:3].mean(axis=0))),
    _plain("darkness", partial(_index, measure=lambda bands: -bands[:3].mean(axis=0))),
    blur,
    guided_filter,
)
