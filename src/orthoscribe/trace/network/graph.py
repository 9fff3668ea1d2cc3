"""Arrays of lines as a graph."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from orthoscribe.trace.polyline import despiked, spikes


def lines_of(shapes: shapely.Geometry | np.ndarray) -> np.ndarray:
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return np.asarray(parts[shapely.length(parts) > 0])


def merged(lines: np.ndarray) -> np.ndarray:
    """Joined wherever exactly two ends meet."""
    return lines_of(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines


def tidied(lines: np.ndarray, slack: float) -> np.ndarray:
    """Noded, and without spikes, slivers narrower than `slack` or the stubs that crossing leaves."""
    for _ in range(3):  # mending one flaw can bare another
        lines, spiked = lines.copy(), _spiked(lines)
        lines[spiked] = lines_from([despiked(points) for points in coordinates(lines[spiked])])
        lines = merged(lines_of(shapely.union_all(lines_of(lines))))
        if not len(lines):
            break
        flawed = loose_ends(lines).any(axis=1) & (shapely.length(lines) < slack)
        first_between: dict[tuple[int, ...], int] = {}
        for index, pair in enumerate(np.sort(nodes(lines)).tolist()):
            if pair[0] == pair[1]:
                flawed[index] = lines[index].convex_hull.area < slack * lines[index].length / 2
            elif (twin := first_between.setdefault(tuple(pair), index)) != index:
                flawed[index] = shapely.hausdorff_distance(lines[index], lines[twin]) < slack
        lines = merged(lines[~flawed])
        if not flawed.any() and not len(_spiked(lines)):
            break
    return lines


def _spiked(lines: np.ndarray) -> np.ndarray:
    """The indices of the lines that have a spike."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    return np.unique(owners[1:-1][spikes(points) & (owners[:-2] == owners[2:])])


def simplified(lines: Sequence[shapely.LineString] | np.ndarray, tolerance: float) -> list[np.ndarray]:
    """Their vertices, in order. They are simplified together, so that none comes to cross another."""
    together = shapely.MultiLineString(list(lines)).simplify(tolerance, preserve_topology=True)
    return [shapely.get_coordinates(line) for line in shapely.get_parts(together)]


def coordinates(lines: np.ndarray) -> list[np.ndarray]:
    """Each line's (N, 3) vertices."""
    points = shapely.get_coordinates(lines, include_z=True)
    return np.split(points, np.cumsum(shapely.get_num_coordinates(lines)))[:-1]


def lines_from(vertices: Sequence[np.ndarray]) -> np.ndarray:
    """The inverse of `coordinates`."""
    if not vertices:
        return np.empty(0, object)
    owners = np.repeat(np.arange(len(vertices)), [len(points) for points in vertices])
    return np.asarray(shapely.linestrings(np.concatenate(vertices), indices=owners))


def ends(lines: np.ndarray) -> np.ndarray:
    """(N, 2 ends, xy)."""
    return np.stack([shapely.get_coordinates(shapely.get_point(lines, index)) for index in (0, -1)], axis=1)


def nodes(lines: np.ndarray) -> np.ndarray:
    """(N, 2): the number of the node at each end."""
    return np.unique(ends(lines) @ np.array([1, 1j]), return_inverse=True)[1].reshape(-1, 2)


def loose_ends(lines: np.ndarray) -> np.ndarray:
    """(N, 2): whether no other end is there."""
    numbers = nodes(lines)
    return np.asarray(np.bincount(numbers.ravel())[numbers] == 1)


def components(lines: np.ndarray) -> np.ndarray:
    """(N,): the number of the connected part that each line is in."""
    starts, finishes = nodes(lines).T
    links = coo_matrix((np.ones(len(lines)), (starts, finishes)), (2 * len(lines),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][starts])


def confidences(lines: np.ndarray) -> np.ndarray:
    """The mean evidence along each line. Labels never lie exactly on the crest, so the prior peaks near 0.8."""
    points, owners = shapely.get_coordinates(lines, include_z=True, return_index=True)
    return np.asarray(np.minimum(np.bincount(owners, points[:, 2]) / np.bincount(owners) / 0.8, 1))
