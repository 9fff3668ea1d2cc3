"""A virtual cartographer, who traces reference roads with a `Tracer` and counts the clicks.

It hovers ever farther along the road and clicks at the last place whose preview is good, or draws a straight segment
where that gets farther. It cuts back a run that strays or overshoots. Hovering and ending a line are free. Its aim is
off by about a pixel, by its seed. All is in the image's pixels.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.errors import OrthoscribeError
from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.roads.tracer import Tracer
from orthoscribe.trace import polyline

_REACH, _HOVER_STEP = 400, 20  # the farthest that a click goes is what a screen shows
_PATIENCE = 3  # bad previews in a row
_CAREFUL = 0.3  # work by hand keeps within this share of the tolerance


class TracedRoad(NamedTuple):
    """A traced line and the clicks that it took, both as (N, 2) pixels."""

    points: np.ndarray
    clicks: np.ndarray
    by_hand: int  # the clicks that careful drawing would have taken
    length: int
    offsets: np.ndarray  # from the reference, for each pixel of the line


class _Verdict(NamedTuple):
    reached: int  # how far along the road the line is good
    clean: bool  # whether all of it is
    good: np.ndarray  # the good part, a point for each pixel
    offsets: np.ndarray


class _Road:
    def __init__(self, points: np.ndarray, tolerance: float) -> None:
        dense = polyline.resample(points, 1.0)
        # A loop's end cannot be told from its start by distance, so stop short of it.
        near = cKDTree(dense).query_pairs(2.5 * tolerance, output_type="ndarray")
        self.points = dense[: near[near[:, 1] - near[:, 0] > 6 * tolerance, 1].min(initial=len(dense))]
        self.end = len(self.points) - 1
        self.tolerance = tolerance
        self._tree = cKDTree(self.points)

    def judge(self, points: np.ndarray) -> _Verdict:
        """Its ends may snap to other lines, so they get twice the tolerance."""
        length, tolerance = polyline.length(points), self.tolerance
        line = polyline.points_at(points, np.append(np.arange(length), length))
        offsets, along = self._tree.query(line)
        reached = np.maximum.accumulate(along)
        snapped = (along == 0) & (offsets[0] > tolerance) | (along == self.end) & (offsets.max() <= 2 * tolerance)
        strayed = offsets > np.where(snapped, 2 * tolerance, tolerance)
        jumped = np.diff(reached, prepend=0) > 4 * tolerance
        returned = reached - along > 2 * tolerance
        good = int(np.append(strayed | jumped | returned, True).argmax())
        return _Verdict(int(reached[good - 1]) if good else 0, good == len(line), line[: max(good, 1)], offsets)


class _VirtualUser:
    """Traces one road."""

    def __init__(self, tracer: Tracer, grid: Grid, road: _Road, random: np.random.Generator) -> None:
        self._grid, self._road = grid, road
        self._clicks: list[np.ndarray] = []
        slips = random.normal(0, 0.15 * road.tolerance, road.points.shape)
        self._aim = road.points + np.clip(slips, -0.3 * road.tolerance, 0.3 * road.tolerance)
        self._line = tracer.start(self._click(self._aim[0]))

    def trace(self) -> TracedRoad:
        road = self._road
        tried: set[tuple[int, int]] = set()
        if not any(self._act(tried) for _ in range(road.end)):
            raise OrthoscribeError(
                f"The virtual user made no progress on the road from pixel {road.points[0].round()}."
            )
        careful = shapely.LineString(road.points).simplify(_CAREFUL * road.tolerance).segmentize(_REACH)
        return TracedRoad(
            self._line_in_pixels,
            np.array(self._clicks),
            len(careful.coords),
            road.end,
            road.judge(self._line_in_pixels).offsets,
        )

    def _act(self, tried: set[tuple[int, int]]) -> bool:
        """Returns whether the road is done."""
        road, line, aim = self._road, self._line, self._aim
        reached, clean, *_ = road.judge(self._line_in_pixels)
        if reached >= road.end - 2 * road.tolerance:
            self._cut()
            reached, clean, *_ = road.judge(self._line_in_pixels)
            if clean and reached >= road.end - 3 * road.tolerance:
                line.finish()
                return True
        assisted = self._farthest(lambda point: self._grid.to_pixels(line.preview(self._on_map(point))), reached)
        straight = self._farthest(lambda point: np.vstack([self._line_in_pixels, point]), reached) if clean else 0
        if (reached, assisted) in tried:  # that click led back here
            assisted = 0
        tried.add((reached, assisted))
        if assisted == road.end:
            line.finish(self._click(aim[assisted]))
        elif straight > assisted and (reached, -straight) not in tried:
            tried.add((reached, -straight))  # aimed off the image, it lands at the edge and may stray
            line.extend(self._click(aim[straight]), straight=True)
        elif assisted:
            line.extend(self._click(aim[assisted]))
        elif clean:
            line.extend(self._click(aim[min(reached + _HOVER_STEP // 2, road.end)]), straight=True)
        else:
            self._cut()
        return assisted == road.end

    def _farthest(self, preview: Callable[[np.ndarray], np.ndarray], reached: int) -> int:
        road = self._road
        best = misses = 0
        for ahead in range(reached + _HOVER_STEP, reached + _REACH + 1, _HOVER_STEP):
            place = min(ahead, road.end)
            verdict = road.judge(preview(self._aim[place]))
            good = verdict.clean and verdict.reached >= place - road.tolerance
            best, misses = (place, 0) if good else (best, misses + 1)
            if misses == _PATIENCE or place == road.end:
                break
        return best

    def _cut(self) -> None:
        for back in (4, 16, 64):  # farther back each time, as a cut may snap to a vertex
            if not (verdict := self._road.judge(self._line_in_pixels)).clean:
                self._line.cut(self._click(verdict.good[-back:][0]))

    @property
    def _line_in_pixels(self) -> np.ndarray:
        return self._grid.to_pixels(self._line.points)

    def _click(self, point: np.ndarray) -> np.ndarray:
        self._clicks.append(point)
        return self._on_map(point)

    def _on_map(self, point: np.ndarray) -> np.ndarray:
        return self._grid.to_map(np.clip(point, 0.01, [self._grid.width - 0.01, self._grid.height - 0.01]))


def trace_roads(
    tracer: Tracer, grid: Grid, roads: Iterable[np.ndarray], tolerance: float, seed: int
) -> list[TracedRoad]:
    """Trace the roads of one image, longest first. A line is accepted within `tolerance` pixels of its road."""
    random, ordered = np.random.default_rng(seed), sorted(roads, key=polyline.length, reverse=True)
    return [_VirtualUser(tracer, grid, _Road(points, tolerance), random).trace() for points in ordered]
