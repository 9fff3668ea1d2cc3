"""Scoring masks, pixel by pixel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED, Mask
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.jobs.assess.comparison.common_ground import footprints
from orthoscribe.jobs.labels.labels import ImageLabels, in_pixels
from orthoscribe.scores.agreement import Agreement
from orthoscribe.windows import blocks_of


class _Compared(NamedTuple):
    agreement: Agreement
    pixels: int  # that both sides have data for


class MaskScores:
    """The agreement of each mask with its reference, and of all of them together.

    With `one_reference` for all the masks, ground that several of them show counts once in the total.
    """

    def __init__(self, *, one_reference: bool) -> None:
        self.by_stem: dict[str, Agreement] = {}
        self._one_reference = one_reference
        self._grids: list[Grid] = []
        self._on_new_ground: list[_Compared] = []

    def add(self, stem: str, path: Path, truth: ImageLabels, grid: Grid) -> None:
        """Score a mask against labels on its `grid`. It is left out if no pixel has data on both sides."""
        compared = _compare(path, truth)
        if not compared.pixels:
            return
        self.by_stem[stem] = compared.agreement
        if self._one_reference and (earlier := footprints(self._grids)):
            shared = shapely.union_all(in_pixels(earlier, grid))
            if shared.area > 1:
                compared = _compare(path, truth.within(truth.plots - shared))
        self._on_new_ground.append(compared)
        self._grids.append(grid)

    @property
    def total(self) -> Agreement:
        """The agreement of all the masks, in pixels."""
        return Agreement.total(part.agreement for part in self._on_new_ground)

    def check_reference(self, reference: Path) -> None:
        """Raise `LabelError` if the reference has only the target, or lacks it where the masks have some."""
        parts, total = self._on_new_ground, self.total
        if parts and all(part.agreement.reference == part.pixels for part in parts):
            raise LabelError(
                f"{reference} has no background, so any result would seem right. Make that 0, and not nodata."
            )
        if total.result and not total.reference:
            raise LabelError(
                f"{reference} has none of the target. In a mask, that is any value but 0 and its nodata value."
            )


def _compare(path: Path, truth: ImageLabels) -> _Compared:
    parts = []
    pixels = 0
    with Raster(path, collars=False) as raster:
        mask = Mask(raster)
        for box in blocks_of(raster.grid.size):
            if not truth.plots.intersects(shapely.box(*box)):
                continue
            left, top, width, height = box.window
            ours = mask.read(np.column_stack([np.eye(2), (left, top)]), width, height)
            theirs, _, known = truth.read(left, top, width, height)
            known &= ours != UNLABELLED
            parts.append(Agreement.of_masks((ours > 0) & known, (theirs > 0) & known))
            pixels += int(np.count_nonzero(known))
    return _Compared(Agreement.total(parts), pixels)
