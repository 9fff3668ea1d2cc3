"""Arrays of lines as a graph."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from orthoscribe.trace.polyline import remove_spikes, spikes

NO_NODES = np.empty((0, 2))
_COMPLEX = np.array([1, 1j])  # turns points into complex numbers, which sort faster than rows
_FAR = 1e9
_CHUNK = 20_000  # lines


def line_parts(shapes: shapely.Geometry | np.ndarray) -> np.ndarray:
    """Return the single parts of any geometries as a flat array, leaving out those that have no length."""
    parts = np.atleast_1d(np.asarray(shapes))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():  # which copies them all
        parts = shapely.get_parts(parts)
    return np.asarray(parts[shapely.length(parts) > 0])


def merge_lines(lines: np.ndarray) -> np.ndarray:
    """Return the lines joined wherever exactly two ends meet."""
    return line_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines


def remerge_lines(lines: np.ndarray, fixed: np.ndarray = NO_NODES) -> np.ndarray:
    """Do as `merge_lines` does, for a network in which few lines are to be joined, but not at the `fixed` nodes.

    It saves memory, since GEOS needs 2 kB for each line that it is given.
    """
    if not len(lines):
        return lines
    numbers = nodes(lines)
    degrees = np.bincount(numbers.ravel())
    degrees[numbers[is_among(ends(lines), fixed)]] += 2
    joining = (degrees[numbers] == 2).any(axis=1)
    # Where just two of those meet at a junction, a decoy keeps them apart.
    junctions = (np.bincount(numbers[joining].ravel(), minlength=len(degrees)) == 2) & (degrees > 2)
    forks = np.unique(ends(lines[joining])[junctions[numbers[joining]]], axis=0)
    decoys = shapely.linestrings(np.stack([forks, forks + _FAR], axis=1)) if len(forks) else np.empty(0, object)
    joined = merge_lines(np.concatenate([lines[joining], decoys]))
    return np.concatenate([lines[~joining], joined[shapely.length(joined) < _FAR]])


def _needs_noding(lines: np.ndarray) -> np.ndarray:
    """Tell which lines are loops, cross themselves, or meet another elsewhere than at the ends of both."""
    tree = shapely.STRtree(lines)
    found = np.asarray(shapely.is_closed(lines) | ~shapely.is_simple(lines))
    for start in range(0, len(lines), _CHUNK):
        pairs = tree.query(lines[start : start + _CHUNK]) + np.array([[start], [0]])
        pairs = pairs[:, pairs[0] < pairs[1]]
        found[pairs[:, ~shapely.relate_pattern(*lines[pairs], "FF*F*****")]] = True
    return found


def clean_network(lines: np.ndarray, slack: float, fixed: np.ndarray = NO_NODES) -> np.ndarray:
    """Return the lines noded, and without spikes, slivers narrower than `slack` or stubs shorter than it.

    The (K, 2) `fixed` nodes stay, since other lines meet them there.
    """
    for _ in range(3):  # mending one flaw can bare another
        lines = lines.copy()
        spiked = lines_with_spikes(lines)
        lines[spiked] = lines_from([remove_spikes(points) for points in coordinates(lines[spiked])])
        lines = line_parts(lines)
        unnoded = _needs_noding(lines)
        lines = remerge_lines(np.concatenate([lines[~unnoded], line_parts(shapely.union_all(lines[unnoded]))]), fixed)
        if not len(lines):
            break
        flawed = loose_ends(lines, fixed).any(axis=1) & (shapely.length(lines) < slack)
        pairs = np.sort(nodes(lines))
        _, firsts, between = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        twins = firsts[between.ravel()]  # for each line, the first one between the same two nodes
        loops = pairs[:, 0] == pairs[:, 1]
        later = twins != np.arange(len(lines))
        flawed[later] = shapely.hausdorff_distance(lines[later], lines[twins[later]]) < slack
        flawed[loops] = shapely.area(shapely.convex_hull(lines[loops])) < slack * shapely.length(lines[loops]) / 2
        lines = remerge_lines(lines[~flawed], fixed)
        if not flawed.any() and not len(lines_with_spikes(lines)):
            break
    return lines


def lines_with_spikes(lines: np.ndarray) -> np.ndarray:
    """Return the indices of the lines that double back at a vertex."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    return np.unique(owners[1:-1][spikes(points) & (owners[:-2] == owners[2:])])


def simplify_lines(lines: Sequence[shapely.LineString] | np.ndarray, tolerance: float) -> list[np.ndarray]:
    """Return the (N, 2) vertices of each line, simplified by `tolerance` so that none comes to cross another."""
    lines = np.array(lines, object)
    simple = shapely.simplify(lines, tolerance, preserve_topology=False)
    unnoded = np.zeros(len(lines), bool)
    # GEOS's careful way is far slower, so it is kept for the few that need it.
    while ((faulty := _needs_noding(simple) | shapely.is_closed(lines)) & ~unnoded).any():
        unnoded |= faulty
        simple[unnoded] = shapely.get_parts(shapely.multilinestrings(lines[unnoded]).simplify(tolerance))
    return np.split(shapely.get_coordinates(simple), np.cumsum(shapely.get_num_coordinates(simple)))[:-1]


def coordinates(lines: np.ndarray) -> list[np.ndarray]:
    """Return each line's (N, 3) vertices."""
    points = shapely.get_coordinates(lines, include_z=True)
    return np.split(points, np.cumsum(shapely.get_num_coordinates(lines)))[:-1]


def lines_from(vertices: Sequence[np.ndarray]) -> np.ndarray:
    """Return an array of lines from their vertices. It is the inverse of `coordinates`."""
    if not vertices:
        return np.empty(0, object)
    owners = np.repeat(np.arange(len(vertices)), [len(points) for points in vertices])
    return np.asarray(shapely.linestrings(np.concatenate(vertices), indices=owners))


def ends(lines: np.ndarray) -> np.ndarray:
    """Return (N, 2, 2) coordinates: the x and y of each line's start and end."""
    return np.asarray(shapely.get_coordinates(lines)[end_indices(lines)])


def end_indices(lines: np.ndarray) -> np.ndarray:
    """Return the (N, 2) indices of each line's first and last vertex, among the vertices of all."""
    counts = shapely.get_num_coordinates(lines)
    stops = np.cumsum(counts)
    return np.column_stack([stops - counts, stops - 1])


def nodes(lines: np.ndarray) -> np.ndarray:
    """Return (N, 2) numbers of the nodes at each line's start and end. Ends at the very same place share one."""
    return np.unique(ends(lines) @ _COMPLEX, return_inverse=True)[1].reshape(-1, 2)


def with_ends(lines: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the lines with their starts and ends moved to these (N, 2, 2) places."""
    points = shapely.get_coordinates(lines, include_z=True)
    points[end_indices(lines), :2] = places
    return np.asarray(shapely.set_coordinates(lines.copy(), points))


def is_among(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Tell for each of (..., 2) points whether one of the (K, 2) others is at the very same place."""
    return np.isin(points @ _COMPLEX, others @ _COMPLEX)


def loose_ends(lines: np.ndarray, fixed: np.ndarray = NO_NODES) -> np.ndarray:
    """Return (N, 2) booleans that tell whether each line's start and end meets no other end, nor a `fixed` node."""
    numbers = nodes(lines)
    return np.asarray((np.bincount(numbers.ravel())[numbers] == 1) & ~is_among(ends(lines), fixed))


def by_square(lines: np.ndarray, side: float) -> list[np.ndarray]:
    """Return the indices of the lines whose middles lie in each square of a grid, row by row. None is empty."""
    middles = shapely.bounds(lines).reshape(-1, 2, 2).mean(axis=1)
    col, row = (middles // side).T
    order = np.lexsort([col, row])
    new_square = (np.diff(col[order]) != 0) | (np.diff(row[order]) != 0)
    return np.split(order, np.flatnonzero(new_square) + 1) if len(lines) else []


def components(lines: np.ndarray) -> np.ndarray:
    """Return the (N,) numbers of the connected components that the lines are in."""
    starts, finishes = nodes(lines).T
    links = coo_matrix((np.ones(len(lines)), (starts, finishes)), (2 * len(lines),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][starts])


def confidences(lines: np.ndarray) -> np.ndarray:
    """Return the (N,) confidences of the lines, from 0 to 1: the mean evidence along each, as a share of 0.8.

    The prior peaks near 0.8, because the labels that it learned from never lie exactly on the ridge.
    """
    return np.asarray(np.minimum(mean_evidence(lines) / 0.8, 1))


def mean_evidence(lines: np.ndarray) -> np.ndarray:
    """Return the (N,) means of the evidence along the lines."""
    points, owners = shapely.get_coordinates(lines, include_z=True, return_index=True)
    weights = _vertex_lengths(points, owners)
    return np.asarray(np.bincount(owners, weights * points[:, 2]) / np.bincount(owners, weights))


def thin_vertices(lines: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the lines simplified by `tolerance`, with the same evidence in all.

    The vertices next to the ends stay, since ends get moved.
    """
    points, owners = shapely.get_coordinates(lines, include_z=True, return_index=True)
    numbered = shapely.linestrings(np.column_stack([points[:, :2], np.arange(len(points))]), indices=owners)
    simple = shapely.simplify(numbered, tolerance, preserve_topology=False)
    first = np.flatnonzero(np.diff(owners, prepend=-1))
    last = np.append(first[1:], len(points)) - 1
    shaping = shapely.get_coordinates(simple, include_z=True)[:, 2].astype(int)
    kept = np.unique(np.concatenate([shaping, first, first + 1, last - 1, last]))
    # Each vertex gives its evidence to the nearest that stays.
    nearest = np.searchsorted((kept[1:] + kept[:-1]) / 2, np.arange(len(points)))
    weights = _vertex_lengths(points, owners)
    evidence = np.bincount(nearest, weights * points[:, 2]) / np.bincount(nearest, weights)
    return np.asarray(shapely.linestrings(np.column_stack([points[kept, :2], evidence]), indices=owners[kept]))


def _vertex_lengths(points: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The length of line that each vertex stands for."""
    halves = np.where(owners[1:] == owners[:-1], np.hypot(*np.diff(points[:, :2], axis=0).T) / 2, 0)
    return np.asarray(np.append(halves, 0) + np.append(0, halves) + 1e-9)[: len(points)]
