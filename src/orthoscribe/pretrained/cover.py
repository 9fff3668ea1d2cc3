"""The cover network, which knows buildings, trees and other ground. docs/cover-network.md is its model card."""

from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.pretrained.runtime import session

BUILDING, TREE, PAVED, OUTLINE, STEM = 0, 1, 4, 6, 7  # among the likelihoods
CLASSES = 6  # the first of them, which add up to 1
_MULTIPLE = 16  # of the sides that it takes


class CoverMaps(NamedTuple):
    """What the network saw in a picture. Both arrays are (rows, cols, channels) float32, and may overhang it."""

    likelihoods: np.ndarray  # from 0 to 1: six classes that add up to 1, then a building's outline and a tree's stem
    features: np.ndarray  # 48 channels, at half the resolution of the likelihoods
    pixel: float  # the side of a pixel of the likelihoods, in the picture's
    shape: tuple[int, int]  # the picture's rows and columns

    @property
    def nbytes(self) -> int:
        """The memory that the maps take."""
        return self.likelihoods.nbytes + self.features.nbytes

    def likelihoods_at(self, step: int, channels: list[int] | slice = slice(None)) -> np.ndarray:
        """Return (channels, rows, cols) in pixels that are `step` times as large as the picture's."""
        return resampled_to(self.likelihoods[..., channels], self.pixel, step, self.shape)

    def features_at(self, step: int) -> np.ndarray:
        """Return (48, rows, cols) in pixels that are `step` times as large as the picture's."""
        return resampled_to(self.features, 2 * self.pixel, step, self.shape)


def resampled_to(values: np.ndarray, pixel: float, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """Bring an output whose pixels are `pixel` of a picture's to (channels, rows, cols) in pixels of `step`."""
    zoomed = cv2.resize(np.ascontiguousarray(values), None, fx=pixel / step, fy=pixel / step)
    rows, cols = (side // step for side in shape)
    return np.moveaxis(zoomed.reshape(*zoomed.shape[:2], -1)[:rows, :cols], -1, 0)


def shown(picture: np.ndarray, reduction: float) -> np.ndarray:
    """Return a (3, rows, cols) picture as the network takes it: reduced, padded, and with its bands last."""
    bands, factor = list(picture), reduction
    while factor >= 2:  # halving is by far the quickest
        bands = [cv2.resize(band, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for band in bands]
        factor /= 2
    rgb = cv2.resize(cv2.merge(bands), None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_CUBIC)
    # Rounding may have lost a pixel, so there is always at least one more.
    below, right = (_MULTIPLE - side % _MULTIPLE for side in rgb.shape[:2])
    return np.asarray(cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_REFLECT))


def cover_maps(picture: np.ndarray, reduction: float, *, flip: int | None = None) -> CoverMaps:
    """Run the network on a (3, rows, cols) RGB picture in bytes, with pixels `reduction` times as large as its own.

    With a `flip`, as `cv2.flip` takes it, the network is shown a mirror image. The maps are still of the picture.
    """
    rgb = shown(picture, reduction)
    outputs = session("cover").run(None, {"rgb": (rgb if flip is None else cv2.flip(rgb, flip))[None]})
    likelihoods, features = (each[0] if flip is None else cv2.flip(each[0], flip) for each in outputs)
    return CoverMaps(likelihoods, features, 2 * reduction, picture.shape[1:])
