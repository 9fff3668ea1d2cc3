"""GeoTIFFs, tiled and compressed without loss."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.errors import RasterioIOError
from rasterio.windows import Window

from orthoscribe.files import CUT_SHORT, drafted
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.geo.raster.masks.legends import write_legend
from orthoscribe.legend import Legend


def sidecars_of(path: Path) -> list[str]:
    """Return the endings of the files that would describe an older raster of that name."""
    return [path.suffix + ending for ending in (".aux.xml", ".ovr", ".msk")]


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
    band_names: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
) -> Iterator[Callable[[np.ndarray, int, int], None]]:
    """Give a function `write(bands, left, top)` that writes (count, rows, cols) values into a new GeoTIFF.

    The file appears only once it is whole, and replaces any of that name. A mask may have a `legend`.
    """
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
            for band, name in enumerate(band_names, 1):
                dataset.set_band_description(band, name)
            yield write
        if not _is_whole(draft, sparse=sparse):
            raise OSError(CUT_SHORT)
        for ending in sidecars_of(path):
            path.with_name(path.stem + ending).unlink(missing_ok=True)


def _is_whole(path: Path, *, sparse: bool) -> bool:
    """Whether every block lies within the file. GDAL does not report a full disk when it closes one."""
    try:
        with ungeoreferenced_allowed():
            dataset = rasterio.open(path.absolute(), georef_sources="NONE")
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
