"""Finding each image's labels among a user's files."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mask_reading import MASK_SUFFIXES, Mask
from orthoscribe.geo.places import Place
from orthoscribe.geo.raster import Raster
from orthoscribe.geo.vector_reading import GEOJSON_SUFFIXES, VECTOR_SUFFIXES, Features, is_folder, read_features
from orthoscribe.jobs.labels import Labels, of_mask, of_outlines

_CONSULTED = 200  # masks of a folder, on what 255 means


def read_area(path: Path, grids: Sequence[Grid], layer: str | None) -> Features:
    _check_shared(path, grids)
    return read_features(path, grids, "polygon", layer=layer, option="--area-layer")


def _check_shared(path: Path, grids: Sequence[Grid]) -> None:
    if len(grids) > 1 and not all(grid.georeferenced for grid in grids):
        raise LabelError(
            f"{path} can serve several images only if all are georeferenced. Give a folder with labels for each image."
        )


class LabelFiles:
    """One mask or vector file for all the images, or a folder of them with the images' stems."""

    def __init__(self, path: Path, grids: Sequence[Grid], layer: str | None = None) -> None:
        if not path.exists():
            raise LabelError(f"{path} does not exist.")
        self.path, self._grids, self._layer = path, tuple(grids), layer
        self.by_stem = is_folder(path)
        self._mask, self._features = cache(_mask_in), cache(read_features)
        listed = sorted(path.iterdir()) if self.by_stem else []
        self.files = [f for f in listed if f.suffix.lower() in MASK_SUFFIXES | VECTOR_SUFFIXES and f.name[0] != "."]
        self._stems: dict[str, list[Path]] = {}
        for file in self.files:
            self._stems.setdefault(file.stem.casefold(), []).append(file)

    def file_for(self, image: Place) -> Path | None:
        if not self.by_stem:
            return self.path
        files = [file for file in self._stems.get(image.stem.casefold(), []) if file.resolve() != image.resolve()]
        if len(files) > 1:
            raise LabelError(f"Both {files[0]} and {files[1]} could be the labels of {image}. Move one away.")
        return files[0] if files else None

    def labels(self, image: Place, own: Grid, grid: Grid) -> Labels | None:
        """On `grid`, which is the image's `own` or that scaled. None where there are none for this image."""
        if (file := self.file_for(image)) is None:
            return None
        served = (own,) if self.by_stem else self._grids
        if file.suffix.lower() not in MASK_SUFFIXES:
            _check_shared(file, served)
            features = self._features(file, served, "polygon", layer=self._layer)
            if features.crs and not own.georeferenced and file.suffix.lower() not in GEOJSON_SUFFIXES:
                raise LabelError(f"{file} is in map coordinates, but {image} has no georeferencing.")
            return of_outlines(features, grid)
        mask = self._mask(file)
        _check_shared(file, [*served, mask.raster.grid] if len(served) > 1 else [])
        mask.has_void |= mask.may_have_void and self._has_void
        covered = mask.placed_for(own, str(image)).outline_in(own.crs)
        if len(served) == 1 and not covered.intersects(shapely.Polygon(own.outline)):
            raise LabelError(
                f"{file} misses {image}: it covers {covered.bounds}, and the image {own.bounds}. "
                "Check that it is the right file, and its coordinate system."
            )
        labels = of_mask(mask, own, str(image), grid)
        return labels if labels.plots.area else None

    @cached_property
    def _has_void(self) -> bool:
        masks = [file for file in self.files if file.suffix.lower() in MASK_SUFFIXES]
        return any(self._mask(file).has_void for file in masks[:_CONSULTED])


def _mask_in(file: Path) -> Mask:
    with Raster(file) as raster:
        raster.sample = raster.sample[:, :0].copy()  # there may be thousands
        return Mask(raster)
