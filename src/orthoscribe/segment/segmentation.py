"""One image, segmented cell by cell and blended across the cells' borders."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orthoscribe.segment.cells import CellGrid, Source, read_scene, surroundings, usual_side
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.recipe import NOVEL, Recipe
from orthoscribe.segment.score_maps import ScoreMaps, depth_sequence
from orthoscribe.segment.tokens import TONE_SHARES, grain_of
from orthoscribe.windows import Box

_BLEND = 8  # steps on each side of a border
_WHOLLY_NOVEL = 1.5  # from a novelty of 1 up to this, the result passes over to the policy for novel imagery


class CellResult(NamedTuple):
    """The score maps of one cell, and how sure and how novel they are."""

    fields: np.ndarray  # (fields, rows, cols) uint8, with the rim that is blended; empty if there is no data
    pixels: int  # of data
    novelty: float
    doubt: float  # the mean variance of the probability


Cells = Callable[[int], CellResult]


class Segmentation:
    """The score maps of one image. They are in pixels of the `grain`, which are that many of the source's a side."""

    def __init__(
        self,
        recipe: Recipe,
        policy: Policy,
        source: Source,
        kept: Callable[[Cells], Cells],
        *,
        objects: bool = False,
        limit: Callable[[Box], np.ndarray] | None = None,
        unlike: float = 0.0,
    ) -> None:
        """A cell is segmented when it is first needed. `kept` remembers the results, as `functools.cache` does.

        `limit` gives the most that the mask may be in a box of field pixels, or NaN where that is not known.
        `unlike` is the least share of the result that any policy for novel imagery has.
        """
        self._limit, self._unlike = limit, unlike
        self._recipe, self._policy, self._source = recipe, policy, source
        self._step, self._tones = recipe.library.step, source.tones(TONE_SHARES)
        # The same with and without objects, so that asking for them does not change the mask.
        needs = policy.needs + (recipe.policies[NOVEL].needs if NOVEL in recipe.policies else [])
        ways = [way for steps in needs for way in (steps, depth_sequence(steps, recipe.networks))]
        self._objects = objects
        self._margin = max(map(recipe.library.margin, ways)) + _BLEND * self._step
        self.size, self.grain = source.size, grain_of(self._step)
        self.cells = CellGrid(source.size, usual_side(self._step), self._step)
        self.extent = self.cells.extent.coarsened(self.grain)  # in field pixels
        self.cell = kept(self._segmented)

    def _segmented(self, number: int) -> CellResult:
        recipe, cell = self._recipe, self.cells[number]
        box = surroundings(cell, self._margin, self.size, self._step)
        if (scene := read_scene(self._source, box, self._tones, recipe.tones, self._step)) is None:
            return CellResult(np.empty(0, np.uint8), 0, 0.0, 0.0)
        run = Pipeline(recipe.library, scene, recipe.networks)
        steps = self._policy(run)
        shifts = recipe.shifts if steps in recipe.policies[recipe.effort].sequences else (0.0,)
        fields, place = ScoreMaps.of(run, steps, for_objects=self._objects, shifts=shifts), box.coarsened(self.grain)
        novelty = recipe.novelty_detector.novelty(scene)
        share = float(np.clip((novelty - 1) / (_WHOLLY_NOVEL - 1), self._unlike, 1))
        if share and NOVEL in recipe.policies:
            pretrained = ScoreMaps.of(run, recipe.policies[NOVEL](run), for_objects=self._objects)
            fields = fields.blended(pretrained, share)
        if self._limit:
            most = self._limit(place)
            fields = fields._replace(mask=np.fmin(fields.mask, most), data=fields.data * ~np.isnan(most))
        span, core = self._span(number).within(place), cell.coarsened(self.grain).within(place)
        probability, data = fields.probability[:, *core], fields.data[core]
        return CellResult(
            np.stack([(255 * field[span] + 0.5).astype(np.uint8) for field in fields.stacked()]),
            int(np.count_nonzero(scene.valid[cell.within(box)])),
            novelty,
            float(np.mean(probability * (1 - probability) * data)),
        )

    def touching(self, box: Box) -> list[int]:
        """List the cells that have a say in a box of the score maps' pixels."""
        near = self.cells.touching(Box(*(side * self.grain for side in box)).grown(_BLEND * self._step + self.grain))
        return [number for number in near if (self._span(number) & box).area]

    def _span(self, number: int) -> Box:
        """A cell with the rim that is blended, in field pixels."""
        return self.cells[number].grown(_BLEND * self._step).coarsened(self.grain) & self.extent

    def fields(self, box: Box) -> ScoreMaps:
        """Return the score maps of a box within the `extent`. Each cell fades out as the next fades in."""
        total = np.zeros((2 * len(self._recipe.legend.classes) + 2, *box.shape), np.float32)
        weights = np.full(box.shape, 1e-12, np.float32)
        for number in self.touching(box):
            if not (stored := self.cell(number).fields).size:
                continue
            span = self._span(number)
            (rows, cols), place = (span & box).within(span), (span & box).within(box)
            weight = np.outer(self._fade(span.shape[0])[rows], self._fade(span.shape[1])[cols])
            total[:, *place] += stored[:, rows, cols] * weight
            weights[place] += weight
        return ScoreMaps.unstacked(total / (255 * weights))

    def _fade(self, length: int) -> np.ndarray:
        inward = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        return np.asarray(np.minimum(inward * self.grain / (2 * _BLEND * self._step), 1), np.float32)
