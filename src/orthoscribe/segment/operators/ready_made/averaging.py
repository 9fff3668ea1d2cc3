"""Mixing a ready-made result into that of a classifier which had few labels to learn from."""

from collections.abc import Callable
from functools import partial

import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Operator
from orthoscribe.segment.operators.pretrained import (
    ONE_VIEW,
    TWO_VIEWS,
)
from orthoscribe.segment.operators.ready_made.buildings import find_buildings
from orthoscribe.segment.operators.ready_made.trees import find_trees
from orthoscribe.segment.tokens import Scene, Token

_FEWEST_HITS, _MOST_FALSE_ALARMS = 0.6, 0.3  # as shares of the target, and of the background
_SAY = 0.35


def ready_made_results(scene: Scene) -> list[np.ndarray]:
    """Return a quick probability for each of `AVERAGING`, at the scene's step."""
    shape = scene.lightness(scene.step).shape
    return [filters.resized(find(Token.of(scene), ONE_VIEW)[0], shape) for find in (find_trees, find_buildings)]


def agreeing(target: np.ndarray, background: np.ndarray) -> int | None:
    """Return which of the `ready_made_results` shows what some labels show, or None if none does.

    The arguments are those results at the labelled pixels of each kind, as (results, pixels).
    """
    hits, false_alarms = (np.sum(each > 0.5, axis=1) / max(each.shape[1], 1) for each in (target, background))
    best = int(np.argmax(hits - false_alarms))
    return best if hits[best] >= _FEWEST_HITS and false_alarms[best] <= _MOST_FALSE_ALARMS else None


def averaged(learned: np.ndarray, ready_made: np.ndarray) -> np.ndarray:
    """Mix two probabilities. A few labels leave a classifier with odd ideas, which the ready-made result does not
    share. That has less than half the say, so that the labels win where the two are both sure.
    """
    return np.asarray(learned + np.float32(_SAY) * (ready_made - learned))


def _averaged(token: Token, find: Callable[..., np.ndarray]) -> np.ndarray:
    return averaged(token.values, filters.resized(find(token, TWO_VIEWS)[0], token.values.shape))


AVERAGING = tuple(
    Operator(
        f"with ready-made {name}", "probability", "probability", partial(_averaged, find=find), 0, 200, imagery="none"
    )
    for name, find in (("trees", find_trees), ("buildings", find_buildings))
)
