"""Which of the blocks' roads are kept, and how they join. Everything is in cells."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.trace import polyline
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.junctions import merge_junctions, merge_twins
from orthoscribe.trace.network.settings import NetworkSettings

_BEYOND = 50.0  # of road that is assumed beyond the image, where one leaves it
_LONGEST_BLOCK = 110.0  # of houses, between two side streets
_TIGHTEST_TRACK, _CHORD = 110.0, 20.0  # the radius of a railway's bend, and the step by which it is measured
_SLIVER = 1.5  # the width of the space between two roads that are one
_SEAM = 2.0  # by which two blocks may disagree on where a road crosses between them


class Surroundings(NamedTuple):
    """What lies around the roads that are at hand."""

    bounds: np.ndarray  # (2, 2): a road that ends there goes on beyond the image
    fixed: np.ndarray = graph.NO_NODES  # (K, 2) nodes at which other roads meet them. These stay as they are
    unseen: shapely.Geometry | None = None  # ground whose roads are yet to come


def prune_network(roads: np.ndarray, around: Surroundings, settings: NetworkSettings) -> np.ndarray:
    """Return the roads stitched across the blocks' seams and noded, without weak dead ends, links and islands.

    A road that leads onto unseen ground is not judged yet.
    """
    if not len(roads):
        return roads
    roads = _stitch_seams(roads, around.fixed)
    ends = graph.ends(roads).reshape(-1, 2)
    frontier = ends[shapely.dwithin(shapely.points(ends), around.unseen, _SEAM)]
    fixed = np.vstack([around.fixed, frontier])
    roads = graph.remerge_lines(roads, fixed)
    while len(roads):
        weak = _weak_roads(roads, around.bounds, fixed, settings)
        weak &= ~graph.is_among(graph.ends(roads), frontier).any(axis=1)
        if not weak.any():
            break
        roads = graph.remerge_lines(roads[~weak], fixed)
    roads = merge_junctions(merge_twins(graph.clean_network(roads, _SLIVER, fixed), fixed), fixed)
    return graph.clean_network(roads, _SLIVER, fixed)


def _weak_roads(roads: np.ndarray, bounds: np.ndarray, fixed: np.ndarray, settings: NetworkSettings) -> np.ndarray:
    """Tell for each road whether it is a faint dead end, a spur, a long faint link, a railway, or on a small island."""
    lengths, confidences = shapely.length(roads), graph.confidences(roads)
    loose, ends = graph.loose_ends(roads, fixed), graph.ends(roads)
    inside = ((ends > bounds[0] + 3) & (ends < bounds[1] - 4)).all(axis=2)
    faint_dead_ends = (loose & inside).any(axis=1) & (confidences < settings.dead_end_confidence)
    spurs = (loose & inside).any(axis=1) & (lengths < settings.spur)
    faint_links = lengths * (settings.link_confidence - confidences) > settings.link_allowance
    components = graph.components(roads)
    beyond = _BEYOND * (loose & ~inside).sum(axis=1)
    islands = np.bincount(components, (lengths + beyond) * confidences)[components] < settings.island
    islands &= ~np.isin(components, components[graph.is_among(ends, fixed).any(axis=1)])
    usual = np.quantile(confidences, 0.5, weights=lengths, method="inverted_cdf")
    railways = _like_railways(roads, confidences < settings.railway_confidence * usual)
    return np.asarray(faint_dead_ends | spurs | faint_links | islands | railways)


def _like_railways(roads: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """Tell which of the doubtful roads run as a railway or a pipeline does: far, with no side road and hardly a bend.

    A road that ends on another one is none, since they only cross.
    """
    nodes = graph.nodes(roads)
    found = doubtful & (shapely.length(roads) > _LONGEST_BLOCK) & (np.bincount(nodes.ravel())[nodes] != 3).all(axis=1)
    for number in np.flatnonzero(found):
        dx, dy = np.diff(polyline.resample(shapely.get_coordinates(roads[number]), _CHORD), axis=0).T
        found[number] = np.abs(np.diff(np.unwrap(np.arctan2(dy, dx)))).max() < _CHORD / _TIGHTEST_TRACK
    return np.asarray(found)


def _stitch_seams(roads: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Each loose end is moved onto the nearest end of another road, if that is all but there already."""
    ends, loose = graph.ends(roads).reshape(-1, 2), graph.loose_ends(roads, fixed).ravel()
    pairs = cKDTree(ends).query_pairs(_SEAM, output_type="ndarray")
    pairs = pairs[loose[pairs].any(axis=1) & (pairs[:, 0] // 2 != pairs[:, 1] // 2)]
    for pair in pairs[np.argsort(np.hypot(*(ends[pairs[:, 0]] - ends[pairs[:, 1]]).T), kind="stable")]:
        moved, onto = pair if loose[pair[0]] else pair[::-1]
        if loose[moved]:
            ends[moved] = ends[onto]
            loose[pair] = False
    return graph.line_parts(graph.with_ends(roads, ends.reshape(-1, 2, 2)))
