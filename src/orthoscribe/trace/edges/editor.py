"""Tracing borders with the gestures of tracing roads."""

from dataclasses import replace

from orthoscribe.trace.edges.follower import EdgeFollower
from orthoscribe.trace.edit import junctions
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Mark, StopReason


class EdgeEditor(Editor):
    """An `Editor` whose lines follow the border between two kinds of ground: a shore, a field, a wood or a roof.

    Make one for an image, beside the editor for roads, and `close` it at the end. Drive it as the other editor, in
    the same pixels, and on the same sketch or on one of its own. It stores nothing but the line in the sketch.

        number = sketch.next_number
        sketch = edges.start(sketch, point)                 # a click on a pond's shore may go all the way round
        line, kept = edges.preview(sketch, number, point)   # hovering; it changes nothing
        sketch = edges.extend(sketch, number, point)        # a click, and then a run ahead unless `run=False`

    The line is a ring once its last point is exactly its first, and then its `stop_reason` is JUNCTION. A run that
    comes back to the start does that, and so does a click within `reach` of the start. A run also stops on another
    line of the sketch, at the image's edge, and where it is unsure. A ring may touch or cross itself.

    Without a sketch, `route(Sketch(), points)` gives the border through (N, 2) points. `cut` and `withdraw_run` take a
    run back. A line's `width` means nothing here.
    """

    def __init__(self, imagery: Imagery) -> None:
        super().__init__(imagery, EdgeFollower(imagery))

    def _run_ahead(self, sketch: Sketch, number: int) -> Sketch:
        line = sketch.lines[number]
        if len(line.points) > 2 and (line.points[0] == line.points[-1]).all():
            return super()._run_ahead(sketch, number)
        run = self.follower.run(sketch, number)
        if run is None:
            return sketch
        path, reason = run.path, run.reason
        if len(path) > 1:
            met = junctions.until_junction(sketch, number, path, run.width, crosses=False)
            closes = reason == StopReason.JUNCTION
            if met is not None and not (closes and line.extended(met, Mark.RUN).closes_at(met[-1], 2 * run.width)):
                path, reason = met, StopReason.JUNCTION
        self.prefetch(sketch, path[-1])
        return sketch.with_lines({number: replace(line.extended(path, Mark.RUN), width=run.width, stop_reason=reason)})
