"""The actions of tracing. Each takes a sketch and returns the next."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.trace import polyline
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.edit import bridges, junctions
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.follower import Follower, Link, Run
from orthoscribe.trace.road_width import RoadMeasurer
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, StopReason, Stroke

_SNAP_PIXELS, _SNAP_METRES = 3.0, 2.5
_PROPOSAL_REACH = 0.5
_EDGE_ZONE, _EDGE_DETOUR = 2.0, 0.6  # road widths: from the edge, and along it
_ENTERING = 5  # half widths, within which a run from the edge must be on data
_BACKWARDS = -0.6  # the cosine between a line and a link that goes back along it


class Editor:
    """Traces lines with a `Follower`. Points are (2,) arrays of pixels, and lines are named by their numbers.

    A click within `reach` pixels of another line snaps to it. By default that is 2.5 m, and at least 3 pixels. An
    action that needs an unfinished line raises a UsageError if it is given a finished one.
    """

    def __init__(self, imagery: Imagery, follower: Follower) -> None:
        self.follower = follower
        self._measurer = RoadMeasurer(imagery)
        self._on_data = Coverage(imagery)
        self._reach = max(_SNAP_PIXELS, _SNAP_METRES / (imagery.metres_per_pixel or np.inf))
        self.prefetch(Sketch(), imagery.size / 2)

    def start(self, sketch: Sketch, point: np.ndarray, *, reach: float | None = None, run: bool = True) -> Sketch:
        """Begin line `sketch.next_number` at a point and, if `run`, follow the road from there."""
        number = sketch.next_number
        line = Stroke.at(junctions.snap_point(sketch, point, self._reach if reach is None else reach))
        self.prefetch(sketch, point)
        sketch = sketch.with_lines({number: line})
        return junctions.node_line(self._run_ahead(sketch, number) if run else sketch, number)

    def preview(
        self, sketch: Sketch, number: int, point: np.ndarray, *, straight: bool = False, reach: float | None = None
    ) -> tuple[Stroke, float]:
        """Return the line as a click at this point would leave it, and the length of the present line that stays."""
        line = _unfinished(sketch, number)
        if reach is None:
            reach = 0.0 if straight else self._reach
        target = junctions.snap_point(sketch, point, reach, but=number)
        if line.closes_at(point, reach):
            target = line.points[0]
        elif straight and line.length > 4 * reach > 0:
            passed, gap = polyline.nearest(line.until(line.length - 4 * reach).points, point)
            target = polyline.points_at(line.points, passed) if gap <= reach else target
        self.prefetch(sketch, point)
        if straight:
            kept, path = line.length, target[None]
        else:
            link = self.follower.connect(sketch, number, target)
            kept, path = _without_backtracking(line.until(link.kept), link.path)
        return line.until(kept).extended(path, Mark.LINK), kept

    def extend(
        self,
        sketch: Sketch,
        number: int,
        point: np.ndarray,
        *,
        straight: bool = False,
        reach: float | None = None,
        run: bool = True,
    ) -> Sketch:
        """Connect the line to a click, learn from that and, unless the segment is straight, run ahead."""
        before = _unfinished(sketch, number)
        line, kept = self.preview(sketch, number, point, straight=straight, reach=reach)
        sketch = self._cut_back(sketch, number, kept).with_lines({number: line})
        if len(line.points) > 1:
            sketch = self.follower.learn(sketch, number, since=min(kept, before.along[before.last_click]))
        return junctions.node_line(
            self._run_ahead(sketch, number) if run and not straight else sketch, number, before.shape
        )

    def cut(self, sketch: Sketch, number: int, point: np.ndarray) -> Sketch:
        """Cut an unfinished line back to where it comes nearest to a point."""
        line = _unfinished(sketch, number)
        kept, _ = polyline.nearest(line.points, point)
        return self._cut_back(sketch, number, kept)

    def withdraw_run(self, sketch: Sketch, number: int) -> Sketch:
        """Take the line back to its last click."""
        line = _unfinished(sketch, number)
        return sketch.with_lines({number: line.until(line.along[line.last_click])})

    def finish(self, sketch: Sketch, number: int) -> Sketch:
        """Finish a line, measure its width, and node it with others. A line that is still one point is dropped."""
        line = _unfinished(sketch, number)
        if len(line.points) < 2:
            return self.delete(sketch, number)
        if line.length > line.along[line.last_click]:
            sketch = self.follower.learn(sketch, number, since=line.along[line.last_click])
        finished = replace(line, width=self._measurer.width(line.points), finished=True).forwards()
        sketch = junctions.join_loose_ends(sketch.with_lines({number: finished}), number, 1.5 * self._reach)
        return junctions.node_line(sketch, number, line.shape)

    def accept(self, sketch: Sketch, paths: Sequence[np.ndarray]) -> Sketch:
        """Add proposed roads as finished lines, and learn from the longest."""
        for index, path in enumerate(sorted(paths, key=polyline.length, reverse=True)):
            first, last = (junctions.snap_point(sketch, end, _PROPOSAL_REACH) for end in path[[0, -1]])
            number = sketch.next_number
            line = Stroke.at(first).extended(np.vstack([path[1:-1], last]), Mark.RUN)
            if len(line.points) > 1:
                sketch = sketch.with_lines({number: line})
                if index == 0:
                    sketch = self.follower.learn(sketch, number, since=0)
                line = replace(line, width=self._measurer.width(path, samples=1), finished=True)
                sketch = junctions.node_line(sketch.with_lines({number: line}), number)
        return sketch

    def resume(self, sketch: Sketch, number: int, *, backwards: bool) -> Sketch:
        """Take up a finished line at its end or, `backwards`, at its start."""
        line = sketch.lines[number].reversed().tagged(backwards=True) if backwards else sketch.lines[number]
        line = replace(line.extended(line.points[-1:], Mark.LINK), finished=False)
        return sketch.with_lines({number: line})

    def route(self, sketch: Sketch, points: np.ndarray) -> np.ndarray:
        """Return the (M, 2) path that clicks at these (N, 2) points would give, with no running ahead."""
        number = sketch.next_number
        paths = [points[:1]]
        for start, end in pairwise(points):
            paths.append(self.follower.connect(sketch.with_lines({number: Stroke.at(start)}), number, end).path)
        return polyline.remove_spikes(np.vstack(paths))

    def delete(self, sketch: Sketch, number: int) -> Sketch:
        """Remove a line, with its bridges and what was learned from it."""
        return bridges.update_bridges(sketch, sketch.with_lines({number: None})).without_sessions(number, -1)

    def prefetch(self, sketch: Sketch, point: np.ndarray) -> None:
        """Get ready, in the background, for a click near this point."""
        self.follower.prefetch(sketch, point)

    def close(self) -> None:
        """End all work in the background."""
        self.follower.close()

    def _cut_back(self, sketch: Sketch, number: int, kept: float) -> Sketch:
        """What was learned beyond the cut is forgotten, and a run that the cut takes back is a lesson."""
        line = sketch.lines[number]
        sketch = bridges.update_bridges(sketch, sketch.with_lines({number: line.until(kept)})).without_sessions(
            number, kept + 1
        )
        if line.along[line.last_click] <= kept < line.length - SAME_PLACE:
            return self.follower.reject(sketch, number, polyline.beyond(line.points, kept))
        return sketch

    def _run_ahead(self, sketch: Sketch, number: int) -> Sketch:
        line = sketch.lines[number]
        if len(line.points) > 2 and (line.points[0] == line.points[-1]).all():
            return sketch.with_lines({number: replace(line, stop_reason=StopReason.JUNCTION)})
        run = self.follower.run(sketch, number)
        if run is None or len(line.points) + len(run.path) < 3:
            return sketch
        run = self._until_edge(line, run)
        path, reason = run.path, run.reason
        if (met := junctions.until_junction(sketch, number, path, run.width, crosses=run.crosses)) is not None:
            path, reason = met, StopReason.JUNCTION
        elif run.doubtful:
            path = polyline.vertices_until(path, polyline.length(path) - run.doubtful)
        self.prefetch(sketch, path[-1])
        line = line.extended(path, Mark.RUN)
        if len(line.points) < 2:
            return sketch
        width = line.width or self._measurer.width(line.points, samples=1)
        return sketch.with_lines({number: replace(line, width=width, stop_reason=reason)})

    def _until_edge(self, line: Stroke, run: Run) -> Run:
        """End the run exactly where the data does, if it gets there or nearly."""
        path = self._to_edge(line, run.path, run.width, run.blind)
        if path is None:
            return run
        # A road that is half cut off can seem to bend along the edge. Such a last stretch is made straight.
        clear = polyline.vertices_until(path, polyline.length(path) - _EDGE_ZONE * run.width)
        straight = self._to_edge(line, clear, run.width, _EDGE_ZONE + 1)
        if straight is not None and polyline.length(straight) < polyline.length(path) - _EDGE_DETOUR * run.width:
            path = straight
        return Run(path, StopReason.EDGE, run.width, crosses=run.crosses)

    def _to_edge(self, line: Stroke, path: np.ndarray, width: float, onward: float) -> np.ndarray | None:
        """Return the path up to the edge, or None unless it gets there within `onward` widths of its end."""
        heading = polyline.final_heading(np.vstack([line.points, path]), 3 * width)
        path = np.vstack([path, path[-1] + onward * width * polyline.unit_vectors(heading)])
        coarse = polyline.resample(path, width / 2)
        on_data = self._on_data(coarse, width / 2)
        if on_data[:_ENTERING].any():  # a run that begins on the edge may lead into the image
            on_data[: on_data.argmax()] = True
        outside = np.flatnonzero(~on_data)
        if not len(outside):
            return None
        fine = np.linspace(coarse[max(outside[0] - 1, 0)], coarse[outside[0]], 64)
        end = fine[max(int(self._on_data(fine, 0).argmin()) - 1, 0)]
        reached = polyline.length(path) * outside[0] / (len(coarse) - 1)
        return np.vstack([polyline.vertices_until(path, reached - width), end])


def _without_backtracking(line: Stroke, path: np.ndarray) -> Link:
    """A link that sets out back along the line takes that stretch back, or the line would have a spike."""
    whole = np.vstack([line.points[-1], path])
    width = line.width or 0.0
    if not (line.length and width and polyline.length(whole)):
        return Link(line.length, path)
    first_step = polyline.points_at(whole, width / 2) - whole[0]
    forwards = polyline.unit_vectors(polyline.final_heading(line.points, width / 2))
    if first_step @ forwards > _BACKWARDS * np.hypot(*first_step):
        return Link(line.length, path)
    stations = polyline.resample(whole, width / 2)
    on_line = shapely.dwithin(line.shape, shapely.points(stations), width / 2)
    last_on_line = int(np.logical_and.accumulate(on_line).sum()) - 1
    backtracked = polyline.length(whole) * last_on_line / (len(stations) - 1)
    kept = max(polyline.nearest(line.points, stations[last_on_line])[0] - width / 2, 0)
    return Link(kept, np.vstack([polyline.beyond(whole, backtracked)[1:-1], path[-1]]))


def _unfinished(sketch: Sketch, number: int) -> Stroke:
    line = sketch.lines.get(number)
    if line is None or line.finished:
        raise UsageError("This line is finished. Start another.")
    return line
