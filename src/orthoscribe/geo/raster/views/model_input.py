"""An image as a model takes it: with the taught bands and values, north-up, in square pixels of the taught size."""

from functools import cache

import cv2
import numpy as np
import shapely
from affine import Affine
from shapely.affinity import affine_transform

from orthoscribe.errors import ModelError
from orthoscribe.geo.frame import Frame, evident_unit, pixel_size_in_metres
from orthoscribe.geo.raster.bands import Rendering
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.image import resample
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.north_up import north_up
from orthoscribe.geo.raster.views.signature import Signature, thinned

_SAME_SIZE = 1.05  # resampling by less would blur more than it would mend
_MOST_ZOOM = 2.0


def _coarseness(frame: Frame, path: object, taught: Signature, given_metres: float | None) -> float | None:
    """None where the image or the taught ones say nothing of their resolution."""
    if taught.metres_per_pixel:
        metres = given_metres or pixel_size_in_metres(frame, path, taught.metres_per_pixel)
        return metres and metres / taught.metres_per_pixel
    if not taught.map_units_per_pixel:
        return None
    if frame.unknown_units_per_pixel:  # one office's world files are in one unit
        return frame.unknown_units_per_pixel / taught.map_units_per_pixel
    if frame.metres_per_pixel and not evident_unit(taught.map_units_per_pixel, frame.metres_per_pixel):
        raise ModelError(
            f"{path} has pixels of {frame.metres_per_pixel:.4g} m. The model was taught on pixels of "
            f"{taught.map_units_per_pixel:.4g} with no coordinate system, which may be metres or feet. Give those "
            "images their system, and teach again."
        )
    return frame.metres_per_pixel and 1.0


class ModelInput:
    """An image as a `Source` for a model. `metres_per_pixel` overrides what its grid says. The image is restyled."""

    def __init__(
        self,
        image: Raster | Mosaic,
        signature: Signature,
        metres_per_pixel: float | None = None,
        heights: Heights | None = None,
    ) -> None:
        if signature.heights and not heights:
            raise ModelError(
                "The model was taught with heights, and needs them: give a canopy height model (--height)."
            )
        self.height_map = heights.over(image.grid) if heights else None
        upright, to_image = image.grid.north_up(any_angle=True)
        frame = Frame(upright)
        coarseness = _coarseness(frame, image.path, signature, metres_per_pixel)
        self.resolution_known = coarseness is not None
        self.coarseness = coarseness or 1.0  # how many times as large the image's pixels are as the taught ones
        self.metres_per_pixel = signature.metres_per_pixel  # of these pixels
        self.image_metres = signature.metres_per_pixel and signature.metres_per_pixel * self.coarseness
        if signature.any_resolution and self.metres_per_pixel and self.coarseness > _MOST_ZOOM:
            self.metres_per_pixel *= self.coarseness / _MOST_ZOOM
            self.coarseness = _MOST_ZOOM
        halving = 2.0 ** min(round(np.log2(self.coarseness)), 0)  # which needs no interpolation
        if 1 / _SAME_SIZE < self.coarseness / halving < _SAME_SIZE:
            self.coarseness = halving
        self.image, self.signature = image, signature
        self.scale: np.ndarray = 1 / (self.coarseness * frame.stretch)  # the turned image's pixels to one of these
        self.grid = upright.scaled(*self.scale.tolist())
        self.to_image = Affine(*to_image.ravel().tolist()) @ Affine.scale(*self.scale.tolist())  # from these pixels
        self.extent = affine_transform(shapely.box(0, 0, *image.grid.size), (~self.to_image).to_shapely())  # in them

        @cache
        def ranges(dtype: str) -> tuple[float, ...]:
            """The same for all files of a type, so that the tiles of a mosaic match."""
            alike = [thinned(each.sample[list(each.natural.shown)]) for each in image.rasters if each.dtype == dtype]
            values = np.concatenate([np.empty(0, dtype), *(each.ravel() for each in alike)])
            return signature.ranges_for(values)

        def style(raster: Raster) -> Rendering:
            return signature.rendering(raster, ranges(raster.dtype) if raster.natural.tones else ())

        self._style, first = style, image.rasters[0]
        stored = ranges(first.dtype)[:2] if first.natural.tones else ()
        self.other_range = stored if stored != signature.ranges[:2] else ()  # the values taken as black and white
        image.restyle(style)
        self.turned = north_up(image, any_angle=True)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height, in pixels of the taught size."""
        return self.grid.width, self.grid.height

    def tones(self, shares: np.ndarray) -> np.ndarray:
        """Return (bands, shares) quantiles over the whole image, from 0 to 255."""
        parts = [self._style(each).of_sample(thinned(each.sample)) for each in self.image.rasters if each.has_data]
        sample = np.concatenate(parts) if parts else np.full((1, self.image.channels - 1), 128, np.uint8)
        counts = [np.bincount(band.ravel(), minlength=256).cumsum() for band in self._bands(sample[None])]
        return np.array([np.searchsorted(below, shares * len(sample)) for below in counts], float)

    def read(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a window as (bands, height, width) uint8, and which of its pixels hold data."""
        if isinstance(self.turned, Raster) and (self.scale == 1).all():
            bands, valid = self.turned.planes(left, top, width, height)
            return self._greyed(bands), valid
        x, y = self.scale
        bands = self._bands(
            resample(self.turned, np.array([[x, 0, left * x], [0, y, top * y]]), width, height, sharp=True)
        )
        return bands[:-1], bands[-1] > 0

    def heights(self, left: int, top: int, width: int, height: int) -> np.ndarray | None:
        """Return (height, width) metres above the ground, or None if the model takes no heights.

        An unknown height is NaN, or -1 if the model can do without it.
        """
        if not self.height_map or not (self.signature.heights or self.signature.optional_heights):
            return None
        metres = self.height_map.read(self.grid, left, top, width, height)
        return metres if self.signature.heights else np.nan_to_num(metres, nan=-1)

    def _bands(self, pixels: np.ndarray) -> np.ndarray:
        bands = np.empty((pixels.shape[2], *pixels.shape[:2]), np.uint8)
        cv2.split(pixels, list(bands))
        return self._greyed(bands)

    def _greyed(self, bands: np.ndarray) -> np.ndarray:
        if self.signature.colour == "grey":
            bands[:3] = cv2.cvtColor(cv2.merge(list(bands[:3])), cv2.COLOR_RGB2GRAY)
        return bands
