"""One raster file, in any format that GDAL reads."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.errors import ImageError
from orthoscribe.geo.bands import Rendering, band_roles, tone_range
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.image import TILE, Image, unblended

PROPRIETARY_FORMATS = {".sid": "MrSID", ".ecw": "ECW"}
_SAMPLE_SIDE = 512
_READ_WHOLE_UP_TO = 4096**2
_OPENING = threading.Lock()  # warning filters belong to the whole process

if "GDAL_CACHEMAX" not in os.environ:
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", 256 * 2**20)  # the default is 5% of the machine's memory


@contextmanager
def ungeoreferenced_allowed() -> Iterator[None]:
    with _OPENING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


def open_dataset(path: Path) -> DatasetReader:
    if not path.exists():
        raise ImageError(f"{path} does not exist.")
    try:
        with ungeoreferenced_allowed():
            dataset = rasterio.open(path.absolute())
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
    return dataset


def _picked(dataset: DatasetReader, window: Window, shape: tuple[int, int]) -> np.ndarray:
    """GDAL would shrink JPEG tiles while decoding them, but not while the caller has a file open in rasterio."""
    shrunk = shape != (window.height, window.width)
    with rasterio.Env(GTIFF_IMPLICIT_JPEG_OVR=False) if shrunk else nullcontext():
        return np.asarray(dataset.read(window=window, out_shape=shape))


class Raster(Image):
    """`bands` names each band in order, where the file's tags are wrong. `opener` is for what is not at its path."""

    def __init__(
        self, path: Path, bands: Sequence[str] | None = None, *, opener: Callable[[], DatasetReader] | None = None
    ) -> None:
        super().__init__()
        self.path, self._open = path, opener or partial(open_dataset, path)
        self._idle: list[DatasetReader] = []
        with self.dataset() as dataset:
            self.grid = Grid.of(dataset)
            self.format: str = dataset.driver
            self.dtype: str = dataset.dtypes[0]
            self.pages = max(len(dataset.subdatasets), 1)
            self.has_overviews = bool(dataset.overviews(1))
            samples = [(window, _picked(dataset, window, shape)) for window, shape in self._sampled()]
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
            raise ImageError(
                f"{self.path} is truncated or damaged; copy it again. GDAL says: {error.__cause__ or error}"
            ) from error
        finally:
            self._idle.append(dataset)

    def _sampled(self) -> list[tuple[Window, tuple[int, int]]]:
        """Windows that stand for the whole image at a bounded cost. The last pixel shows up a truncated file."""
        width, height = self.grid.width, self.grid.height
        last = (Window(width - 1, height - 1, 1, 1), (1, 1))
        if self.has_overviews or width * height <= _READ_WHOLE_UP_TO:
            return [(Window(0, 0, width, height), (min(height, _SAMPLE_SIDE), min(width, _SAMPLE_SIDE))), last]
        side = min(_SAMPLE_SIDE // 8, width, height)
        lefts, tops = (np.linspace(0, length - side, 10, dtype=int)[1:-1] for length in (width, height))
        return [*((Window(left, top, side, side), (side, side)) for top in tops for left in lefts), last]

    def _valid(self, dataset: DatasetReader, window: Window, values: np.ndarray) -> np.ndarray:
        """A pixel is nodata only where all its bands are, or where a real mask says so."""
        valid = np.zeros(values.shape[1:], bool)
        for band, role, nodata in zip(values, self.roles, dataset.nodatavals, strict=True):
            if role != "alpha":
                valid |= np.isfinite(band) if nodata is None else np.isfinite(band) & (band != nodata)
        if "alpha" in self.roles:
            valid &= values[self.roles.index("alpha")] > 0
        flags = dataset.mask_flag_enums[0]
        if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
            valid &= dataset.read_masks(1, window=window, out_shape=valid.shape) > 0
        return valid

    def _tile(self, step: int, col: int, row: int) -> np.ndarray:
        # GDAL would average palette indices and weigh by false alpha, so it only picks pixels. They are averaged here.
        averaged = min(step, 2 if self.has_overviews else 4)
        picked, span = step // averaged, TILE * step
        left, top = col * span, row * span
        window = Window(left, top, min(span, self.grid.width - left), min(span, self.grid.height - top))
        rows, cols = max(round(window.height / picked), 1), max(round(window.width / picked), 1)
        with self.dataset() as dataset:
            values = _picked(dataset, window, (rows, cols))
            valid = self._valid(dataset, window, values)
        tile = np.zeros((TILE * averaged, TILE * averaged, self.channels), np.uint8)
        tile[:rows, :cols] = self._rendering.rgba(values, valid)
        return tile if averaged == 1 else unblended(cv2.resize(tile, (TILE, TILE), interpolation=cv2.INTER_AREA))

    def close(self) -> None:
        super().close()
        while self._idle:
            self._idle.pop().close()
