"""One network from the roads of many blocks."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.evidence import Window
from orthoscribe.trace.guided.prior import DIRECTIONS, PriorView, likelihoods
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.block import BLOCK_MARGIN, NetworkSettings, block_roads

_BLOCK, _STRIP, _OVERLAP, _THINNED = 768, 176, 24, 0.1  # cells
_SIGHT = 88  # cells beyond which nothing can change what the network gives
_BLUR = 8  # cells by which resampling may carry data beyond its edge
_SEAM = 2.0  # cells by which two blocks may disagree on where a road crosses between them


def block_corners(imagery: Imagery, view: PriorView, boxes: np.ndarray) -> list[tuple[int, int]]:
    """List the left and top, in cells and row by row, of each block that can see any of (N, 4) boxes of pixels."""
    reach, size = BLOCK_MARGIN + _BLUR, _cells(imagery, view)
    lows = np.maximum(boxes[:, :2] / view.cell - reach, 0).astype(int) // _BLOCK * _BLOCK
    highs = np.minimum(boxes[:, 2:] / view.cell + reach, size).astype(int)
    corners = {
        corner
        for (left, top), (right, bottom) in zip(lows.tolist(), highs.tolist(), strict=True)
        for corner in product(range(top, bottom, _BLOCK), range(left, right, _BLOCK))
    }
    return [(left, top) for top, left in sorted(corners)]


def roads_in_block(
    imagery: Imagery, view: PriorView, corner: tuple[int, int], boxes: np.ndarray, settings: NetworkSettings
) -> np.ndarray:
    """Find the roads of one block, in cells. All the image's data lies within (N, 4) `boxes` of pixels."""
    low = np.maximum(np.array(corner) - BLOCK_MARGIN, 0)
    size = np.minimum(np.array(corner) + _BLOCK + BLOCK_MARGIN, _cells(imagery, view)) - low
    (left, top), (width, height) = low.tolist(), size.tolist()
    evidence, boxes = np.zeros((height, width, 1 + DIRECTIONS), np.float32), boxes / view.cell - np.tile(low, 2)
    for row in range(0, height, _STRIP):  # the network needs 400 bytes a cell
        starts, ends = boxes[:, :2] - _BLUR, boxes[:, 2:] + _BLUR
        near = boxes[((starts < (width, row + _STRIP)) & (ends > (0, row))).all(axis=1)]
        if not len(near):
            continue
        first = max(int(near[:, 0].min() - _SIGHT) // 8 * 8, 0)
        last = min(int(near[:, 2].max() + _SIGHT) // 8 * 8 + 8, width)
        above, below = max(row - _OVERLAP, 0), min(row + _STRIP + _OVERLAP, height)
        strip = likelihoods(imagery, view, left + first, top + above, last - first, below - above, margin=8)
        evidence[row : row + _STRIP, first:last] = strip[row - above :][:_STRIP]
    roads = block_roads(Window(evidence, low), (*corner, _BLOCK, _BLOCK), settings)
    return graph.thinned(roads, _THINNED) if len(roads) else roads


def _cells(imagery: Imagery, view: PriorView) -> np.ndarray:
    return np.asarray(np.ceil(imagery.size / view.cell / 8).astype(int) * 8)


def assembled(
    blocks: Iterable[np.ndarray], bounds: np.ndarray, view: PriorView, settings: NetworkSettings
) -> np.ndarray:
    """Stitched at the seams, cleared of weak dead ends and islands, and turned from cells to pixels.

    A road that ends at the (2, 2) `bounds` of the blocks is no dead end.
    """
    roads = np.concatenate([np.empty(0, object), *blocks])
    roads = graph.rejoined(_stitched(roads)) if len(roads) else roads
    while len(roads):
        lengths, confidences, parts = shapely.length(roads), graph.confidences(roads), graph.components(roads)
        loose, ends = graph.loose_ends(roads), graph.ends(roads)
        dead_ends = (loose & ((ends > bounds[0] + 3) & (ends < bounds[1] - 4)).all(axis=2)).any(axis=1)
        weak = dead_ends & (confidences < settings.dead_end_confidence) | loose.any(axis=1) & (lengths < settings.spur)
        weak |= lengths * (settings.link_confidence - confidences) > settings.link_allowance
        weak |= np.bincount(parts, lengths * confidences)[parts] < settings.island
        if not weak.any():
            break
        roads = graph.rejoined(roads[~weak])
    roads = graph.tidied(roads, slack=1.5)
    return np.asarray(
        shapely.transform(roads, lambda xyz: np.column_stack([view.to_pixels(xyz[:, :2]), xyz[:, 2]]), include_z=True)
    )


def _stitched(roads: np.ndarray) -> np.ndarray:
    """Each loose end is moved onto the nearest end of another road, if that is all but there already."""
    ends, loose = graph.ends(roads).reshape(-1, 2), graph.loose_ends(roads).ravel()
    pairs = cKDTree(ends).query_pairs(_SEAM, output_type="ndarray")
    roads = roads.copy()
    for pair in pairs[np.argsort(np.hypot(*(ends[pairs[:, 0]] - ends[pairs[:, 1]]).T), kind="stable")]:
        moved, onto = pair if loose[pair[0]] else pair[::-1]
        if loose[moved] and moved // 2 != onto // 2:
            points = shapely.get_coordinates(roads[moved // 2], include_z=True)
            points[-(moved % 2), :2] = ends[moved] = ends[onto]
            roads[moved // 2], loose[pair] = shapely.LineString(points), False
    return graph.lines_of(roads)
