"""The fixed grid of cells that an image is worked on in, and reading one with its surroundings."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Protocol

import numpy as np

from orthoscribe.segment.tokens import Scene
from orthoscribe.windows import Box, mirrored_into_gaps


class Source(Protocol):
    """An image at the taught resolution, with the taught bands."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height, in pixels."""

    @property
    def metres_per_pixel(self) -> float | None:
        """The side of a pixel on the ground, if that is known."""

    def tones(self, shares: np.ndarray) -> np.ndarray:
        """Return (bands, shares) quantiles over the whole image, from 0 to 255."""

    def read(self, left: int, top: int, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a window as (bands, height, width) uint8, and which of its pixels hold data."""

    def heights(self, left: int, top: int, width: int, height: int) -> np.ndarray | None:
        """Return (height, width) metres above the ground, or None if the model takes no heights.

        An unknown height is NaN, or negative if the model can do without it.
        """


def usual_side(step: int) -> int:
    """Return the side of a cell in pixels: large beside the margins, which are wasted work, yet small in memory."""
    return int(np.clip(256 * step, 512, 2048))


class CellGrid:
    """Cells of about one side and all alike, numbered row by row. The last may overhang by less than two steps.

    Only their edges are held, since a mosaic's empty ground may have millions of them.
    """

    def __init__(self, size: tuple[int, int], side: int, step: int) -> None:
        edges = [
            np.linspace(0, -(-length // (2 * step)), max(round(length / side), 1) + 1).round().astype(int) * 2 * step
            for length in size
        ]
        self._xs, self._ys = (each.tolist() for each in edges)
        self._columns = len(self._xs) - 1
        self.extent = Box(0, 0, self._xs[-1], self._ys[-1])

    def __len__(self) -> int:
        return self._columns * (len(self._ys) - 1)

    def __getitem__(self, number: int) -> Box:
        row, col = divmod(number, self._columns)
        return Box(self._xs[col], self._ys[row], self._xs[col + 1], self._ys[row + 1])

    def __iter__(self) -> Iterator[Box]:
        return map(self.__getitem__, range(len(self)))

    def sheets(self, numbers: Iterable[int], side: int) -> list[list[int]]:
        """Sort some cells into squares of so many cells a side."""
        sheets: dict[tuple[int, int], list[int]] = {}
        for number in numbers:
            row, col = divmod(number, self._columns)
            sheets.setdefault((row // side, col // side), []).append(number)
        return list(sheets.values())

    def touching(self, box: Box) -> list[int]:
        """List the numbers of those that share pixels with a box, in order."""
        cols, rows = (
            range(max(bisect_right(edges, low) - 1, 0), min(bisect_left(edges, high), len(edges) - 1))
            for edges, low, high in ((self._xs, box.left, box.right), (self._ys, box.top, box.bottom))
        )
        return [row * self._columns + col for row, col in product(rows, cols)]


def padded(values: np.ndarray, shape: tuple[int, int], mode: str = "constant") -> np.ndarray:
    """Fill (..., rows, cols) values out to this shape, to the right and below, in a mode of `numpy.pad`."""
    lack = [(0, 0)] * (values.ndim - 2) + [(0, want - has) for want, has in zip(shape, values.shape[-2:], strict=True)]
    return values if values.shape[-2:] == shape else np.pad(values, lack, mode)  # type: ignore[call-overload]


def read_scene(source: Source, box: Box, tones: np.ndarray, taught_tones: np.ndarray, step: int) -> Scene | None:
    """Read a box that is aligned to twice the step, with its nodata filled. Return None if it has no data."""
    picture, valid = source.read(*(window := (box & Box(0, 0, *source.size)).window))
    if (heights := source.heights(*window)) is not None:
        valid = valid & ~np.isnan(heights)
        heights = padded(np.nan_to_num(heights), box.shape, "symmetric")
    if not valid.any():
        return None
    picture = padded(mirrored_into_gaps(picture, valid), box.shape, "symmetric")
    return Scene(picture, padded(valid, box.shape), tones, taught_tones, step, heights, source.metres_per_pixel)


def surroundings(cell: Box, margin: int, size: tuple[int, int], step: int) -> Box:
    """Return a cell with a margin, cut to an image of this width and height, and aligned to twice the step."""
    return (cell.grown(margin) & Box(0, 0, *size)).aligned(2 * step)
