"""A model's result for just the ground that is looked at."""

from functools import lru_cache

import cv2
import numpy as np

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.jobs.segment.inference import Segmenter
from orthoscribe.jobs.segment.model import Model
from orthoscribe.segment.filters import square
from orthoscribe.segment.objects.regions import Fragments
from orthoscribe.windows import Box

MOST_CELLS = 16


class ModelPreview:
    """Cells are segmented as they are first needed, just as in a run over the whole image. It restyles the image."""

    def __init__(self, model: Model, image: Raster | Mosaic, heights: Heights | None) -> None:
        segmenter = Segmenter.of(model.recipe, model.signature, heights=heights)
        self._surveyed = segmenter.planned(image, lru_cache(3 * MOST_CELLS), objects=True)
        self.grain = float(
            self._surveyed.segmentation.grain * self._surveyed.source.scale.min()
        )  # in the image's pixels

    def cells_for(self, grid: Grid, box: Box) -> list[int]:
        return self._surveyed.segmentation.touching(self._surveyed.placed(grid, box)[0])

    def fields(self, grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """The soft mask and the probability in a box of another grid. NaN where there is no data."""
        block = self._surveyed.block(grid, box)
        blank = np.where(block.sampled(block.fields.data) >= 0.5, 0, np.nan).astype(np.float32)
        return block.sampled(block.fields.mask) + blank, block.sampled(block.fields.probability) + blank

    def objects(self, grid: Grid, box: Box) -> np.ndarray:
        """Its mask, with a number for each object."""
        block, splitter = self._surveyed.block(grid, box), self._surveyed.recipe.splitter
        fragments = Fragments.of(block.fields)
        numbers = fragments.joined(splitter.joiner(fragments.measures)[0] > splitter.join_above)
        # Grown a little, so that the mask's smooth edge lies within them.
        grown = np.where(numbers > 0, numbers, cv2.dilate(numbers.astype(np.float32), square(1))).astype(np.float32)
        return np.asarray(block.sampled(grown, cv2.INTER_NEAREST).astype(np.int32) * block.mask)
