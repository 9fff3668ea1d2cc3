"""One image, segmented cell by cell and blended across the cells' borders."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple, Protocol

import numpy as np

from orthoscribe.segment.cells import Box, Source, cells_of, read_scene, surroundings, usual_side
from orthoscribe.segment.fields import Fields, shaping
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.policy import Policy
from orthoscribe.segment.recipe import Recipe
from orthoscribe.segment.run import Run
from orthoscribe.segment.states import picture_state
from orthoscribe.segment.tokens import TONE_SHARES, grain_of

_BLEND = 8  # steps on each side of a border


class Store(Protocol):
    """Keeps an array for each cell: a dict, or files where the image is large."""

    def __getitem__(self, number: int, /) -> np.ndarray: ...

    def __setitem__(self, number: int, values: np.ndarray, /) -> None: ...


class Outcome(NamedTuple):
    steps: Steps
    pixels: int  # of data
    target: float  # pixels, before blending
    strangeness: float
    doubt: float  # the mean variance of the probability


class Survey:
    def __init__(
        self,
        recipe: Recipe,
        policy: Policy,
        source: Source,
        store_for: Callable[[int], Store],
        *,
        objects: bool = False,
    ) -> None:
        """`store_for` is told the number of cells."""
        self._recipe, self._policy, self._source = recipe, policy, source
        self._step, self._tones = recipe.library.step, source.tones(TONE_SHARES)
        # The same with and without objects, so that asking for them does not change the mask.
        ways = [way for steps in policy.needs for way in (steps, shaping(steps, recipe.networks))]
        self._objects = objects
        self._margin = max(map(recipe.library.margin, ways)) + _BLEND * self._step
        self.size, self.grain = source.size, grain_of(self._step)
        self.cells = cells_of(source.size, usual_side(self._step), self._step)
        self.extent = Box(0, 0, *self.cells[-1][2:]).over(self.grain)  # in field pixels, like the next
        self._spans = np.array([cell.grown(_BLEND * self._step).over(self.grain) & self.extent for cell in self.cells])
        self._store = store_for(len(self.cells))
        self.outcomes: dict[int, Outcome] = {}  # of the cells that hold data

    def complete(self, workers: Executor, progress: Callable[[float], None] = lambda _: None) -> None:
        for _ in workers.map(self.work_on, range(len(self.cells))):
            progress(1 / len(self.cells))

    def work_on(self, number: int) -> None:
        recipe, cell = self._recipe, self.cells[number]
        box = surroundings(cell, self._margin, self.size, self._step)
        if (scene := read_scene(self._source, box, self._tones, recipe.tones, self._step)) is None:
            return
        run, picture = Run(recipe.library, scene, recipe.networks), picture_state(scene)
        steps = self._policy(run, picture)
        shift = recipe.shift if steps in recipe.policies[recipe.effort].sequences else 0.0
        fields, place = Fields.of(run, steps, for_objects=self._objects, shift=shift), box.over(self.grain)
        span, core = Box(*self._spans[number]).within(place), cell.over(self.grain).within(place)
        self._store[number] = np.stack([(255 * field[span] + 0.5).astype(np.uint8) for field in fields])
        probability, data = fields.probability[core], fields.data[core]
        self.outcomes[number] = Outcome(
            steps,
            int(np.count_nonzero(scene.valid[cell.within(box)])),
            float(data[fields.mask[core] > 0.5].sum(dtype=float)) * self.grain**2,
            recipe.familiarity.strangeness(picture),
            float(np.mean(probability * (1 - probability) * data)),
        )

    def touching(self, box: Box) -> list[int]:
        """The cells that have a say in a box of field pixels."""
        return np.flatnonzero(((self._spans[:, :2] < box[2:]) & (self._spans[:, 2:] > box[:2])).all(axis=1)).tolist()

    def fields(self, box: Box) -> Fields:
        """For a box of field pixels within the `extent`. Each cell fades out as the next fades in."""
        total, weights = np.zeros((len(Fields._fields), *box.shape), np.float32), np.full(box.shape, 1e-12, np.float32)
        for number in filter(self.outcomes.__contains__, self.touching(box)):
            span = Box(*self._spans[number].tolist())
            (rows, cols), place = (span & box).within(span), (span & box).within(box)
            weight = np.outer(self._fade(span.shape[0])[rows], self._fade(span.shape[1])[cols])
            total[:, *place] += self._store[number][:, rows, cols] * weight
            weights[place] += weight
        return Fields(*(total / (255 * weights)))

    def _fade(self, length: int) -> np.ndarray:
        inward = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
        return np.asarray(np.minimum(inward * self.grain / (2 * _BLEND * self._step), 1), np.float32)
