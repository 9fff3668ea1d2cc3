"""Tracing a border into a polygon. Points are in the pixels of the image's `Frame`."""

import json

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.project.areas.labelling import enclosed_shape
from orthoscribe.project.areas.polygons.drawing import hand_made
from orthoscribe.project.areas.polygons.layer import Layer
from orthoscribe.project.areas.polygons.rings import Rings
from orthoscribe.project.gestures import Intent, Pointer, clicked, intent_on
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import is_own
from orthoscribe.trace import polyline
from orthoscribe.trace.edges.editor import EdgeEditor
from orthoscribe.trace.edit import junctions
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import StopReason, Stroke

_BORDER = "border.json"  # among the project's files, while one is being traced
_NEIGHBOURHOOD = 1000  # pixels around the line, in which the user's polygons stop a run
_RESTING = 4  # reaches from the line, within which the pointer has only not left the last click
_OVERSHOOT = 3.0  # pixels within which an end counts as on another border, or on the image's edge


def unfinished_border(state: State) -> Stroke | None:
    """Return the border that is being traced, or None if there is none."""
    if _BORDER not in state.files:
        return None
    saved = json.loads(state.files[_BORDER])
    reason = saved["stop_reason"] and StopReason(saved["stop_reason"])
    return Stroke(np.array(saved["points"]), np.array(saved["marks"], np.uint8), saved["width"], reason)


class BorderTracing:
    """Has the gestures of tracing a road. Each click is an action, and the line snaps to the user's polygons."""

    def __init__(self, journal: Journal, plane: Plane) -> None:
        self._journal, self._size = journal, plane.size
        self._editor = EdgeEditor(plane)

    def intent(self, pointer: Pointer) -> Intent:
        """Return what `click` would do there, without doing it."""
        pointer = pointer.within(self._size)
        sketch, number = self._sketch(pointer.point)
        if number in sketch.lines:
            return intent_on(self._editor, sketch, number, pointer)
        self._editor.prefetch(sketch, pointer.point)
        return Intent("start", junctions.snap_point(sketch, pointer.point, pointer.reach))

    def click(self, pointer: Pointer, class_value: int | None) -> None:
        """Start the line, extend it and run ahead, or cut it back. A click on its start makes the polygon."""
        pointer = pointer.within(self._size)
        sketch, number = self._sketch(pointer.point)
        kind, sketch = clicked(self._editor, sketch, number, pointer)
        line = sketch.lines[number]
        if kind == "extend" and line.last_click > 2 and (line.points[line.last_click] == line.points[0]).all():
            self._add(enclosed_shape(line.points), class_value)
            return
        saved = {"points": line.points.tolist(), "marks": line.marks.tolist()}
        content = json.dumps({**saved, "width": line.width, "stop_reason": line.stop_reason})
        self._journal.record("trace border", files={_BORDER: content.encode()})

    def finish(self, side: Pointer | None, class_value: int | None, *, at_click: bool = False) -> None:
        """Make a polygon of the line, if there is one. `at_click` first takes back the run of the last click.

        A line that ends on other polygons or the image's edge is closed along those, on the `side` of the pointer
        or, if that rests near the line, on the smaller side. Any other line is closed by a straight segment.
        """
        if (line := unfinished_border(self._journal.state)) is None:
            return
        if at_click and line.last_click:
            line = line.until(line.along[line.last_click])
        faces = [] if line.shape.is_closed or not line.length else self._faces_beside(line)
        pointed = []
        if side and not line.shape.dwithin(place := shapely.Point(side.point), _RESTING * side.reach):
            pointed = [face for face in faces if face.contains(place)]
        self._add(min(pointed or faces, key=shapely.area) if faces else enclosed_shape(line.points), class_value)

    def give_up(self) -> None:
        """Drop the line, if there is one."""
        if _BORDER in self._journal.state.files:
            self._journal.record("give up border", files={_BORDER: None})

    def close(self) -> None:
        """End the background reading of the image."""
        self._editor.close()

    def _add(self, shape: shapely.Geometry, class_value: int | None) -> None:
        layer = Layer(self._journal)
        layer.add(hand_made(self._journal, shape, class_value))
        layer.record("close border", {_BORDER: None})

    def _sketch(self, point: np.ndarray) -> tuple[Sketch, int]:
        """The borders of the user's polygons nearby, with any unfinished line; and the number that is for that line."""
        state, frame = self._journal.state, self._journal.frame
        line = unfinished_border(state)
        around = shapely.multipoints(np.vstack([point, line.points]) if line else [point]).envelope
        region = shapely.transform(around.buffer(_NEIGHBOURHOOD, cap_style="square").envelope, frame.to_map)
        near = {number: each for number, each in state.crowns.where(is_own).items() if region.intersects(each.shape)}
        sketch = Rings(near, frame).sketch
        return sketch.with_lines({sketch.next_number: line}) if line else sketch, sketch.next_number

    def _faces_beside(self, line: Stroke) -> list[shapely.Polygon]:
        """The free pieces of ground that the line parts, if both its ends lie on borders."""
        sketch, number = self._sketch(line.points[-1])
        edge = shapely.box(0, 0, *self._size).exterior
        borders = shapely.union_all([edge, *(each.shape for key, each in sketch.lines.items() if key != number)])
        ends = shapely.points(line.points[[0, -1]])
        if not shapely.dwithin(borders, ends, _OVERSHOOT).all():
            return []
        # Each end is led a little over the border, since rounding may have left it short.
        touches = shapely.get_coordinates(shapely.shortest_line(borders, ends))[::2]
        headings = [polyline.final_heading(points, _OVERSHOOT) for points in (line.points[::-1], line.points)]
        first, last = touches + 0.05 * np.array([polyline.unit_vectors(heading) for heading in headings])
        crossing = shapely.LineString([first, *line.points[1:-1], last])
        faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(borders | crossing)))
        frame, taken = self._journal.frame, self._journal.state.crowns
        free = [
            face
            for face in faces
            if (face.buffer(0.01) & crossing).length > crossing.length / 2
            and not any(map(is_own, taken.near(shapely.transform(face.point_on_surface(), frame.to_map)).values()))
        ]
        if not free:
            raise UsageError("That line encloses no free ground. Go on tracing, or press Esc to give it up.")
        return free
