"""An image as the engines see it: north-up, with square pixels and even tones, however it was stored."""

import cv2
import numpy as np

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.raster.image import Image, resample
from orthoscribe.geo.raster.views.north_up import north_up

_WELL_EXPOSED = 180
_LEAST_TONE_RANGE = 64  # stretching a flat picture any further would only show its noise


class Plane:
    """An image in its `Frame`, to be read at any scale. `metres_per_pixel` overrides what its grid says."""

    def __init__(self, image: Image, metres_per_pixel: float | None = None) -> None:
        self.image = image
        self._north_up = north_up(image)
        self.frame = Frame(image.grid)
        self.size = self.frame.size
        self.metres_per_pixel = metres_per_pixel or self.frame.metres_per_pixel
        low, high = image.tones
        span = max(high - low, _LEAST_TONE_RANGE)
        middle = (low + high) / 2
        centred = np.arange(256) - middle
        self._stretched = _lookup_table(centred * 255 / span + 127.5)
        # A well exposed picture stays as it is. A dull one moves toward that, by as much as it falls short.
        dullness = max(1 - span / _WELL_EXPOSED, 0)
        self._natural = _lookup_table(centred / (1 - dullness) + middle * (1 - dullness) + 120 * dullness)

    def read(
        self, left: int, top: int, width: int, height: int, scale: float, *, natural: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a window's (height, width, 3) RGB bytes and its (height, width) mask. Nodata is mid-grey.

        The window is in pixels `scale` times as large as the frame's. Tones are stretched to the full range or, if
        `natural`, are those of a well exposed photograph.
        """
        x, y = scale / self.frame.stretch
        rgba = resample(self._north_up, np.array([[x, 0, left * x], [0, y, top * y]]), width, height)
        alpha = cv2.extractChannel(rgba, 3)
        rgb = cv2.LUT(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), self._natural if natural else self._stretched)
        return cv2.copyTo(rgb, alpha, np.full_like(rgb, 128)), alpha > 0


def _lookup_table(tones: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(np.rint(tones), 0, 255), np.uint8)
