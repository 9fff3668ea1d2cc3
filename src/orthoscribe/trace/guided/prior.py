"""The road prior: a small network that knows what roads look like at 1 m. docs/road-prior.md is its model card."""

from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.pretrained.roads import DIRECTIONS, FEATURES, RoadNetwork, road_maps
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.windows import Box

__all__ = ["CELL", "DIRECTIONS", "PriorMaps", "PriorView", "Tone", "likelihoods", "look", "look_closely"]

CELL = 2  # pixels
_MULTIPLE = 16  # of the sides that the network takes, in pixels
MARGIN = 24  # cells: the network barely looks farther
_FINE_IMAGERY = 1.4  # the least scale at which the image has more detail to show
_PLAIN_ROAD = 0.3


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


class PriorMaps(NamedTuple):
    """What the network saw in a box of cells, as float32."""

    likelihoods: np.ndarray  # (rows, cols, 1 + DIRECTIONS), and 0 on nodata
    features: np.ndarray  # (rows / 2, cols / 2, FEATURES)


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
    return look(imagery, view, Box(left, top, left + width, top + height), network, margin=margin).likelihoods


def look(imagery: Imagery, view: PriorView, cells: Box, network: RoadNetwork, *, margin: int = MARGIN) -> PriorMaps:
    """Run the network on a box of cells with a `margin` of context. All must be multiples of 8."""
    padded = cells.grown(margin)
    x, y, width, height = (CELL * value for value in padded.window)
    rgb, valid = imagery.read(x, y, width, height, view.scale, natural=True)
    on_data = cv2.morphologyEx(valid[::CELL, ::CELL].astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    on_data = on_data[cells.within(padded)]
    rows, cols = cells.shape
    maps = PriorMaps(
        np.zeros((rows, cols, 1 + DIRECTIONS), np.float32), np.zeros((rows // 2, cols // 2, FEATURES), np.float32)
    )
    if not on_data.any():
        return maps
    # The network takes the border of a grey surround for a road, so it is shown only the box that holds the data.
    x, y, width, height = cv2.boundingRect(valid.astype(np.uint8))
    data = Box(x, y, x + width, y + height)
    shown = data.aligned(_MULTIPLE)
    borders = data.top - shown.top, shown.bottom - data.bottom, data.left - shown.left, shown.right - data.right
    rgb = cv2.copyMakeBorder(rgb[y : y + height, x : x + width], *borders, cv2.BORDER_REFLECT)
    found = network(_in_tone(rgb, view.tone))
    core = Box(0, 0, CELL * cols, CELL * rows)
    shown = Box(*(side - CELL * margin for side in shown))
    for into, values, pixels in zip(maps, (found.likelihoods, found.quarter), (CELL, 2 * CELL), strict=True):
        both = (core & shown).coarsened(pixels)
        into[both.within(core.coarsened(pixels))] = values[both.within(shown.coarsened(pixels))]
    maps.likelihoods[on_data == 0] = 0
    return maps


def look_closely(imagery: Imagery, view: PriorView, cells: Box, network: RoadNetwork) -> PriorMaps:
    """As `look`, for a box in multiples of 32. Imagery that is fine enough is looked at in two more scales.

    The coarser one finds the middle of wide roads. The finer one adds alleys and paths, but only away from other
    roads, since it splits wide ones into their lanes.
    """
    maps = look(imagery, view, cells, network)
    if view.scale < _FINE_IMAGERY:
        return maps

    def at_zoom(zoom: float) -> np.ndarray:
        zoomed = Box(*(round(side * zoom) for side in cells))
        found = look(imagery, view._replace(scale=view.scale / zoom), zoomed, network, margin=16).likelihoods
        return cv2.resize(found, cells.shape[::-1])

    usual = (maps.likelihoods + at_zoom(0.75)) / 2
    nearby = cv2.GaussianBlur(cv2.dilate(usual[..., 0], np.ones((7, 7), np.uint8)), (0, 0), 1.5)
    room = np.clip(1 - nearby / _PLAIN_ROAD, 0, 1)
    return maps._replace(likelihoods=usual + room[..., None] * np.maximum(at_zoom(1.5) - usual, 0))


def _in_tone(rgb: np.ndarray, tone: Tone) -> np.ndarray:
    if tone == Tone.GREY:
        return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if tone == Tone.DESPECKLED:
        rgb = cv2.GaussianBlur(rgb, (7, 7), 1.2)
    return rgb if tone == Tone.PLAIN else 255 - rgb
