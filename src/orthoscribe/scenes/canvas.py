"""Painting in RGB with soft masks and natural-looking noise."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

_SUBPIXEL_BITS = 4


class Canvas:
    """A square picture of (size, size, 3) floats from 0 to 255, with its own seeded random numbers."""

    def __init__(self, size: int, seed: int) -> None:
        self.size = size
        self.random = np.random.default_rng(seed)
        self.rgb = np.zeros((size, size, 3), np.float32)

    def noise(self, *grains: float) -> np.ndarray:
        """Return (size, size) noise with a deviation near 1, made of blotches of these sizes in pixels."""
        total = np.zeros((self.size, self.size), np.float32)
        for grain in grains:
            cells = max(int(self.size / grain), 2)
            blotches = self.random.standard_normal((cells, cells), np.float32)
            total += cv2.resize(blotches, (self.size, self.size), interpolation=cv2.INTER_CUBIC)
        return total / float(np.sqrt(len(grains)))

    def mask(self, polygons: Sequence[np.ndarray]) -> np.ndarray:
        """Return (size, size) shares from 0 to 1: how much of each pixel the (N, 2) polygons cover."""
        fine = np.zeros((2 * self.size, 2 * self.size), np.uint8)
        for polygon in polygons:
            cv2.fillPoly(
                fine, [np.rint((2 * polygon - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)], 255, shift=_SUBPIXEL_BITS
            )
        return cv2.resize(fine, (self.size, self.size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255

    def paint(self, mask: np.ndarray, colour: ArrayLike, texture: np.ndarray | None = None) -> None:
        """Blend in a colour by a mask. `texture` is (size, size): the share by which each pixel is lighter."""
        where = np.nonzero(mask)
        paint = np.asarray(colour, np.float32) * (1 if texture is None else 1 + texture[where][:, None])
        self.rgb[where] += (paint - self.rgb[where]) * mask[where][:, None]

    def shade(self, mask: np.ndarray) -> None:
        """Darken the picture by a mask. Shadows are lit by the sky alone, so they are blue."""
        self.rgb *= 1 - cv2.GaussianBlur(mask, (0, 0), 0.7)[..., None] * np.array([0.58, 0.54, 0.44], np.float32)

    def photograph(self) -> np.ndarray:
        """Return the picture as (3, size, size) uint8, with a lens's blur, haze and a sensor's grain. No value is 0."""
        seen = 0.94 * cv2.GaussianBlur(self.rgb, (0, 0), 0.55) + 10 + 2.2 * self.noise(1)[..., None]
        return np.ascontiguousarray(np.clip(np.rint(seen), 1, 255).astype(np.uint8).transpose(2, 0, 1))
