"""Links across the gaps in a road, where trees, shadows or a bridge hide it. Everything is in cells."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.route import cheapest_path, step_costs
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.junctions import arms, streets
from orthoscribe.trace.network.settings import NetworkSettings

_CONTRAST = 0.9
_BEHIND, _DETOUR = 1.5, 1.6  # how far behind its end a link may pass, and its length as a multiple of the gap
_WIDEST_MEDIAN = 12  # from the middle of one carriageway to that of the other
_LEAVING = 3  # from the edge of the data, within which a road that ends goes on beyond it
_AHEAD, _IN_LINE = np.cos(np.radians([53, 18]))
_SURE, _TRACE = 0.2, 0.1  # evidence in their own direction: of a street near its end, and of a link


def faint_links(window: EvidenceWindow, lines: np.ndarray, settings: NetworkSettings) -> list[shapely.LineString]:
    """Link each loose end to a road ahead of it, where faint evidence or a short gap makes that cheap."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    tree = cKDTree(points, balanced_tree=False)
    ends, inwards = graph.ends(lines).reshape(-1, 2), arms(lines)[1]
    links, reached = [], _leave_the_data(window, ends)
    for arm in np.flatnonzero(graph.loose_ends(lines)):
        if reached[arm]:  # from the other side
            continue
        close = np.array(tree.query_ball_point(ends[arm], int(settings.longest_gap), return_sorted=True))
        others = points[close[owners[close] != arm // 2]]
        if (path := _faint_link(window, ends[arm], -inwards[arm], others, settings)) is not None:
            links.append(shapely.LineString(path))
            reached |= np.hypot(*(ends - path[0]).T) < 3
    return links


def straight_links(window: EvidenceWindow, lines: np.ndarray, settings: NetworkSettings) -> list[shapely.LineString]:
    """Link each sure street that stops to one that goes on in line with it, such as beyond a bridge.

    A street that stops at a junction is linked only over ground that shows a trace of it, such as a median strip.
    """
    ends, loose = graph.ends(lines).reshape(-1, 2), graph.loose_ends(lines).ravel()
    near, inwards = arms(lines)
    along = near[:, None] + np.arange(0, 12, 2)[:, None] * inwards[:, None]
    sure = np.median(window.at(along, np.arctan2(*inwards.T[::-1])[:, None]), axis=1) > _SURE
    stops = np.array([arm for chain in streets(lines) for arm in (chain[0], chain[-1] ^ 1)])
    stops = stops[sure[stops] & ~_leave_the_data(window, ends[stops])]
    pairs = stops[cKDTree(ends[stops]).query_pairs(settings.longest_hidden, output_type="ndarray")]
    # The arms are sighted from their near points, since the ends themselves often swerve.
    sights = near[pairs[:, 1]] - near[pairs[:, 0]]
    sights /= np.maximum(np.hypot(*sights.T), 1e-9)[:, None]
    in_line = np.minimum(-(sights * inwards[pairs[:, 0]]).sum(axis=1), (sights * inwards[pairs[:, 1]]).sum(axis=1))
    pairs = pairs[in_line > _IN_LINE]
    gaps = np.hypot(*(ends[pairs[:, 1]] - ends[pairs[:, 0]]).T)
    links, linked = [], np.zeros(len(ends), bool)
    for k in np.lexsort([*pairs.T, gaps]):
        pair, path = pairs[k], polyline.resample(ends[pairs[k]], 1.0)
        trace = window.at(path, polyline.headings(path)).mean()
        if gaps[k] and not linked[pair].any() and (loose[pair].any() or trace > _TRACE):
            links.append(shapely.LineString(ends[pair]))
            linked[pair] = True
    side_streets = stops[~linked[stops] & ~loose[stops]]
    return links + _median_links(window, lines, ends[side_streets], -inwards[side_streets])


def _median_links(
    window: EvidenceWindow, lines: np.ndarray, ends: np.ndarray, headings: np.ndarray
) -> list[shapely.LineString]:
    """Lead side streets from their (N, 2) junctions on to the farther carriageway, where the median has a crossing."""
    beyond = ends[:, None] + np.arange(3, 6)[:, None] * headings[:, None]
    crossing = window.at(beyond, np.arctan2(*headings.T[::-1])[:, None]).min(axis=1) > _TRACE
    tree, links = shapely.STRtree(lines), []
    for end, heading in zip(ends[crossing], headings[crossing], strict=True):
        ray = shapely.LineString([end + 2.5 * heading, end + _WIDEST_MEDIAN * heading])
        hits = shapely.get_coordinates(shapely.intersection(lines[tree.query(ray, "intersects")], ray))
        if len(hits):  # a little past it, so that they surely cross
            links.append(shapely.LineString([end, hits[((hits - end) @ heading).argmin()] + 0.1 * heading]))
    return links


def _leave_the_data(window: EvidenceWindow, ends: np.ndarray) -> np.ndarray:
    """Tell which (N, 2) ends lie so near the edge of the data that their roads go on beyond it."""
    around = ends[:, None] + _LEAVING * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    return np.asarray((window.at(around) == 0).any(axis=1))


def _faint_link(
    window: EvidenceWindow, end: np.ndarray, heading: np.ndarray, others: np.ndarray, settings: NetworkSettings
) -> np.ndarray | None:
    """Return the cheapest path to an end from any of the (N, 2) others ahead of it, or None if it costs too much."""
    ahead = others[(others - end) @ heading > _AHEAD * np.hypot(*(others - end).T) - 1.5]
    if not len(ahead):
        return None
    reach = int(settings.longest_gap)
    low = np.maximum(end - window.corner - reach, 0).astype(int)
    near = window.values[low[1] : low[1] + 2 * reach + 1, low[0] : low[0] + 2 * reach + 1].copy()
    # Or the cheapest way would often lead back along the road itself, and round by other roads.
    x, y = window.corner + low - end
    rows, cols = np.ogrid[: near.shape[0], : near.shape[1]]
    near[(cols + x) * heading[0] + (rows + y) * heading[1] < -_BEHIND] = 0
    _, path = cheapest_path(EvidenceWindow(near, window.corner + low), ahead, end, _CONTRAST)
    dx, dy = np.diff(path, axis=0).T
    evidence = window.at(path[1:], np.arctan2(dy, dx))
    cost = step_costs(evidence, _CONTRAST) @ np.diff(polyline.distances_along(path))
    direct = polyline.length(path) < _DETOUR * np.hypot(*(path[0] - end)) + 1
    return path if len(path) > 1 and direct and cost < settings.gap_cost else None
