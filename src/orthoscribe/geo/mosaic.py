"""A folder of georeferenced tiles, read as one image."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import shapely

from orthoscribe.errors import ImageError
from orthoscribe.geo.bands import Rendering
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.image import TILE, Image, resampled
from orthoscribe.geo.raster import PROPRIETARY_FORMATS, Raster, open_dataset
from orthoscribe.grouping import linked_groups

IMAGE_SUFFIXES = {".tif", ".tiff", ".jp2", ".jpg", ".jpeg", ".png", ".webp", ".img", ".vrt", *PROPRIETARY_FORMATS}
_OPEN_FILES, _SAMPLED_FILES = 32, 12
_REPEAT = 0.9  # of a file's ground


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


def adjoining_groups(files: Sequence[Path], *, one_resolution: bool = False) -> list[dict[Path, Grid]]:
    """The files with their grids, in groups that touch or overlap, in one coordinate system, and so form a mosaic.

    Where one file repeats another's ground, as two years' surveys do, each of their group stands alone.
    """
    grids = [_grid_of(path) for path in files]
    outlines = shapely.polygons([grid.outline for grid in grids])
    pixels = np.sqrt(shapely.area(outlines) / [grid.width * grid.height for grid in grids])
    links = [
        (a, b)
        for a, b in shapely.STRtree(outlines).query(outlines, "dwithin", 2 * pixels).T.tolist()
        if a < b and _can_join(grids[a]) and _can_join(grids[b]) and grids[a].shares_crs(grids[b])
        if not one_resolution or abs(np.log(pixels[a] / pixels[b])) < 0.05
    ]
    repeats = {a for a, b in links if (outlines[a] & outlines[b]).area > _REPEAT * shapely.area(outlines[[a, b]]).min()}
    groups = linked_groups(len(files), links)
    groups = [part for group in groups for part in ([[each] for each in group] if repeats & set(group) else [group])]
    return [{files[index]: grids[index] for index in group} for group in groups]


def open_image(path: Path, bands: Sequence[str] | None = None) -> "Raster | Mosaic":
    """Open a file, or a folder as one mosaic."""
    return open_files(path, image_files(path) if path.is_dir() else [path], bands)


def open_files(folder: Path, files: Sequence[Path], bands: Sequence[str] | None = None) -> "Raster | Mosaic":
    return Mosaic(folder, files, bands) if len(files) > 1 else Raster(files[0], bands)


def _spanning(ranges: Sequence[tuple[float, ...]]) -> tuple[float, float]:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _matched(stretches: Mapping[str, tuple[float, float]], raster: Raster) -> Rendering:
    """With the black and white of its data type, so that the tiles match."""
    natural = raster.natural
    return replace(natural, tones=stretches.get(raster.dtype, natural.tones)) if natural.tones else natural


class Mosaic(Image):
    """It has the first file's pixel grid. Where files overlap, the first with data is shown."""

    def __init__(self, folder: Path, files: Sequence[Path], bands: Sequence[str] | None = None) -> None:
        super().__init__()
        self.path, self.files = folder, files
        self._raster = lru_cache(_OPEN_FILES)(lambda index: Raster(files[index], bands))
        self._first = first = self._raster(0)
        self.roles, self.has_overviews = first.roles, first.has_overviews
        # One file's tones will not do: it may be all sea, or all collar.
        self.rasters = [self._raster(index) for index in range(0, len(files), -(-len(files) // _SAMPLED_FILES))]
        stretches = defaultdict(list)
        for raster in self.rasters:
            if raster.has_data and raster.natural.tones:
                stretches[raster.dtype].append(raster.natural.tones)
        self._style: Callable[[Raster], Rendering] = partial(
            _matched, {dtype: _spanning(ranges) for dtype, ranges in stretches.items()}
        )
        outlines = first.grid.to_pixels([self._placed(path).outline for path in files]).round(4)
        low, high = np.floor(outlines.min(axis=(0, 1))), np.ceil(outlines.max(axis=(0, 1)))
        self.grid = first.grid.window(int(low[0]), int(low[1]), *map(int, high - low))
        self._lows, self._highs = outlines.min(axis=1) - low, outlines.max(axis=1) - low

    @cached_property
    def tones(self) -> tuple[float, float]:
        return _spanning([raster.tones for raster in self.rasters if raster.has_data] or [self._first.tones])

    def restyle(self, style: Callable[[Raster], Rendering]) -> None:
        """As for a `Raster`, for each of the files."""
        self._first.restyle(style)
        self._style, self.channels = style, self._first.channels
        self.forget()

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
        tile = np.zeros((TILE, TILE, self.channels), np.uint8)
        for index in np.flatnonzero(touched):
            raster = self._raster(int(index))
            raster.restyle(self._style)
            origin, across, down = raster.grid.to_pixels(self.grid.to_map(corner + step * np.eye(3, 2, -1)))
            part = resampled(raster, np.column_stack([across - origin, down - origin, origin]), TILE, TILE)
            cv2.copyTo(part, cv2.bitwise_not(cv2.extractChannel(tile, self.channels - 1)), tile)
            raster.forget()
        return tile

    def close(self) -> None:
        super().close()
        self._raster.cache_clear()
        for raster in self.rasters:
            raster.close()
