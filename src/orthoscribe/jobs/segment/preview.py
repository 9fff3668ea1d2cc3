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
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.segment.cells import usual_side
from orthoscribe.segment.filters import square
from orthoscribe.segment.objects.regions import split_objects
from orthoscribe.windows import Box

_MOST_CELLS, _MOST_SMALL_CELLS = 16, 40  # that one view may need
_SMALL_CELL = 512


class ModelPreview:
    """A model's result on an image, whose cells are segmented as they are first needed.

    The result is the same as that of a run over the whole image. It changes how `image` renders its bands, so give it
    one that nothing else reads.
    """

    def __init__(self, model: Model, image: Raster | Mosaic, heights: Heights | None) -> None:
        segmenter = Segmenter.of(model.recipe, model.signature, SegmentOptions(), heights)
        self._image = segmenter.prepare(image, lru_cache(3 * _MOST_CELLS), objects=True)
        self.most_cells = _MOST_SMALL_CELLS if usual_side(model.recipe.library.step) <= _SMALL_CELL else _MOST_CELLS
        # The side of a pixel of the score maps, in the image's pixels.
        self.grain = float(self._image.segmentation.grain * self._image.source.scale.min())

    def cells_for(self, grid: Grid, box: Box) -> list[int]:
        """Return the numbers of the cells that must be segmented for a box of any grid."""
        return self._image.cells_for(grid, box)

    def fields(self, grid: Grid, box: Box) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes' soft masks and probabilities in a box of any grid.

        Both are (classes, rows, cols), with NaN for nodata.
        """
        window = self._image.window(grid, box)
        nodata = np.where(window.resample(window.scores.data) >= 0.5, 0, np.nan).astype(np.float32)
        mask, probability = (np.stack([window.resample(each) for each in maps]) + nodata for maps in window.scores[:2])
        return mask, probability

    def objects(self, grid: Grid, box: Box) -> np.ndarray:
        """Return (rows, cols) int32 for a box of any grid, with a number for each object of any class of things."""
        window, recipe = self._image.window(grid, box), self._image.recipe
        by_class = window.scores.by_class(background=recipe.legend.background)
        objects = np.zeros(box.shape, np.int32)
        for number, splitter in recipe.splitters.items():
            numbers, _, _ = split_objects(by_class[number - 1], splitter)
            # Grown a little, so that the mask's smooth edge lies within them.
            grown = np.where(numbers > 0, numbers, cv2.dilate(numbers.astype(np.float32), square(1)))
            own = window.resample(grown.astype(np.float32), cv2.INTER_NEAREST).astype(np.int32)
            objects = np.where((own > 0) & (window.classes == number), own + objects.max(), objects)
        return objects
