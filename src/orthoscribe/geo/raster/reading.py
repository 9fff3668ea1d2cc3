"""One raster file, in any format that GDAL reads."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import rasterio
import shapely
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.geo.area import Area
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.bands import Rendering, band_roles, named_roles, tone_range
from orthoscribe.geo.raster.datasets import open_dataset
from orthoscribe.geo.raster.handles import HandlePool
from orthoscribe.geo.raster.image import TILE, Image, shrunk_to
from orthoscribe.geo.raster.mosaics.virtual import covered_pixels, uncovered_ground
from orthoscribe.geo.raster.nodata.clipping import pieces, spread_over, window_around
from orthoscribe.geo.raster.nodata.collars import UNPROBED_SIDE, Collar, find_collars
from orthoscribe.geo.raster.nodata.declared import declared_valid, may_declare_nodata
from orthoscribe.geo.raster.services.service import bounded

Read = TypeVar("Read")
_SAMPLE_SIDE = 512
_READ_WHOLE_UP_TO = 4096**2


def _read_nearest(dataset: DatasetReader, window: Window, shape: tuple[int, int]) -> np.ndarray:
    """GDAL would shrink JPEG tiles while decoding them, but not while the caller has a file open in rasterio."""
    shrunk = shape != (window.height, window.width)
    with rasterio.Env(GTIFF_IMPLICIT_JPEG_OVR=False) if shrunk else nullcontext():
        return np.asarray(dataset.read(window=window, out_shape=shape))


def _moved(window: Window, across: int, down: int) -> Window:
    return Window(window.col_off + across, window.row_off + down, window.width, window.height)


def _parted_by(area: Area | None, grid: Grid) -> tuple[shapely.Geometry | None, shapely.Geometry | None]:
    """Return the grid's ground within the area and outside it, in pixels. Both are None if none lies outside."""
    if area is None:
        return None, None
    inside = area.in_pixels(grid)
    outside = shapely.box(0, 0, *grid.size) - inside
    return (inside, outside) if outside.area else (None, None)


def _sample_windows(
    grid: Grid, overview_factor: int, inside: shapely.Geometry | None
) -> list[tuple[Window, tuple[int, int]]]:
    """Return windows that stand for the image, or its part `inside` an area, at a bounded cost, each with its shape.

    The last is the image's last pixel, which shows up a truncated file.
    """
    width, height = grid.size
    last = (Window(width - 1, height - 1, 1, 1), (1, 1))
    whole = window_around(inside) if inside else Window(0, 0, width, height)
    if whole.width * whole.height <= _READ_WHOLE_UP_TO * overview_factor**2:
        return [(whole, (min(whole.height, _SAMPLE_SIDE), min(whole.width, _SAMPLE_SIDE))), last]
    side = min(_SAMPLE_SIDE // 8, width, height)
    if inside:
        corners = np.clip(spread_over(inside, 64) - side / 2, 0, (width - side, height - side)).astype(int).tolist()
        return [*((Window(left, top, side, side), (side, side)) for left, top in corners), last]
    lefts, tops = (np.linspace(0, length - side, 10, dtype=int)[1:-1] for length in (width, height))
    return [*((Window(left, top, side, side), (side, side)) for top in tops for left in lefts), last]


class Raster(Image):
    """An image in one file, or at one URL.

    `bands` names each band in order, where the file's tags are wrong. `opener` opens what is not at its path, such as
    an array. Set `single_pass` for work that passes over the image once: it then keeps no tiles, and its `sample` says
    nothing of its tones. Undeclared `collars` are nodata; turn that off for what is no photograph, such as heights.
    Ground outside the `area` is nodata too, and is not read.
    """

    def __init__(
        self,
        path: Location,
        bands: Sequence[str] | None = None,
        *,
        single_pass: bool = False,
        collars: bool = True,
        opener: Callable[[], DatasetReader] | None = None,
        area: Area | None = None,
    ) -> None:
        super().__init__()
        self.path = path = bounded(path, area)
        self.keeps_tiles = not single_pass
        self._seeks_collars = collars
        self._is_at_path = opener is None and isinstance(path, Path)
        self._handles = HandlePool(path, opener or partial(open_dataset, path))
        with self.dataset() as dataset:
            self.grid = Grid.of(dataset)
            self.format: str = getattr(dataset, "src_dataset", dataset).driver
            self.dtype: str = dataset.dtypes[0]
            self.pages = max(len(dataset.subdatasets), 1)
            self.overview_factor = max(dataset.overviews(1), default=1)
            self.names_bands = bands is None and all(named_roles(dataset))
            self._uncovered = uncovered_ground(dataset)
            self._band_count = dataset.count
            self._inside, self._outside = _parted_by(area, self.grid)
            windows = _sample_windows(self.grid, self.overview_factor, self._inside)
            if single_pass and ColorInterp.alpha not in dataset.colorinterp:  # only a sample tells alpha from infrared
                windows = windows[-1:]
        self._take_sample(windows, bands, single_pass=single_pass)

    def _take_sample(
        self, windows: list[tuple[Window, tuple[int, int]]], bands: Sequence[str] | None, *, single_pass: bool
    ) -> None:
        """Find from these windows what the bands are, and how they are shown."""
        parts = [(window, self._read_values(window, shape)) for window, shape in windows]
        values = np.hstack([part.reshape(len(part), -1) for _, part in parts])
        inside = np.concatenate([covered_pixels(self._outside, window, shape).ravel() for window, shape in windows])
        judged = values.compress(inside, axis=1) if self._outside and inside.any() else values
        self.roles = self.fetch(partial(band_roles, sample=judged, given=bands))
        self._declares_nodata = self.fetch(partial(may_declare_nodata, roles=self.roles))
        self.natural = self._rendering_for(values[:, :0])  # its tones need the collars, which are sought in its bands
        masks = []
        for window, part in parts:
            valid = self.fetch(partial(self._declared_valid, window=window, values=part))
            valid &= covered_pixels(self._outside, window, valid.shape)
            if not single_pass:
                valid = self._without_collars(valid, window, part)
            masks.append(valid.ravel())
        self.sample = values.compress(np.concatenate(masks), axis=1)  # (bands, N) stored data, from all over the image
        self.natural = self._rendering = self._rendering_for(self.sample)
        self.has_data = bool(self.sample.size)

    def _rendering_for(self, sample: np.ndarray) -> Rendering:
        return self.fetch(lambda dataset: Rendering.of(dataset, self.roles, sample))

    @property
    def all_data(self) -> bool:
        """Whether every pixel is sure to be data."""
        return not (self._declares_nodata or self._uncovered or self._outside or self._collars)

    @cached_property
    def tones(self) -> tuple[float, float]:
        return tone_range(self.natural.of_sample(self.sample)) if self.has_data else (0.0, 255.0)

    @property
    def rasters(self) -> list["Raster"]:
        """The files that stand for the image, as in a `Mosaic`. Here that is only itself."""
        return [self]

    def restyle(self, style: Callable[["Raster"], Rendering]) -> None:
        """Make `read` use the rendering that `style` gives for this raster, in place of the natural one."""
        self._rendering = style(self)
        self.channels = max(len(self._rendering.shown), 3) + 1
        self.forget()

    def dataset(self) -> AbstractContextManager[DatasetReader]:
        """Lend a rasterio handle that no other thread is using, for the length of a `with` block."""
        return self._handles.borrow()

    def fetch(self, read: Callable[[DatasetReader], Read]) -> Read:
        """Return what `read` gives for a handle. A read from a server is tried again if it fails."""
        return self._handles.fetch(read)

    def _declared_valid(self, dataset: DatasetReader, window: Window, values: np.ndarray) -> np.ndarray:
        valid = declared_valid(dataset, self.roles, window, values)
        return valid & self.covered(window, valid.shape) if self._uncovered else valid

    def covered(self, window: Window, shape: tuple[int, ...]) -> np.ndarray:
        """Return which pixels of a window, read at this (rows, cols) shape, lie on a tile. In a plain file, all do."""
        return covered_pixels(self._uncovered, window, shape)

    @cached_property
    def _collars(self) -> list[Collar]:
        if not self._seeks_collars:
            return []
        if self._is_at_path and self._inside is None and max(self.grid.size) > UNPROBED_SIDE:
            status = Path(str(self.path)).stat()
            return _collars_of_file(self.path.absolute(), self.roles, status.st_size, status.st_mtime_ns)
        return self.find_collars()

    def find_collars(self) -> list[Collar]:
        """Search the image for undeclared collars, without using any earlier search."""

        def read(window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            values, valid = self._read_declared(_moved(window, searched.col_off, searched.row_off), shape)
            return self.natural.colours(values), valid

        searched, grid = self._searched
        return find_collars(read, grid, self.overview_factor)

    @cached_property
    def _searched(self) -> tuple[Window, Grid]:
        """The window in which collars are sought, and its grid."""
        window = window_around(self._inside) if self._inside else Window(0, 0, *self.grid.size)
        return window, self.grid.window(*window.flatten())

    def _without_collars(self, valid: np.ndarray, window: Window, values: np.ndarray) -> np.ndarray:
        for collar in self._collars:
            searched, grid = self._searched
            within = _moved(window, -searched.col_off, -searched.row_off)
            valid = valid & ~collar.within(self.natural.colours(values), within, grid)
        return valid

    def _read_values(self, window: Window, shape: tuple[int, int]) -> np.ndarray:
        """They are 0 far outside the area."""
        if self._outside is None or (inside := covered_pixels(self._outside, window, shape)).all():
            return self.fetch(partial(_read_nearest, window=window, shape=shape))
        values = np.zeros((self._band_count, *shape), self.dtype)
        for piece, place in pieces(window, inside):
            values[:, *place] = self.fetch(partial(_read_nearest, window=piece, shape=inside[place].shape))
        return values

    def _read_declared(self, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        if self._outside is not None:
            values = self._read_values(window, shape)
            valid = covered_pixels(self._outside, window, shape)
            if valid.any():
                valid &= self.fetch(partial(self._declared_valid, window=window, values=values))
            return values, valid

        def read(dataset: DatasetReader) -> tuple[np.ndarray, np.ndarray]:
            values = _read_nearest(dataset, window, shape)
            return values, self._declared_valid(dataset, window, values)

        return self.fetch(read)

    def planes(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Return what `read` would for a window within the image, but much more quickly.

        The result is (channels, height, width) bytes and a (height, width) mask, which is True for data.
        """
        channels, valid = self._rendering.channels(*self.stored(Window(left, top, width, height), (height, width)))
        return np.stack(channels), valid

    def stored(self, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Return a window's (bands, rows, cols) values as stored, and which (rows, cols) hold data.

        If `shape` is not the window's own, the nearest pixels are taken.
        """
        values, valid = self._read_declared(window, shape)
        return values, self._without_collars(valid, window, values)

    def share_of_data(self) -> float:
        """Return the share of its pixels that hold data, from a sample that misses no gap as large as a tile."""
        cols, rows = (max(side // TILE + 1, min(side, 2 * _SAMPLE_SIDE)) for side in self.grid.size)
        return float(self.stored(Window(0, 0, *self.grid.size), (rows, cols))[1].mean())

    def _pixels(self, step: int, left: int, top: int, width: int, height: int) -> np.ndarray:
        # GDAL would average palette indices and weigh by false alpha, so it only picks pixels. They are averaged here.
        averaged = min(step, 2 if self.overview_factor > 1 else 4)
        stride = step // averaged
        x, y = left * step, top * step
        window = Window(x, y, min(width * step, self.grid.width - x), min(height * step, self.grid.height - y))
        rows, cols = max(round(window.height / stride), 1), max(round(window.width / stride), 1)
        rgba = self._rendering.rgba(*self.stored(window, (rows, cols)))
        if (rows, cols) != (height * averaged, width * averaged):
            rgba = np.pad(rgba, [(0, height * averaged - rows), (0, width * averaged - cols), (0, 0)])
        return shrunk_to(rgba, width, height)

    def close(self) -> None:
        super().close()
        self._handles.close()


@lru_cache(64)
def _collars_of_file(path: Path, roles: tuple[str, ...], *version: int) -> list[Collar]:
    """A large file is opened many times, and finding its collars may take a read of it all."""
    with Raster(path, roles, single_pass=True) as raster:
        return raster.find_collars()
