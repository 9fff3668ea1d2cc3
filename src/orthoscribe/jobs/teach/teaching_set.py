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
from orthoscribe.geo.places import Location, location_of
from orthoscribe.geo.raster.arrays import MOST_BANDS, raster_of
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.masks.reading import Mask
from orthoscribe.geo.raster.mosaics.mosaic import image_files
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.geo.raster.views.signature import RasterSample, Signature, thinned
from orthoscribe.jobs.labels.files import LabelFiles, outside, read_area
from orthoscribe.jobs.labels.labels import Labels, in_pixels, of_mask
from orthoscribe.jobs.teach.outlined_ground import guessed_plots


class _Transient(ModelInput):
    """Holds no file open and no pixels between reads, since there may be thousands."""

    def read(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        with self.image:
            return super().read(left, top, width, height)


@dataclass(frozen=True)
class LabelledImage:
    source: ModelInput
    plots: shapely.Geometry
    read: Callable[[int, int, int, int], tuple[np.ndarray, np.ndarray]]


@dataclass
class TeachingSet:
    signature: Signature
    labelled: list[LabelledImage] = field(default_factory=list)
    unlabelled: list[ModelInput] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was assumed, for the user to check


def teaching_set(
    images: Any,
    labels: Any,
    area: Path | None = None,
    *,
    layer: str | None = None,
    area_layer: str | None = None,
    bands: Sequence[str] | None = None,
    height: Any = None,
) -> TeachingSet:
    """Each of `images` and `labels` is a path, an array, or a list of either. `height` is like `labels`."""
    height = None if height is None else _listed(images, height, "heights")[1]
    images, labels = _listed(images, labels, "labels")
    rasters = [_opened(image, f"image {number}", bands) for number, image in enumerate(images)]
    grids, profiles = [raster.grid for raster in rasters], [RasterSample.of(raster) for raster in rasters]
    found = TeachingSet(Signature.of(profiles, heights=height is not None))
    if any(len(profile.names) > len(found.signature.extras) for profile in profiles):
        found.notes.append(f"Only the bands that all the images have are used: {', '.join(found.signature.bands)}.")
    pairs = zip(rasters, _heights(height, grids), strict=True)
    sources = [_Transient(raster, found.signature, heights=heights) for raster, heights in pairs]
    paths = [raster.path for raster in rasters]
    if files := LabelFiles(Path(labels), grids, layer, images=paths) if _is_path(labels) else None:
        found.notes += _unmatched(files, paths)
        given = [files.labels(source.image.path, source.image.grid, source.grid) for source in sources]
    else:
        given = [_own_labels(own, source, layer) for own, source in zip(labels, sources, strict=True)]
    plots = read_area(area, grids, area_layer) if area else None

    guessed = {} if plots else _guessed(sources, given)
    for number, (source, each) in enumerate(zip(sources, given, strict=True)):
        if each and plots:
            each = each.within(shapely.union_all(in_pixels(plots, source.grid)))
        elif each and number in guessed:
            each = each.within(guessed[number])
        elif each and _is_empty(each) and files and not files.has_own_file(source.image.path):
            each = None  # the one file for all has nothing here, which does not say that there is nothing
        if each and each.plots.area:
            found.labelled.append(LabelledImage(source, each.plots, each.read))
        else:
            found.unlabelled.append(source)
    if not found.labelled:
        raise LabelError("None of the images has labels. Outline some of the target, or mark it in a mask.")
    if guessed:
        found.notes.append(
            f"In {len(guessed)} of the images the outlines cover only a part, so only the ground among them was "
            "taught as background. To teach other ground too, such as fields and roofs, draw the plots and "
            "give --area."
        )
    return found


def _is_empty(labels: Labels) -> bool:
    return labels.outlines is not None and not len(labels.outlines)


def _guessed(sources: Sequence[ModelInput], given: list[Labels | None]) -> dict[int, shapely.Geometry]:
    """The labelled ground of each image whose outlines cover only a part of it, by the image's number."""
    labelled = {number: each for number, each in enumerate(given) if each and not _is_empty(each)}
    outlined = {number: (sources[number], each) for number, each in labelled.items() if each.outlines is not None}
    plots = guessed_plots(list(outlined.values()), len(labelled))
    return {number: ground for number, ground in zip(outlined, plots, strict=True) if ground is not None}


def _is_path(value: object) -> bool:
    return isinstance(value, str | PathLike)


def _heights(height: Any, grids: list[Grid]) -> Sequence[Heights | None]:
    """For each image."""

    def checked(given: Any, served: list[Grid]) -> Heights:
        heights = Heights(
            location_of(given) if _is_path(given) else raster_of(given, "An array of heights", collars=False)
        )
        heights.check(served)
        return heights

    if height is None or _is_path(height):
        return [None if height is None else checked(height, grids)] * len(grids)
    return [checked(each, [grid]) for each, grid in zip(height, grids, strict=True)]


def _listed(images: Any, labels: Any, what: str) -> tuple[Any, Any]:
    """The images as a list, and the labels as one path or as a list like it."""
    if _is_path(images) and Path(images).is_dir():
        files = image_files(Path(images))
        images = outside(files, Path(labels), Path(images)) if _is_path(labels) else files
    elif _is_path(images) or (isinstance(images, np.ndarray) and images.ndim < 4):
        images, labels = [images], [labels] if isinstance(labels, np.ndarray) else labels
    if not len(images) or (not _is_path(labels) and len(labels) != len(images)):
        raise UsageError(f"Give one or more images, and {what} for each of them or one path for all.")
    return images, labels


def _opened(image: Any, name: str, bands: Sequence[str] | None) -> Raster:
    with Raster(location_of(image), bands) if _is_path(image) else raster_of(image, name, bands) as raster:
        if len(raster.roles) > MOST_BANDS:
            raise UsageError(
                f"{raster.path} has {len(raster.roles)} bands, and a model can take {MOST_BANDS}. "
                "Pick some with gdal_translate -b."
            )
        raster.sample = thinned(raster.sample).copy()
        return raster


def _unmatched(files: LabelFiles, images: list[Location]) -> list[str]:
    """A note on the label files that belong to no image."""
    used = {file.resolve(): file for file in map(files.file_for, images) if file}
    if not used:
        raise LabelError(f"Nothing in {files.path} has the name of an image, such as {images[0].stem}.")
    pictures = {image.resolve() for image in images}
    if both := used.keys() & pictures:
        raise LabelError(f"{used[min(both)]} is among both the images and the labels. Keep masks in their own folder.")
    idle = [file.name for file in files.files if file.resolve() not in used.keys() | pictures]
    return [f"Label files that have the name of no image were not used: {len(idle)} of them."] if idle else []


def _own_labels(labels: Any, source: ModelInput, layer: str | None) -> Labels | None:
    image = source.image
    if _is_path(labels):
        files = LabelFiles(Path(labels), [image.grid], layer, images=[image.path])
        return files.labels(image.path, image.grid, source.grid)
    if np.ndim(labels) == 3 and len(labels) > 1:
        raise UsageError(
            f"The labels of {image.path} must be (rows, cols), not {np.shape(labels)}. Give several images as a list."
        )
    mask = Mask(raster_of(labels, f"the labels of {image.path}", collars=False))
    return of_mask(mask, image.grid, str(image.path), source.grid)
