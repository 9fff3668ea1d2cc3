"""The final shape of a network: straight streets, smooth bends, and nodes where the streets' axes meet.

Everything is in cells.
"""

from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.trace import polyline
from orthoscribe.trace.network import graph, junctions
from orthoscribe.trace.network.straights import straighten

_SPACING = 1.5
_STIFFNESS = 8.0
_TOLERANCE = 0.15  # by which the vertices of a bend may cut it
_SURE = 0.6  # evidence. A fainter road lies less exactly, so it is straightened and smoothed more
_GREATEST_SHIFT = 4.0  # of a node
_LEAST_WEIGHT, _PINNED = 0.03, 1e6


class _Stations(NamedTuple):
    """Evenly spaced points along many roads."""

    points: np.ndarray  # (M, 2)
    owners: np.ndarray  # (M,) the road of each
    ends: np.ndarray  # (N, 2) the indices of each road's first and last
    distances: np.ndarray  # (M, 2) along the road, to its start and to its end

    @classmethod
    def of(cls, roads: np.ndarray) -> "_Stations":
        points, owners = polyline.resample_together([line[:, :2] for line in graph.coordinates(roads)], _SPACING)
        stops = np.cumsum(np.bincount(owners))
        ends = np.column_stack([np.append(0, stops[:-1]), stops - 1])
        along = polyline.distances_along(points)
        return cls(points, owners, ends, np.abs(along[:, None] - along[ends][owners]))

    def directions(self) -> np.ndarray:
        """Return the (N, 2, 2) unit vectors in which each road leaves its start and its end."""
        steps = self.points[self.ends + np.array([1, -1])] - self.points[self.ends]
        return np.asarray(steps / np.maximum(np.linalg.norm(steps, axis=2, keepdims=True), 1e-9))


def shape_network(roads: np.ndarray, bounds: np.ndarray, fixed: np.ndarray = graph.NO_NODES) -> np.ndarray:
    """Return each road in its final shape, with few vertices, each of which holds the road's mean evidence.

    Roads meet just as before, and none comes to cross another. One that all but reaches the image's (2, 2) `bounds`
    is led to them. The (K, 2) `fixed` nodes stay where they are.
    """
    if not len(roads):
        return roads
    levels, nodes, ends = graph.mean_evidence(roads), graph.nodes(roads), graph.ends(roads)
    stations = _faired(roads, levels)
    places = _node_places(roads, stations, bounds)
    plain, pinned = np.zeros(len(roads), bool), graph.is_among(ends, fixed)
    while True:
        stay = pinned | np.isin(nodes, nodes[plain])
        shaped = _between(stations, np.where(stay[..., None], ends, places), bounds)
        shaped[plain] = shapely.force_2d(roads[plain])
        faulty = ~shapely.is_simple(shaped) | (shapely.length(shaped) < shapely.length(roads) / 4)
        faulty[shapely.STRtree(shaped).query(shaped, "crosses").ravel()] = True
        faulty[graph.lines_with_spikes(shaped)] = True
        if not (faulty & ~plain).any():
            return np.asarray(shapely.force_3d(shaped, levels))
        plain |= faulty


def _faired(roads: np.ndarray, levels: np.ndarray) -> _Stations:
    """Straighten and smooth whole streets, so that none has a kink where a side road joins it."""
    stations = _Stations.of(roads)
    weights = np.clip(levels / _SURE, 0.4, 1)[stations.owners] ** 2
    radii = junctions.bent_lengths(roads)[stations.owners]
    weights *= np.clip((stations.distances / radii).min(axis=1) ** 4, _LEAST_WEIGHT, 1)
    spans = [np.arange(first, last + 1) for first, last in stations.ends.tolist()]
    streets = [
        np.concatenate([spans[arm // 2][:: -1 if arm % 2 else 1] for arm in chain])
        for chain in junctions.streets(roads)
    ]
    order, stops = np.concatenate(streets), np.cumsum([len(street) for street in streets])
    points, weights = stations.points[order], weights[order]
    straight = straighten(points, weights, stops)
    stations.points[order] = _smoothed(points, np.where(straight, _PINNED, weights), stops)
    return stations


def _smoothed(points: np.ndarray, weights: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Smooth many lines whose ends are free. They end before the indices in `stops`."""
    if len(points) < 3:
        return points
    lines = np.searchsorted(stops, np.arange(len(points)), side="right")
    return polyline.whittaker(points, weights, _STIFFNESS * (lines[:-2] == lines[2:]))


def _node_places(roads: np.ndarray, stations: _Stations, bounds: np.ndarray) -> np.ndarray:
    """Return the (N, 2, 2) new ends of the roads: at each node, the place that is nearest to the axes of all."""
    nodes, ends, directions = graph.nodes(roads), graph.ends(roads), stations.directions()
    across = np.eye(2) - 0.995 * directions[..., :, None] * directions[..., None, :]
    matrices, pulls = np.zeros((nodes.max() + 1, 2, 2)), np.zeros((nodes.max() + 1, 2, 1))
    np.add.at(matrices, nodes, across)
    np.add.at(pulls, nodes, across @ (stations.points[stations.ends] - ends)[..., None])
    shifts = np.linalg.solve(matrices, pulls)[..., 0]
    limits = np.full(len(shifts), _GREATEST_SHIFT)
    np.minimum.at(limits, nodes, 0.4 * shapely.length(roads)[:, None])
    shifts *= (limits / np.maximum(np.hypot(*shifts.T), limits))[:, None]
    places = ends + shifts[nodes]
    # Thinning stops a cell or two short of the image's edge.
    edges = np.where(directions > 0, bounds[0], bounds[1]) - 0.5
    steps = np.divide(
        places - edges, directions, out=np.full_like(places, _GREATEST_SHIFT), where=abs(directions) > 0.1
    )
    short_by = steps.min(axis=2, keepdims=True)
    leaves = graph.loose_ends(roads)[..., None] & (short_by < _GREATEST_SHIFT)
    return np.asarray(np.where(leaves, places - short_by * directions, places))


def _between(stations: _Stations, ends: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the roads as simplified lines between these (N, 2, 2) ends.

    What an end lies beside its road's axis is spread over the whole road, so a straight one stays straight.
    """
    points, owners, indices, distances = stations
    directions, shifts = stations.directions(), ends - points[indices]
    ahead = (shifts * directions).sum(axis=2)
    sideways = shifts - ahead[..., None] * directions
    shares = distances[:, ::-1] / np.maximum(distances.sum(axis=1, keepdims=True), 1e-9)
    points = points + (shares[..., None] * sideways[owners]).sum(axis=1)
    points[indices] = ends
    kept = (distances > ahead[owners] + _SPACING).all(axis=1)
    kept[indices] = True
    lines = shapely.linestrings(np.clip(points[kept], *(bounds - 0.5)), indices=owners[kept])
    return np.asarray(shapely.simplify(lines, _TOLERANCE))
