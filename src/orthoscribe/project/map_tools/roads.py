"""Tracing roads into another program's layer."""

from dataclasses import replace

import numpy as np
import shapely

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.places import pixel_at
from orthoscribe.jobs.roads.export import simplified_lines
from orthoscribe.jobs.roads.model import RoadModel, network_of
from orthoscribe.project.gestures import Pointer, clicked, cut_at
from orthoscribe.project.map_tools.tool import Gesture, MapTool
from orthoscribe.trace.methods import editor_for
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke, Tags, on_lattice

_UNCHANGED = 0.05  # pixels by which a line may have moved on its way through the layer's coordinate system


class RoadTool(MapTool[Sketch]):
    """Traces a line as the app does. Runs stop at the layer's lines, and clicks come back exactly as given."""

    def __init__(self, plane: Plane, model: RoadModel | None = None) -> None:
        super().__init__(plane)
        self._editor = editor_for(plane, "default", None, network_of(model))
        # The lines that were traced here, and under negative numbers the layer's others.
        self._finished = Sketch()
        self._clicked: dict[tuple[float, ...], tuple[float, float]] = {}  # places on the map, by their rounded pixels

    @property
    def _number(self) -> int:
        return self._finished.next_number

    @property
    def draft(self) -> shapely.Geometry:
        return self._on_map(self._steps[-1].lines[self._number].points) if self._steps else shapely.LineString()

    def hover(self, gesture: Gesture) -> shapely.Geometry:
        point, reach, straight = pointer = self._pointer(gesture)
        if not self._steps:
            self._editor.prefetch(self._finished, point)
            return shapely.LineString()
        line = self._steps[-1].lines[self._number]
        if (kept := cut_at(line, pointer)) is not None:
            return self._on_map(line.until(kept).points)
        line, _ = self._editor.preview(self._steps[-1], self._number, point, straight=straight, reach=reach)
        return self._on_map(line.points)

    def click(self, gesture: Gesture) -> None:
        pointer = self._pointer(gesture)
        if not self._steps:
            self._clicked.clear()
            pointer = pointer._replace(point=pixel_at(self._frame, gesture.point))  # which refuses one off the image
        _, sketch = clicked(self._editor, self._steps[-1] if self._steps else self._finished, self._number, pointer)
        self._clicked[tuple(on_lattice(self._frame.from_map(gesture.point)).tolist())] = gesture.point
        self._steps.append(sketch)

    def finish(self) -> shapely.Geometry:
        number = self._number
        sketch = self._editor.finish(self._steps[-1], number) if self._steps else self._finished
        self.cancel()
        if number not in sketch.lines:
            return shapely.LineString()
        line = sketch.lines[number]
        strokes = [line, *sketch.near(line.shape, SAME_PLACE, but=number).values()]  # so that its junctions stay
        points = simplified_lines(strokes, self._frame, None, [each.marks == Mark.CLICK for each in strokes])[0]
        marks = dict(zip(map(tuple, line.points.tolist()), line.marks, strict=True))
        line = line.through(points, np.array([marks[x, y] for x, y in points.tolist()]))
        # Finishing may have moved the ends of other lines, but those are the layer's and stay as they are.
        self._finished = replace(sketch, lines=self._finished.lines).with_lines({number: line})
        return self._on_map(points)

    def close(self) -> None:
        self._editor.close()
        super().close()

    def _see(self, region: shapely.Geometry, shapes: np.ndarray) -> None:
        sketch = self._finished.with_lines({number: None for number in self._finished.lines if number < 0})
        others = shapes[shapely.get_dimensions(shapes) == 1]
        for number, line in sketch.near(region, 0).items():
            same = shapely.dwithin(others, line.shape, _UNCHANGED)
            same[same] = shapely.hausdorff_distance(others[same], line.shape) < _UNCHANGED
            others = others[~same]
            if not same.any():
                sketch = self._editor.delete(sketch, number)
        strokes = [_stroke_of(shape, row) for row, shape in enumerate(others)]
        self._finished = sketch.with_lines({-k: each for k, each in enumerate(strokes, 1) if len(each.points) > 1})

    def _pointer(self, gesture: Gesture) -> Pointer:
        """A point off the image is moved to its edge."""
        x, y = gesture.point
        point, beside = self._frame.from_map([[x, y], [x + gesture.reach, y]])
        return Pointer(point, float(np.hypot(*(beside - point))), gesture.straight).within(self.plane.size)

    def _on_map(self, points: np.ndarray) -> shapely.Geometry:
        pairs = zip(points.tolist(), self._frame.to_map(points).tolist(), strict=True)
        places = [self._clicked.get(tuple(pixel), place) for pixel, place in pairs]
        return shapely.LineString(places) if len(places) > 1 else shapely.Point(places[0])


def _stroke_of(shape: shapely.LineString, row: int) -> Stroke:
    points = on_lattice(shapely.get_coordinates(shape))
    marks = np.full(len(points), Mark.LINK, np.uint8)
    return Stroke(points, marks, finished=True, tags=Tags(feature=row)).through(points, marks)
