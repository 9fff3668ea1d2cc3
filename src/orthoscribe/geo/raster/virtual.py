"""Mosaics that only refer to their tiles: VRTs and GDAL's tile indexes.

GDAL reads ground that no tile covers as black, and a tile that has gone likewise.
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from rasterio.io import DatasetReader

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster.datasets import open_dataset

_RECTANGLE = ("xOff", "yOff", "xSize", "ySize")
_DEEPEST = 8  # mosaics within mosaics


def uncovered_ground(dataset: DatasetReader) -> shapely.Geometry | None:
    """What no tile covers, in pixels. None if there is no such ground, as in any plain file.

    A mosaic that has lost a tile is refused.
    """
    if dataset.driver not in ("VRT", "GTI"):
        return None
    gaps = shapely.box(0, 0, dataset.width, dataset.height) - _covered(dataset, _DEEPEST)
    return None if gaps.buffer(-0.25).is_empty else gaps


def _covered(dataset: DatasetReader, depth: int) -> shapely.Geometry:
    if not depth:
        raise ImageError(f"{dataset.name} refers to itself, or lies within too many other mosaics.")
    if dataset.driver == "GTI":
        names, footprints = _indexed_tiles(dataset)
    else:
        names, footprints = dataset.files, list(_source_footprints(dataset, depth))
    if missing := [name for name in names if _is_local(name) and not Path(name).exists()]:
        others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise ImageError(
            f"{dataset.name} refers to {missing[0]}{others}, which cannot be found. Put that back, or build the "
            "mosaic again without it."
        )
    return shapely.union_all(footprints) if footprints else shapely.box(0, 0, dataset.width, dataset.height)


def _is_local(name: str) -> bool:
    """Not so for a URL, a file in an archive, or a part of a file such as NETCDF:a.nc:band."""
    return not name.startswith("/vsi") and (Path(name).is_absolute() or ":" not in name)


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
        (x, y), (across, down) = to_corner - from_corner * to_size / from_size, to_size / from_size
        yield shapely.affinity.affine_transform(shown, [across, 0, 0, down, x, y])


def _corner_and_size(rectangle: ElementTree.Element) -> np.ndarray:
    return np.array([rectangle.get(name) for name in _RECTANGLE], float).reshape(2, 2)


def _indexed_tiles(dataset: DatasetReader) -> tuple[list[str], list[shapely.Geometry]]:
    import pyogrio  # slow to import, and few images need it

    from orthoscribe.geo.vector.paths import for_reading

    index, layer, field = Path(dataset.name), None, None
    folder = index.parent
    if index.suffix.lower() == ".gti":  # which is XML that names the index
        settings = ElementTree.parse(index)
        layer, field = settings.findtext("IndexLayer"), settings.findtext("LocationField")
        index = Path(_beside(folder, settings.findtext("IndexDataset", "")))
    stated = pyogrio.read_info(for_reading(index), layer=layer)["layer_metadata"] or {}
    field = field or stated.get("LOCATION_FIELD", "location")
    meta, _, shapes, (locations,) = pyogrio.raw.read(for_reading(index), layer=layer, columns=[field])
    grid = Grid.of(dataset)
    to_map = reprojection(meta["crs"], grid.crs)
    footprints = shapely.transform(shapely.from_wkb(shapes), lambda points: grid.to_pixels(to_map(points)))
    return [_beside(folder, name) for name in locations if name], list(shapely.make_valid(footprints))


def _beside(folder: Path, name: str) -> str:
    """GDAL looks for a relative name beside the index, and then in the working folder."""
    return str(folder / name) if _is_local(name) and (folder / name).exists() else name
