"""Images and labels, from files or arrays, paired and brought to one resolution and one set of bands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location, Url, location_of
from orthoscribe.geo.raster.arrays import MOST_BANDS, raster_of
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.masks.reading import grid_for
from orthoscribe.geo.raster.mosaics.mosaic import image_files
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.geo.raster.views.signature import RasterSample, Signature, thinned
from orthoscribe.jobs.labels.files import LabelFiles, read_area, without_subfolder
from orthoscribe.jobs.labels.labels import in_pixels
from orthoscribe.jobs.labels.sources import LabelSource, MaskFile, MaskSource
from orthoscribe.jobs.teach.labelling.labelled_ground import ImageWithLabels, settle_labels
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.labels import Labels
from orthoscribe.legend import TARGET, Legend


class _ClosingInput(ModelInput):
    """A model's input that holds no file open and no pixels between reads, since there may be thousands."""

    def read(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        with self.image:
            return super().read(left, top, width, height)


@dataclass(frozen=True)
class LabelledImage:
    """An image at the model's resolution, with its labels on the same pixels."""

    source: ModelInput
    plots: shapely.Geometry  # the labelled ground, in the pixels of `source`
    read: Callable[[int, int, int, int], Labels]  # as that of `ImageLabels`


@dataclass
class TeachingSet:
    """The images that a model is taught on, and the `signature` of bands and resolution that they share."""

    signature: Signature
    legend: Legend = TARGET
    labelled: list[LabelledImage] = field(default_factory=list)
    unlabelled: list[ModelInput] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was assumed, for the user to check


def teaching_set(images: Any, labels: Any, area: Path | None = None) -> TeachingSet:
    """Read a teaching set as `teach` does by default, for experiments that do their own learning."""
    return read_teaching_set(images, labels, TeachOptions(area=area))


def read_teaching_set(images: Any, labels: Any, options: TeachOptions) -> TeachingSet:
    """Pair each image with its labels, and find which of its ground they speak for.

    Each of `images` and `labels` is a path, an array, or a list of either. It raises `LabelError` if no image has
    labels.
    """
    height = options.height
    if height is not None:
        _, height = as_lists(images, height, "heights")
    images, labels = as_lists(images, labels, "labels")
    rasters = [open_raster(image, f"image {number}", options.bands) for number, image in enumerate(images)]
    grids = [raster.grid for raster in rasters]
    samples = [RasterSample.of(raster) for raster in rasters]
    result = TeachingSet(Signature.of(samples, heights=height is not None))
    if any(len(sample.names) > len(result.signature.extras) for sample in samples):
        result.notes.append(f"Only the bands that all the images have are used: {', '.join(result.signature.bands)}.")
    pairs = zip(rasters, _heights(height, grids), strict=True)
    sources = [_ClosingInput(raster, result.signature, heights=heights) for raster, heights in pairs]
    paths = [raster.path for raster in rasters]
    files = LabelFiles(Path(labels), grids, options.layer, images=paths) if _is_path(labels) else None
    if files:
        result.notes += unmatched_note(files, paths)
        found = [files.source(source.image.path, source.image.grid, source.grid) for source in sources]
    else:
        found = [_own_labels(own, source, options.layer) for own, source in zip(labels, sources, strict=True)]
    plots = read_area(Path(options.area), grids, options.area_layer) if options.area else None
    examples = {
        number: ImageWithLabels(
            source,
            own,
            area=shapely.union_all(in_pixels(plots, source.grid)) if plots else None,
            has_own_file=not files or files.has_own_file(source.image.path),
        )
        for number, (source, own) in enumerate(zip(sources, found, strict=True))
        if own
    }
    result.legend, all_labels = settle_labels(list(examples.values()), options, result.notes)
    by_number = dict(zip(examples, all_labels, strict=True))
    for number, source in enumerate(sources):
        if image_labels := by_number.get(number):
            result.labelled.append(LabelledImage(source, image_labels.plots, image_labels.read))
        else:
            result.unlabelled.append(source)
    if not result.labelled:
        raise LabelError("None of the images has labels. Outline some of the target, or mark it in a mask.")
    return result


def _is_path(value: object) -> bool:
    return isinstance(value, str | PathLike | Url)


def _heights(height: Any, grids: list[Grid]) -> Sequence[Heights | None]:
    """Return the canopy height model of each image, once it is checked against the image's grid."""

    def open_heights(source: Any, served: list[Grid]) -> Heights:
        heights = Heights(
            location_of(source) if _is_path(source) else raster_of(source, "An array of heights", collars=False)
        )
        heights.check(served)
        return heights

    if height is None:
        return [None] * len(grids)
    if _is_path(height):
        return [open_heights(height, grids)] * len(grids)
    return [open_heights(each, [grid]) for each, grid in zip(height, grids, strict=True)]


def as_lists(images: Any, labels: Any, what: str) -> tuple[Any, Any]:
    """Return the images as a list, and the labels as one path or as a list like it."""
    if _is_path(images) and location_of(images).is_dir():
        files = image_files(Path(images))
        images = without_subfolder(files, Path(labels), Path(images)) if _is_path(labels) else files
    elif _is_path(images) or (isinstance(images, np.ndarray) and images.ndim < 4):
        images = [images]
        if isinstance(labels, np.ndarray):
            labels = [labels]
    if not len(images) or (not _is_path(labels) and len(labels) != len(images)):
        raise UsageError(f"Give one or more images, and {what} for each of them or one path for all.")
    return images, labels


def open_raster(image: Any, name: str, bands: Sequence[str] | None) -> Raster:
    """Open a file or an array as an image that holds no file open between reads. `name` is that of an array."""
    raster = Raster(location_of(image), bands) if _is_path(image) else raster_of(image, name, bands)
    with raster:
        if len(raster.roles) > MOST_BANDS:
            raise UsageError(
                f"{raster.path} has {len(raster.roles)} bands, and a model can take {MOST_BANDS}. "
                "Pick some with gdal_translate -b."
            )
        raster.sample = thinned(raster.sample).copy()
        return raster


def unmatched_note(files: LabelFiles, images: list[Location]) -> list[str]:
    """Return a note on the label files that belong to no image, if there are any."""
    used = {file.resolve(): file for file in map(files.file_for, images) if file}
    if not used:
        raise LabelError(f"Nothing in {files.path} has the name of an image, such as {images[0].stem}.")
    pictures = {image.resolve() for image in images}
    if both := used.keys() & pictures:
        raise LabelError(f"{used[min(both)]} is among both the images and the labels. Keep masks in their own folder.")
    unused = [file.name for file in files.files if file.resolve() not in used.keys() | pictures]
    return [f"Label files that have the name of no image were not used: {len(unused)} of them."] if unused else []


def _own_labels(labels: Any, source: ModelInput, layer: str | None) -> LabelSource | None:
    image = source.image
    if _is_path(labels):
        files = LabelFiles(Path(labels), [image.grid], layer, images=[image.path])
        return files.source(image.path, image.grid, source.grid)
    if np.ndim(labels) == 3 and len(labels) > 1:
        raise UsageError(
            f"The labels of {image.path} must be (rows, cols), not {np.shape(labels)}. Give several images as a list."
        )
    mask = MaskFile(raster_of(labels, f"the labels of {image.path}", collars=False))
    return MaskSource(mask, grid_for(mask.raster, image.grid, str(image.path)), source.grid)
