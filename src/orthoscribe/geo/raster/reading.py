"""One raster file, in any format that GDAL reads."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import rasterio
import rasterio.features
import shapely
from affine import Affine
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.errors import DamagedImageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.places import Location
from orthoscribe.geo.raster.bands import Rendering, band_roles, named_roles, tone_range
from orthoscribe.geo.raster.collars import LOOKED_AT_WHOLE, Collar, find_collars
from orthoscribe.geo.raster.datasets import PAUSES, gdal_message, open_dataset, ungeoreferenced_allowed
from orthoscribe.geo.raster.image import Image, unblended
from orthoscribe.geo.raster.virtual import uncovered_ground

Read = TypeVar("Read")
_SAMPLE_SIDE = 512
_READ_WHOLE_UP_TO = 4096**2


def _picked(dataset: DatasetReader, window: Window, shape: tuple[int, int]) -> np.ndarray:
    """GDAL would shrink JPEG tiles while decoding them, but not while the caller has a file open in rasterio."""
    shrunk = shape != (window.height, window.width)
    with rasterio.Env(GTIFF_IMPLICIT_JPEG_OVR=False) if shrunk else nullcontext():
        return np.asarray(dataset.read(window=window, out_shape=shape))


class Raster(Image):
    """`bands` names each band in order, where the file's tags are wrong. `opener` is for what is not at its path.

    One that is read only in `passing` keeps no tiles, and its `sample` says nothing of its tones. Undeclared `collars`
    are nodata; turn that off for what is no photograph, such as heights.
    """

    def __init__(
        self,
        path: Location,
        bands: Sequence[str] | None = None,
        *,
        passing: bool = False,
        collars: bool = True,
        opener: Callable[[], DatasetReader] | None = None,
    ) -> None:
        super().__init__()
        self.path, self._open, self.keeps_tiles = path, opener or partial(open_dataset, path), not passing
        self._idle: list[DatasetReader] = []
        self._seeks_collars, self._is_at_path = collars, opener is None and isinstance(path, Path)
        with self.dataset() as dataset:
            self.grid = Grid.of(dataset)
            self.format: str = getattr(dataset, "src_dataset", dataset).driver
            self.dtype: str = dataset.dtypes[0]
            self.pages = max(len(dataset.subdatasets), 1)
            self.overview_factor = max(dataset.overviews(1), default=1)
            self.names_bands = bands is None and all(named_roles(dataset))
            self._remote = any(name.startswith(("/vsicurl", "http")) for name in dataset.files or [dataset.name])
            self._uncovered = uncovered_ground(dataset)
            masked = any(MaskFlags.all_valid not in flags for flags in dataset.mask_flag_enums)
            windows = self._sampled()[-1 if passing and ColorInterp.alpha not in dataset.colorinterp else 0 :]
        picks = [(window, self.fetch(partial(_picked, window=window, shape=shape))) for window, shape in windows]
        values = np.hstack([each.reshape(len(each), -1) for _, each in picks])
        self.roles = self.fetch(partial(band_roles, sample=values, given=bands))
        self._declares_nodata = masked or "float" in self.dtype or bool({"alpha", "palette"} & set(self.roles))
        self.natural = self._rendering_for(values[:, :0])  # its tones need the collars, which are sought in its bands
        valid = []
        for window, each in picks:
            data = self.fetch(partial(self._declared_data, window=window, values=each))
            valid.append((data if passing else self._without_collars(data, window, each)).ravel())
        self.sample = values.compress(np.concatenate(valid), axis=1)  # (bands, N) stored data, from all over the image
        self.natural = self._rendering = self._rendering_for(self.sample)
        self.has_data = bool(self.sample.size)

    def _rendering_for(self, sample: np.ndarray) -> Rendering:
        return self.fetch(lambda dataset: Rendering.of(dataset, self.roles, sample))

    @property
    def all_data(self) -> bool:
        """Whether every pixel is sure to be data."""
        return not (self._declares_nodata or self._uncovered or self._collars)

    @cached_property
    def tones(self) -> tuple[float, float]:
        return tone_range(self.natural.of_sample(self.sample)) if self.has_data else (0.0, 255.0)

    @property
    def rasters(self) -> list["Raster"]:
        return [self]

    def restyle(self, style: Callable[["Raster"], Rendering]) -> None:
        """Turn stored values into what `read` gives in another way than the natural one."""
        self._rendering = style(self)
        self.channels = max(len(self._rendering.shown), 3) + 1
        self.forget()

    @contextmanager
    def dataset(self) -> Iterator[DatasetReader]:
        """A handle that no other thread is using, so that a slow overview never holds up a click."""
        try:
            dataset = self._idle.pop()
        except IndexError:
            dataset = self._open()
        try:
            yield dataset
        except RasterioError as error:
            local = isinstance(self.path, Path)
            fault = "is truncated or damaged; copy it again" if local else "stopped answering, or is damaged"
            damage = DamagedImageError(f"{self.path} {fault}. GDAL says: {gdal_message(error, self.path)}")
            damage.path = self.path
            dataset.close()  # it remembers what it failed to read
            raise damage from error if local else None
        finally:
            if not dataset.closed:
                self._idle.append(dataset)

    def fetch(self, read: Callable[[DatasetReader], Read]) -> Read:
        """What `read` gives for a handle. GDAL asks a busy server again, but not one whose reply breaks off."""
        for pause in PAUSES if self._remote else ():
            try:
                with self.dataset() as dataset:
                    return read(dataset)
            except DamagedImageError:
                time.sleep(pause)
        with self.dataset() as dataset:
            return read(dataset)

    def _sampled(self) -> list[tuple[Window, tuple[int, int]]]:
        """Windows that stand for the whole image at a bounded cost. The last pixel shows up a truncated file."""
        width, height = self.grid.width, self.grid.height
        last = (Window(width - 1, height - 1, 1, 1), (1, 1))
        if width * height <= _READ_WHOLE_UP_TO * self.overview_factor**2:
            return [(Window(0, 0, width, height), (min(height, _SAMPLE_SIDE), min(width, _SAMPLE_SIDE))), last]
        side = min(_SAMPLE_SIDE // 8, width, height)
        lefts, tops = (np.linspace(0, length - side, 10, dtype=int)[1:-1] for length in (width, height))
        return [*((Window(left, top, side, side), (side, side)) for top in tops for left in lefts), last]

    def _declared_data(self, dataset: DatasetReader, window: Window, values: np.ndarray) -> np.ndarray:
        """A pixel is nodata only where all its bands are, where a real mask says so, or where a mosaic has no tile."""
        plain = values.dtype.kind != "f" and all(nodata is None for nodata in dataset.nodatavals)
        valid = np.full(values.shape[1:], plain)
        for band, role, nodata in zip(values, self.roles, dataset.nodatavals, strict=True):
            if role != "alpha" and not plain:
                valid |= np.isfinite(band) if nodata is None else np.isfinite(band) & (band != nodata)
        if "alpha" in self.roles:
            valid &= values[self.roles.index("alpha")] > 0
        flags = dataset.mask_flag_enums[0]
        if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
            valid &= dataset.read_masks(1, window=window, out_shape=valid.shape) > 0
        return valid & self.covered(window, valid.shape) if self._uncovered else valid

    def covered(self, window: Window, shape: tuple[int, ...]) -> np.ndarray:
        """Which pixels of a window, picked in this shape, lie on a tile. In a plain file, all do."""
        left, top, width, height = window.flatten()
        gaps = self._uncovered and shapely.clip_by_rect(self._uncovered, left, top, left + width, top + height)
        if not gaps:
            return np.ones(shape, bool)
        to_pixels = Affine(width / shape[1], 0, left, 0, height / shape[0], top)
        with ungeoreferenced_allowed():
            return np.asarray(rasterio.features.geometry_mask([gaps], shape, to_pixels))

    @cached_property
    def _collars(self) -> list[Collar]:
        if not self._seeks_collars:
            return []
        if self._is_at_path and max(self.grid.size) > LOOKED_AT_WHOLE:
            facts = Path(str(self.path)).stat()
            return _collars_of_file(self.path.absolute(), self.roles, facts.st_size, facts.st_mtime_ns)
        return self.seek_collars()

    def seek_collars(self) -> list[Collar]:
        def pick(window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            values, valid = self._declared(window, shape)
            return self.natural.colours(values), valid

        return find_collars(pick, self.grid, self.overview_factor)

    def _without_collars(self, valid: np.ndarray, window: Window, values: np.ndarray) -> np.ndarray:
        for collar in self._collars:
            valid = valid & ~collar.within(self.natural.colours(values), window, self.grid)
        return valid

    def _declared(self, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        def read(dataset: DatasetReader) -> tuple[np.ndarray, np.ndarray]:
            values = _picked(dataset, window, shape)
            return values, self._declared_data(dataset, window, values)

        return self.fetch(read)

    def planes(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """What `read` gives for a window within the image, as (channels, rows, cols) and a mask. It is much quicker."""
        channels, valid = self._rendering.channels(*self.stored(Window(left, top, width, height), (height, width)))
        return np.stack(channels), valid

    def stored(self, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """(bands, rows, cols) as they are in the file, and which pixels hold data."""
        values, valid = self._declared(window, shape)
        return values, self._without_collars(valid, window, values)

    def _pixels(self, step: int, left: int, top: int, width: int, height: int) -> np.ndarray:
        # GDAL would average palette indices and weigh by false alpha, so it only picks pixels. They are averaged here.
        averaged = min(step, 2 if self.overview_factor > 1 else 4)
        picked, x, y = step // averaged, left * step, top * step
        window = Window(x, y, min(width * step, self.grid.width - x), min(height * step, self.grid.height - y))
        rows, cols = max(round(window.height / picked), 1), max(round(window.width / picked), 1)
        rgba = self._rendering.rgba(*self.stored(window, (rows, cols)))
        if (rows, cols) != (height * averaged, width * averaged):
            rgba = np.pad(rgba, [(0, height * averaged - rows), (0, width * averaged - cols), (0, 0)])
        return rgba if averaged == 1 else unblended(cv2.resize(rgba, (width, height), interpolation=cv2.INTER_AREA))

    def close(self) -> None:
        super().close()
        while self._idle:
            self._idle.pop().close()


@lru_cache(64)
def _collars_of_file(path: Path, roles: tuple[str, ...], *version: int) -> list[Collar]:
    """A large file is opened many times, and finding its collars may take a read of it all."""
    with Raster(path, roles, passing=True) as raster:
        return raster.seek_collars()
