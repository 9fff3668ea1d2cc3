"""How roads meet: which go straight through a junction, and which nodes are one junction. Everything is in cells."""

from itertools import combinations

import numpy as np
import shapely

from orthoscribe.trace.network import graph

_NEAR, _FAR = 3.0, 11.0  # from a node: nearer, thinning has bent the road, and farther, the road itself may turn
_STRAIGHT_ON = np.cos(np.radians(28))
_ONE_JUNCTION = 3.0  # nodes that are joined by a shorter road
_LONGEST_CROSSING = 10.0  # of the stretch that two roads share where they cross at a slant
_LONGEST_TWINS, _WIDEST_TWINS = 50.0, 4.5
_RIDGE = 2.8  # from its middle to its foot
_STAGGER = 2.5  # by which a road may be displaced across a junction, and still be one road


def arms(roads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a point on each road near its start and its end, and the unit vectors in which it leaves them.

    Both are (2 N, 2). An *arm* is such a row: road k has the arms 2 k and 2 k + 1.
    """
    lengths = shapely.length(roads)[:, None]
    distances = np.minimum([_NEAR, _FAR], lengths * [0.25, 0.9])
    points = shapely.line_interpolate_point(roads[:, None], np.hstack([distances, lengths - distances]))
    near, far = shapely.get_coordinates(points).reshape(-1, 2, 2).transpose(1, 0, 2)
    return near, (far - near) / np.maximum(np.hypot(*(far - near).T), 1e-9)[:, None]


def streets(roads: np.ndarray) -> list[list[int]]:
    """Chain the roads that go straight on through their junctions. Each road is in one chain.

    A chain lists the arms by which its roads are entered, so an odd one is a road that runs against it.
    """
    directions = arms(roads)[1].tolist()
    onward = [-1] * len(directions)
    for own in _arms_by_node(roads):
        cosines = [
            (directions[a][0] * directions[b][0] + directions[a][1] * directions[b][1], a, b)
            for a, b in combinations(own, 2)
        ]
        for cosine, a, b in sorted(cosines):
            if -cosine > _STRAIGHT_ON and onward[a] == onward[b] == -1:
                onward[a], onward[b] = b, a
    chains, taken = [], [False] * len(roads)
    for arm in sorted(range(len(onward)), key=lambda arm: onward[arm] >= 0):  # rings come last, and begin anywhere
        chain = []
        while arm >= 0 and not taken[arm // 2]:
            taken[arm // 2] = True
            chain.append(arm)
            arm = onward[arm ^ 1]
        if chain:
            chains.append(chain)
    return chains


def bent_lengths(roads: np.ndarray) -> np.ndarray:
    """Return (N, 2) distances from each road's start and end, within which thinning has bent it.

    That is as far as its ridge is one with another road's, so it is farther where they meet at a slant.
    """
    nodes, directions = graph.nodes(roads).ravel(), arms(roads)[1]
    order = np.argsort(nodes, kind="stable")
    cosines = np.full(len(nodes), -1.0)  # of the angle to the nearest other arm
    for apart in range(1, np.bincount(nodes).max()):
        pairs = np.array([order[:-apart], order[apart:]])
        pairs = pairs[:, nodes[pairs[0]] == nodes[pairs[1]]]
        np.maximum.at(cosines, pairs.ravel(), np.tile(directions[pairs].prod(axis=0).sum(axis=1), 2))
    half_sines = np.sqrt(np.maximum(1 - cosines, 1e-9) / 2)
    return np.asarray(np.minimum(_RIDGE / half_sines, _LONGEST_CROSSING).reshape(-1, 2))


def merge_junctions(roads: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return the roads with one node at each junction. The (K, 2) `fixed` nodes stay as they are.

    Thinning makes two forks of a crossroads, with a short road between them. That road goes.
    """
    if not len(roads):
        return roads
    nodes, ends, lengths = graph.nodes(roads), graph.ends(roads), shapely.length(roads)
    by_node = _arms_by_node(roads)
    near, directions = arms(roads)
    free = (np.bincount(nodes.ravel())[nodes] > 2) & ~graph.is_among(ends, fixed)
    links = np.flatnonzero(free.all(axis=1) & (lengths < _LONGEST_CROSSING))
    members = {node: [node] for node in nodes[links].ravel().tolist()}
    places = np.empty((len(by_node), 2))
    places[nodes] = ends
    for link in links[np.argsort(lengths[links], kind="stable")].tolist():
        first, second = (members[node] for node in nodes[link])
        sides = [[arm for arm in by_node[node] if arm // 2 != link] for node in nodes[link]]
        belongs = lengths[link] < _ONE_JUNCTION or _is_crossing(sides, near, directions)
        if belongs and first is not second and np.ptp(places[first + second], axis=0).max() < _LONGEST_CROSSING:
            members |= dict.fromkeys(first + second, first + second)
    merged = places.copy()
    for node, group in members.items():
        merged[node] = places[group].mean(axis=0)
    ends = merged[nodes]
    inside = (ends[:, 0] == ends[:, 1]).all(axis=1) & (lengths < _LONGEST_CROSSING)
    return graph.remerge_lines(_led_to(roads[~inside], ends[~inside]), fixed)


def merge_twins(roads: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return the roads with one along the middle, where two part and soon meet again with little between them.

    That is a wide road, or one with an island, and not two. The (K, 2) `fixed` nodes stay.
    """
    if not len(roads):
        return roads
    nodes, short = graph.nodes(roads), shapely.length(roads) < _LONGEST_TWINS
    firsts: dict[frozenset[int], int] = {}
    roads, kept = roads.copy(), np.full(len(roads), True)
    for number in np.flatnonzero(short & (nodes[:, 0] != nodes[:, 1])).tolist():
        first = firsts.setdefault(frozenset(nodes[number].tolist()), number)
        if first != number and shapely.hausdorff_distance(roads[first], roads[number]) < _WIDEST_TWINS:
            twin = roads[number] if nodes[number, 0] == nodes[first, 0] else roads[number].reverse()
            points = shapely.line_interpolate_point([[roads[first]], [twin]], np.linspace(0, 1, 12), normalized=True)
            middle = shapely.get_coordinates(points, include_z=True).reshape(2, -1, 3).mean(axis=0)
            middle[[0, -1]] = shapely.get_coordinates(roads[first], include_z=True)[[0, -1]]
            roads[first], kept[number] = shapely.LineString(middle), False
    return graph.remerge_lines(roads[kept], fixed)


def _arms_by_node(roads: np.ndarray) -> list[list[int]]:
    nodes = graph.nodes(roads).ravel().tolist()
    by_node: list[list[int]] = [[] for _ in range(max(nodes) + 1)]
    for arm, node in enumerate(nodes):
        by_node[node].append(arm)
    return by_node


def _is_crossing(sides: list[list[int]], near: np.ndarray, directions: np.ndarray) -> bool:
    """Whether each of the two arms on one side of a link goes straight on as an arm on the other side."""
    if [len(side) for side in sides] != [2, 2]:
        return False

    def in_line(a: int, b: int) -> bool:
        (dx, dy), (x, y) = (directions[a] - directions[b]) / 2, near[a] - near[b]
        return bool(-directions[a] @ directions[b] > _STRAIGHT_ON and abs(dx * y - dy * x) < _STAGGER)

    (a, b), (c, d) = sides
    return (in_line(a, c) and in_line(b, d)) or (in_line(a, d) and in_line(b, c))


def _led_to(roads: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the roads with these (N, 2, 2) ends, and without the bends that led to their former ones."""
    former = graph.ends(roads)
    reaches = np.linalg.norm(ends - former, axis=2) * 1.5
    points, owners = shapely.get_coordinates(graph.with_ends(roads, ends), include_z=True, return_index=True)
    kept = (np.linalg.norm(points[:, None, :2] - former[owners], axis=2) >= reaches[owners]).all(axis=1)
    kept[graph.end_indices(roads)] = True
    return graph.line_parts(shapely.linestrings(points[kept], indices=owners[kept])) if len(roads) else roads
