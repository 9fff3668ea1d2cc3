"""Mosaics that only refer to their tiles: VRTs and GDAL's tile indexes.

GDAL reads ground that no tile covers as black, and a tile that has gone likewise.
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio.features
import shapely
from affine import Affine
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster.datasets import open_dataset, ungeoreferenced_allowed
from orthoscribe.geo.raster.mosaics.members import VIRTUAL_DRIVERS, is_plain_path, read_tile_index

_RECTANGLE = ("xOff", "yOff", "xSize", "ySize")
_MAX_DEPTH = 8  # mosaics within mosaics


def uncovered_ground(dataset: DatasetReader) -> shapely.Geometry | None:
    """Return the ground that no tile covers, in pixels, or None if there is none, as in any plain file.

    A mosaic that has lost a tile raises an `ImageError`.
    """
    if dataset.driver not in VIRTUAL_DRIVERS:
        return None
    gaps = shapely.box(0, 0, dataset.width, dataset.height) - _covered(dataset, _MAX_DEPTH)
    return None if gaps.buffer(-0.25).is_empty else gaps


def covered_pixels(uncovered: shapely.Geometry | None, window: Window, shape: tuple[int, ...]) -> np.ndarray:
    """Return which pixels of a window, read at this (rows, cols) shape, lie outside the `uncovered_ground`."""
    left, top, width, height = window.flatten()
    gaps = uncovered and shapely.clip_by_rect(uncovered, left, top, left + width, top + height)
    if not gaps:
        return np.ones(shape, bool)
    to_pixels = Affine(width / shape[1], 0, left, 0, height / shape[0], top)
    with ungeoreferenced_allowed():
        return np.asarray(rasterio.features.geometry_mask([gaps], shape, to_pixels))


def _covered(dataset: DatasetReader, depth: int) -> shapely.Geometry:
    if not depth:
        raise ImageError(f"{dataset.name} refers to itself, or lies within too many other mosaics.")
    if dataset.driver == "GTI":
        names, footprints = _indexed_tiles(dataset)
    else:
        names, footprints = dataset.files, list(_source_footprints(dataset, depth))
    if missing := [name for name in names if is_plain_path(name) and not Path(name).exists()]:
        others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise ImageError(
            f"{dataset.name} refers to {missing[0]}{others}, which cannot be found. Put that back, or build the "
            "mosaic again without it."
        )
    return shapely.union_all(footprints) if footprints else shapely.box(0, 0, dataset.width, dataset.height)


def _source_footprints(dataset: DatasetReader, depth: int) -> Iterator[shapely.Geometry]:
    for text in dataset.tags(1, ns="vrt_sources").values():
        source = ElementTree.fromstring(text)
        taken, placed, name = source.find("SrcRect"), source.find("DstRect"), source.find("SourceFilename")
        if taken is None or placed is None or name is None:
            yield shapely.box(0, 0, dataset.width, dataset.height)
            continue
        from_corner, from_size = _corner_and_size(taken)
        to_corner, to_size = _corner_and_size(placed)
        shown = shapely.box(*from_corner, *(from_corner + from_size))
        path = (Path(dataset.name).parent if name.get("relativeToVRT") == "1" else Path()) / (name.text or "")
        if path.suffix.lower() == ".vrt" and path.is_file():
            with open_dataset(path) as inner:
                shown &= _covered(inner, depth - 1)
        x, y = to_corner - from_corner * to_size / from_size
        across, down = to_size / from_size
        yield shapely.affinity.affine_transform(shown, [across, 0, 0, down, x, y])


def _corner_and_size(rectangle: ElementTree.Element) -> np.ndarray:
    return np.array([rectangle.get(name) for name in _RECTANGLE], float).reshape(2, 2)


def _indexed_tiles(dataset: DatasetReader) -> tuple[list[str], list[shapely.Geometry]]:
    """Return the names of a tile index's tiles, and their footprints in its pixels."""
    index = read_tile_index(Path(dataset.name))
    grid = Grid.of(dataset)
    to_map = reprojection(index.crs, grid.crs)
    footprints = shapely.transform(shapely.from_wkb(index.footprints), lambda points: grid.to_pixels(to_map(points)))
    return index.names, list(shapely.make_valid(footprints))
