"""Roads to offer the user, in the part of the image that is in view."""

from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.grouping import linked_groups
from orthoscribe.trace import polyline
from orthoscribe.trace.guided.evidence import Belief
from orthoscribe.trace.guided.follower import GuidedFollower
from orthoscribe.trace.guided.prior import Tone
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.assembly import assemble_network
from orthoscribe.trace.network.blocks.block import block_roads, corners_between
from orthoscribe.trace.network.blocks.roofs import cut_at_buildings
from orthoscribe.trace.network.comparison import Sight, unmapped_roads
from orthoscribe.trace.network.settings import NetworkSettings
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE

_BLOCK = 256  # cells
_MOST_BLOCKS = 36
_COVERED = 3.0  # cells from a line within which a road is that line's


class Proposal(NamedTuple):
    """An untraced road as (N, 2) pixels, with a confidence from 0 to 1."""

    points: np.ndarray
    confidence: float
    side_road: bool  # whether it leaves a traced line


class Proposer:
    """Finds roads block by block, and caches the blocks. It is safe to call while the user goes on tracing."""

    def __init__(self, follower: GuidedFollower) -> None:
        self._follower = follower
        self._evidence = follower.evidence
        self._settings = NetworkSettings()
        self._block = lru_cache(8 * _MOST_BLOCKS)(self._new_block)
        self._prior_alone = lru_cache(8)(Belief)  # one belief for each view, so that its blocks outlast a lesson

    def __call__(self, sketch: Sketch, bounds: np.ndarray) -> list[Proposal] | None:
        """Return the roads in (2, 2) bounds of pixels that are neither traced nor rejected.

        It is None if the bounds cover too much ground.
        """
        if (roads := self.all_roads(sketch, bounds)) is None:
            return None
        reach = self._reach(sketch)
        roads = _without_rejected(sketch, roads, reach / 2)
        roads = _without_traced(sketch, roads, reach)
        roads = _without_short_links(sketch, roads, reach)
        return [
            Proposal(shapely.get_coordinates(road), float(confidence), bool(sketch.near(road, SAME_PLACE)))
            for road, confidence in zip(roads, graph.confidences(roads), strict=True)
        ]

    def sight(self, sketch: Sketch) -> Sight:
        """Return the evidence in which roads are looked for, after this sketch's lessons."""
        belief = self._follower.belief(sketch)
        return Sight(self._evidence, belief if belief.share else self._prior_alone(belief.view))

    def all_roads(self, sketch: Sketch, bounds: np.ndarray) -> np.ndarray | None:
        """Return all lines of road that touch the bounds, traced or not, or None if that is too much ground."""
        belief = self.sight(sketch).belief
        bounds = np.clip(bounds, 0, self._evidence.imagery.size - 1)
        first, last = (bounds / belief.view.cell // _BLOCK).astype(int)
        if np.prod(last + 1 - first) > _MOST_BLOCKS:
            return None
        low, high = first * _BLOCK, (last + 1) * _BLOCK
        blocks = [self._block(belief, corner) for corner in corners_between(low, high, _BLOCK)]
        covered = np.minimum([low, high], self._evidence.imagery.size / belief.view.cell)
        roads = assemble_network(blocks, covered, belief.view, self._settings)
        return np.asarray(roads[shapely.intersects(roads, shapely.box(*bounds.ravel()))])

    def remaining(self, sketch: Sketch, roads: list[np.ndarray]) -> list[np.ndarray]:
        """Return what is left of (N, 2) proposals, since lines may have been added or rejected after them."""
        reach = self._reach(sketch)
        shapes = shapely.force_3d(np.array([shapely.LineString(road) for road in roads], object))
        shapes = _without_rejected(sketch, shapes, reach / 2)
        traced = np.array([_is_partly_traced(sketch, road, reach) for road in shapes], bool)
        return [
            shapely.get_coordinates(road)
            for road in (*shapes[~traced], *_without_traced(sketch, shapes[traced], reach))
        ]

    def _reach(self, sketch: Sketch) -> float:
        return _COVERED * self._follower.belief(sketch).view.cell

    def _new_block(self, belief: Belief, corner: tuple[int, int]) -> np.ndarray:
        roads = block_roads(partial(self._evidence.around, belief, margin=0), corner, _BLOCK, self._settings)
        if belief.share or belief.view.tone != Tone.PLAIN:  # no photograph, and the cover network knows only those
            return roads
        return cut_at_buildings(roads, self._evidence.imagery, belief.view, self._settings.dead_end_confidence)


def _without_rejected(sketch: Sketch, roads: np.ndarray, distance: float) -> np.ndarray:
    """Cut out the stretches that run along a rejected road, which may now be part of a longer one."""
    rejected = np.array([shapely.LineString(road) for road in sketch.rejected.values()], object)
    tree = shapely.STRtree(shapely.buffer(rejected, distance, cap_style="flat"))
    kept = []
    for road in roads:
        if not len(near := tree.query(road, "intersects")):
            kept.append(road)
            continue
        # A road that only meets it or crosses it shares less.
        least = np.minimum(
            np.clip(0.8 * shapely.length(rejected[near]), 2.5 * distance, 5 * distance), 0.8 * road.length
        )
        along = near[shapely.length(shapely.intersection(road, tree.geometries[near])) >= least]
        if not len(along):
            kept.append(road)
            continue
        parts = graph.merge_lines(graph.line_parts(road.difference(shapely.union_all(tree.geometries[along]))))
        kept.extend(parts[shapely.length(parts) > 5 * distance])
    return np.array(kept, object)


def _without_traced(sketch: Sketch, roads: np.ndarray, reach: float) -> np.ndarray:
    """Return the parts that no line covers. Each stays within one road, since each is judged by itself."""
    if not len(roads):
        return roads
    near = sketch.near(shapely.box(*shapely.total_bounds(roads)), 4 * reach)
    lines = np.array([line.shape for line in near.values()], object)
    junctions = shapely.STRtree([*lines, *shapely.points(graph.ends(roads).reshape(-1, 2))])
    parts = []
    for points in graph.coordinates(unmapped_roads(roads, lines, reach)):  # which joins roads where only two are left
        inner = np.unique(junctions.query(shapely.points(points[1:-1, :2]), "dwithin", SAME_PLACE)[0]) + 1
        parts += [points[start : end + 1] for start, end in pairwise([0, *inner, len(points) - 1])]
    return graph.lines_from(parts)


def _without_short_links(sketch: Sketch, roads: np.ndarray, shortest: float) -> np.ndarray:
    """Junctions that lie so close together become one, which is on a traced line if either was."""
    if not len(roads):
        return roads
    nodes, short = graph.nodes(roads), shapely.length(roads) < shortest
    places = np.empty((nodes.max() + 1, 2))
    places[nodes] = graph.ends(roads)
    for group in linked_groups(len(places), nodes[short].tolist()):
        if len(group) > 1:
            on_lines = [node for node in group if sketch.near(shapely.Point(places[node]), SAME_PLACE)]
            free = np.setdiff1d(group, on_lines)
            places[free] = places[on_lines[0]] if on_lines else places[group].mean(axis=0)
    vertices = graph.coordinates(roads[~short])
    for points, ends in zip(vertices, places[nodes[~short]], strict=True):
        points[[0, -1], :2] = ends
    return graph.lines_from([polyline.remove_spikes(points) for points in vertices])


def _is_partly_traced(sketch: Sketch, road: shapely.LineString, reach: float) -> bool:
    """Whether more of it lies on lines than the ends that lead onto them."""
    if not (near := sketch.near(road, reach / 2)):
        return False
    covered = shapely.buffer(shapely.multilinestrings([line.shape for line in near.values()]), reach / 2)
    return bool(road.intersection(covered).length > min(2 * reach, 0.99 * road.length))
