"""A sequence's result on the grid where cells are blended."""

from typing import NamedTuple

import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.operators.learned import CONTEXTS
from orthoscribe.segment.pipeline import Networks, Pipeline
from orthoscribe.segment.tokens import grain_of


def depth_sequence(steps: Steps, networks: Networks) -> Steps:
    """Return the sequence whose depth parts the objects. Context helps there even if it does nothing for the mask."""
    longer = [(*steps[:length], key) for length in range(len(steps)) for key in CONTEXTS]
    return max((way for way in longer if way in networks), key=len, default=steps)


class ScoreMaps(NamedTuple):
    """What a sequence says of each pixel. Each map is (rows, cols) float32, from 0 to 1."""

    mask: np.ndarray  # the target is where it is above 0.5
    probability: np.ndarray
    depth: np.ndarray
    data: np.ndarray  # the share of the pixel that is not nodata

    @classmethod
    def of(cls, run: Pipeline, steps: Steps, *, for_objects: bool, shift: float = 0.0) -> "ScoreMaps":
        """Run a sequence, and bring its maps to the scene's grain. `shift` is added to the mask."""
        mask = run[steps]
        shaped = run[depth_sequence(steps, run.networks)] if for_objects else mask
        data = filters.shrunk(mask.scene.valid * np.uint8(255), grain_of(mask.scene.step)) / np.float32(255)
        probability = mask.values if mask.probability is None else mask.probability
        depth = filters.blurred(probability, 2) if shaped.depth is None else shaped.depth
        parts = (mask.values + np.float32(shift), probability, depth)
        soft, probability, depth = (np.clip(filters.resized(part, data.shape), 0, 1) for part in parts)
        return cls(soft, probability, depth, data)

    def blended(self, other: "ScoreMaps", share: float) -> "ScoreMaps":
        """Return a mixture that has this share, from 0 to 1, of the other maps."""
        return ScoreMaps(*(filters.mixture(ours, theirs, share) for ours, theirs in zip(self, other, strict=True)))

    @property
    def found(self) -> np.ndarray:
        """Which pixels are the target, as booleans."""
        return np.asarray((self.mask > 0.5) & (self.data >= 0.5))
