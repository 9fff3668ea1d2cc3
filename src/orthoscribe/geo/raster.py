"""One raster file, in any format that GDAL reads."""

import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.errors import DamagedImageError, ImageError
from orthoscribe.geo.bands import Rendering, band_roles, tone_range
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.image import Image, unblended
from orthoscribe.geo.places import Place, Url

PROPRIETARY_FORMATS = {".sid": "MrSID", ".ecw": "ECW"}
_MOST_BANDS = 512
_SAMPLE_SIDE = 512
_READ_WHOLE_UP_TO = 4096**2
_OPENING = threading.Lock()  # warning filters belong to the whole process

if "GDAL_CACHEMAX" not in os.environ:
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", 256 * 2**20)  # the default is 5% of the machine's memory


@contextmanager
def ungeoreferenced_allowed() -> Iterator[None]:
    with _OPENING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


def _fetched(url: Url) -> DatasetReader:
    # What GDAL remembers of an address may be of an older file.
    with rasterio.Env(CPL_VSIL_CURL_NON_CACHED=url.for_gdal, GDAL_HTTP_CONNECTTIMEOUT=20):
        try:
            return rasterio.open(url.for_gdal)
        except RasterioError as error:
            raise ImageError(
                f"{url} could not be read as an image. Check the address, and that its server answers requests for "
                f"ranges. GDAL says: {_said(error, url)}"
            ) from None


def _said(error: RasterioError, path: Place) -> str:
    """GDAL's own words, without the keys that a URL may hold."""
    words = str(error.__cause__ or error)
    return re.sub(r"\S*(vsicurl|://|\?)\S*", "the file", words) if isinstance(path, Url) else words


def open_dataset(path: Place) -> DatasetReader:
    if isinstance(path, Path) and not path.exists():
        raise ImageError(f"{path} does not exist.")
    try:
        with ungeoreferenced_allowed():
            dataset = rasterio.open(path.absolute()) if isinstance(path, Path) else _fetched(path)
    except UnicodeEncodeError as error:
        raise ImageError(f"The name of {path} is not in UTF-8, so it cannot be opened. Rename it.") from error
    except RasterioError as error:
        if name := PROPRIETARY_FORMATS.get(path.suffix.lower()):
            raise ImageError(
                f"{path} is in the {name} format, which needs its maker's decoder. Convert it to GeoTIFF in a QGIS "
                f'that opens it (Export, Save As), or with its GDAL: gdal_translate -of COG "{path.name}" photo.tif'
            ) from error
        raise ImageError(f"{path} is not an image, or is damaged: {error}") from error
    if not dataset.count or len(set(dataset.dtypes)) > 1 or "complex" in dataset.dtypes[0]:
        held = (
            f"bands of {', '.join(dataset.dtypes)}" if dataset.count else ", ".join(dataset.subdatasets) or "no bands"
        )
        dataset.close()
        raise ImageError(f"{path} is not one picture: it holds {held}. Extract one with gdal_translate.")
    if (count := dataset.count) > _MOST_BANDS:
        dataset.close()
        raise ImageError(f"{path} has {count} bands, and the limit is {_MOST_BANDS}. Pick some with gdal_translate -b.")
    return dataset


def _picked(dataset: DatasetReader, window: Window, shape: tuple[int, int]) -> np.ndarray:
    """GDAL would shrink JPEG tiles while decoding them, but not while the caller has a file open in rasterio."""
    shrunk = shape != (window.height, window.width)
    with rasterio.Env(GTIFF_IMPLICIT_JPEG_OVR=False) if shrunk else nullcontext():
        return np.asarray(dataset.read(window=window, out_shape=shape))


class Raster(Image):
    """`bands` names each band in order, where the file's tags are wrong. `opener` is for what is not at its path.

    One that is read only in `passing` keeps no tiles, and its `sample` says nothing of its tones.
    """

    def __init__(
        self,
        path: Place,
        bands: Sequence[str] | None = None,
        *,
        passing: bool = False,
        opener: Callable[[], DatasetReader] | None = None,
    ) -> None:
        super().__init__()
        self.path, self._open, self.keeps_tiles = path, opener or partial(open_dataset, path), not passing
        self._idle: list[DatasetReader] = []
        with self.dataset() as dataset:
            self.grid = Grid.of(dataset)
            self.format: str = dataset.driver
            self.dtype: str = dataset.dtypes[0]
            self.pages = max(len(dataset.subdatasets), 1)
            self.overview_factor = max(dataset.overviews(1), default=1)
            windows = self._sampled()[-1 if passing and ColorInterp.alpha not in dataset.colorinterp else 0 :]
            samples = [(window, _picked(dataset, window, shape)) for window, shape in windows]
            self.roles = band_roles(dataset, np.hstack([v.reshape(dataset.count, -1) for _, v in samples]), bands)
            valid = np.concatenate([self._valid(dataset, window, values).ravel() for window, values in samples])
            # (bands, N) stored values of data, spread over the image
            self.sample = np.hstack([v.reshape(dataset.count, -1) for _, v in samples]).compress(valid, axis=1)
            self.natural = self._rendering = Rendering.of(dataset, self.roles, self.sample)
            masked = any(MaskFlags.all_valid not in flags for flags in dataset.mask_flag_enums)
            self.all_data = not (masked or "float" in self.dtype or {"alpha", "palette"} & set(self.roles))
        self.has_data = bool(self.sample.size)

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
            damage = DamagedImageError(f"{self.path} {fault}. GDAL says: {_said(error, self.path)}")
            damage.path = self.path
            raise damage from error if local else None
        finally:
            self._idle.append(dataset)

    def _sampled(self) -> list[tuple[Window, tuple[int, int]]]:
        """Windows that stand for the whole image at a bounded cost. The last pixel shows up a truncated file."""
        width, height = self.grid.width, self.grid.height
        last = (Window(width - 1, height - 1, 1, 1), (1, 1))
        if width * height <= _READ_WHOLE_UP_TO * self.overview_factor**2:
            return [(Window(0, 0, width, height), (min(height, _SAMPLE_SIDE), min(width, _SAMPLE_SIDE))), last]
        side = min(_SAMPLE_SIDE // 8, width, height)
        lefts, tops = (np.linspace(0, length - side, 10, dtype=int)[1:-1] for length in (width, height))
        return [*((Window(left, top, side, side), (side, side)) for top in tops for left in lefts), last]

    def _valid(self, dataset: DatasetReader, window: Window, values: np.ndarray) -> np.ndarray:
        """A pixel is nodata only where all its bands are, or where a real mask says so."""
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
        return valid

    def planes(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """What `read` gives for a window within the image, as (channels, rows, cols) and a mask. It is much quicker."""
        channels, valid = self._rendering.channels(*self.stored(Window(left, top, width, height), (height, width)))
        return np.stack(channels), valid

    def stored(self, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """(bands, rows, cols) as they are in the file, and which pixels hold data."""
        with self.dataset() as dataset:
            values = _picked(dataset, window, shape)
            return values, self._valid(dataset, window, values)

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
