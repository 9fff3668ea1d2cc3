"""A user's images with the lines of their road layer."""

from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import VectorError
from orthoscribe.geo.folders import files_under
from orthoscribe.geo.raster.mosaics.mosaic import adjoining_groups, open_files
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.geo.vector.reading import VECTOR_SUFFIXES, Features, ShapeKind, is_folder, layers_of, read_features
from orthoscribe.jobs.labels.files import LabelFiles, read_area
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.jobs.teach.teaching_set import as_lists, open_raster, unmatched_note

_BEYOND_EDGE = 16  # pixels of line that are kept there, since the layer may lie off


class MappedImage(NamedTuple):
    """An image or a mosaic, with shapes in its plane's pixels."""

    plane: Plane
    lines: np.ndarray
    area: shapely.Geometry | None = None  # in which the lines are meant to be complete; None if that is not known


def are_lines(labels: Any, layer: str | None) -> bool:
    """Tell whether labels are lines: a vector file with no polygons, or a folder or a list of such files."""
    for each in labels if isinstance(labels, list | tuple) else [labels]:
        if not isinstance(each, str | PathLike):
            return False
        for file in files_under(Path(each), VECTOR_SUFFIXES) if is_folder(Path(each)) else [Path(each)]:
            if file.suffix.lower() not in VECTOR_SUFFIXES or not file.exists():
                return False
            if not (names := [name for name in layers_of(file, "line") if layer in (None, name)]):
                return False
            if any(_holds(file, name, "polygon") for name in layers_of(file, "polygon") if layer in (None, name)):
                return False
            if any(_holds(file, name, "line") for name in names):
                return True
    return False


def _holds(file: Path, layer: str, kind: ShapeKind) -> bool:
    with suppress(VectorError):
        return len(read_features(file, [], kind, layer=layer).shapes) > 0
    return False


def mapped_images(images: Any, labels: Any, options: TeachOptions, notes: list[str]) -> Iterator[MappedImage]:
    """Yield each image that has lines, with adjoining tiles as one. What the user should know is added to `notes`.

    `labels` is one vector file, a folder of them with the images' stems, or a list to match the images.
    """
    images, labels = as_lists(images, labels, "labels")
    rasters = [open_raster(image, f"image {number}", options.bands) for number, image in enumerate(images)]
    grids, places = [raster.grid for raster in rasters], [raster.path for raster in rasters]
    if isinstance(labels, str | PathLike):
        shared = LabelFiles(Path(labels), grids, options.layer, images=places)
        notes += unmatched_note(shared, places)
        layers = [shared.lines(raster.path, raster.grid) for raster in rasters]
    else:
        layers = [
            LabelFiles(Path(own), [raster.grid], options.layer, images=[raster.path]).lines(raster.path, raster.grid)
            for own, raster in zip(labels, rasters, strict=True)
        ]
    area = read_area(Path(options.area), grids, options.area_layer) if options.area else None
    for group in adjoining_groups(grids):
        own: dict[int, Features] = {id(layer): layer for number in group if (layer := layers[number])}
        first, *others = (places[number] for number in group)
        with open_files(first, [first, *others], options.bands) if others else rasters[group[0]] as image:
            plane = Plane(image)
            lines = [layer.in_pixels(plane.frame, _BEYOND_EDGE)[0] for layer in own.values()]
        if any(map(len, lines)):
            within = shapely.union_all(area.in_pixels(plane.frame, 0)[0]) if area else None
            yield MappedImage(plane, np.concatenate(lines), within)
