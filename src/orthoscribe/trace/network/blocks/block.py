"""Dividing an image into square blocks, and finding the roads in one. Everything is in cells."""

from collections.abc import Callable
from itertools import product

import numpy as np
import shapely

from orthoscribe.trace.guided.centring import centre_paths
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.blocks.gaps import faint_links, straight_links
from orthoscribe.trace.network.blocks.ridges import ridge_lines
from orthoscribe.trace.network.settings import NetworkSettings

BLOCK_MARGIN = 48  # cells of context, beyond which nothing changes a block's roads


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
    lines = _without_spurs(ridge_lines(window, settings.least_evidence), settings.spur / 2)
    for find_links in (faint_links, straight_links):
        if len(lines):
            lines = _without_spurs(_with_links(lines, find_links(window, lines, settings)), settings.spur / 2)
    if not len(lines):
        return lines
    paths = centre_paths(window, [points[:, :2] for points in graph.coordinates(lines)], stiffness=10, passes=1)
    roads = graph.lines_from([np.column_stack([points, window.at(points)]) for points in paths])
    outline = shapely.box(left - 0.5, top - 0.5, left + side - 0.5, top + side - 0.5)
    return graph.line_parts(shapely.intersection(roads, outline))


def _with_links(lines: np.ndarray, links: list[shapely.LineString]) -> np.ndarray:
    """Return the lines and the links, noded. GEOS is given only the lines that a link touches, which saves time."""
    touched = np.zeros(len(lines), bool)
    touched[shapely.STRtree(lines).query(np.array(links, object), "intersects")[1]] = True
    noded = graph.line_parts(shapely.union_all([*lines[touched], *links]))
    return graph.remerge_lines(np.concatenate([lines[~touched], noded]))


def _without_spurs(lines: np.ndarray, shortest: float) -> np.ndarray:
    if not len(lines):
        return lines
    closed = shapely.is_closed(lines)
    too_short = shapely.length(lines) < np.where(closed, 3 * shortest, shortest)
    return graph.remerge_lines(lines[~(too_short & (closed | graph.loose_ends(lines).any(axis=1)))])
