"""Imagery as it lies on the map, however it was stored. Models learn on which side the shadows fall."""

import numpy as np

from orthoscribe.geo.raster.image import Image, resample, shrunk_to

_AVERAGED = 4  # pixels a side that make one of a coarse window, as in a `Raster`


def north_up(image: Image, *, any_angle: bool = False) -> Image:
    """Return a view of the image that is turned as `Grid.north_up` says, or the image itself if it lies so already."""
    turned = _NorthUpView(image, any_angle)
    return image if turned.grid == image.grid else turned


class _NorthUpView(Image):
    keeps_tiles = False  # the image has them

    def __init__(self, image: Image, any_angle: bool) -> None:
        super().__init__()
        self._image = image
        self.grid, self._to_image = image.grid.north_up(any_angle=any_angle)
        self.path = image.path
        self.roles = image.roles
        self.overview_factor = image.overview_factor
        self.channels = image.channels

    @property
    def tones(self) -> tuple[float, float]:
        return self._image.tones

    def _pixels(self, step: int, left: int, top: int, width: int, height: int) -> np.ndarray:
        # Averaged only once it is turned, so that the same pixels go together as if it were stored north-up.
        averaged = min(step, _AVERAGED)
        stride = step // averaged
        to_image = self._to_image @ [[stride, 0, left * step], [0, stride, top * step], [0, 0, 1]]
        rgba = resample(self._image, to_image, width * averaged, height * averaged, sharp=True)
        return shrunk_to(rgba, width, height)
