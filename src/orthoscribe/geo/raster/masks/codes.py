"""Masks whose values or colours stand for classes."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

import cv2
import numpy as np

from orthoscribe.errors import LabelError
from orthoscribe.geo.raster.masks.pixels import CLEAR, MaskPixels, rgb_of
from orthoscribe.geo.raster.masks.reading import UNLABELLED, LabelRaster
from orthoscribe.geo.raster.reading import Raster

_MOST_VALUES = 50_000  # soft edges and JPEG noise give a few thousand
_NEAR = 8  # in each band, from a colour that it is taken for


class MaskCodes:
    """The values that a mask has, each written as a code: a number such as "3", or a colour such as "#ff0000"."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self.pixels = MaskPixels(raster)
        self.counts: Counter[float] = Counter()  # of pixels, by raw value
        for stored, lengths in self.pixels.runs():
            raw = self.pixels.raw(stored)
            values, which = np.unique(raw[~np.isnan(raw)], return_inverse=True)
            if len(values) + len(self.counts) > _MOST_VALUES:
                raise LabelError(
                    f"{raster.path} has too many values to be a mask of classes. Are the files in the right order?"
                )
            counts = np.bincount(which, lengths[~np.isnan(raw)]).astype(int)
            self.counts.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
        raster.close()

    def codes(self, known: Collection[str]) -> dict[float, str]:
        """Return the code of each raw value, written in the way that makes most pixels `known`. Clear ones have ""."""
        values = np.array(list(self.counts))
        shown = self.pixels.shown(values)
        colours = _nearest(rgb_of(shown), known)
        ways = [[_number(value) or colour for value, colour in zip(values, colours, strict=True)], colours]
        if self.raster.natural.palette is not None:
            # An index is only a way to store a grey, but it says more than a colour does.
            ways.insert(0 if self.pixels.has_grey_palette else 1, [_number(each) for each in shown])
        best = max(ways, key=lambda way: np.dot([code in known for code in way], list(self.counts.values())))
        is_index = best is ways[0] and not self.pixels.has_grey_palette
        return {
            value: "" if seen == CLEAR and not (is_index and code in known) else code or colour
            for value, seen, code, colour in zip(values.tolist(), shown, best, colours, strict=True)
        }

    @cached_property
    def solid(self) -> set[float]:
        """The raw values that fill a square of 3 by 3 pixels somewhere, as a soft edge does not."""
        found: set[float] = set()
        square = np.ones((3, 3), np.uint8)
        for _, stored in self.pixels.parts():
            raw = np.nan_to_num(self.pixels.raw(stored), nan=CLEAR)
            inner = raw[cv2.erode(raw, square) == cv2.dilate(raw, square)]
            found.update(np.unique(inner).tolist())
        self.raster.close()
        return found


class ClassMask(LabelRaster):
    """A mask that reads as the number which `numbers` gives each raw value, and as UNLABELLED where it is nodata."""

    def __init__(self, codes: MaskCodes, numbers: Mapping[float, int]) -> None:
        super().__init__(codes.raster, codes.pixels)
        self._values = np.array([*sorted(numbers), np.nan])  # NaN sorts last
        self._numbers = np.array([*map(numbers.get, sorted(numbers)), UNLABELLED], np.float32)
        labelled = sum(count for value, count in codes.counts.items() if numbers[value] != UNLABELLED)
        self._is_whole = labelled == self.raster.grid.width * self.raster.grid.height

    def _all_labelled(self) -> bool:
        return self._is_whole

    def _classified(self, stored: np.ndarray) -> np.ndarray:
        return np.asarray(self._numbers[np.searchsorted(self._values, self._pixels.raw(stored))])


def code_of(value: float) -> str:
    """Return a value that is not a palette's index as a number or a colour."""
    return _number(value) or _nearest(rgb_of(np.array([value])), ())[0]


def _number(value: float) -> str:
    """Return a grey's number as text, or nothing for a colour."""
    return f"{value:.10g}" if abs(value) < 2**32 else ""


def _nearest(rgb: np.ndarray, known: Collection[str]) -> list[str]:
    """Write (N, 3) colours as #rrggbb. One that compression moved a little from a `known` one is written as that."""
    named = np.array([list(bytes.fromhex(code[1:])) for code in ["#000000", *known] if is_colour(code)])
    distances = np.abs(rgb[:, None] - named).max(axis=2)
    near = (distances.min(axis=1) <= _NEAR) & (np.ptp(rgb, axis=1) > 0).any()  # small greys are numbers, and exact
    rgb = np.where(near[:, None], named[distances.argmin(axis=1)], rgb)
    return ["#{:02x}{:02x}{:02x}".format(*each) for each in rgb.tolist()]


def is_colour(code: str) -> bool:
    """Tell whether a code is a colour, written as #rrggbb."""
    return len(code) == 7 and code[0] == "#" and set(code[1:]) <= set("0123456789abcdef")
