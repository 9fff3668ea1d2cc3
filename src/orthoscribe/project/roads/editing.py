"""The actions that change finished lines. Points and distances are in the pixels of the image's `Frame`."""

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.project.storage.journal import Journal
from orthoscribe.trace import polyline
from orthoscribe.trace.edit import bridges, junctions, reshaping
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.edit.reshaping import EditPreview
from orthoscribe.trace.sketch import Sketch

_LEAST_REACH = 0.02  # clients are given rounded points, so they never name a vertex exactly


class LineEdits:
    """Each edit is one action in the journal, which also finishes the line that was being traced.

    `reach` is how near a point must be to count as on a vertex or a line. An edit that cannot be made, as of a line
    that does not exist, raises `UsageError` and records nothing.
    """

    def __init__(self, journal: Journal, editor: Editor, image_size: np.ndarray) -> None:
        self._journal = journal
        self._editor = editor
        self._image_size = image_size

    def finished_sketch(self, *required_lines: int) -> Sketch:
        """Return the sketch with no line unfinished, as an edit needs it. Nothing is recorded."""
        sketch = self._journal.state.sketch
        if sketch.unfinished:
            sketch = self._editor.finish(sketch, min(sketch.unfinished))
        for number in required_lines:
            if number not in sketch.lines:
                raise UsageError(f"There is no line {number}.")
        return sketch

    def preview(
        self, point: np.ndarray, reach: float, selected: int | None, dragged: np.ndarray | None, via: np.ndarray | None
    ) -> EditPreview:
        """Return the line at `point`, preferring the selected one, and the paths that an edit of that would give.

        `dragged` is the place on the selected line that is being dragged to `point`. `via` is the (N, 2) clicks of a
        retracing so far, followed by the pointer. With neither, there are no paths.
        """
        sketch = self._journal.state.sketch
        if selected not in sketch.lines:
            selected = None
        on_selected = selected is not None and polyline.nearest(sketch.lines[selected].points, point)[1] <= reach
        line = selected if on_selected else junctions.line_at(sketch, point, reach)
        if selected is not None and dragged is not None:
            vertex = _vertex_at(sketch, selected, dragged)
            moved = reshaping.preview_drag(sketch, selected, vertex, point, reach)
            landing = reshaping.snap_target(sketch, selected, vertex, point, reach)
            return EditPreview(line, landing, [each.points for each in moved.values()])
        if selected is not None and via is not None:
            path = self._route(sketch, selected, via, ends_on_line=on_selected)
            return EditPreview(line, path[-1], [path])
        if line is not None:
            point = reshaping.pick_vertex(sketch, line, point, reach)
        return EditPreview(line, point, [])

    def move_vertex(self, line: int, dragged: np.ndarray, point: np.ndarray, reach: float) -> None:
        """Move the vertex at `dragged`, or a new one there, to `point`. With no reach it moves alone, unsnapped."""
        sketch = self.finished_sketch(line)
        self._journal.record(
            "move", reshaping.move_vertex(sketch, line, _vertex_at(sketch, line, dragged), point, reach)
        )

    def remove_vertex(self, line: int, point: np.ndarray, reach: float) -> None:
        """Remove the vertex at a point, which must hold no junction."""
        sketch = self.finished_sketch(line)
        vertex = _vertex_at(sketch, line, point, reach)
        self._journal.record("remove vertex", reshaping.remove_vertex(sketch, line, vertex))

    def split(self, line: int, point: np.ndarray, reach: float) -> None:
        """Split a line at a vertex within reach of a point, or else at the place nearest to it."""
        sketch = self.finished_sketch(line)
        self._journal.record("split", reshaping.split(sketch, line, _vertex_at(sketch, line, point, reach)))

    def join(self, line: int, other: int) -> None:
        """Join two lines at their nearest ends."""
        self._journal.record("join", reshaping.join_lines(self.finished_sketch(line, other), line, other))

    def reverse(self, line: int) -> None:
        """Reverse a line's direction."""
        sketch = self.finished_sketch(line)
        self._journal.record("reverse", sketch.with_lines({line: sketch.lines[line].reversed()}))

    def retrace(self, line: int, via: np.ndarray) -> None:
        """Replace a stretch of a line by the best path through (N, 2) points, of which the first and last are on it."""
        sketch = self.finished_sketch(line)
        path = self._route(sketch, line, via, ends_on_line=True)
        self._journal.record("retrace", reshaping.replace_stretch(sketch, line, path))

    def resume(self, line: int, point: np.ndarray) -> None:
        """Take up a line for tracing at the end that is nearer to a point. That end must lie on the image."""
        sketch = self.finished_sketch(line)
        ends = sketch.lines[line].points[[0, -1]]
        to_start, to_end = np.hypot(*(ends - point).T)
        backwards = to_start < to_end
        end = ends[0] if backwards else ends[1]
        if (end < 0).any() or (end > self._image_size).any():
            raise UsageError("That end lies beyond the image, so it cannot be traced on from there.")
        self._journal.record("resume", self._editor.resume(sketch, line, backwards=backwards))

    def toggle_bridge(self, point: np.ndarray, reach: float) -> None:
        """Make the crossing at a point a bridge, or the bridge there a junction."""
        self._journal.record("bridge", bridges.toggle_bridge(self.finished_sketch(), point, reach))

    def describe(self, line: int, name: str | None, kind: str | None) -> None:
        """Set a line's name and its class. One that is None stays as it is."""
        sketch = self.finished_sketch(line)
        tags = {tag: text for tag, text in {"name": name, "kind": kind}.items() if text is not None}
        self._journal.record("describe", sketch.with_lines({line: sketch.lines[line].tagged(**tags)}))

    def _route(self, sketch: Sketch, line: int, via: np.ndarray, *, ends_on_line: bool) -> np.ndarray:
        vertices = sketch.lines[line].points
        via = via.copy()
        ends = [0, -1] if ends_on_line else [0]
        for end in ends:
            via[end] = polyline.nearest_point(vertices, via[end])
        return self._editor.route(sketch, via)


def _vertex_at(sketch: Sketch, line: int, point: np.ndarray, reach: float = 0) -> np.ndarray:
    return reshaping.pick_vertex(sketch, line, point, max(reach, _LEAST_REACH))
