"""A mask's true pixels, whatever bands, palette and overviews its file has."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.geo.raster.masks.legends import has_display_colours
from orthoscribe.geo.raster.mosaics.members import VIRTUAL_DRIVERS
from orthoscribe.geo.raster.reading import Raster

_PART_SIDE = 2048  # a part of a mask has about the square of this many pixels
_FIRST_COLOUR = 2**32  # colours are numbered from here on, apart from the greys
_HALF_OPAQUE = 127
CLEAR = -(2.0**40)  # the raw value of a transparent pixel


class Pixels(NamedTuple):
    """Arrays of one shape. Both numbers are NaN for nodata, and 0 for black or transparent."""

    values: np.ndarray  # a grey's own number, or one that differs for each colour
    brightness: np.ndarray  # the brightest band
    clear: np.ndarray  # where it is transparent


class MaskPixels:
    """A mask's pixels. They are read at full resolution, since averaged overviews hold values that it does not."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self._bands = [band for band, role in enumerate(raster.roles) if role != "alpha"][:3]
        with raster.dataset() as dataset:
            flags = dataset.mask_flag_enums[0]
            self._nodata = dataset.nodata or None  # a background of 0 is often tagged as nodata
            self._is_masked = MaskFlags.per_dataset in flags and not {MaskFlags.alpha, MaskFlags.nodata} & {*flags}
            is_plain = has_display_colours(dataset)
        self._has_mask_band = self._is_masked or raster.format in VIRTUAL_DRIVERS  # a mosaic may have gaps
        self.are_bytes = raster.dtype == "uint8" and len(raster.roles) == 1 and not self._has_mask_band
        self.has_grey_palette = False
        palette = None if is_plain else raster.natural.palette
        self._palette = None if palette is None else self._decode_palette(palette)

    def stored(self, window: Window, shape: tuple[int, int]) -> np.ndarray:
        """Return (bands, rows, cols) as they are stored, picked evenly from a window. Any mask band comes last."""
        left, top, width, height = map(int, window.flatten())
        if shape == (height, width):
            return self._read(window)
        rows, cols = _evenly_spaced(shape[0], height), _evenly_spaced(shape[1], width)
        strips = []
        for wanted in np.array_split(rows, min(width * height // _PART_SIDE**2 + 1, len(rows))):
            strip = self._read(Window(left, top + wanted[0], width, wanted[-1] - wanted[0] + 1))
            strips.append(strip[:, wanted - wanted[0]][:, :, cols])
        return np.concatenate(strips, axis=1)

    def parts(self) -> Iterator[tuple[Window, np.ndarray]]:
        """Yield windows that cover the mask, and what each stores. A sparse file's empty one gives a single pixel."""
        width, height = self._raster.grid.size
        with self._raster.dataset() as dataset:
            in_strips = dataset.block_shapes[0][1] >= width
        cols = width if in_strips else _PART_SIDE
        rows = max(_PART_SIDE**2 // cols, 1)
        for top in range(0, height, rows):
            for left in range(0, width, cols):
                window = Window(left, top, min(cols, width - left), min(rows, height - top))
                with self._raster.dataset() as dataset:
                    empty = not self._has_mask_band and _is_unwritten(dataset, window)
                yield window, self._read(Window(left, top, 1, 1) if empty else window)

    def runs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, for each part, the (bands, N) stored values of its runs of equal pixels, and their lengths."""
        for window, stored in self.parts():
            flat = stored.reshape(len(stored), -1)
            starts = np.append(0, np.flatnonzero((flat[:, 1:] != flat[:, :-1]).any(axis=0)) + 1)
            yield flat[:, starts], np.diff(starts, append=window.width * window.height)

    def decoded(self, stored: np.ndarray) -> Pixels:
        """Turn (bands, ...) stored values into pixels."""
        bands = stored[self._bands]
        if self._palette is not None:
            values, brightness, clear = (table.take(bands[0], mode="clip") for table in self._palette)
        else:
            values = _colour_numbers(bands)
            brightness = bands.max(axis=0).astype(np.float32)
            clear = np.zeros(values.shape, bool)
            if self._nodata is not None:
                values[(bands == self._nodata).all(axis=0)] = np.nan
        if "alpha" in self._raster.roles:
            clear = stored[self._raster.roles.index("alpha")] <= _HALF_OPAQUE
        values[clear], brightness[clear] = 0, 0
        missing = ~np.isfinite(values)
        if self._has_mask_band:
            missing |= stored[-1] == 0
        values[missing], brightness[missing] = np.nan, np.nan
        return Pixels(values, brightness, clear)

    def raw(self, stored: np.ndarray) -> np.ndarray:
        """Turn (bands, ...) stored values into float64: a palette's index, or else CLEAR or as `decoded` has it."""
        values, _, clear = self.decoded(stored)
        raw = np.where(clear, CLEAR, values.astype(float)) if self._palette is None else stored[self._bands[0]]
        return np.where(np.isnan(values), np.nan, raw.astype(float))

    def shown(self, raw: np.ndarray) -> np.ndarray:
        """Return the (N,) raw values that these would be without a palette."""
        if self._palette is None or self._raster.natural.palette is None:
            return raw
        indices = raw.astype(int)
        colours = self._raster.natural.palette.take(indices, axis=0, mode="clip")[:, :3]
        return np.where(self._palette.clear.take(indices, mode="clip"), CLEAR, _colour_numbers(colours.T))

    def _read(self, window: Window) -> np.ndarray:
        with self._raster.dataset() as dataset:
            stored = np.asarray(dataset.read(window=window))
            if not self._has_mask_band:
                return stored
            valid = self._raster.covered(window, stored.shape[1:])
            if self._is_masked:
                valid &= dataset.read_masks(1, window=window) > 0
            return np.concatenate([stored, [valid]])

    def _decode_palette(self, palette: np.ndarray) -> Pixels:
        """What each index counts as: itself, unless the colours in use show that it is only a way to store them."""
        values = np.arange(np.iinfo(self._raster.dtype).max + 1, dtype=float)
        used = np.zeros(len(values), bool)
        for stored, _ in self.runs():
            used[stored[0]] = True
        palette = palette.take(values.astype(int), axis=0, mode="clip")
        brightness = palette[:, :3].max(axis=1).astype(np.float32)
        clear = palette[:, 3] <= _HALF_OPAQUE
        # GDAL reports a picture's transparent entry as nodata, and a GeoTIFF's nodata as transparent.
        is_transparency = self._raster.format in ("PNG", "GIF") and self._nodata != 255
        nodata = values == (None if is_transparency else self._nodata)
        used, clear = used & ~nodata, clear & ~nodata
        black = used & ~clear & (brightness == 0)
        greys = (palette[used, :3] == brightness[used, None]).all() and not clear[used].any()
        if greys and black.sum() == 1 and (not used[255] or brightness[255] in (0, 255)):
            values = brightness.astype(float)
            self.has_grey_palette = True
        elif brightness[0] and not clear[0] and (black | (used & clear)).any():
            values[0] = _FIRST_COLOUR  # another index is the background
            if not (used & clear).any():
                values[black] = 0
        values[nodata] = np.nan
        return Pixels(values, np.where(values == 0, np.float32(0), brightness), clear)


def rgb_of(raw: np.ndarray) -> np.ndarray:
    """Return the (N, 3) red, green and blue of (N,) raw values that are not a palette's indices."""
    numbers = np.maximum(raw, 0).astype(np.int64)[:, None]
    return np.asarray(np.where(numbers < _FIRST_COLOUR, numbers, (numbers >> np.array([0, 8, 16])) & 255))


def _evenly_spaced(count: int, length: int) -> np.ndarray:
    """The pixels at the centres of `count` equal parts of a length."""
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _colour_numbers(bands: np.ndarray) -> np.ndarray:
    """A number for each pixel of (bands, ...). A grey has the same one in three bands as in one."""
    values = bands[0].astype(np.float32 if len(bands) == 1 and bands.itemsize < 4 else np.float64)
    coloured = (bands[1:] != bands[0]).any(axis=0)
    values[coloured] = _FIRST_COLOUR + 256.0 ** np.arange(len(bands)) @ bands[:, coloured]
    return np.asarray(values)


def _is_unwritten(dataset: DatasetReader, window: Window) -> bool:
    if dataset.driver != "GTiff":
        return False
    rows, cols = dataset.block_shapes[0]
    (top, bottom), (left, right) = window.toranges()
    return not any(
        dataset.get_tag_item(f"BLOCK_OFFSET_{x}_{y}", "TIFF", band)
        for band in dataset.indexes
        for y in range(top // rows, (bottom - 1) // rows + 1)
        for x in range(left // cols, (right - 1) // cols + 1)
    )
