"""One network from the roads of many blocks: whole, or region by region so that memory does not grow with it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.pruning import Surroundings, prune_network
from orthoscribe.trace.network.settings import NetworkSettings
from orthoscribe.trace.network.shaping import shape_network

REGION = 1536  # cells a side: a whole number of blocks
_HELD_BACK = 100.0  # cells from a region that is yet to come, within which it may change a road's fate or shape


class NetworkPart(NamedTuple):
    """Finished roads in pixels, and the (K, 2) nodes at which they meet the roads of other parts."""

    roads: np.ndarray
    joints: np.ndarray


def assemble_network(
    blocks: Iterable[np.ndarray], bounds: np.ndarray, view: PriorView, settings: NetworkSettings
) -> np.ndarray:
    """Join the roads of many blocks, in cells, into one finished network of lines in pixels.

    A road that ends at the (2, 2) `bounds` of the blocks, in cells, is no dead end.
    """
    roads = prune_network(np.concatenate([np.empty(0, object), *blocks]), Surroundings(bounds), settings)
    return _in_pixels(shape_network(roads, bounds), view)


def in_region_order(corners: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Sort the left and top of blocks as `stream_network` needs them: region by region, and those row by row."""
    return sorted(corners, key=lambda corner: (_region_of(corner)[::-1], corner[::-1]))


def stream_network(
    corners: Sequence[tuple[int, int]],
    blocks: Iterable[np.ndarray],
    bounds: np.ndarray,
    view: PriorView,
    settings: NetworkSettings,
) -> Iterator[NetworkPart]:
    """Yield the network of `assemble_network` in parts, one for each region. A part may be empty.

    `blocks` gives the roads at each of the `corners`, which are `in_region_order`. A road that leaves its region waits
    for the next ones, so it comes whole, and only those along the front of the work are held.
    """
    regions = [(region, len(list(members))) for region, members in groupby(corners, _region_of)]
    lows = np.array([region for region, _ in regions]).reshape(-1, 2) - 0.5
    outlines = shapely.box(*lows.T, *(lows + REGION).T)
    index, blocks = shapely.STRtree(outlines), iter(blocks)
    waiting, joints = np.empty(0, object), graph.NO_NODES
    for number, (_, count) in enumerate(regions):
        is_last = number == len(regions) - 1
        due = np.full(len(waiting), True) if is_last else _within_reach(waiting, outlines[number])
        neighbours = index.query(outlines[number], "dwithin", REGION)
        roads, waiting = np.concatenate([waiting[due], *islice(blocks, count)]), waiting[~due]
        neighbours = np.union1d(neighbours, index.query(roads, "dwithin", _HELD_BACK)[1])
        unseen = shapely.union_all(outlines[neighbours[neighbours > number]])
        fixed = np.vstack([joints, graph.ends(waiting).reshape(-1, 2)])
        roads = prune_network(roads, Surroundings(bounds, fixed, unseen), settings)
        held = _within_reach(roads, unseen)
        finished, unfinished = _finish(roads, held, bounds, fixed)
        waiting = np.concatenate([waiting, unfinished])
        ends, open_ends = graph.ends(finished).reshape(-1, 2), graph.ends(waiting).reshape(-1, 2)
        shared = ends[graph.is_among(ends, joints) | graph.is_among(ends, open_ends)]
        joints = np.unique(np.vstack([joints, shared]), axis=0)
        joints = joints[graph.is_among(joints, open_ends)]
        yield NetworkPart(_in_pixels(finished, view), view.to_pixels(shared))


def _region_of(corner: tuple[int, int]) -> tuple[int, int]:
    return corner[0] // REGION * REGION, corner[1] // REGION * REGION


def _within_reach(roads: np.ndarray, ground: shapely.Geometry) -> np.ndarray:
    """Tell which roads lie near the ground, or meet one that does: dropping that one would join them."""
    if not len(roads):
        return np.empty(0, bool)
    nodes = graph.nodes(roads)
    return np.asarray(np.isin(nodes, nodes[shapely.dwithin(roads, ground, _HELD_BACK)]).any(axis=1))


def _finish(
    roads: np.ndarray, held: np.ndarray, bounds: np.ndarray, fixed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the roads that are not `held` in their final shape, and the others led to the nodes where those end."""
    shaped = shape_network(roads, bounds, fixed)
    if not held.any():
        return shaped, roads[held]
    nodes = graph.nodes(roads)
    is_final = np.isin(nodes[held], nodes[~held])[..., None]
    ends = np.where(is_final, graph.ends(shaped[held]), graph.ends(roads[held]))
    return shaped[~held], graph.with_ends(roads[held], ends)


def _in_pixels(roads: np.ndarray, view: PriorView) -> np.ndarray:
    return np.asarray(
        shapely.transform(roads, lambda xyz: np.column_stack([view.to_pixels(xyz[:, :2]), xyz[:, 2]]), include_z=True)
    )
