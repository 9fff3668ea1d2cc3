"""Roads to offer the user, in the part of the image that is in view."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.trace.guided.evidence import Belief
from orthoscribe.trace.guided.follower import GuidedFollower
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.assembly import assembled
from orthoscribe.trace.network.block import BLOCK_MARGIN, NetworkSettings, block_roads
from orthoscribe.trace.network.comparison import unmapped
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE

_BLOCK = 256  # cells
_MOST_BLOCKS = 36
_COVERED = 3.0  # cells from a line within which a road is that line's


class Proposal(NamedTuple):
    points: np.ndarray
    confidence: float
    side_road: bool  # whether it leaves a traced line


class Proposer:
    """Safe to call while the user goes on tracing."""

    def __init__(self, follower: GuidedFollower) -> None:
        self._follower, self._evidence, self._settings = follower, follower.evidence, NetworkSettings()
        self._block = lru_cache(8 * _MOST_BLOCKS)(self._new_block)
        self._prior_alone = lru_cache(8)(Belief)  # one belief for each view, so that its blocks outlast a lesson

    def __call__(self, sketch: Sketch, bounds: np.ndarray) -> list[Proposal] | None:
        """The roads within (2, 2) bounds that are neither traced nor rejected; None if that is too much ground."""
        if (roads := self.seen(sketch, bounds)) is None:
            return None
        belief = self._follower.belief(sketch)
        roads = _untraced(sketch, belief, roads)
        rejected = shapely.STRtree([shapely.LineString(road) for road in sketch.rejected.values()])
        return [
            Proposal(shapely.get_coordinates(road), float(confidence), bool(sketch.near(road, SAME_PLACE)))
            for road, confidence in zip(roads, graph.confidences(roads), strict=True)
            if _share_near(road, rejected, _COVERED * belief.view.cell / 2) < 0.8
        ]

    def seen(self, sketch: Sketch, bounds: np.ndarray) -> np.ndarray | None:
        """All the roads that touch the bounds, traced or not."""
        belief = self._follower.belief(sketch)
        belief = belief if belief.share else self._prior_alone(belief.view)
        bounds = np.clip(bounds, 0, self._evidence.imagery.size - 1)
        (left, top), (right, bottom) = (bounds / belief.view.cell // _BLOCK).astype(int).tolist()
        if (right + 1 - left) * (bottom + 1 - top) > _MOST_BLOCKS:
            return None
        places = product(range(left, right + 1), range(top, bottom + 1))
        covered = np.minimum(
            np.array([[left, top], [right + 1, bottom + 1]]) * _BLOCK, self._evidence.imagery.size / belief.view.cell
        )
        roads = assembled([self._block(belief, col, row) for col, row in places], covered, belief.view, self._settings)
        return np.asarray(roads[shapely.intersects(roads, shapely.box(*bounds.ravel()))])

    def remaining(self, sketch: Sketch, roads: list[np.ndarray]) -> list[np.ndarray]:
        """What is left of proposals now, since lines may have been added after they were made."""
        shapes = shapely.force_3d(np.array([shapely.LineString(road) for road in roads], object))
        return [shapely.get_coordinates(road) for road in _untraced(sketch, self._follower.belief(sketch), shapes)]

    def _new_block(self, belief: Belief, col: int, row: int) -> np.ndarray:
        corners = np.array([[col, row], [col + 1, row + 1]]) * _BLOCK
        window = self._evidence.around(belief, corners, BLOCK_MARGIN)
        return block_roads(window, (col * _BLOCK, row * _BLOCK, _BLOCK, _BLOCK), self._settings)


def _untraced(sketch: Sketch, belief: Belief, roads: np.ndarray) -> np.ndarray:
    reach = _COVERED * belief.view.cell
    near = sketch.near(shapely.box(*shapely.total_bounds(roads)), 4 * reach) if len(roads) else {}
    return unmapped(roads, np.array([line.shape for line in near.values()], object), reach)


def _share_near(road: shapely.LineString, lines: shapely.STRtree, distance: float) -> float:
    if not lines.query(road, "dwithin", distance).size:
        return 0.0
    points = shapely.points(shapely.get_coordinates(road))
    return len(set(lines.query(points, "dwithin", distance)[0])) / len(points)
