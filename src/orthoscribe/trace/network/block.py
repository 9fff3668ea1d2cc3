"""Dividing an image into square blocks, and finding the roads in one. Everything is in cells."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import shapely
from scipy.spatial import cKDTree
from skimage.morphology import skeletonize

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.centring import centre_paths
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.route import cheapest_path, step_costs
from orthoscribe.trace.network import graph

BLOCK_MARGIN = 40  # cells of context, beyond which nothing changes a block's roads


@dataclass(frozen=True)
class NetworkSettings:
    """The thresholds by which roads are kept, linked or dropped. Lengths are in cells."""

    least_evidence: float = 0.17
    spur: float = 8.0  # a shorter dead end is a drive, or a flaw of thinning
    longest_gap: float = 32.0
    gap_cost: float = 180.0  # a cell costs 1 on a sure road, and 25 on nothing
    dead_end_confidence: float = 0.53
    link_confidence: float = 0.45
    link_allowance: float = 8.0  # a link may fall short of that by so much, times its length: trips need short ones
    island: float = 50.0  # the least length, weighted by confidence, of a part that joins no other


def corners_between(low: np.ndarray, high: np.ndarray, side: int) -> list[tuple[int, int]]:
    """List the left and top of each block with a cell from `low` up to but not including `high`, column by column."""
    (left, top), (right, bottom) = (low // side * side).tolist(), high.tolist()
    return list(product(range(left, right, side), range(top, bottom, side)))


def block_roads(
    read: Callable[[np.ndarray], EvidenceWindow], corner: tuple[int, int], side: int, settings: NetworkSettings
) -> np.ndarray:
    """Return the roads of the block with this left and top, cut off at its edges, as an array of lines.

    `read` is given the (2, 2) bounds of the block and its margin, and returns the evidence there.
    """
    left, top = corner
    window = read(np.array([[left, top], [left + side, top + side]]) + np.array([[-BLOCK_MARGIN], [BLOCK_MARGIN]]))
    lines = _without_spurs(_ridge_lines(window, settings.least_evidence), settings.spur / 2)
    if not len(lines):
        return lines
    lines = graph.merge_lines(graph.line_parts(shapely.union_all([*lines, *_gap_links(window, lines, settings)])))
    lines = _without_spurs(lines, settings.spur / 2)
    if not len(lines):
        return lines
    paths = centre_paths(window, [points[:, :2] for points in graph.coordinates(lines)], stiffness=10, passes=1)
    roads = graph.lines_from([np.column_stack([points, window.at(points)]) for points in paths])
    outline = shapely.box(left - 0.5, top - 0.5, left + side - 0.5, top + side - 0.5)
    return graph.line_parts(shapely.intersection(roads, outline))


def _ridge_lines(window: EvidenceWindow, least: float) -> np.ndarray:
    evidence = np.ascontiguousarray(window.values[..., 0])
    # Above its surroundings too, or the two sides of a dual carriageway would melt into one.
    ridge = ((evidence > least) & (evidence > 0.95 * cv2.GaussianBlur(evidence, (9, 9), 1.5))).astype(np.uint8)
    _, holes, sizes, _ = cv2.connectedComponentsWithStats(1 - ridge, connectivity=4)
    small_holes = (sizes[:, cv2.CC_STAT_AREA] < 12).take(np.asarray(holes, int))
    skeleton = np.pad(skeletonize((ridge > 0) | small_holes), 1)
    rows, cols = np.nonzero(skeleton)
    cells = np.column_stack([cols, rows]) - 1 + window.corner
    links = []
    for right, down in ((1, 0), (0, 1), (1, 1), (-1, 1)):
        linked = skeleton[rows + down, cols + right]
        if right and down:  # a diagonal only where there is no way round the corner
            linked &= ~skeleton[rows, cols + right] & ~skeleton[rows + down, cols]
        links.append(np.stack([cells[linked], cells[linked] + (right, down)], axis=1))
    return graph.merge_lines(shapely.linestrings(np.concatenate(links).astype(float)))


def _without_spurs(lines: np.ndarray, shortest: float) -> np.ndarray:
    if not len(lines):
        return lines
    closed = shapely.is_closed(lines)
    too_short = shapely.length(lines) < np.where(closed, 3 * shortest, shortest)
    return graph.merge_lines(lines[~(too_short & (closed | graph.loose_ends(lines).any(axis=1)))])


def _gap_links(window: EvidenceWindow, lines: np.ndarray, settings: NetworkSettings) -> list[shapely.LineString]:
    """Link each loose end to a road ahead of it, where faint evidence or a short gap makes that cheap."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    reach = int(settings.longest_gap)
    links = []
    tree = cKDTree(points)
    reached: list[np.ndarray] = []
    for number, side in np.argwhere(graph.loose_ends(lines)):
        own = shapely.get_coordinates(lines[number])[:: 1 if side else -1]
        end = own[-1]
        if reached and np.hypot(*(np.array(reached) - end).T).min() < 3:
            continue  # linked from the other side
        close = np.array(tree.query_ball_point(end, reach, return_sorted=True))
        offsets = points[close] - end
        gaps = np.hypot(*offsets.T)
        ahead = offsets @ polyline.unit_vectors(polyline.final_heading(own, 8)) > 0.6 * gaps - 1.5
        others = points[close[ahead & (owners[close] != number)]]
        if not len(others):
            continue
        low = np.maximum(end - window.corner - reach, 0).astype(int)
        near = window.values[low[1] : low[1] + 2 * reach + 1, low[0] : low[0] + 2 * reach + 1]
        _, path = cheapest_path(
            EvidenceWindow(np.ascontiguousarray(near), window.corner + low), others, end, contrast=0.9
        )
        cost = step_costs(window.at(path[1:]), 0.9) @ np.diff(polyline.distances_along(path))
        if len(path) > 1 and cost < settings.gap_cost:
            links.append(shapely.LineString(path))
            reached.append(path[0])
    return links
