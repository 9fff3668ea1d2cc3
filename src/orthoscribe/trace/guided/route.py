"""The cheapest way through the evidence, from any of many places to one."""

import heapq

import numba
import numpy as np

from orthoscribe.trace.guided.evidence import Window
from orthoscribe.trace.guided.prior import DIRECTIONS

_MOVES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3) if np.gcd(x, y) == 1])
_CHANNELS = 1 + np.rint(np.arctan2(_MOVES[:, 1], _MOVES[:, 0]) / np.pi * DIRECTIONS).astype(np.int64) % DIRECTIONS
_LEVELS = 256
_FLOOR, _SURE = 0.02, 0.7


def step_costs(evidence: np.ndarray, contrast: float) -> np.ndarray:
    """For each cell of the way: 1 on a sure road."""
    return np.asarray(((_SURE + _FLOOR) / (np.minimum(evidence, _SURE) + _FLOOR)) ** contrast)


def cheapest_path(window: Window, sources: np.ndarray, target: np.ndarray, contrast: float) -> tuple[int, np.ndarray]:
    """The index of the source that it leaves from, and its cells from there on.

    The target and at least one source must lie in the window. A higher `contrast` keeps to roads at a greater detour.
    """
    cells = np.rint(sources - window.corner).astype(np.int64)
    inside = np.flatnonzero(((cells >= 0) & (cells < window.values.shape[1::-1])).all(axis=1))
    labels = np.full(window.values.shape[:2], -1, np.int32)
    labels[cells[inside, 1], cells[inside, 0]] = inside
    costs = step_costs(np.arange(_LEVELS + 1) / _LEVELS, contrast)
    x, y = np.rint(target - window.corner).astype(int).tolist()
    path = _dijkstra(window.values, labels, x, y, costs)
    return int(labels[path[0, 1], path[0, 0]]), path + window.corner.astype(float)


@numba.njit(cache=True, nogil=True)
def _dijkstra(values: np.ndarray, labels: np.ndarray, x: int, y: int, costs: np.ndarray) -> np.ndarray:
    """Spreads from (x, y) until it meets a labelled cell. Returns the way back."""
    rows, cols = labels.shape
    totals = np.full((rows, cols), np.inf, np.float32)
    arrivals = np.full((rows, cols), -1, np.int8)
    totals[y, x] = 0
    frontier = [(np.float32(0), y * cols + x)]
    while frontier:
        total, cell = heapq.heappop(frontier)
        y, x = divmod(cell, cols)
        if labels[y, x] >= 0:
            break
        if total > totals[y, x]:
            continue
        for move in range(len(_MOVES)):
            u, v = x + _MOVES[move, 0], y + _MOVES[move, 1]
            if 0 <= u < cols and 0 <= v < rows and totals[v, u] > total:
                evidence = 0.6 * values[v, u, _CHANNELS[move]] + 0.4 * values[v, u, 0]
                reached = np.float32(total + np.sqrt((u - x) ** 2 + (v - y) ** 2) * costs[int(evidence * _LEVELS)])
                if reached < totals[v, u]:
                    totals[v, u], arrivals[v, u] = reached, move
                    heapq.heappush(frontier, (reached, v * cols + u))
    path = [(x, y)]
    while arrivals[y, x] >= 0:
        x, y = x - _MOVES[arrivals[y, x], 0], y - _MOVES[arrivals[y, x], 1]
        path.append((x, y))
    return np.array(path)
