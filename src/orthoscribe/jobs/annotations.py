"""Finding an image among the annotations of labelling tools, and laying its outlines over it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mosaic import IMAGE_SUFFIXES, grid_of
from orthoscribe.geo.places import Place
from orthoscribe.geo.vector_reading import Features, single_parts
from orthoscribe.jobs.annotation_formats import Annotation, Drawn
from orthoscribe.jobs.labels import Labels, in_pixels, of_outlines

_BACKGROUND, _IGNORED = "_background_", "__ignore__"  # labelme's names for holes, and for unlabelled ground


class Annotations:
    """The annotations in some files, looked up by an image's name."""

    def __init__(self, annotations: Iterable[Annotation], images: Iterable[Place]) -> None:
        """A file that is named like one of the `images` is of that one, since the name in it goes stale on renaming."""
        self.all, stems = list(annotations), {image.stem.casefold() for image in images}
        self._by_stem: dict[str, list[Annotation]] = defaultdict(list)
        for each in self.all:
            own = each.file.stem.casefold()
            self._by_stem[own if each.alone and own in stems else _image_path(each).stem].append(each)

    def of(self, image: Place) -> Annotation | None:
        """Return the image's annotation. Suffixes and folders count only to tell apart images with the same stem."""
        found = self._by_stem.get(image.stem.casefold(), [])
        if len(found) > 1 and isinstance(image, Path):
            shared = [_shared_ending(_image_path(each), image.absolute()) for each in found]
            found = [each for each, parts in zip(found, shared, strict=True) if parts == max(shared)]
        if len(found) > 1:
            first, second = (f"'{each.image}' in {each.file}" for each in found[:2])
            raise LabelError(f"Both {first} and {second} could be the labels of {image}. Move or rename one.")
        return found[0] if found else None

    def are_of(self, picture: Path) -> bool:
        """Tell whether some annotation was drawn on this file."""
        stem, name = picture.stem.casefold(), picture.name.casefold()
        written = [_image_path(each) for each in self._by_stem.get(stem, [])]
        return any(path.name == name or path.stem != stem for path in written)


def of_annotation(annotation: Annotation, name: str, own: Grid, grid: Grid) -> Labels:
    """Return the labels on `grid`, which is the `own` grid of the image called `name`, or that scaled."""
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
    found = of_outlines(_features(shapes[(labels != _BACKGROUND) & (labels != _IGNORED)], own), grid)
    if _IGNORED in labels:
        return found.within(
            found.plots - shapely.union_all(in_pixels(_features(shapes[labels == _IGNORED], own), grid))
        )
    return found


def grid_drawn_on(annotation: Annotation) -> Grid:
    """Return the grid of the annotation's image if that lies where the file says, or else one of plain pixels."""
    folder, written = annotation.file.parent, PureWindowsPath(annotation.image)
    for picture in (folder / written.as_posix(), folder / written.name):
        if picture.suffix.lower() in IMAGE_SUFFIXES and picture.is_file():
            return grid_of(picture)
    if annotation.size is None:
        raise LabelError(f"{annotation.file} is in the pixels of an image. Put that beside it, or score the mask.")
    return Grid(*annotation.size)


def _outlines(annotation: Annotation, name: str) -> list[Drawn]:
    """A box among outlines is refused too, since its object would be taken for background."""
    drawn = annotation.drawn()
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


def _image_path(annotation: Annotation) -> PurePath:
    """Windows' rules take either kind of slash."""
    return PureWindowsPath((annotation.image or annotation.file.name).casefold())


def _shared_ending(written: PurePath, image: Path) -> int:
    """How many of their last parts are the same."""
    for count, (ours, theirs) in enumerate(zip(reversed(written.parts), reversed(image.parts), strict=False)):
        if ours != theirs.casefold():
            return count
    return min(len(written.parts), len(image.parts))
