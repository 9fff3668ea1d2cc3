"""GeoTIFFs, tiled and compressed without loss."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import rasterio
from affine import Affine
from rasterio._err import CPLE_BaseError
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from orthoscribe.files import CUT_SHORT, drafted
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.geo.raster.masks.attribute_tables import SIDECAR, class_table, probability_table, sidecar_with
from orthoscribe.geo.raster.masks.legends import write_colours, write_legend
from orthoscribe.legend import Legend

WriteBlock = Callable[[np.ndarray, int, int], None]
_OVERVIEWS_CACHE = 32 * 2**20  # bytes. Each block is read once, and the workers still hold their memory
_LEAST_SIDE_FOR_OVERVIEWS = 4096  # a GIS draws a smaller raster quickly enough without them
_SMALLEST_OVERVIEW = 256


def sidecars_of(path: Path) -> list[str]:
    """Return the endings of the files that would describe an older raster of that name."""
    return [path.suffix + ending for ending in (SIDECAR, ".ovr", ".msk")]


@contextmanager
def geotiff(
    path: Path,
    grid: Grid,
    count: int,
    dtype: str,
    *,
    nodata: float | None = None,
    sparse: bool = False,
    legend: Legend | None = None,
    colours: Legend | None = None,
    band_names: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
    table: Element | None = None,
    overviews: bool = False,
) -> Iterator[WriteBlock]:
    """Give a function `write(bands, left, top)` that writes (count, rows, cols) values into a new GeoTIFF.

    The file appears only once it is whole, and replaces any of that name. A mask may have a `legend`, or only the
    `colours` of one, which are for viewers and not for our readers. Either gives it an attribute `table` in a sidecar,
    and `overviews`. Only a large raster that is not sparse gets those.
    """
    if shown := legend or colours:
        table, overviews = class_table(shown), True
    georeferencing: dict[str, Any] = {"width": grid.width, "height": grid.height, "crs": grid.crs}
    if grid.control_points:
        to_own = ~Affine(*grid.transform)  # a window's control points are still in the pixels of the whole
        points = []
        for col, row, x, y in grid.control_points:
            own_col, own_row = to_own @ (col, row)
            points.append(GroundControlPoint(own_row, own_col, x, y))
        georeferencing |= {"gcps": points, "crs": grid.crs or CRS()}
    elif grid.georeferenced:
        georeferencing["transform"] = Affine(*grid.transform)
    layout = {
        "driver": "GTiff",
        "tiled": True,
        "compress": "deflate",
        "zlevel": 1,
        "alpha": "unspecified",
        "bigtiff": "if_safer",
        "sparse_ok": sparse,  # blocks that are never written take no room, and read as nodata
    }
    with drafted(path) as draft:
        with ungeoreferenced_allowed():
            dataset = rasterio.open(
                draft.absolute(), "w", count=count, dtype=dtype, nodata=nodata, **georeferencing, **layout
            )

        def write(bands: np.ndarray, left: int, top: int) -> None:
            _, height, width = bands.shape
            try:
                dataset.write(bands, window=Window(left, top, width, height))
            except RasterioIOError as error:
                raise OSError(CUT_SHORT) from error

        with dataset:
            dataset.update_tags(**(tags or {}))
            if legend:
                write_legend(dataset, legend)
            elif colours:
                write_colours(dataset, colours)
            for band, name in enumerate(band_names, 1):
                dataset.set_band_description(band, name)
            yield write
            levels = _build_overviews(dataset) if overviews and not sparse else 0
        if not all(_is_whole(draft, level, sparse=sparse) for level in (None, *range(levels))):
            raise OSError(CUT_SHORT)
        for ending in sidecars_of(path):
            path.with_name(path.stem + ending).unlink(missing_ok=True)
        if table is not None:
            with drafted(path.with_name(path.name + SIDECAR)) as sidecar:
                sidecar.write_bytes(sidecar_with(table))


def probability_geotiff(path: Path, grid: Grid, legend: Legend) -> AbstractContextManager[WriteBlock]:
    """Work as `geotiff` does, for a float32 band of probabilities for each class, with NaN for nodata."""
    names, table = (legend.names, None) if legend.several else ([], probability_table(legend.classes[0].rgb))
    count = len(legend.classes)
    return geotiff(path, grid, count, "float32", nodata=np.nan, band_names=names, table=table, overviews=True)


def _build_overviews(dataset: DatasetWriter) -> int:
    """Return how many there are. They pick pixels, so that a mask gains no value that is of no class."""
    side = max(dataset.shape)
    if side <= _LEAST_SIDE_FOR_OVERVIEWS:
        return 0
    # Half the size would take three quarters of the time and the room, and spare a viewer little.
    factors = [2**level for level in range(2, (side // _SMALLEST_OVERVIEW).bit_length())]
    try:
        with rasterio.Env(GDAL_CACHEMAX=_OVERVIEWS_CACHE):
            dataset.build_overviews(factors, Resampling.nearest)
    except CPLE_BaseError as error:
        raise OSError(CUT_SHORT) from error
    return len(factors)


def _is_whole(path: Path, overview: int | None, *, sparse: bool) -> bool:
    """Whether every block lies within the file. GDAL does not report a full disk when it closes one."""
    level = {} if overview is None else {"overview_level": overview}
    try:
        with ungeoreferenced_allowed():
            dataset = rasterio.open(path.absolute(), georef_sources="NONE", **level)
    except RasterioIOError:
        return False
    with dataset:
        length = path.stat().st_size
        for (row, col), _ in dataset.block_windows(1):  # a block holds all the bands
            offset, size = (
                int(dataset.get_tag_item(f"BLOCK_{item}_{col}_{row}", "TIFF", 1) or 0) for item in ("OFFSET", "SIZE")
            )
            if offset + size > length or not (size or sparse):
                return False
    return True


def write_geotiff(path: Path, bands: np.ndarray, grid: Grid) -> None:
    """Write (bands, rows, cols) values on this grid as a GeoTIFF, which replaces any file of that name."""
    with geotiff(path, grid, len(bands), bands.dtype.name) as write:
        write(bands, 0, 0)
