"""A last check that the finished recipe does on its own examples what cross-validation promised."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthoscribe.segment.operator import Steps
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.recipe import Recipe
from orthoscribe.segment.teaching.effort import EFFORTS
from orthoscribe.segment.teaching.examples.example import Example

_CHECKED = 4  # examples, those with the most target
_LEAST_SHARE = 0.5  # of the promised IoU


def verified(recipe: Recipe, examples: Sequence[Example], promised: float, plainest: Steps) -> Recipe:
    """Return the recipe, with the `plainest` sequence in place of any policy that falls far short of the promised IoU.

    Cross-validation ran one network at a time, and other policies than the final one. So the whole can still fail,
    as when a high threshold suits each network but not their mean.
    """
    richest = sorted(examples, key=lambda each: -each.areas.sum())[:_CHECKED]
    runs = [(each, Pipeline(recipe.library, each.scene, recipe.networks)) for each in richest]

    def iou(policy: Policy) -> float:
        return float(np.mean([each.reward(run[policy(run)]) for each, run in runs]))

    plain, policies = Policy.fixed("plainest sequence", plainest), dict(recipe.policies)
    for effort in EFFORTS:
        if (own := iou(policies[effort])) < _LEAST_SHARE * promised and iou(plain) > own:
            policies[effort] = plain
    shifts = (0.0,) * len(recipe.shifts) if policies[recipe.effort] is plain else recipe.shifts
    return replace(recipe, policies=policies, shifts=shifts)
