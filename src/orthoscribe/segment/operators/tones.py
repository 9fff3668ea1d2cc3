"""From an image to an image. Tones are changed by the whole image's statistics, so that all its windows agree."""

from collections.abc import Iterable

import cv2
import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import operator
from orthoscribe.segment.tokens import MEDIAN, TONE_SHARES, Token

_LEVELS = np.arange(256)


def _looked_up(token: Token, tables: Iterable[np.ndarray]) -> np.ndarray:
    tables = (np.clip(np.rint(table), 0, 255).astype(np.uint8) for table in tables)
    return np.stack([cv2.LUT(band, table) for band, table in zip(token.values, tables, strict=True)])


def _through(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The table that takes each known level to the wanted one, and goes on at a slope of 1 beyond them."""
    levels, groups = np.unique(known, return_inverse=True)
    means = np.bincount(groups, wanted) / np.bincount(groups)
    return np.asarray(np.interp(_LEVELS, levels, means - levels) + _LEVELS)


@operator("image", "image", margin=0, cost=3, family="tone", imagery="other")
def balance(token: Token) -> np.ndarray:
    """Each band is scaled to the taught median: another exposure, or another colour of light."""
    gains = (token.scene.taught_tones[:, MEDIAN] + 4) / (token.scene.tones[:, MEDIAN] + 4)
    return _looked_up(token, gains[:, None] * _LEVELS)


@operator("image", "image", margin=0, cost=3, family="tone", imagery="other")
def equalise(token: Token) -> np.ndarray:
    """One table for the three colours, so that hues stay. Half of it is a plain stretch, which keeps noise down."""
    tones = token.scene.tones
    colours = [tones[:3].mean(axis=0)] * 3
    stretched = [(known - known[0]) / max(np.ptp(known), 8) for known in (*colours, *tones[3:])]
    wanted = [10 + 230 * (0.75 * even + 0.25 * TONE_SHARES) for even in stretched]
    return _looked_up(token, map(_through, (*colours, *tones[3:]), wanted))


@operator("image", "image", margin=0, cost=3, family="tone", key="match histogram", imagery="other")
def match_histogram(token: Token) -> np.ndarray:
    return _looked_up(token, map(_through, token.scene.tones, token.scene.taught_tones))


@operator("image", "image", margin=8, cost=4)
def smooth(token: Token) -> np.ndarray:
    """Takes away all detail finer than the usual step, which leaves what a coarser survey would show too."""
    step = token.scene.step
    coarse = [filters.blurred(filters.shrunk(band, step), 0.6) for band in token.values]
    return np.stack([filters.resized(band, token.values.shape[1:]) for band in coarse])


OPERATORS = (balance, equalise, match_histogram, smooth)
