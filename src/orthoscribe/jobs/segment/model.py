"""A taught model, as the library offers it."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import ModelError
from orthoscribe.files import check_free
from orthoscribe.geo.places import location_of
from orthoscribe.geo.raster.arrays import raster_of
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.jobs.assess.zones import Zones
from orthoscribe.jobs.run.batch import Batch
from orthoscribe.jobs.run.workers import local_workers
from orthoscribe.jobs.segment.inference import Segmenter, novelty_note
from orthoscribe.jobs.segment.model_file import FORMAT_VERSION, read_model, write_model
from orthoscribe.jobs.segment.segmenting import Segmented, segment_files
from orthoscribe.segment import OPERATORS, Operator
from orthoscribe.segment.recipe import Recipe
from orthoscribe.windows import blocks_of

_log = logging.getLogger("orthoscribe")


class Model:
    """Made by `teach` or `load_model`. `summary` says how it was taught and how well it did."""

    def __init__(
        self, recipe: Recipe, signature: Signature, summary: dict[str, Any], report: str | None = None
    ) -> None:
        self.recipe, self.signature, self.summary, self._report = recipe, signature, summary, report
        self._file: Path | None = None  # that it was loaded from

    def predict(
        self,
        array: ArrayLike,
        *,
        probability: bool = False,
        height: ArrayLike | None = None,
        min_height: float | None = None,
        effort: str | None = None,
        pixel_size: float | None = None,
        bands: Sequence[str] | None = None,
    ) -> np.ndarray:
        """From (bands, rows, cols) to a (rows, cols) mask: 1 target, 0 background, 255 where it is masked or NaN.

        With `probability` it is float32 from 0 to 1, and NaN there. The array is taken to have the taught resolution,
        unless `pixel_size` gives its own in metres. `height` is (rows, cols), in metres above the ground.
        """
        heights = None if height is None else Heights(raster_of(height, "The array of heights", collars=False))
        segmenter = Segmenter.of(self.recipe, self.signature, effort, pixel_size, heights, min_height)
        with raster_of(array, "The array", bands) as raster, local_workers(None) as workers:
            raster.keeps_tiles = False
            segmented_image, grid = segmenter.planned(raster, cache), raster.grid
            segmentation, result = (
                segmented_image.segmentation,
                np.empty((grid.height, grid.width), np.float32 if probability else np.uint8),
            )
            cells = list(workers.map(lambda _, number: segmentation.cell(number), None, range(len(segmentation.cells))))
            for box in blocks_of(grid.size):
                block = segmented_image.block(grid, box, raster)
                result[block.place] = block.probability() if probability else block.mask
        if note := novelty_note((cell.pixels, cell.novelty) for cell in cells):
            _log.warning("The array: %s", note)
        return result

    def segment(
        self,
        source: str | PathLike[str],
        output: str | PathLike[str],
        *,
        objects: bool = False,
        probability: bool = False,
        zones: str | PathLike[str] | None = None,
        layer: str | None = None,
        zone_name: str | None = None,
        height: str | PathLike[str] | None = None,
        min_height: float | None = None,
        effort: str | None = None,
        pixel_size: float | None = None,
        bands: Sequence[str] | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        overwrite: bool = False,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Segmented:
        """Write the mask of an image to a GeoTIFF, or those of a folder's images to a folder.

        `progress` is told each share of the work as it is done. After an interruption, the same call resumes it.
        """
        heights = None if height is None else Heights(location_of(height).absolute())
        segmenter = Segmenter.of(self.recipe, self.signature, effort, pixel_size, heights, min_height)
        batch, wards = Batch(source, output, bands, workers, scheduler), None
        if self._file:
            batch.inputs.append(self._file)
        if heights:
            heights.check([file.grid for file in batch.files])
            batch.inputs += heights.files
        if zones is not None:
            wards = Zones.read(Path(zones), [file.grid for file in batch.files], layer, zone_name)
            batch.inputs.append(Path(zones))
        return segment_files(
            segmenter, batch, wards, progress, objects=objects, probability=probability, overwrite=overwrite
        )

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """Write the model to one file, whole or not at all."""
        check_free(Path(path), overwrite=overwrite)
        write_model(Path(path), self.recipe, self.signature, self.summary)

    @property
    def report(self) -> str:
        """A page of HTML. It shows the taught images, so it is not saved in the model."""
        if self._report is None:
            raise ModelError("A loaded model has no report. It is made by `teach`.")
        return self._report

    def describe(self) -> dict[str, Any]:
        signature = self.signature
        return {
            "format_version": FORMAT_VERSION,
            "bands": signature.bands,
            "heights": signature.heights,
            "data_type": signature.dtype,
            "value_range": list(signature.ranges[:2]),
            "metres_per_pixel": signature.metres_per_pixel and float(f"{signature.metres_per_pixel:.4g}"),
            **{name: value for name, value in self.summary.items() if name != "policies"},
            "sequences": [" > ".join(steps) for steps in self.recipe.policies[self.recipe.effort].sequences],
        }


def load_model(path: str | PathLike[str], *, operators: Sequence[Operator] = ()) -> Model:
    """`operators` are any of your own that it was taught with. Loading runs no code from the file."""
    model = Model(*read_model(Path(path), [*OPERATORS, *operators]))
    model._file = Path(path).absolute()
    return model
