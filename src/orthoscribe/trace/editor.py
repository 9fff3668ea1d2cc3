"""The actions of tracing. Each takes a sketch and returns the next."""

from dataclasses import replace

import cv2
import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.trace import junctions, polyline
from orthoscribe.trace.follower import Follower, Run
from orthoscribe.trace.layers import Imagery, Layers
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Mark, StopReason, Stroke
from orthoscribe.trace.survey import Surveyor

_SNAP_PIXELS, _SNAP_METRES = 3.0, 2.5
_EDGE_WIDTHS = 2.0  # a run that stops this near the edge was stopped by it
_WIDTH_SURVEYS = 5


class Editor:
    """A click within `reach` of another line snaps to it. By default that is 2.5 m, and at least 3 pixels."""

    def __init__(self, imagery: Imagery, follower: Follower) -> None:
        self._follower = follower
        self._survey = Surveyor(imagery)
        self._valid = Layers(imagery, _without_specks, margin=4)
        self._reach = max(_SNAP_PIXELS, _SNAP_METRES / (imagery.metres_per_pixel or np.inf))

    def start(self, sketch: Sketch, point: np.ndarray, *, reach: float | None = None, run: bool = True) -> Sketch:
        """Begin line `sketch.next_number`."""
        number = sketch.next_number
        line = Stroke.at(junctions.snapped(sketch, point, self._reach if reach is None else reach))
        sketch = sketch.with_lines({number: line})
        return junctions.noded(self._ran(sketch, number) if run else sketch, number)

    def preview(
        self, sketch: Sketch, number: int, point: np.ndarray, *, straight: bool = False, reach: float | None = None
    ) -> tuple[Stroke, float]:
        """The line up to a click, and how much of the present line that keeps."""
        line = _unfinished(sketch, number)
        reach = reach if reach is not None else 0.0 if straight else self._reach
        target = junctions.snapped(sketch, point, reach, but=number)
        if line.closes_at(point, reach):
            target = line.points[0]
        kept, path = (line.length, target[None]) if straight else self._follower.connect(sketch, number, target)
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
        """Connect, learn and, unless the segment is straight, run ahead."""
        before = _unfinished(sketch, number)
        line, kept = self.preview(sketch, number, point, straight=straight, reach=reach)
        sketch = sketch.with_lines({number: line}).unlearned(number, kept + 1)
        if len(line.points) > 1:
            sketch = self._follower.learn(sketch, number, since=min(kept, before.along[before.last_click]))
        return junctions.noded(self._ran(sketch, number) if run and not straight else sketch, number)

    def cut(self, sketch: Sketch, number: int, point: np.ndarray) -> Sketch:
        line = _unfinished(sketch, number)
        kept, _ = polyline.nearest(line.points, point)
        return sketch.with_lines({number: line.until(kept)}).unlearned(number, kept + 1)

    def withdraw_run(self, sketch: Sketch, number: int) -> Sketch:
        """Take the line back to its last click."""
        line = _unfinished(sketch, number)
        return sketch.with_lines({number: line.until(line.along[line.last_click])})

    def finish(self, sketch: Sketch, number: int) -> Sketch:
        """A line that is still one point is dropped."""
        line = _unfinished(sketch, number)
        if len(line.points) < 2:
            return self.delete(sketch, number)
        if line.length > line.along[line.last_click]:
            sketch = self._follower.learn(sketch, number, since=line.along[line.last_click])
        ends = np.linspace(0, line.length, min(int(line.length / self._survey.reach), _WIDTH_SURVEYS - 1) + 2)[1:]
        width = float(np.median([self._survey(line.until(end).points).width for end in ends]))
        return junctions.noded(sketch.with_lines({number: replace(line, width=width, finished=True)}), number)

    def resume(self, sketch: Sketch, number: int, *, backwards: bool) -> Sketch:
        """Take up a finished line at its end or, `backwards`, at its start."""
        line = sketch.lines[number].reversed() if backwards else sketch.lines[number]
        line = replace(line.extended(line.points[-1:], Mark.LINK), finished=False)
        return sketch.with_lines({number: line})

    def delete(self, sketch: Sketch, number: int) -> Sketch:
        return sketch.with_lines({number: None}).unlearned(number, -1)

    def _ran(self, sketch: Sketch, number: int) -> Sketch:
        line = sketch.lines[number]
        if len(line.points) > 2 and (line.points[0] == line.points[-1]).all():
            return sketch.with_lines({number: replace(line, stop_reason=StopReason.JUNCTION)})
        run = self._follower.run(sketch, number)
        if run is None or line.width is None:
            return sketch
        gauge = self._survey.gauge(line.width)
        path, reason, doubtful = self._until_edge(line, run, gauge)
        if (met := junctions.until_junction(sketch, number, path, gauge)) is not None:
            path, reason = met, StopReason.JUNCTION
        elif doubtful:
            path = polyline.vertices_until(path, polyline.length(path) - doubtful)
        return sketch.with_lines({number: replace(line.extended(path, Mark.RUN), stop_reason=reason)})

    def _until_edge(self, line: Stroke, run: Run, width: float) -> Run:
        """End the run exactly where the data does, if it gets there or nearly."""
        heading = polyline.final_heading(np.vstack([line.points, run.path]), 3 * width)
        path = np.vstack([run.path, run.path[-1] + _EDGE_WIDTHS * width * polyline.unit_vectors(heading)])
        coarse = polyline.resampled(path, width / 2)
        outside = np.flatnonzero(~self._on_data(coarse))
        if not len(outside):
            return run
        fine = np.linspace(coarse[max(outside[0] - 1, 0)], coarse[outside[0]], 64)
        end = fine[max(int(self._on_data(fine).argmin()) - 1, 0)]
        reached = polyline.length(path) * outside[0] / (len(coarse) - 1)
        return Run(np.vstack([polyline.vertices_until(path, reached - width), end]), StopReason.EDGE)

    def _on_data(self, points: np.ndarray) -> np.ndarray:
        pieces = np.array_split(points, len(points) // 32 + 1)  # so that no window spans the whole run
        centre = np.zeros((1, 1, 2))
        return np.concatenate([self._valid.sample(p, np.zeros(len(p)), centre, 1.0)[:, 0, 0] > 0.5 for p in pieces])


def _without_specks(_: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A few pixels of nodata, such as a white car's, are an occlusion and not an edge."""
    return cv2.morphologyEx(valid.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))[..., None]


def _unfinished(sketch: Sketch, number: int) -> Stroke:
    line = sketch.lines.get(number)
    if line is None or line.finished:
        raise UsageError("This line is finished. Start another.")
    return line
