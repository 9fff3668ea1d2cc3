"""The road prior: a small network that knows what roads look like at 1 m. docs/road-prior.md is its model card."""

from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.pretrained.roads import DIRECTIONS, RoadNetwork, road_maps
from orthoscribe.trace.feature_maps import Imagery

__all__ = ["CELL", "DIRECTIONS", "PriorView", "Tone", "likelihoods"]

CELL = 2  # pixels
_MULTIPLE = 16  # of the sides that the network takes, in pixels
MARGIN = 24  # cells: the network barely looks farther


class Tone(StrEnum):
    """Ways to show an image to the network, since it knows only roads as photographs show them."""

    PLAIN = "plain"
    GREY = "grey"
    NEGATIVE = "negative"
    DESPECKLED = "despeckled"  # and negative: radar shows roads dark, under a grain that the network never saw


class PriorView(NamedTuple):
    """The scale and tone in which an image is shown to the network."""

    scale: float  # the image's pixels to one of the network's
    tone: Tone = Tone.PLAIN

    @classmethod
    def usual(cls, imagery: Imagery) -> "PriorView":
        """Return the plain view whose pixels are as near to 1 m as quarter octaves get, enlarged at most twice."""
        octaves = -np.log2(imagery.metres_per_pixel or 1.0)
        return cls(float(2 ** (round(4 * max(octaves, -1)) / 4)))

    @property
    def cell(self) -> float:
        """The side of a cell, in the image's pixels."""
        return CELL * self.scale

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        """Convert (..., 2) pixels to cells, whose centres are at whole numbers."""
        return np.asarray(points / self.cell - 0.5)

    def to_pixels(self, cells: np.ndarray) -> np.ndarray:
        """Convert (..., 2) cells to the image's pixels."""
        return np.asarray((cells + 0.5) * self.cell)


def likelihoods(
    imagery: Imagery,
    view: PriorView,
    left: int,
    top: int,
    width: int,
    height: int,
    *,
    margin: int = MARGIN,
    network: RoadNetwork = road_maps,
) -> np.ndarray:
    """Return the (height, width, 1 + DIRECTIONS) evidence for a window of cells. It is 0 on nodata.

    The window's position, its size and the `margin` of context must all be multiples of 8.
    """
    padded = (left - margin, top - margin, width + 2 * margin, height + 2 * margin)
    x, y, cols, rows = (CELL * value for value in padded)
    rgb, valid = imagery.read(x, y, cols, rows, view.scale, natural=True)
    core = np.s_[margin:-margin, margin:-margin]
    on_data = cv2.morphologyEx(valid[::CELL, ::CELL].astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))[core]
    if not on_data.any():
        return np.zeros((height, width, 1 + DIRECTIONS), np.float32)
    if view.tone == Tone.GREY:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    elif view.tone == Tone.NEGATIVE:
        rgb = 255 - rgb
    elif view.tone == Tone.DESPECKLED:
        rgb = 255 - cv2.GaussianBlur(rgb, (7, 7), 1.2)
    # The network takes the border of a grey surround for a road, so it is shown only the box that holds the data.
    x, y, cols, rows = cv2.boundingRect(valid.astype(np.uint8))
    before, after = (x % _MULTIPLE, y % _MULTIPLE), (-(x + cols) % _MULTIPLE, -(y + rows) % _MULTIPLE)
    rgb = cv2.copyMakeBorder(
        rgb[y : y + rows, x : x + cols], before[1], after[1], before[0], after[0], cv2.BORDER_REFLECT
    )
    found = network(rgb).likelihoods
    x, y = (x - before[0]) // CELL, (y - before[1]) // CELL
    whole = np.zeros((height + 2 * margin, width + 2 * margin, 1 + DIRECTIONS), np.float32)
    whole[y : y + found.shape[0], x : x + found.shape[1]] = found
    evidence = np.ascontiguousarray(whole[core])
    evidence[on_data == 0] = 0
    return evidence
