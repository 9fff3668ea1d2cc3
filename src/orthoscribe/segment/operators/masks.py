"""Thresholds, morphology and region filters. A mask stays soft, so that cells can be blended and edges be smooth."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from orthoscribe.segment.operator import Operator
from orthoscribe.segment.tokens import Token

_SPECK = 6  # pixels
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


def _threshold(token: Token, level: float) -> np.ndarray:
    return np.asarray(token.values + np.float32(0.5 - level))


def _morphology(token: Token, operation: int) -> np.ndarray:
    return cv2.morphologyEx(token.values, operation, _DISC)


def _without_specks(token: Token, *, of_target: bool) -> np.ndarray:
    regions = token.values > 0.5 if of_target else token.values <= 0.5
    _, numbers = cv2.connectedComponents(regions.view(np.uint8), connectivity=4)
    inside = np.flatnonzero(regions)
    owners = numbers.ravel()[inside].astype(int)
    values = token.values.copy()
    values.flat[inside[np.bincount(owners)[owners] < _SPECK]] = 0.3 if of_target else 0.7
    return values


def _threshold_operator(level: float) -> Operator:
    """Several classes are cut where they overtake one another, which one level for them all would not move."""
    key, function = f"threshold {level}", partial(_threshold, level=level)
    return Operator(
        key, "probability", "mask", function, 0, 1, family="threshold", classes="any" if level == 0.5 else "one"
    )


def _cleaning(key: str, function: Callable[[Token], np.ndarray], margin: int, cost: float, family: str) -> Operator:
    return Operator(key, "mask", "mask", function, margin, cost, family=family, classes="one")


OPERATORS = (
    *(_threshold_operator(level) for level in (0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85)),
    _cleaning("open", partial(_morphology, operation=cv2.MORPH_OPEN), 2, 3, "morphology"),
    _cleaning("close", partial(_morphology, operation=cv2.MORPH_CLOSE), 2, 3, "morphology"),
    _cleaning("drop specks", partial(_without_specks, of_target=True), 4, 8, "regions"),
    _cleaning("fill holes", partial(_without_specks, of_target=False), 4, 12, "regions"),
)
