"""The recipes that need no teaching."""

import numpy as np

from orthoscribe.segment.network import Network
from orthoscribe.segment.novelty import NoveltyDetector
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.operator import Library
from orthoscribe.segment.operators import OPERATORS
from orthoscribe.segment.policy import Policy
from orthoscribe.segment.recipe import Recipe
from orthoscribe.segment.teaching.effort import EFFORTS
from orthoscribe.segment.tokens import TONE_SHARES, grain_of

METRES = 0.2  # of the pixels that they work on, where the image's are no more than twice that
# For each: the step; how high the pass between two summits must be to join them, as a share of the lower; and the
# area of the smallest object, in square metres.
_SETTINGS = {"trees": (4, 0.85, 4.0), "buildings": (2, 0.6, 6.0)}
NAMES = tuple(_SETTINGS)
_PAIR_MEASURES, _RELATIVE_PASS = 17, 7  # as `Fragments` has them
_OBJECT_MEASURES, _MEAN_PROBABILITY = 8, 4  # as `object_measures` has them


def ready_made_recipe(name: str) -> Recipe:
    """Return the recipe that finds "trees" or "buildings" in RGB or grey imagery."""
    step, least_pass, least_area = _SETTINGS[name]
    policies = {effort: Policy.fixed("ready-made", (f"{name}, {effort}", "threshold 0.5")) for effort in EFFORTS}
    splitter = Splitter(
        joiner=_above(_RELATIVE_PASS, _PAIR_MEASURES, least_pass, 20),
        judge=_above(_MEAN_PROBABILITY, _OBJECT_MEASURES, 0.7, 10),
        join_above=0.5,
        keep_above=1.0,
        small=float(np.log(least_area / (grain_of(step) * METRES) ** 2)),
    )
    tones = np.tile(255 * TONE_SHARES, (3, 1))
    recipe = Recipe(Library(OPERATORS, step), tones, {}, policies, "normal", 0.0, splitter, NoveltyDetector.never())
    return recipe.trimmed()


def _above(measure: int, count: int, level: float, steepness: float) -> Network:
    """A network that gives over 0.5 where one of so many measures is above a level."""
    layer = np.zeros((1, count + 1), np.float32)
    layer[0, measure], layer[0, -1] = steepness, -steepness * level
    return Network([layer])
