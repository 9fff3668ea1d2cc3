"""The image's tiles and the overlay, as PNG."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from orthoscribe.app.display.overviews import Overviews
from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.bands import Rendering, tone_range
from orthoscribe.geo.raster.image import TILE, Image, resample
from orthoscribe.geo.raster.mosaics import mosaic
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.segment.filters import square

# RGB. Neither is a colour of the ground, even to those who cannot tell red from green.
_TARGET_COLOUR = (255, 95, 225)
_UNCERTAINTY_COLOUR = (255, 235, 70)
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

    def tile_of(self, other: Path, level: int, col: int, row: int) -> bytes:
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


def overlay_png(values: np.ndarray, zoom: float, *, uncertainty: bool) -> bytes:
    """Return a PNG of (height, width) values from 0 to 1: a mask as an outlined tint, or uncertainty as a glow.

    With `uncertainty`, the values are probabilities. NaN is clear. `zoom` is the screen's pixels to one of these.
    """
    zoom = min(max(zoom, 1), _LARGEST_OVERLAY / max(values.shape))
    size = [max(round(side * zoom), 1) for side in values.shape[::-1]]
    values = cv2.resize(np.nan_to_num(values), size, interpolation=cv2.INTER_LINEAR)
    if uncertainty:
        alpha = (255 * (4 * values * (1 - values)) ** 2).astype(np.uint8) & 0xF0  # few levels pack far better
    else:
        found = (values > 0.5).view(np.uint8)
        alpha = found * np.uint8(255) - cv2.erode(found, square(1)) * np.uint8(160)
    colour = [np.full_like(alpha, level) for level in (_UNCERTAINTY_COLOUR if uncertainty else _TARGET_COLOUR)]
    return png(cv2.merge([*colour, alpha]), 1)
