"""Searching a whole image for roads: which blocks it has, and the evidence in each."""

from functools import partial

import numpy as np

from orthoscribe.pretrained.roads import RoadNetwork
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.prior import DIRECTIONS, PriorView
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.blocks.block import BLOCK_MARGIN, block_roads, corners_between
from orthoscribe.trace.network.blocks.looks import Looks
from orthoscribe.trace.network.blocks.roofs import cut_at_buildings
from orthoscribe.trace.network.settings import NetworkSettings
from orthoscribe.windows import Box

_BLOCK = 768  # cells a side
_STRIP, _OVERLAP = 432, 24  # rows of cells that the prior reads at once, and more on both sides
_SIMPLIFY_TOLERANCE = 0.1  # cells
_BLUR = 8  # cells by which resampling may carry data beyond its edge


def block_corners(imagery: Imagery, view: PriorView, boxes: np.ndarray) -> set[tuple[int, int]]:
    """Return the left and top, in cells, of each block that can see any of (N, 4) boxes of pixels."""
    reach = BLOCK_MARGIN + _BLUR
    lows = np.maximum(boxes[:, :2] / view.cell - reach, 0).astype(int)
    highs = np.minimum(boxes[:, 2:] / view.cell + reach, _size_in_cells(imagery, view)).astype(int)
    return {corner for low, high in zip(lows, highs, strict=True) for corner in corners_between(low, high, _BLOCK)}


def roads_in_block(
    imagery: Imagery,
    view: PriorView,
    corner: tuple[int, int],
    boxes: np.ndarray,
    settings: NetworkSettings,
    network: RoadNetwork,
) -> np.ndarray:
    """Find the roads of one block, in cells. All the image's data lies within (N, 4) `boxes` of pixels."""
    roads = block_roads(
        partial(_evidence_in_strips, imagery, view, Looks.at(imagery, network), boxes), corner, _BLOCK, settings
    )
    roads = cut_at_buildings(roads, imagery, view, settings.dead_end_confidence)
    return graph.thin_vertices(roads, _SIMPLIFY_TOLERANCE) if len(roads) else roads


def _evidence_in_strips(
    imagery: Imagery, view: PriorView, looks: Looks, boxes: np.ndarray, bounds: np.ndarray
) -> EvidenceWindow:
    """Compute the evidence within (2, 2) bounds of cells, leaving out the strips that are far from all `boxes`."""
    low = np.maximum(bounds[0], 0)
    left, top = low.tolist()
    width, height = (np.minimum(bounds[1], _size_in_cells(imagery, view)) - low).tolist()
    evidence = np.zeros((height, width, 1 + DIRECTIONS), np.float32)
    boxes = boxes / view.cell - np.tile(low, 2)
    starts, ends = boxes[:, :2] - _BLUR, boxes[:, 2:] + _BLUR
    for row in range(0, height, _STRIP):  # which bounds the network's memory
        if ((starts < (width, row + _STRIP)) & (ends > (0, row))).all(axis=1).any():
            above, below = max(row - _OVERLAP, 0), min(row + _STRIP + _OVERLAP, height)
            shown = Box(left, top + above, left + width, top + below)
            looks.fill(evidence[row : row + _STRIP], imagery, view, shown, row - above)
    return EvidenceWindow(evidence, low)


def _size_in_cells(imagery: Imagery, view: PriorView) -> np.ndarray:
    return np.asarray(np.ceil(imagery.size / view.cell).astype(int))
