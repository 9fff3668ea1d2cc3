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
from orthoscribe.geo.raster.arrays import raster_of
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.jobs.run.workers import local_workers
from orthoscribe.jobs.segment.inference import Segmenter, novelty_note
from orthoscribe.jobs.segment.model_file import FORMAT_VERSION, read_model, write_model
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.jobs.segment.ready_made import is_ready_made, ready_made
from orthoscribe.jobs.segment.results import SegmentResult
from orthoscribe.jobs.segment.segmenting import SegmentJob
from orthoscribe.legend import Legend
from orthoscribe.segment import OPERATORS, Operator
from orthoscribe.segment.recipe import Recipe
from orthoscribe.windows import blocks_of

_log = logging.getLogger("orthoscribe")


class Model:
    """A model, as `teach` and `load_model` return it. `summary` says how it was taught and how well it did."""

    def __init__(
        self, recipe: Recipe, signature: Signature, summary: dict[str, Any], report: str | None = None
    ) -> None:
        self.recipe = recipe
        self.signature = signature
        self.summary = summary
        self._report = report
        self._file: Path | None = None  # that it was loaded from

    @property
    def legend(self) -> Legend:
        """The classes that it finds, with their values in a mask, their names and their colours."""
        return self.recipe.legend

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
        """Segment a (bands, rows, cols) array, and return a (rows, cols) uint8 mask.

        The mask is 1 for the target and 0 for the background, or has the values of the `legend`'s classes. It is 255
        where the array is masked or NaN. With `probability` the result is float32 from 0 to 1 instead, and NaN there;
        for several classes it is then (classes, rows, cols). The array is taken to have the taught resolution, unless
        `pixel_size` gives its own in metres. `height` is (rows, cols), in metres above the ground, and `min_height`
        leaves out what is lower.
        """
        heights = None if height is None else Heights(raster_of(height, "The array of heights", collars=False))
        options = SegmentOptions(effort=effort, pixel_size=pixel_size, min_height=min_height)
        segmenter = Segmenter.of(self.recipe, self.signature, options, heights)
        with raster_of(array, "The array", bands) as raster, local_workers(None) as workers:
            raster.keeps_tiles = False
            grid = raster.grid
            image = segmenter.prepare(raster, cache)
            segmentation = image.segmentation
            cells = list(workers.map(lambda _, number: segmentation.cell(number), None, range(len(segmentation.cells))))
            planes = len(self.legend.classes) if probability else 1
            result = np.empty((planes, grid.height, grid.width), np.float32 if probability else np.uint8)
            for box in blocks_of(grid.size):
                window = image.window(grid, box, raster)
                result[:, *window.slices] = window.probability() if probability else window.mask
        if note := novelty_note((cell.pixels, cell.novelty) for cell in cells):
            _log.warning("The array: %s", note)
        return result if planes > 1 else result[0]

    def segment(
        self,
        source: str | PathLike[str],
        output: str | PathLike[str],
        *,
        objects: bool = False,
        shape: str | None = None,
        probability: bool = False,
        area: str | PathLike[str] | None = None,
        area_layer: str | None = None,
        zones: str | PathLike[str] | None = None,
        layer: str | None = None,
        zone_name: str | None = None,
        title: str | None = None,
        date: str | None = None,
        height: str | PathLike[str] | None = None,
        min_height: float | None = None,
        effort: str | None = None,
        pixel_size: float | None = None,
        bands: Sequence[str] | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        overwrite: bool = False,
        progress: Callable[[float], None] = lambda _: None,
    ) -> SegmentResult:
        """Write the mask of an image to a GeoTIFF, or those of a folder's images to a folder, and return the figures.

        The keywords are the options of `orthoscribe segment`. `pixel_size` and `min_height` are in metres. `shape` is
        "smooth" or "square", and implies `objects`; by default only the model "buildings" gives square ones. `progress`
        is told each share of the work as it is done. After an interruption, the same call resumes it. If some of a
        folder's images fail, the rest are written, and the figures are the `result` of a `PartlyDoneError`.
        """
        options = SegmentOptions(
            objects=objects or shape is not None,
            shape=shape,
            probability=probability,
            area=area,
            area_layer=area_layer,
            zones=zones,
            layer=layer,
            zone_name=zone_name,
            title=title,
            date=date,
            height=height,
            min_height=min_height,
            effort=effort,
            pixel_size=pixel_size,
            bands=bands,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
        )
        return SegmentJob(self.recipe, self.signature, source, output, options, self._file).run(progress)

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """Write the model to one file, whole or not at all."""
        check_free(Path(path), overwrite=overwrite)
        write_model(Path(path), self.recipe, self.signature, self.summary)

    @property
    def report(self) -> str:
        """The report on the teaching, as a page of HTML.

        It shows the taught images, so it is not saved with the model, and a loaded model raises `ModelError`.
        """
        if self._report is None:
            raise ModelError("A loaded or ready-made model has no report. It is made by `teach`.")
        return self._report

    def describe(self) -> dict[str, Any]:
        """Return what the model was taught on and its cross-validated figures, as values that JSON can hold."""
        signature = self.signature
        return {
            "format_version": FORMAT_VERSION,
            **(
                {"classes": [f"{each.value} {each.name}" for each in self.legend.classes]}
                if self.legend.several
                else {}
            ),
            "bands": signature.bands,
            "heights": signature.heights,
            "data_type": signature.dtype,
            "value_range": list(signature.ranges[:2]),
            "metres_per_pixel": signature.metres_per_pixel and float(f"{signature.metres_per_pixel:.4g}"),
            **{name: value for name, value in self.summary.items() if name not in ("policies", "confusion")},
            "sequences": [" > ".join(steps) for steps in self.recipe.policies[self.recipe.effort].sequences],
        }


def load_model(path: str | PathLike[str], *, operators: Sequence[Operator] = ()) -> Model:
    """Return the ready-made model "trees", "buildings" or "landcover", or read a model file, running no code from it.

    `operators` are any of your own that the model was taught with. A file that is damaged or too new raises
    `ModelError`.
    """
    if is_ready_made(path):
        return Model(*ready_made(str(path)))
    model = Model(*read_model(Path(path), [*OPERATORS, *operators]))
    model._file = Path(path).absolute()
    return model
