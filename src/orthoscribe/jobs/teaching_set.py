"""Images and labels, from files or arrays, paired and brought to one resolution and one set of bands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.arrays import raster_of
from orthoscribe.geo.conformed import Conformed
from orthoscribe.geo.mask_reading import Mask
from orthoscribe.geo.mosaic import image_files
from orthoscribe.geo.raster import Raster
from orthoscribe.geo.signature import Profile, Signature, thinned
from orthoscribe.geo.vector_reading import read_features
from orthoscribe.jobs.labels import LabelFiles, Labels, guessed_plots, in_pixels, of_mask

_MANY_TILES = 3
_WHOLE_ALONE, _WHOLE_AMONG_MANY = 0.6, 0.25  # the share of an image that outlines must vouch for


class _Transient(Conformed):
    """Holds no file open and no pixels between reads, since there may be thousands."""

    def read(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        with self.image:
            return super().read(left, top, width, height)


@dataclass(frozen=True)
class LabelledImage:
    source: Conformed
    plots: shapely.Geometry
    read: Callable[[int, int, int, int], tuple[np.ndarray, np.ndarray]]


@dataclass
class TeachingSet:
    signature: Signature
    labelled: list[LabelledImage] = field(default_factory=list)
    unlabelled: list[Conformed] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was assumed, for the user to check


def teaching_set(
    images: Any, labels: Any, area: Path | None, layer: str | None, bands: Sequence[str] | None
) -> TeachingSet:
    """Each of `images` and `labels` is a path, an array, or a list of either."""
    if _is_path(images):
        images = image_files(Path(images)) if Path(images).is_dir() else [images]
    elif isinstance(images, np.ndarray) and images.ndim < 4:
        images, labels = [images], labels if _is_path(labels) else [labels]
    if not len(images) or (not _is_path(labels) and len(labels) != len(images)):
        raise UsageError(f"There are {len(images)} images. Give one or more, and labels for each or one path for all.")
    rasters = [_opened(image, f"image {number}", bands) for number, image in enumerate(images)]
    grids = [raster.grid for raster in rasters]
    files = LabelFiles(Path(labels), grids, layer) if _is_path(labels) else None
    if files and files.by_stem and not any(files.file_for(raster.path) for raster in rasters):
        raise LabelError(
            f"No mask or vector file in {labels} has the name of an image, such as {rasters[0].path.stem}."
        )
    profiles = [Profile.of(raster) for raster in rasters]
    found = TeachingSet(Signature.of(profiles))
    if any(len(profile.names) > len(found.signature.extras) for profile in profiles):
        found.notes.append(f"Only the bands that all the images have are used: {', '.join(found.signature.bands)}.")
    plots = read_features(area, grids, "polygon") if area else None

    pairs: list[tuple[Conformed, Labels | None]] = []
    for number, raster in enumerate(rasters):
        source: Conformed = _Transient(raster, found.signature)
        if files is None and not _is_path(labels[number]):
            own = of_mask(
                Mask(raster_of(labels[number], f"labels {number}")), raster.grid, str(raster.path), source.grid
            )
            pairs.append((source, own))
        else:
            holder = files or LabelFiles(Path(labels[number]), [raster.grid], layer)
            pairs.append((source, holder.labels(raster.path, raster.grid, source.grid)))
    many = sum(bool(each and (each.outlines is None or len(each.outlines))) for _, each in pairs) >= _MANY_TILES
    guessed = 0
    for source, each in pairs:
        if each and plots:
            each = each.within(shapely.union_all(in_pixels(plots, source.grid)))
        elif each and each.outlines is not None and len(each.outlines):
            if hulls := guessed_plots(each.outlines, each.plots, _WHOLE_AMONG_MANY if many else _WHOLE_ALONE):
                each, guessed = each.within(hulls), guessed + 1
        elif each and each.outlines is not None and files and not files.by_stem:
            each = None  # the one file for all has nothing here, which does not say that there is nothing
        if each and each.plots.area:
            found.labelled.append(LabelledImage(source, each.plots, each.read))
        else:
            found.unlabelled.append(source)
    if not found.labelled:
        raise LabelError("None of the images has labels. Outline some of the target, or mark it in a mask.")
    if guessed:
        found.notes.append(
            f"In {guessed} of the images the outlines cover only a part, so only the ground among them was taught as "
            "background. To teach other ground too, such as fields and roofs, draw the plots and give --area."
        )
    return found


def _is_path(value: object) -> bool:
    return isinstance(value, str | PathLike)


def _opened(image: Any, name: str, bands: Sequence[str] | None) -> Raster:
    with Raster(Path(image), bands) if _is_path(image) else raster_of(image, name, bands) as raster:
        raster.sample = thinned(raster.sample).copy()
        return raster
