"""One band of a file, brought to a window of another grid."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from rasterio.windows import Window

from orthoscribe.geo.grid import Grid
from orthoscribe.windows import relative_to, warp


class WarpedWindow(NamedTuple):
    window: Window  # to read from the file
    shape: tuple[int, int]  # to read it in: never much finer than is needed
    to_read: np.ndarray  # (2, 3), from the window's pixels to those that are read
    size: tuple[int, int]

    @classmethod
    def of(cls, to_file: np.ndarray, width: int, height: int, file: Grid, margin: int = 0) -> Self | None:
        """The (2, 3) matrix takes the window's pixels to the file's. None if it misses the file."""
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

    def warped(self, values: np.ndarray, blend: int = cv2.INTER_NEAREST, outside: float | None = None) -> np.ndarray:
        """Beyond the file lies `outside`, or else its nearest value."""
        if self.shape == self.size[::-1] and np.abs(self.to_read - np.eye(2, 3)).max() < 1e-5:
            return values
        return warp(values, self.to_read, self.size, blend, outside=outside)
