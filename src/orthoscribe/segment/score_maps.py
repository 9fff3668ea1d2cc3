"""A sequence's result on the grid where cells are blended."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.operators.learned import CONTEXTS
from orthoscribe.segment.pipeline import Networks, Pipeline
from orthoscribe.segment.tokens import grain_of, planes


def depth_sequence(steps: Steps, networks: Networks) -> Steps:
    """Return the sequence whose depth parts the objects. Context helps there even if it does nothing for the mask."""
    longer = [(*steps[:length], key) for length in range(len(steps)) for key in CONTEXTS]
    return max((way for way in longer if way in networks), key=len, default=steps)


def winners(scores: Iterable[np.ndarray], *, background: bool) -> np.ndarray:
    """Return the uint8 number, from 1, of the class with the highest score. `scores` has an array for each class.

    With a `background`, the number is 0 where that has more: its score is what the two best classes leave of 1. So
    a lone class wins above 0.5.
    """
    numbers, best, second = _ranked(scores)
    if background:
        numbers *= best > (1 - best - second if np.ndim(second) else 0.5)
    return numbers


def leads(scores: np.ndarray, *, background: bool) -> np.ndarray:
    """Turn (classes, ...) scores into a soft mask for each class, which is above 0.5 where `winners` chooses it."""
    _, best, second = _ranked(scores)
    rival = np.where(scores == best, second, best)
    if background:
        rival = np.maximum(rival, 1 - best - second)
    return np.asarray(scores + (1 - scores - rival) / 2)  # for a lone class, exactly its score


def _ranked(scores: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray | np.float32]:
    """The number of the best class, its score, and the score of the next best."""
    remaining = iter(scores)
    best = next(remaining)
    numbers = np.ones(best.shape, np.uint8)
    second: np.ndarray | np.float32 = np.float32(0)
    for number, score in enumerate(remaining, 2):
        np.maximum(numbers, (score > best) * np.uint8(number), out=numbers)
        second = np.maximum(second, np.minimum(score, best))
        best = np.maximum(best, score)
    return numbers, best, second


class ClassMaps(NamedTuple):
    """What a sequence says of one class. Each map is (rows, cols) float32, from 0 to 1."""

    mask: np.ndarray  # the class is where it is above 0.5
    probability: np.ndarray
    depth: np.ndarray
    data: np.ndarray  # the share of the pixel that is not nodata

    @property
    def found(self) -> np.ndarray:
        """Which pixels are of the class, as booleans."""
        return np.asarray((self.mask > 0.5) & (self.data >= 0.5))


class ScoreMaps(NamedTuple):
    """What a sequence says of each pixel. The maps are float32, from 0 to 1."""

    mask: np.ndarray  # (classes, rows, cols), as `winners` takes them
    probability: np.ndarray  # (classes, rows, cols)
    depth: np.ndarray  # (rows, cols): how far inside an object, of whichever class
    data: np.ndarray  # (rows, cols): the share of the pixel that is not nodata

    @classmethod
    def of(cls, run: Pipeline, steps: Steps, *, for_objects: bool, shifts: Iterable[float] = (0.0,)) -> "ScoreMaps":
        """Run a sequence, and bring its maps to the scene's grain. `shifts` are added to the classes' masks."""
        mask = run[steps]
        shaped = run[depth_sequence(steps, run.networks)] if for_objects else mask
        data = filters.shrunk(mask.scene.valid * np.uint8(255), grain_of(mask.scene.step)) / np.float32(255)
        probability = planes(mask.values if mask.probability is None else mask.probability)
        depth = filters.blurred(probability.max(axis=0), 2) if shaped.depth is None else shaped.depth
        parts = (planes(mask.values) + np.array(shifts, np.float32)[:, None, None], probability, depth)
        soft, probability, depth = (np.clip(filters.resized(part, data.shape), 0, 1) for part in parts)
        return cls(soft, probability, depth, data)

    @classmethod
    def unstacked(cls, stack: np.ndarray) -> "ScoreMaps":
        """Return the maps whose planes `stacked` lists."""
        mask, probability = np.split(stack[:-2], 2)
        return cls(mask, probability, *stack[-2:])

    def stacked(self) -> list[np.ndarray]:
        """List all the (rows, cols) planes of the maps."""
        return [*self.mask, *self.probability, self.depth, self.data]

    def blended(self, other: "ScoreMaps", share: float) -> "ScoreMaps":
        """Return a mixture that has this share, from 0 to 1, of the other maps."""
        return ScoreMaps(*(filters.mixture(ours, theirs, share) for ours, theirs in zip(self, other, strict=True)))

    def by_class(self, *, background: bool) -> list[ClassMaps]:
        """List the maps of each class, in which it stands against all the rest."""
        pairs = zip(leads(self.mask, background=background), self.probability, strict=True)
        return [ClassMaps(mask, probability, self.depth, self.data) for mask, probability in pairs]
