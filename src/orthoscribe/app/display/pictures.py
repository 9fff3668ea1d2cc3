"""The image's tiles and the overlay, as PNG."""

import threading
from collections.abc import Callable, Collection
from functools import lru_cache

import cv2
import numpy as np

from orthoscribe.app.display.overviews import Overviews
from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.bands import Rendering, tone_range
from orthoscribe.geo.raster.image import TILE, Image, resample
from orthoscribe.geo.raster.mosaics import mosaic
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.legend import TARGET, Legend, MapClass
from orthoscribe.segment.filters import square
from orthoscribe.segment.score_maps import winners

# RGB. Neither is a colour of the ground, even to those who cannot tell red from green.
_TARGET_COLOUR = (255, 95, 225)
_UNCERTAINTY_COLOUR = (255, 235, 70)
_TINT, _TINT_AMONG_SEVERAL = 95, 170  # of 255. Classes that are often the colours of the ground need more
_LARGEST_OVERLAY = 1400


def png(rgba: np.ndarray, compression: int) -> bytes:
    """Encode (height, width, 4) RGBA bytes as a PNG, with a compression from 0 (quickest) to 9."""
    bgra = cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", bgra, [cv2.IMWRITE_PNG_COMPRESSION, compression])[1].tobytes()


class Display:
    """The bands that the user chose to see. The tracer and the learners are not affected."""

    def __init__(self, image: Image, open_image: Callable[[], Raster | Mosaic]) -> None:
        self._image = image
        self._open_image = open_image
        self._lock = threading.Lock()
        self._views: dict[tuple[int, ...], Overviews] = {(): Overviews(image)}  # and the last choice of bands
        self._other = lru_cache(1)(mosaic.open_image)

    def tile(self, level: int, col: int, row: int, bands: tuple[int, ...]) -> tuple[bytes, bool]:
        """Return a tile as a PNG, and whether it is complete.

        `bands` is empty for the usual colours. With one or three, counted from 0, each is stretched over its own range.
        """
        with self._lock:
            if bands not in self._views:
                styled = Overviews(self._newly_styled(bands))
                self.close()
                self._views = {(): self._views[()], bands: styled}
            view = self._views[bands]
        rgba, whole = view.tile(level, col, row)
        return png(rgba, 0), whole

    def tile_of(self, other: Location, level: int, col: int, row: int) -> bytes:
        """Return a tile of another image, warped to this one's grid, as a PNG. It is clear where that has no data."""
        image = self._other(other)
        own = self._image.grid
        matrix = own.window(0, 0, *own.size, 2**level).affine_to(image.grid, col * TILE, row * TILE, TILE, TILE)
        near = np.abs(matrix[:, 2]).max() < 2**30 and np.abs(matrix[:, :2]).max() < 2**10  # not so, if it is NaN
        return png(resample(image, matrix, TILE, TILE) if near else np.zeros((TILE, TILE, 4), np.uint8), 0)

    def close(self) -> None:
        """Stop filling in tiles."""
        for view in self._views.values():
            view.close()

    def _newly_styled(self, bands: tuple[int, ...]) -> Image:
        if len(bands) not in (1, 3) or not all(0 <= band < len(self._image.roles) for band in bands):
            raise UsageError(f"Choose one band or three, each from 0 to {len(self._image.roles) - 1}.")
        image = self._open_image()
        samples = [each.sample for each in image.rasters if len(each.sample) > max(bands)]
        tones = tuple(tone for band in bands for tone in tone_range(np.concatenate([each[band] for each in samples])))
        image.restyle(
            lambda raster: (
                Rendering(bands, None, tones)
                if raster.natural.palette is None and len(raster.roles) > max(bands)
                else raster.natural
            )
        )
        return image


def _shown_colour(of: MapClass) -> tuple[int, ...]:
    """Return a class's colour in the overlay. The target that has no colour of its own is pink beside yellow paint."""
    return _TARGET_COLOUR if of.colour == TARGET.classes[0].colour else of.rgb


def classes_png(scores: np.ndarray, zoom: float, legend: Legend, hidden: Collection[int], *, background: bool) -> bytes:
    """Return a PNG of (classes, height, width) scores, with each class as an outlined tint in its colour.

    NaN is clear, and so are the classes whose values are `hidden`. `zoom` is the screen's pixels to one of these.
    """
    numbers = winners((_zoomed(each, zoom) for each in np.nan_to_num(scores)), background=background)
    if (nodata := np.isnan(scores[0])).any():
        numbers[_zoomed(nodata.astype(np.float32), zoom) > 0.5] = 0
    # A class's number stands for its tint, and that plus the count of classes for its outline.
    count = np.uint8(len(legend.classes))
    outline = (cv2.morphologyEx(numbers, cv2.MORPH_GRADIENT, square(1)) > 0) & (numbers > 0)
    tint = _TINT_AMONG_SEVERAL if legend.several else _TINT
    palette = [(0, 0, 0, 0)] + [
        (*_shown_colour(each), 0 if each.value in hidden else alpha) for alpha in (tint, 255) for each in legend.classes
    ]
    return png(np.array(palette, np.uint8).take(numbers + outline * count, axis=0), 1)


def doubt_png(doubt: np.ndarray, zoom: float) -> bytes:
    """Return a PNG of (height, width) uncertainty from 0 to 1, as a glow. `zoom` is as for `classes_png`."""
    alpha = (255 * _zoomed(doubt, zoom) ** 2).astype(np.uint8) & 0xF0  # few levels pack far better
    return png(cv2.merge([*(np.full_like(alpha, level) for level in _UNCERTAINTY_COLOUR), alpha]), 1)


def _zoomed(values: np.ndarray, zoom: float) -> np.ndarray:
    zoom = min(max(zoom, 1), _LARGEST_OVERLAY / max(values.shape))
    return cv2.resize(values, [max(round(side * zoom), 1) for side in values.shape[::-1]])
