"""The image's tiles and the overlay, as PNG."""

import threading
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.geo.bands import Rendering, tone_range
from orthoscribe.geo.image import TILE, Image
from orthoscribe.geo.mosaic import Mosaic
from orthoscribe.geo.raster import Raster
from orthoscribe.segment.filters import square

_FOUND, _DOUBT = (255, 95, 225), (255, 235, 70)  # RGB. Neither is a colour of the ground, with or without red and green
_LARGEST_OVERLAY = 1400


def png(rgba: np.ndarray, compression: int) -> bytes:
    bgra = cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", bgra, [cv2.IMWRITE_PNG_COMPRESSION, compression])[1].tobytes()


class Display:
    """The bands that the user chose to see. The tracer and the learners are not affected."""

    def __init__(self, image: Image, open_image: Callable[[], Raster | Mosaic]) -> None:
        self._image, self._open_image = image, open_image
        self._styled, self._lock = lru_cache(1)(self._newly_styled), threading.Lock()

    def tile(self, level: int, col: int, row: int, bands: tuple[int, ...]) -> bytes:
        """Without `bands`, as it is stored. With one or three, each is stretched over its own range."""
        with self._lock:
            image = self._styled(bands) if bands else self._image
        return png(image.read(col * TILE, row * TILE, TILE, TILE, step=2**level).rgba, 0)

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
    """A soft mask as a tint with an outline or, from a probability, the doubt as a glow.

    `zoom` is the screen's pixels to one of these.
    """
    zoom = min(max(zoom, 1), _LARGEST_OVERLAY / max(values.shape))
    size = [max(round(side * zoom), 1) for side in values.shape[::-1]]
    values = cv2.resize(np.nan_to_num(values), size, interpolation=cv2.INTER_LINEAR)
    if uncertainty:
        alpha = (255 * (4 * values * (1 - values)) ** 2).astype(np.uint8) & 0xF0  # few levels pack far better
    else:
        found = (values > 0.5).view(np.uint8)
        alpha = found * np.uint8(255) - cv2.erode(found, square(1)) * np.uint8(160)
    colour = [np.full_like(alpha, level) for level in (_DOUBT if uncertainty else _FOUND)]
    return png(cv2.merge([*colour, alpha]), 1)
