"""Mixing a ready-made result into that of a classifier that cannot be trusted alone."""

from collections.abc import Callable
from functools import partial

import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Operator
from orthoscribe.segment.operators.pretrained import ONE_VIEW, TWO_VIEWS
from orthoscribe.segment.operators.ready_made.buildings import find_buildings
from orthoscribe.segment.operators.ready_made.trees import find_trees
from orthoscribe.segment.tokens import Scene, Token

_FEWEST_HITS, _MOST_FALSE_ALARMS = 0.6, 0.3  # as shares of the target, and of the background
LESSER_SAY, _GREATER_SAY = 0.35, 0.75  # with the lesser, the labels win where both are sure
_FINDERS = {"trees": find_trees, "buildings": find_buildings}


def ready_made_results(scene: Scene) -> list[np.ndarray]:
    """Return a quick probability for each of `AVERAGING`, at the scene's step."""
    shape = scene.lightness(scene.step).shape
    return [filters.resized(find(Token.of(scene), ONE_VIEW)[0], shape) for find in _FINDERS.values()]


def agreeing(target: np.ndarray, background: np.ndarray) -> int | None:
    """Return which of the `ready_made_results` shows what some labels show, or None if none does.

    The arguments are those results at the labelled pixels of each kind, as (results, pixels).
    """
    hits, false_alarms = (np.sum(each > 0.5, axis=1) / max(each.shape[1], 1) for each in (target, background))
    best = int(np.argmax(hits - false_alarms))
    return best if hits[best] >= _FEWEST_HITS and false_alarms[best] <= _MOST_FALSE_ALARMS else None


def _averaged(token: Token, find: Callable[..., np.ndarray], say: float) -> np.ndarray:
    return filters.mixture(token.values, filters.resized(find(token, TWO_VIEWS)[0], token.values.shape), say)


def _operators(words: str, say: float) -> tuple[Operator, ...]:
    functions = {name: partial(_averaged, find=find, say=say) for name, find in _FINDERS.items()}
    return tuple(
        Operator(f"{words} {name}", "probability", "probability", function, 0, 200, imagery="none")
        for name, function in functions.items()
    )


# A few labels leave a classifier with odd ideas, which the ready-made result does not share.
AVERAGING = _operators("with ready-made", LESSER_SAY)
# On imagery unlike the taught, the ready-made result is the surer of the two.
LEANING = _operators("mostly ready-made", _GREATER_SAY)
