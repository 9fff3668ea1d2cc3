"""The way along a border from any of many places to one, with the same kind of ground on its left throughout."""

import heapq

import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.trace import polyline
from orthoscribe.trace.edges.ground import COVER_UNIT, DATA, FEATURES, ROOF, TENSOR, GroundWindow, blurred, gradients
from orthoscribe.trace.edges.sides import left_normals
from orthoscribe.trace.guided.route import source_labels, way_back

_MOVES = np.array([(x, y) for x in range(-1, 2) for y in range(-1, 2) if x or y])
_BLUR, _FULL_SLOPE = 1.6, 0.38  # cells; and how fast the leftness then grows across a plain border
_PLAIN_EDGE = 0.8  # the colour's gradient at which an edge counts half
_EDGE_SHARE, _FLOOR, _POWER = 0.3, 0.25, 2.0
_SLACK = np.arange(-2.0, 3)  # cells by which a click may miss a straight edge
_STRAIGHT_SHARE, _ROOF_SHARE = 0.85, 0.5  # of a chord that must lie on an edge; less beside a roof, as trees overhang
_FAINTER, _NO_EDGE = 0.15, 0.02  # a chord may be this much fainter than the path; and a gradient that is nothing
_LEVELS = 256


def cheapest_border(
    window: GroundWindow, leftness: np.ndarray, sources: np.ndarray, target: np.ndarray, *, either_way: bool
) -> tuple[int, np.ndarray]:
    """Return the index of the source from which the way to `target` is cheapest, and its (N, 2) cells.

    The target and at least one source must lie in the window. With `either_way`, the sides may be swapped throughout.
    """
    labels = source_labels(np.rint(sources).astype(np.int64), leftness.shape)
    right, down = gradients(blurred(leftness, _BLUR) / np.float32(_FULL_SLOPE))
    costs = ((1 + _FLOOR) / (np.arange(_LEVELS + 1) / _LEVELS + _FLOOR)) ** _POWER
    x, y = np.rint(target).astype(int).tolist()
    layers = 1 + either_way, *labels.shape
    totals, arrivals = np.full(layers, np.inf, np.float32), np.full(layers, -1, np.int8)
    totals[:, y, x] = 0
    way, y, x = _dijkstra(window.values, right, down, labels, x, y, costs, totals, arrivals)
    return int(labels[y, x]), way_back(arrivals[way], _MOVES, x, y).astype(float)


def is_straight(window: GroundWindow, path: np.ndarray) -> bool:
    """Tell whether an edge runs straight between the ends of an (N, 2) path, or the path is on no edge at all."""
    chord = polyline.resample(path[[0, -1]], 1.0)
    normal = left_normals(chord)[0]
    at_start, at_end = np.meshgrid(_SLACK, _SLACK)
    shifts = np.linspace(at_start, at_end, len(chord)).reshape(len(chord), -1).T
    tensors = window.at(chord + shifts[..., None] * normal)[..., TENSOR]
    across, along = _strength(tensors, normal), _strength(tensors, normal[::-1] * (1, -1))
    followed = np.median(_strength(window.at(path)[..., TENSOR], left_normals(path)))
    share = ((across > 1.5 * along) & (across > _FAINTER * followed)).mean(axis=1).max()
    beside = window.at(chord + np.array([-4, 4])[:, None, None] * normal)[..., ROOF].mean(axis=1) * COVER_UNIT
    eaves = beside.max() > max(0.5, beside.min() + 0.05)
    return bool(followed < _NO_EDGE or share >= (_ROOF_SHARE if eaves else _STRAIGHT_SHARE))


def _strength(tensors: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """How fast the colour changes in the direction of (..., 2) normals."""
    x, y = normals[..., 0], normals[..., 1]
    return np.asarray(np.sqrt(np.abs(tensors[..., 0] * x * x + 2 * tensors[..., 1] * x * y + tensors[..., 2] * y * y)))


@kernel()
def _dijkstra(
    values: np.ndarray,
    right: np.ndarray,
    down: np.ndarray,
    labels: np.ndarray,
    x: int,
    y: int,
    costs: np.ndarray,
    totals: np.ndarray,
    arrivals: np.ndarray,
) -> tuple[int, int, int]:
    """Spread from (x, y), in one layer for each way round the sides. Return the layer, row and column of a label."""
    ways, rows, cols = totals.shape
    frontier = [(np.float32(0), (way * rows + y) * cols + x) for way in range(ways)]
    way = 0
    while frontier:
        total, state = heapq.heappop(frontier)
        way, cell = divmod(state, rows * cols)
        y, x = divmod(cell, cols)
        if labels[y, x] >= 0:
            break
        if total > totals[way, y, x]:
            continue
        for move in range(len(_MOVES)):
            u, v = x + _MOVES[move, 0], y + _MOVES[move, 1]
            if 0 <= u < cols and 0 <= v < rows and totals[way, v, u] > total:
                length = np.sqrt((u - x) ** 2 + (v - y) ** 2)
                nx, ny = (y - v) / length, (u - x) / length  # to the left of the way from (u, v)
                slope = (nx * right[v, u] + ny * down[v, u]) * (1 - 2 * way)
                xx, xy, yy = values[v, u, FEATURES], values[v, u, FEATURES + 1], values[v, u, FEATURES + 2]
                edge = np.sqrt(abs(xx * nx * nx + 2 * xy * nx * ny + yy * ny * ny))
                # The far bank has its sides the other way round, which cancels its edge.
                evidence = (1 - _EDGE_SHARE) * min(slope, 1.0) + _EDGE_SHARE * edge / (edge + _PLAIN_EDGE)
                reached = np.float32(total + length * costs[int(max(evidence, 0.0) * values[v, u, DATA] * _LEVELS)])
                if reached < totals[way, v, u]:
                    totals[way, v, u], arrivals[way, v, u] = reached, move
                    heapq.heappush(frontier, (reached, (way * rows + v) * cols + u))
    return way, y, x
