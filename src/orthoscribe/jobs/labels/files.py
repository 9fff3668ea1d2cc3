"""Finding each image's labels among a user's files."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import pyarrow as pa

from orthoscribe.errors import LabelError
from orthoscribe.geo.folders import files_under
from orthoscribe.geo.footprints import require_georeferencing, touching
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.masks.reading import MASK_SUFFIXES, grid_for
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.vector.reading import (
    GEOJSON_SUFFIXES,
    VECTOR_SUFFIXES,
    Features,
    ShapeKind,
    is_folder,
    layer_named,
    read_features,
    read_fields,
    read_rows,
)
from orthoscribe.jobs.labels.annotation_formats import ANNOTATION_SUFFIXES, Annotation, read_annotations
from orthoscribe.jobs.labels.annotations import Annotations, source_of_annotation
from orthoscribe.jobs.labels.class_key import ONE_TARGET, ClassKey
from orthoscribe.jobs.labels.labels import ImageLabels, in_pixels_with_ids
from orthoscribe.jobs.labels.pairing import NamePairing
from orthoscribe.jobs.labels.sources import LabelSource, MaskFile, MaskSource, OutlineSource


def read_area(path: Path, grids: Sequence[Grid], layer: str | None) -> Features:
    """Read the plots in which every object is labelled. For several images, all must be georeferenced."""
    _check_shared(path, grids)
    return read_features(path, grids, "polygon", layer=layer, option="--area-layer")


def _check_shared(path: Path, grids: Sequence[Grid], mask_grids: Sequence[Grid] = ()) -> None:
    error = LabelError(
        f"{path} can serve several images only if all are georeferenced. Give a folder with labels for each image."
    )
    require_georeferencing(grids, error, source=mask_grids)


class LabelFiles:
    """One mask or vector file for all the images, a folder of them with the images' stems, or annotations.

    Annotations are the files of labelling tools, alone or in a folder. They name their images, and may lie among them.
    """

    def __init__(
        self,
        path: Path,
        grids: Sequence[Grid],
        layer: str | None = None,
        *,
        images: Sequence[Location] = (),
        result: Path | None = None,
    ) -> None:
        """If `images` is just one, a file that annotates one image serves it, whatever it is called.

        Subfolders are searched too, apart from that of a `result` which is being scored.
        """
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path = path
        self._grids = tuple(grids)
        self._layer = layer
        self._only_image = len(images) == 1
        self._mask = cache(self._mask_in)
        self._features = cache(read_rows)
        self._fields = cache(_fields_in)
        listed = _listed(path, result)
        annotated = {file: found for file in listed if (found := read_annotations(file)) is not None}
        self._annotations = Annotations(chain.from_iterable(annotated.values()), images)
        self.by_stem = is_folder(path) or bool(annotated)
        if not self.by_stem and path.suffix.lower() == ".csv":
            raise LabelError(
                f"{path} has neither labels nor answers. Labels need the columns image_path and geometry, and answers "
                "need point, reference and draw. Save it as CSV in UTF-8."
            )
        among_images = any(self._annotations.are_of(file) for file in listed if file.suffix.lower() in MASK_SUFFIXES)
        suffixes = VECTOR_SUFFIXES if among_images else VECTOR_SUFFIXES | MASK_SUFFIXES
        plain = [file for file in listed if file.suffix.lower() in suffixes and file not in annotated]
        self.files = [*plain, *annotated] if self.by_stem else []
        # An image is no mask, unless another of its name lies beside it. A mask's suffix does not say whose it is.
        pictures = [image.resolve() for image in images if isinstance(image, Path)]
        uses = Counter(picture.with_suffix("") for picture in pictures)
        lone = {picture for picture in pictures if uses[picture.with_suffix("")] == 1}
        named = [(file.absolute().with_suffix(".labels"), file) for file in plain if file.resolve() not in lone]
        self._by_name = NamePairing(named, images)

    def file_for(self, image: Location) -> Path | None:
        """Return the file that has this image's labels, if there is one."""
        if not self.by_stem:
            return self.path
        if annotation := self.annotation_for(image):
            return annotation.file
        return self._named_like(image)

    def annotation_for(self, image: Location) -> Annotation | None:
        """Return this image's annotation, unless a mask or vector file has its stem."""
        if not self._annotations.all or self._named_like(image):
            return None
        if self._only_image and len(self._annotations.all) == 1 and not is_folder(self.path):
            return self._annotations.all[0]
        return self._annotations.of(image)

    def has_own_file(self, image: Location) -> bool:
        """Tell whether the image's labels are in a file for it alone, so that none there means no objects."""
        if annotation := self.annotation_for(image):
            return annotation.alone
        return self.by_stem

    def _named_like(self, image: Location) -> Path | None:
        files = self._by_name.of(image)
        depth = min((len(file.parts) for file in files), default=0)
        files = [file for file in files if len(file.parts) == depth and file.resolve() != image.resolve()]
        if len(files) > 1:
            raise LabelError(f"Both {files[0]} and {files[1]} could be the labels of {image}. Move one away.")
        return files[0] if files else None

    def labels(self, image: Location, own: Grid, grid: Grid, key: ClassKey = ONE_TARGET) -> ImageLabels | None:
        """Return the image's labels on `grid`, which is its `own` grid or that scaled, or None if it has none.

        To read them by a given legend, pass `ClassKey.of(legend)`. A class that is not in it raises `LabelError`.
        """
        source = self.source(image, own, grid)
        labels = source.labels(key) if source else None
        return labels if labels and (labels.plots.area or labels.outlines is not None) else None

    def source(self, image: Location, own: Grid, grid: Grid) -> LabelSource | None:
        """Return what `labels` reads, before its values are taken for classes, or None if the image has no file."""
        if annotation := self.annotation_for(image):
            return source_of_annotation(annotation, str(image), own, grid)
        if (file := self.file_for(image)) is None:
            return None
        if file.suffix.lower() not in MASK_SUFFIXES:
            outlines, rows = in_pixels_with_ids(self._shapes(file, "polygon", image, own), grid)
            return OutlineSource(str(file), grid, outlines, cache(lambda: self._fields(file, self._layer).take(rows)))
        served = (own,) if self.by_stem else self._grids
        mask = self._mask(file)
        _check_shared(file, served, [mask.raster.grid])
        mask_grid = grid_for(mask.raster, own, str(image))
        if len(served) == 1 and not touching([mask_grid], own):
            raise LabelError(
                f"{file} misses {image}: it covers {mask_grid.outline_in(own.crs).bounds}, and the image {own.bounds}. "
                "Check that it is the right file, and its coordinate system."
            )
        return MaskSource(mask, mask_grid, grid)

    def lines(self, image: Location, own: Grid) -> Features | None:
        """Return the lines in the file that serves an image with this grid, or None if it has no file."""
        file = self.file_for(image)
        return self._shapes(file, "line", image, own) if file else None

    def _shapes(self, file: Path, kind: ShapeKind, image: Location, own: Grid) -> Features:
        served = (own,) if self.by_stem else self._grids
        _check_shared(file, served)
        features, _ = self._features(file, served, kind, layer=self._layer)
        if features.crs and not own.georeferenced and file.suffix.lower() not in GEOJSON_SUFFIXES:
            raise LabelError(f"{file} is in map coordinates, but {image} has no georeferencing.")
        return features

    def _mask_in(self, file: Path) -> MaskFile:
        with Raster(file, collars=False) as raster:
            raster.sample = raster.sample[:, :0].copy()  # there may be thousands
            return MaskFile(raster, lambda: self._voids)

    @cached_property
    def _voids(self) -> set[float | None]:
        masks = [file for file in self.files if file.suffix.lower() in MASK_SUFFIXES]
        return {self._mask(file).of_target.void for file in masks}


def _listed(path: Path, result: Path | None) -> list[Path]:
    if not is_folder(path):
        return [path]
    files = files_under(path, MASK_SUFFIXES | VECTOR_SUFFIXES | ANNOTATION_SUFFIXES)
    return without_subfolder(files, result, path) if result else files


def without_subfolder(files: list[Path], inner: Path, folder: Path) -> list[Path]:
    """Return the files of a folder without those of `inner`, if that is one of its subfolders."""
    if folder.resolve() not in inner.resolve().parents:
        return files
    return [file for file in files if inner.resolve() not in file.parent.resolve().joinpath(file.name).parents]


def _fields_in(file: Path, layer: str | None) -> pa.Table:
    return read_fields(file, layer_named(file, "polygon", layer, "--layer"))[2]
