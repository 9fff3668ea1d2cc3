"""Pixel classifiers. Each function gives the features; the network that reads them is fitted by `teach`."""

from collections.abc import Iterator

import cv2
import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import operator
from orthoscribe.segment.operators.deep import probe
from orthoscribe.segment.tokens import Token


@operator("features", "probability", margin=0, cost=900, family="classifier", hidden=(64, 32))
def network(token: Token) -> np.ndarray:
    return token.values


@operator("features", "probability", margin=0, cost=150, family="classifier", hidden=(), imagery="other")
def linear(token: Token) -> np.ndarray:
    return token.values


def _around(values: np.ndarray) -> Iterator[np.ndarray]:
    rows, cols = values.shape
    yield values
    for radius, count in ((1, 4), (3, 8), (6, 8)):
        smooth = filters.blurred(values, radius / 2.5) if radius > 1 else values
        padded = cv2.copyMakeBorder(smooth, radius, radius, radius, radius, cv2.BORDER_REFLECT)
        for place in radius * (1 + 1j + np.exp(2j * np.pi * np.arange(count) / count)):
            yield padded[round(place.imag) :, round(place.real) :][:rows, :cols]
    yield from (filters.blurred(values, sigma) for sigma in (1, 2, 4, 8))


@operator("probability", "probability", margin=12, cost=700, hidden=(48, 24), imagery="other", classes="one")
def context(token: Token) -> np.ndarray:
    """A second look, at what the first found all around: it learns the shapes and sizes that objects have."""
    return np.stack([*_around(token.values), *_around(token.values if token.depth is None else token.depth)])


def _all_round(values: np.ndarray) -> Iterator[np.ndarray]:
    yield values
    for sigma in (1, 2, 4, 8):
        smooth = filters.blurred(values, sigma)
        yield smooth
        if sigma < 8:
            yield from filters.bends(smooth)
            yield filters.steepness(smooth)
            yield from (cv2.dilate(smooth, filters.square(sigma + 1)), cv2.erode(smooth, filters.square(sigma + 1)))


@operator(
    "probability",
    "probability",
    margin=12,
    cost=600,
    hidden=(48, 24),
    key="symmetric context",
    imagery="aerial",
    classes="one",
)
def symmetric_context(token: Token) -> np.ndarray:
    """As `context`, but the same in every direction, so that it does not learn where the shadows fell."""
    return np.stack([*_all_round(token.values), *_all_round(token.values if token.depth is None else token.depth)])


@operator("probability", "probability", margin=12, cost=600, hidden=(48, 24), key="class context", classes="several")
def class_context(token: Token) -> np.ndarray:
    """A second look, at how much of each class lies near and far: it learns which lie beside which."""
    return np.stack([token.values, *(filters.blurred(token.values, sigma) for sigma in (1, 2, 4, 8))])


CONTEXTS = (context.key, symmetric_context.key, class_context.key)
OPERATORS = (network, linear, probe, context, symmetric_context, class_context)
