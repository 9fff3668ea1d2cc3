"""A folder of georeferenced tiles, read as one image."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import shapely

from orthoscribe.errors import ImageError
from orthoscribe.geo.area import Area
from orthoscribe.geo.folders import files_under
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.bands import Rendering
from orthoscribe.geo.raster.datasets import PROPRIETARY_FORMATS, open_dataset
from orthoscribe.geo.raster.image import Image, resample
from orthoscribe.geo.raster.mosaics.strays import Strays, strays_among_heights, strays_among_images, strays_among_tiles
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.grouping import linked_groups

IMAGE_SUFFIXES = {".tif", ".tiff", ".jp2", ".jpg", ".jpeg", ".png", ".webp", ".img", ".vrt", *PROPRIETARY_FORMATS}
_OPEN_FILES = 32
_SAMPLED_FILES = 12
_CORNER = 32  # pixels of border


def split_off_strays(folder: Path, strays_among: Callable[[Sequence[Path]], Strays]) -> tuple[list[Path], Strays]:
    """Sort the rasters in a folder and its subfolders into those that belong there, and the strays."""
    if not (paths := files_under(folder, IMAGE_SUFFIXES)):
        raise ImageError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES - {*PROPRIETARY_FORMATS}))}).")
    strays = strays_among(paths)
    return [path for path in paths if path not in strays], strays


def image_files(folder: Path) -> list[Path]:
    """List the images in a folder and its subfolders, without the masks, height models and overviews among them."""
    return split_off_strays(folder, strays_among_images)[0]


def tile_files(source: Location) -> Sequence[Location]:
    """List the tiles of imagery in a folder and its subfolders, or else the one file."""
    return _files_of(source, strays_among_tiles)


def height_files(source: Location) -> Sequence[Location]:
    """List the tiles of a height model in a folder and its subfolders, or else the one file."""
    return _files_of(source, strays_among_heights)


def _files_of(source: Location, strays_among: Callable[[Sequence[Path]], Strays]) -> Sequence[Location]:
    return split_off_strays(source, strays_among)[0] if isinstance(source, Path) and source.is_dir() else [source]


def grid_of(path: Location) -> Grid:
    """Return a raster's grid, from its header alone."""
    with open_dataset(path) as dataset:
        return Grid.of(dataset)


def _can_join(grid: Grid) -> bool:
    return grid.georeferenced and not grid.control_points


def adjoining_groups(grids: Sequence[Grid], *, one_resolution: bool = False) -> list[list[int]]:
    """Group the indices of the grids that share a border or overlap in one coordinate system, and so form a mosaic.

    A grid that joins no other is a group by itself. With `one_resolution`, neighbours' pixel sizes must be within 5%.
    """
    outlines = shapely.polygons([grid.outline for grid in grids])
    pixels = np.sqrt(shapely.area(outlines) / [grid.width * grid.height for grid in grids])
    pairs = shapely.STRtree(outlines).query(outlines, "dwithin", 2 * pixels)
    pairs = pairs[:, pairs[0] < pairs[1]]
    # Nothing runs on across a mere corner, and the empty ground beside it would cost work.
    shared = shapely.intersection(shapely.buffer(outlines, 2 * pixels)[pairs[0]], outlines[pairs[1]])
    borders = shapely.length(shared) / 2 / pixels[pairs[0]]
    links = [
        (a, b)
        for (a, b), border in zip(pairs.T.tolist(), borders, strict=True)
        if border > min(_CORNER, *grids[a].size, *grids[b].size)
        if _can_join(grids[a]) and _can_join(grids[b]) and grids[a].shares_crs(grids[b])
        if not one_resolution or abs(np.log(pixels[a] / pixels[b])) < 0.05
    ]
    return linked_groups(len(grids), links)


def open_image(path: Location, bands: Sequence[str] | None = None) -> "Raster | Mosaic":
    """Open a file, or a folder as one mosaic.

    If the folder has images of its own, those in its subfolders are shown only if they can join them.
    """
    files = tile_files(path)
    own = [file for file in files if isinstance(file, Path) and file.parent == path]
    if own and len(own) < len(files):
        first = grid_of(own[0])
        files = [*own, *(file for file in files[len(own) :] if _joins(file, first))]
    return open_files(path, files, bands)


def _joins(file: Location, first: Grid) -> bool:
    with suppress(ImageError):
        if _can_join(first):
            grid = grid_of(file)
            return _can_join(grid) and grid.shares_crs(first)
    return False


def open_files(
    folder: Location, files: Sequence[Location], bands: Sequence[str] | None = None, area: Area | None = None
) -> "Raster | Mosaic":
    """Open one file as a raster, or several as a mosaic that messages call `folder`. Outside `area` is no data."""
    return Mosaic(folder, files, bands, area) if len(files) > 1 else Raster(files[0], bands, area=area)


def _overall_range(ranges: Sequence[tuple[float, ...]]) -> tuple[float, float]:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _with_shared_tones(stretches: Mapping[str, tuple[float, float]], raster: Raster) -> Rendering:
    """With the black and white of its data type, so that the tiles match."""
    natural = raster.natural
    return replace(natural, tones=stretches.get(raster.dtype, natural.tones)) if natural.tones else natural


class Mosaic(Image):
    """Several files as one image, on the first file's pixel grid. Where they overlap, the first with data is shown."""

    def __init__(
        self, folder: Location, files: Sequence[Location], bands: Sequence[str] | None = None, area: Area | None = None
    ) -> None:
        super().__init__()
        self.path = folder
        self.files = files
        self._open = partial(Raster, bands=bands, area=area)
        self._raster = lru_cache(_OPEN_FILES)(self._open_member)
        # One file's tones will not do: it may be all sea, or all collar.
        self._stride = math.ceil(len(files) / _SAMPLED_FILES)
        self.rasters = [self._open(path) for path in files[:: self._stride]]
        self._first = first = self.rasters[0]
        self.roles, self.overview_factor = first.roles, first.overview_factor
        stretches = defaultdict(list)
        for raster in self.rasters:
            if raster.has_data and raster.natural.tones:
                stretches[raster.dtype].append(raster.natural.tones)
        self._style: Callable[[Raster], Rendering] = partial(
            _with_shared_tones, {dtype: _overall_range(ranges) for dtype, ranges in stretches.items()}
        )
        outlines = first.grid.to_pixels([self._checked_grid(path).outline for path in files]).round(4)
        low, high = np.floor(outlines.min(axis=(0, 1))), np.ceil(outlines.max(axis=(0, 1)))
        self.grid = first.grid.window(int(low[0]), int(low[1]), *map(int, high - low))
        self._lows, self._highs = outlines.min(axis=1) - low, outlines.max(axis=1) - low

    @cached_property
    def tones(self) -> tuple[float, float]:
        return _overall_range([raster.tones for raster in self.rasters if raster.has_data] or [self._first.tones])

    def restyle(self, style: Callable[[Raster], Rendering]) -> None:
        """Make `read` use the rendering that `style` gives for each file, in place of the natural one."""
        self._first.restyle(style)
        self._style, self.channels = style, self._first.channels
        self.forget()

    def _open_member(self, index: int) -> Raster:
        sampled, skipped = divmod(index, self._stride)
        # A sampled file is open already, and GDAL may still have what it decoded for the sample.
        raster = self._open(self.files[index], single_pass=True) if skipped else self.rasters[sampled]
        if raster.natural.tones and not any(
            each.dtype == raster.dtype and each.has_data and each.natural.tones for each in self.rasters
        ):
            raster = self._open(raster.path)  # no sampled file can give it its black and white
        raster.keeps_tiles = False
        return raster

    def _checked_grid(self, path: Location) -> Grid:
        grid = grid_of(path)
        if not _can_join(grid):
            raise ImageError(f"{path} has no map grid, so it cannot join a mosaic. Open it alone.")
        if not grid.shares_crs(self._first.grid):
            raise ImageError(
                f"{path} is in {grid.crs_name}, but {self._first.path} is in {self._first.grid.crs_name}. "
                "Open them apart, or reproject one with gdalwarp."
            )
        return grid

    def _pixels(self, step: int, left: int, top: int, width: int, height: int) -> np.ndarray:
        corner, size = np.array([left, top]), np.array([width, height])
        lows = np.maximum(np.floor(self._lows / step).astype(int) - corner, 0)
        highs = np.minimum(np.ceil(self._highs / step).astype(int) - corner, size)
        pixels = np.zeros((height, width, self.channels), np.uint8)
        for index in np.flatnonzero((highs > lows).all(axis=1)).tolist():
            (x, y), (right, bottom) = lows[index].tolist(), highs[index].tolist()
            raster = self._raster(index)
            filled = pixels[y:bottom, x:right]
            raster.restyle(self._style)
            unit_steps = corner + lows[index] + np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
            origin, across, down = raster.grid.to_pixels(self.grid.to_map(step * unit_steps))
            matrix = np.column_stack([across - origin, down - origin, origin])
            if np.abs(matrix[:, :2] - np.eye(2)).max() * max(raster.grid.size) < 0.1:
                # Off the grid by part of a pixel. Blending would dull the texture that models rely on.
                matrix = np.column_stack([np.eye(2), np.floor(origin + 0.499)])
            part = resample(raster, matrix, right - x, bottom - y)
            filled[:] = cv2.copyTo(filled, cv2.extractChannel(filled, self.channels - 1), part)
        return pixels

    def close(self) -> None:
        super().close()
        self._raster.cache_clear()
        for raster in self.rasters:
            raster.close()
