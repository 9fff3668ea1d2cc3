"""Scoring masks, pixel by pixel."""

from pathlib import Path

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.jobs.assess.comparison.common_ground import footprints
from orthoscribe.jobs.assess.result_files import open_result_mask
from orthoscribe.jobs.labels.labels import ImageLabels, in_pixels
from orthoscribe.legend import Legend
from orthoscribe.scores.confusion import Confusion
from orthoscribe.windows import blocks_of


class MaskScores:
    """The confusion of each mask's classes with its reference's, and of all of them together.

    With `one_reference` for all the masks, ground that several of them show counts once in the total.
    """

    def __init__(self, legend: Legend, *, one_reference: bool) -> None:
        self.by_stem: dict[str, Confusion] = {}
        self.total = Confusion.empty(len(legend.classes))
        self._legend = legend
        self._one_reference = one_reference
        self._grids: list[Grid] = []

    def add(self, stem: str, path: Path, truth: ImageLabels, grid: Grid) -> None:
        """Score a mask against labels on its `grid`. It is left out if no pixel has data on both sides."""
        confusion = self._compare(path, truth)
        if not confusion.counts.any():
            return
        self.by_stem[stem] = confusion
        if self._one_reference and (earlier := footprints(self._grids)):
            shared = shapely.union_all(in_pixels(earlier, grid))
            if shared.area > 1:
                confusion = self._compare(path, truth.within(truth.plots - shared))
        self.total += confusion
        self._grids.append(grid)

    def check_reference(self, reference: Path) -> None:
        """Raise `LabelError` if the reference has only a single target, or no class where the masks have some."""
        counts = self.total.counts
        if counts.any() and not self._legend.several and not counts[:, 0].any():
            raise LabelError(
                f"{reference} has no background, so any result would seem right. Make that 0, and not nodata."
            )
        if counts[1:].any() and not counts[:, 1:].any():
            lacking = "classes" if self._legend.several else "target"
            raise LabelError(
                f"{reference} has none of the {lacking}. In a mask, that is any value but 0 and its nodata value."
            )

    def _compare(self, path: Path, truth: ImageLabels) -> Confusion:
        classes = len(self._legend.classes)
        confusion = Confusion.empty(classes)
        mask = open_result_mask(path, self._legend)
        with mask.raster as raster:
            for box in blocks_of(raster.grid.size):
                if not truth.plots.intersects(shapely.box(*box)):
                    continue
                left, top, width, height = box.window
                ours = mask.read(np.column_stack([np.eye(2), (left, top)]), width, height)
                theirs, _, known = truth.read(left, top, width, height)
                known &= ours != UNLABELLED
                confusion += Confusion.of(mask.classes_of(ours)[known], theirs[known], classes)
        return confusion
