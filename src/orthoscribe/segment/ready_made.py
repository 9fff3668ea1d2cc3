"""The recipes that need no teaching."""

import numpy as np

from orthoscribe.legend import LANDCOVER, TARGET
from orthoscribe.segment.network import Network
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.operator import Library
from orthoscribe.segment.operators import OPERATORS
from orthoscribe.segment.policies.novelty import NoveltyDetector
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.recipe import Recipe
from orthoscribe.segment.teaching.effort import EFFORTS
from orthoscribe.segment.tokens import TONE_SHARES, grain_of

METRES = 0.2  # of the pixels that they work on, where the image's are no more than twice that
# How high the pass between two summits must be to join them, as a share of the lower, and the area of the smallest
# object, in square metres.
_CROWNS, _ROOFS = (0.85, 4.0), (0.6, 6.0)
# For each: the step, the legend, and how each class of things is split.
_SETTINGS = {
    "trees": (4, TARGET, {1: _CROWNS}),
    "buildings": (2, TARGET, {1: _ROOFS}),
    "landcover": (4, LANDCOVER, {1: _ROOFS, 2: _CROWNS}),
}
NAMES = tuple(_SETTINGS)
_PAIR_MEASURES, _RELATIVE_PASS = 17, 7  # as `Fragments` has them
_OBJECT_MEASURES, _MEAN_PROBABILITY = 8, 4  # as `object_measures` has them


def ready_made_recipe(name: str) -> Recipe:
    """Return the recipe of "trees", "buildings" or "landcover", for RGB or grey imagery."""
    step, legend, things = _SETTINGS[name]
    policies = {effort: Policy.fixed("ready-made", (f"{name}, {effort}", "threshold 0.5")) for effort in EFFORTS}
    splitters = {number: _splitter(step, *settings) for number, settings in things.items()}
    tones, shifts = np.tile(255 * TONE_SHARES, (3, 1)), (0.0,) * len(legend.classes)
    library = Library(OPERATORS, step)
    return Recipe(library, tones, {}, policies, "normal", shifts, splitters, NoveltyDetector.never(), legend).trimmed()


def _splitter(step: int, least_pass: float, least_area: float) -> Splitter:
    return Splitter(
        joiner=_above(_RELATIVE_PASS, _PAIR_MEASURES, least_pass, 20),
        judge=_above(_MEAN_PROBABILITY, _OBJECT_MEASURES, 0.7, 10),
        join_above=0.5,
        keep_above=1.0,
        small=float(np.log(least_area / (grain_of(step) * METRES) ** 2)),
    )


def _above(measure: int, count: int, level: float, steepness: float) -> Network:
    """A network that gives over 0.5 where one of so many measures is above a level."""
    layer = np.zeros((1, count + 1), np.float32)
    layer[0, measure], layer[0, -1] = steepness, -steepness * level
    return Network([layer])
