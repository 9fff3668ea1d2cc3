"""The classes of one map, or of the change between two, counted block by block."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import LabelError
from orthoscribe.jobs.assess.choices import Choices
from orthoscribe.jobs.assess.mask_set import MaskSet, MaskWindow, windows_of
from orthoscribe.jobs.assess.result_files import refuse_heights
from orthoscribe.legend import NODATA

# A class of change is the first map's value, and twice the later one's.
_CHANGE = ("stable background", "loss", "gain", "stable target")
_OF_TWO_YEARS = "give one as --later"


class Census(NamedTuple):
    """How much of each class there is in each block. Areas are in the square of the grid's unit."""

    pixels: np.ndarray  # (blocks, classes)
    areas: np.ndarray  # the same, on the ground


class Strata:
    """The classes of a mask or a folder of them, or of its change to a `later` one.

    They lie on the first map's grids. Only ground that both maps have data for has a class. Change is of a single
    target, so with `later` a map of several classes raises `LabelError`.
    """

    def __init__(self, path: Path, later: Path | None) -> None:
        self._first = MaskSet(path, _OF_TWO_YEARS)
        self._later = MaskSet(later, _OF_TWO_YEARS) if later else None
        refuse_heights([*self._first.files, *(self._later.files if self._later else ())])
        if self._later and (several := [each.path for each in (self._first, self._later) if each.legend.several]):
            raise LabelError(
                f"{several[0]} has several classes, and a sample of change is for one target. Sample and score each "
                "year without --later, which gives each class's area in it; or map just the class that matters."
            )
        self.name = f"{path} and {later}" if later else str(path)  # for messages
        self.of_change = later is not None
        self.choices = Choices.of(self._first.legend)
        self.names = _CHANGE if later else self.choices.names
        self.grids = self._first.grids
        self.grid = self.grids[0]
        self.blocks = windows_of(self.grids)
        values = [0, *self._first.legend.values]
        self._choice_of_number = np.full(NODATA + 1, NODATA, np.uint8)
        self._choice_of_number[: len(values)] = np.searchsorted(self.choices.values, values)

    def classes(self, block: MaskWindow) -> np.ndarray:
        """Return the block's (rows, cols) indices into `names`.

        Where there is no class, the value is above them all.
        """
        classes: np.ndarray = self._choice_of_number[self._first.own(block)]
        if self._later:
            classes |= 2 * self._later.read(block.grid, block.box)
        return classes

    def census(self, visit: Callable[[MaskWindow, np.ndarray], None] = lambda *_: None) -> Census:
        """Count the classes, and call `visit` with each block and its classes.

        A map with no data raises `LabelError`.
        """
        pixels, sizes = [], []
        for block in self.blocks:
            classes = self.classes(block)
            visit(block, classes)
            pixels.append(np.bincount(classes.ravel(), minlength=NODATA)[: len(self.names)])
            sizes.append([block.pixel_area])
        if not np.any(pixels):
            other = f" where {self._later.path} has" if self._later else ""
            raise LabelError(f"{self._first.path} has no data{other}.")
        return Census(np.array(pixels), np.multiply(pixels, sizes))
