"""The cheapest way through the evidence, from any of many places to one."""

import heapq

import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.trace.guided.evidence import EvidenceWindow
from orthoscribe.trace.guided.prior import DIRECTIONS

_MOVES = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3) if np.gcd(x, y) == 1])
_LENGTHS = np.sqrt(np.square(_MOVES).sum(axis=1))
_CHANNELS = 1 + np.rint(np.arctan2(_MOVES[:, 1], _MOVES[:, 0]) / np.pi * DIRECTIONS).astype(np.int64) % DIRECTIONS
_RETREAT, _REFUND = 30.0, 0.8  # so many cells of a line may be given up, and each earns this much of a sure cell
_LEVELS = 256
_FLOOR, _SURE = 0.02, 0.7


def step_costs(evidence: np.ndarray, contrast: float) -> np.ndarray:
    """Return the cost of going one cell on this evidence. It is 1 on a sure road, and more elsewhere."""
    return np.asarray(((_SURE + _FLOOR) / (np.minimum(evidence, _SURE) + _FLOOR)) ** contrast)


def cheapest_path(
    window: EvidenceWindow, sources: np.ndarray, target: np.ndarray, contrast: float, *, spacing: float = 0.0
) -> tuple[int, np.ndarray]:
    """Return the index of the source from which the way to `target` is cheapest, and its (N, 2) cells.

    The target and at least one source must lie in the window. A higher `contrast` keeps to roads at a greater detour.
    Sources that lie along a line, `spacing` apart, are left where the ways part and not where they are nearest.
    """
    cells = np.rint(sources - window.corner).astype(np.int64)
    labels = source_labels(cells, window.values.shape[:2])
    x, y = cells[0].tolist()
    if 0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]:
        labels[y, x] = 0  # or a way back from the first source would begin with a step ahead
    costs = step_costs(np.arange(_LEVELS + 1) / _LEVELS, contrast)
    x, y = np.rint(target - window.corner).astype(int).tolist()
    totals, arrivals = np.full(labels.shape, np.inf, np.float32), np.full(labels.shape, -1, np.int8)
    totals[y, x] = 0
    y, x = _dijkstra(window.values, labels, x, y, costs, float(spacing), totals, arrivals)
    return int(labels[y, x]), way_back(arrivals, _MOVES, x, y) + window.corner.astype(float)


def source_labels(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a (rows, cols) map of the index of the last of the (N, 2) cells at each place, and -1 where none is."""
    inside = np.flatnonzero(((cells >= 0) & (cells < shape[::-1])).all(axis=1))
    labels = np.full(shape, -1, np.int32)
    labels[cells[inside, 1], cells[inside, 0]] = inside
    return labels


def way_back(arrivals: np.ndarray, moves: np.ndarray, x: int, y: int) -> np.ndarray:
    """Return the (N, 2) cells from (x, y) to where a search began.

    `arrivals` has the index of the (M, 2) move by which each cell was reached, and -1 at the beginning.
    """
    path, steps = [(x, y)], moves.tolist()
    while (move := arrivals.item(y, x)) >= 0:
        x, y = x - steps[move][0], y - steps[move][1]
        path.append((x, y))
    return np.array(path)


@kernel()
def _dijkstra(
    values: np.ndarray,
    labels: np.ndarray,
    x: int,
    y: int,
    costs: np.ndarray,
    spacing: float,
    totals: np.ndarray,
    arrivals: np.ndarray,
) -> tuple[int, int]:
    """Spread from (x, y) until a labelled cell is met, or a better one a little before it. Return its y and x."""
    rows, cols = labels.shape
    frontier = [(np.float32(0), y * cols + x)]
    met, best, found = -1, np.inf, 0
    while frontier:
        total, cell = heapq.heappop(frontier)
        y, x = divmod(cell, cols)
        if total >= best + (_REFUND * _RETREAT if spacing else 0):
            break
        if total > totals[y, x]:
            continue
        if labels[y, x] >= 0:
            met = labels[y, x] if met < 0 else met
            retreat = (met - labels[y, x]) * spacing
            if 0 <= retreat <= _RETREAT and total - _REFUND * retreat < best:
                best, found = total - _REFUND * retreat, cell
        for move in range(len(_MOVES)):
            u, v = x + _MOVES[move, 0], y + _MOVES[move, 1]
            if 0 <= u < cols and 0 <= v < rows and totals[v, u] > total:
                evidence = 0.6 * values[v, u, _CHANNELS[move]] + 0.4 * values[v, u, 0]
                reached = np.float32(total + _LENGTHS[move] * costs[min(int(evidence * _LEVELS), _LEVELS)])
                if reached < totals[v, u]:
                    totals[v, u], arrivals[v, u] = reached, move
                    heapq.heappush(frontier, (reached, v * cols + u))
    return found // cols, found % cols
