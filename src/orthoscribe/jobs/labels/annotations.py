"""Finding an image among the annotations of labelling tools, and laying its outlines over it."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PureWindowsPath

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.mosaics.mosaic import IMAGE_SUFFIXES, grid_of
from orthoscribe.geo.vector.reading import Features, single_parts
from orthoscribe.jobs.labels.annotation_formats import AnnotatedShape, Annotation
from orthoscribe.jobs.labels.class_key import Mark
from orthoscribe.jobs.labels.class_names import as_text
from orthoscribe.jobs.labels.labels import in_pixels, in_pixels_with_ids
from orthoscribe.jobs.labels.pairing import NamePairing
from orthoscribe.jobs.labels.sources import OutlineSource

_BACKGROUND, _IGNORED = "_background_", "__ignore__"  # labelme's names for holes, and for unlabelled ground


class Annotations:
    """The annotations in some files, looked up by an image's name."""

    def __init__(self, annotations: Iterable[Annotation], images: Sequence[Location]) -> None:
        """A file that is named like one of the `images` is of that one, since the name in it goes stale on renaming."""
        self.all = list(annotations)
        stems = {image.stem.casefold() for image in images}
        paths = [_image_path(each, by_own_name=each.alone and each.file.stem.casefold() in stems) for each in self.all]
        self._by_name = NamePairing(zip(paths, self.all, strict=True), images)
        self._pictures = {path.name.casefold() for path in paths}

    def of(self, image: Location) -> Annotation | None:
        """Return the image's annotation. Suffixes and folders count only to tell apart images with the same stem."""
        found = self._by_name.of(image)
        if len(found) > 1:
            first, second = (f"'{each.image}' in {each.file}" for each in found[:2])
            raise LabelError(f"Both {first} and {second} could be the labels of {image}. Move or rename one.")
        return found[0] if found else None

    def are_of(self, picture: Path) -> bool:
        """Tell whether some annotation was drawn on this file."""
        return picture.name.casefold() in self._pictures


def source_of_annotation(annotation: Annotation, name: str, own: Grid, grid: Grid) -> OutlineSource:
    """Return the outlines on `grid`, which is the `own` grid of the image called `name`, or that scaled."""
    if annotation.size and annotation.size != own.size:
        raise LabelError(
            f"{annotation.file} was drawn on an image of {annotation.size[0]} x {annotation.size[1]} pixels, but "
            f"{name} is {own.width} x {own.height}. Give the image that was labelled."
        )
    drawn = _outlines(annotation, name)
    shapes = shapely.make_valid(np.array([each.shape for each in drawn], object))
    labels = np.array([each.label for each in drawn], object)
    if len(shapes) and not shapely.intersects(shapes, shapely.box(0, 0, *own.size)).any():
        if not (own.georeferenced and shapely.intersects(shapes, shapely.Polygon(own.outline)).any()):
            raise LabelError(f"The outlines in {annotation.file} miss {name}. They must be in its pixels, with y down.")
    else:
        shapes = shapely.transform(shapes, own.to_map)
    for hole in np.flatnonzero(labels == _BACKGROUND):
        shapes[:hole] = shapely.difference(shapes[:hole], shapes[hole])
    kept = np.flatnonzero((labels != _BACKGROUND) & (labels != _IGNORED))
    outlines, owners = in_pixels_with_ids(_features(shapes[kept], own), grid)
    marks = [Mark(drawn[row].category, as_text(drawn[row].label)) for row in kept[owners]]
    marks = [mark if mark.code else Mark(mark.name) for mark in marks]
    ignored = shapely.union_all(in_pixels(_features(shapes[labels == _IGNORED], own), grid))
    return OutlineSource(str(annotation.file), grid, outlines, None, marks, ignored if _IGNORED in labels else None)


def grid_drawn_on(annotation: Annotation) -> Grid:
    """Return the grid of the annotation's image if that lies where the file says, or else one of plain pixels."""
    folder = annotation.file.parent
    written = PureWindowsPath(annotation.image)
    for picture in (folder / written.as_posix(), folder / written.name):
        if picture.suffix.lower() in IMAGE_SUFFIXES and picture.is_file():
            return grid_of(picture)
    if annotation.size is None:
        raise LabelError(f"{annotation.file} is in the pixels of an image. Put that beside it, or score the mask.")
    return Grid(*annotation.size)


def _outlines(annotation: Annotation, name: str) -> list[AnnotatedShape]:
    """A box among outlines is refused too, since its object would be taken for background."""
    drawn = annotation.shapes()
    outlines = [each for each in drawn if each.kind == "outline"]
    if boxes := sum(each.kind == "box" for each in drawn):
        raise LabelError(
            f"{annotation.file} has boxes for {name} ({boxes} of its {len(drawn)} objects), and outlines are needed: "
            "a box does not show where an object ends. Draw a polygon around each object."
        )
    if drawn and not outlines:
        raise LabelError(
            f"{annotation.file} has only points or lines for {name}, and outlines are needed. Draw a polygon around "
            "each object."
        )
    return outlines


def _features(shapes: np.ndarray, grid: Grid) -> Features:
    parts, owners = single_parts(shapes)
    polygons = shapely.get_dimensions(parts) == 2
    return Features(parts[polygons], owners[polygons], grid.crs)


def _image_path(annotation: Annotation, *, by_own_name: bool) -> PurePath:
    """Return the path of its image, from the file's folder. Windows' rules take either kind of slash."""
    written = PureWindowsPath(annotation.image.replace(":", "") or annotation.file.name)
    if by_own_name:
        return annotation.file.absolute().with_name(annotation.file.stem + written.suffix)
    return annotation.file.absolute().parent / written.as_posix().lstrip("/")
