"""One band of a file, brought to a window of another grid."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from rasterio.windows import Window

from orthoscribe.geo.grid import Grid
from orthoscribe.windows import relative_to, warp


class WarpedWindow(NamedTuple):
    """The part of a file that a window of another grid needs, and the way from one to the other."""

    window: Window  # to read from the file
    shape: tuple[int, int]  # to read it in: never much finer than is needed
    to_read: np.ndarray  # (2, 3), from the window's pixels to those that are read
    size: tuple[int, int]  # the width and height of the other grid's window

    @classmethod
    def of(cls, to_file: np.ndarray, width: int, height: int, file: Grid, margin: int = 0) -> Self | None:
        """Plan the read for a window whose pixels the (2, 3) matrix takes to the file's, or return None if it misses.

        `margin` more of the file's pixels are read on each side.
        """
        corners = (to_file @ [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]]).round(4)
        if not np.isfinite(corners).all():
            return None
        ends = np.floor(corners.min(axis=1)) - margin, np.ceil(corners.max(axis=1)) + margin
        low, high = np.clip(ends, 0, (file.width, file.height))
        if not (high > low).all():
            return None
        cols, rows = np.minimum(high - low, 2 * (max(width, height) + margin)).astype(int).tolist()
        scale = [cols, rows] / (high - low)
        to_read = relative_to(to_file, low) * scale[:, None]
        return cls(Window(*low, *(high - low)), (rows, cols), to_read, (width, height))

    def warped(
        self, values: np.ndarray, interpolation: int = cv2.INTER_NEAREST, outside: float | None = None
    ) -> np.ndarray:
        """Resample the values that were read at `shape` to the window's (height, width).

        Beyond the file lies `outside`, or else its nearest value.
        """
        if self.shape == self.size[::-1] and np.abs(self.to_read - np.eye(2, 3)).max() < 1e-5:
            return values
        return warp(values, self.to_read, self.size, interpolation, outside=outside)
