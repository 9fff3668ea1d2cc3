"""One network from the roads of many blocks."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.prior import DIRECTIONS, PriorView, likelihoods
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.block import BLOCK_MARGIN, NetworkSettings, block_roads, corners_between

_BLOCK = 768  # cells a side
_STRIP, _OVERLAP = 176, 24  # rows of cells that the prior reads at once, and more on both sides
_SIMPLIFY_TOLERANCE = 0.1  # cells
_RECEPTIVE_FIELD = 88  # cells beyond which nothing can change what the network gives
_BLUR = 8  # cells by which resampling may carry data beyond its edge
_SEAM = 2.0  # cells by which two blocks may disagree on where a road crosses between them


def block_corners(imagery: Imagery, view: PriorView, boxes: np.ndarray) -> list[tuple[int, int]]:
    """List the left and top, in cells and row by row, of each block that can see any of (N, 4) boxes of pixels."""
    reach = BLOCK_MARGIN + _BLUR
    lows = np.maximum(boxes[:, :2] / view.cell - reach, 0).astype(int)
    highs = np.minimum(boxes[:, 2:] / view.cell + reach, _size_in_cells(imagery, view)).astype(int)
    corners = {corner for low, high in zip(lows, highs, strict=True) for corner in corners_between(low, high, _BLOCK)}
    return sorted(corners, key=lambda corner: corner[::-1])


def roads_in_block(
    imagery: Imagery, view: PriorView, corner: tuple[int, int], boxes: np.ndarray, settings: NetworkSettings
) -> np.ndarray:
    """Find the roads of one block, in cells. All the image's data lies within (N, 4) `boxes` of pixels."""
    roads = block_roads(partial(_prior_in_strips, imagery, view, boxes), corner, _BLOCK, settings)
    return graph.thin_vertices(roads, _SIMPLIFY_TOLERANCE) if len(roads) else roads


def _prior_in_strips(imagery: Imagery, view: PriorView, boxes: np.ndarray, bounds: np.ndarray) -> EvidenceWindow:
    """Compute the prior's evidence within (2, 2) bounds of cells, leaving out what is far from all `boxes`."""
    low = np.maximum(bounds[0], 0)
    left, top = low.tolist()
    width, height = (np.minimum(bounds[1], _size_in_cells(imagery, view)) - low).tolist()
    evidence = np.zeros((height, width, 1 + DIRECTIONS), np.float32)
    boxes = boxes / view.cell - np.tile(low, 2)
    for row in range(0, height, _STRIP):  # the network needs 400 bytes a cell
        starts, ends = boxes[:, :2] - _BLUR, boxes[:, 2:] + _BLUR
        near = boxes[((starts < (width, row + _STRIP)) & (ends > (0, row))).all(axis=1)]
        if not len(near):
            continue
        first = max(int(near[:, 0].min() - _RECEPTIVE_FIELD) // 8 * 8, 0)
        last = min(int(near[:, 2].max() + _RECEPTIVE_FIELD) // 8 * 8 + 8, width)
        above, below = max(row - _OVERLAP, 0), min(row + _STRIP + _OVERLAP, height)
        strip = likelihoods(imagery, view, left + first, top + above, last - first, below - above, margin=8)
        evidence[row : row + _STRIP, first:last] = strip[row - above :][:_STRIP]
    return EvidenceWindow(evidence, low)


def _size_in_cells(imagery: Imagery, view: PriorView) -> np.ndarray:
    return np.asarray(np.ceil(imagery.size / view.cell / 8).astype(int) * 8)


def assemble_network(
    blocks: Iterable[np.ndarray], bounds: np.ndarray, view: PriorView, settings: NetworkSettings
) -> np.ndarray:
    """Join the roads of many blocks, in cells, into one network of lines in pixels.

    Seams are stitched, and weak dead ends and islands are dropped. A road that ends at the (2, 2) `bounds` of the
    blocks, in cells, is no dead end.
    """
    roads = np.concatenate([np.empty(0, object), *blocks])
    roads = graph.remerge_lines(_stitch_seams(roads)) if len(roads) else roads
    while len(roads):
        weak = _weak_roads(roads, bounds, settings)
        if not weak.any():
            break
        roads = graph.remerge_lines(roads[~weak])
    roads = graph.clean_network(roads, slack=1.5)
    return np.asarray(
        shapely.transform(roads, lambda xyz: np.column_stack([view.to_pixels(xyz[:, :2]), xyz[:, 2]]), include_z=True)
    )


def _weak_roads(roads: np.ndarray, bounds: np.ndarray, settings: NetworkSettings) -> np.ndarray:
    """Tell for each road whether it is a faint dead end, a spur, a long faint link, or part of a small island."""
    lengths, confidences = shapely.length(roads), graph.confidences(roads)
    loose, ends = graph.loose_ends(roads), graph.ends(roads)
    inside = ((ends > bounds[0] + 3) & (ends < bounds[1] - 4)).all(axis=2)
    faint_dead_ends = (loose & inside).any(axis=1) & (confidences < settings.dead_end_confidence)
    spurs = loose.any(axis=1) & (lengths < settings.spur)
    faint_links = lengths * (settings.link_confidence - confidences) > settings.link_allowance
    components = graph.components(roads)
    islands = np.bincount(components, lengths * confidences)[components] < settings.island
    return np.asarray(faint_dead_ends | spurs | faint_links | islands)


def _stitch_seams(roads: np.ndarray) -> np.ndarray:
    """Each loose end is moved onto the nearest end of another road, if that is all but there already."""
    ends, loose = graph.ends(roads).reshape(-1, 2), graph.loose_ends(roads).ravel()
    pairs = cKDTree(ends).query_pairs(_SEAM, output_type="ndarray")
    roads = roads.copy()
    for pair in pairs[np.argsort(np.hypot(*(ends[pairs[:, 0]] - ends[pairs[:, 1]]).T), kind="stable")]:
        moved, onto = pair if loose[pair[0]] else pair[::-1]
        road, is_last = divmod(moved, 2)
        if loose[moved] and road != onto // 2:
            ends[moved] = ends[onto]
            points = shapely.get_coordinates(roads[road], include_z=True)
            points[-1 if is_last else 0, :2] = ends[onto]
            roads[road] = shapely.LineString(points)
            loose[pair] = False
    return graph.line_parts(roads)
