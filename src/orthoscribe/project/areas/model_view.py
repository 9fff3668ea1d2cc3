"""A model's results, told in a project's classes, of which some may have been added or removed since."""

from typing import NamedTuple, Self

import numpy as np

from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.segment.preview import ModelPreview
from orthoscribe.legend import Legend
from orthoscribe.project.areas.classes import leaves_ground
from orthoscribe.windows import Box


class ModelView(NamedTuple):
    """A model's preview, and how its classes stand to the project's. Names and colours have no part in it."""

    preview: ModelPreview
    planes: tuple[int | None, ...]  # the model's for each of the project's classes, or None if it has none
    background: bool  # whether it leaves ground of no class
    shares_out: bool  # whether the ground of a removed class, or of no class, goes to the next most likely

    @classmethod
    def of(cls, preview: ModelPreview, theirs: Legend, ours: Legend) -> Self:
        """Tell the results of a model with the classes `theirs` in the classes `ours`, which are matched by value."""
        planes = tuple(theirs.values.index(value) if value in theirs.values else None for value in ours.values)
        loses_ground = theirs.background or not set(ours.values) >= set(theirs.values)
        return cls(preview, planes, leaves_ground(theirs, ours), loses_ground and not ours.background)

    @property
    def new_numbers(self) -> list[int]:
        """The numbers of the project's classes that the model does not know."""
        return [number for number, plane in enumerate(self.planes, 1) if plane is None]

    def fields(self, grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Return the soft masks and the probabilities as `ModelPreview.fields` does, for the project's classes."""
        mask, probability = (
            np.stack([0 * maps[0] if plane is None else maps[plane] for plane in self.planes])
            for maps in self.preview.fields(grid, box)
        )
        if self.shares_out:
            mask = probability = probability / np.maximum(probability.sum(axis=0), 1e-6)
        return mask, probability
