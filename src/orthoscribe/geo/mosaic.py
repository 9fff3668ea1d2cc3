"""A folder of georeferenced tiles, read as one image."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.image import TILE, Image, resampled
from orthoscribe.geo.raster import PROPRIETARY_FORMATS, Raster, open_dataset

IMAGE_SUFFIXES = {".tif", ".tiff", ".jp2", ".jpg", ".jpeg", ".png", ".webp", ".img", ".vrt", *PROPRIETARY_FORMATS}
_OPEN_FILES, _SAMPLED_FILES = 32, 12


def image_files(folder: Path) -> list[Path]:
    """The images directly in a folder, without their sidecars or hidden files."""
    paths = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."]
    if not paths:
        raise ImageError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES - {*PROPRIETARY_FORMATS}))}).")
    return sorted(paths)


def _grid_of(path: Path) -> Grid:
    with open_dataset(path) as dataset:
        return Grid.of(dataset)


def _can_join(grid: Grid) -> bool:
    return grid.georeferenced and not grid.control_points


def adjoining_groups(files: Sequence[Path]) -> list[dict[Path, Grid]]:
    """The files with their grids, in groups that touch or overlap, in one coordinate system, and so form a mosaic."""
    grids = [_grid_of(path) for path in files]
    outlines = [
        shapely.Polygon(grid.outline).buffer(np.ptp(grid.outline, axis=0).max() / max(grid.width, grid.height))
        for grid in grids
    ]
    pairs = shapely.STRtree(outlines).query(outlines, predicate="intersects").T.tolist()
    groups = DisjointSet(range(len(files)))
    for a, b in pairs:
        if _can_join(grids[a]) and _can_join(grids[b]) and grids[a].shares_crs(grids[b]):
            groups.merge(a, b)
    return [{files[index]: grids[index] for index in group} for group in sorted(map(sorted, groups.subsets()))]


def open_image(path: Path, bands: Sequence[str] | None = None) -> Image:
    """Open a file, or a folder as one mosaic."""
    if not path.is_dir():
        return Raster(path, bands)
    files = image_files(path)
    return Mosaic(path, files, bands) if len(files) > 1 else Raster(files[0], bands)


def _spanning(ranges: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


class Mosaic(Image):
    """It has the first file's pixel grid. Where files overlap, the first with data is shown."""

    def __init__(self, folder: Path, files: Sequence[Path], bands: Sequence[str] | None = None) -> None:
        super().__init__()
        self.path, self.files = folder, files
        self._raster = lru_cache(_OPEN_FILES)(lambda index: Raster(files[index], bands))
        self._first = first = self._raster(0)
        self.roles, self.has_overviews = first.roles, first.has_overviews
        # One file's tones will not do: it may be all sea, or all collar.
        tones, stretches = [], defaultdict(list)
        for raster in map(self._raster, range(0, len(files), -(-len(files) // _SAMPLED_FILES))):
            tones += [raster.tones] if raster.has_data else []
            if raster.has_data and raster.stretch:
                stretches[raster.dtype].append(raster.stretch)
        self.tones = _spanning(tones or [first.tones])
        self._stretches = {dtype: _spanning(ranges) for dtype, ranges in stretches.items()}
        outlines = first.grid.to_pixels([self._placed(path).outline for path in files]).round(4)
        low, high = np.floor(outlines.min(axis=(0, 1))), np.ceil(outlines.max(axis=(0, 1)))
        self.grid = first.grid.window(int(low[0]), int(low[1]), *map(int, high - low))
        self._lows, self._highs = outlines.min(axis=1) - low, outlines.max(axis=1) - low

    def _placed(self, path: Path) -> Grid:
        grid = _grid_of(path)
        if not _can_join(grid):
            raise ImageError(f"{path} has no map grid, so it cannot join a mosaic. Open it alone.")
        if not grid.shares_crs(self._first.grid):
            raise ImageError(
                f"{path} is in {grid.crs_name}, but {self._first.path} is in {self._first.grid.crs_name}. "
                "Open them apart, or reproject one with gdalwarp."
            )
        return grid

    def _tile(self, step: int, col: int, row: int) -> np.ndarray:
        corner = np.array([col, row]) * TILE * step
        touched = ((self._highs > corner) & (self._lows < corner + TILE * step)).all(axis=1)
        tile = np.zeros((TILE, TILE, 4), np.uint8)
        for index in np.flatnonzero(touched):
            raster = self._raster(int(index))
            raster.match(self._stretches)
            origin, across, down = raster.grid.to_pixels(self.grid.to_map(corner + step * np.eye(3, 2, -1)))
            part = resampled(raster, np.column_stack([across - origin, down - origin, origin]), TILE, TILE)
            cv2.copyTo(part, ~cv2.extractChannel(tile, 3), tile)
            raster.forget()
        return tile

    def close(self) -> None:
        super().close()
        self._raster.cache_clear()
        self._first.close()
