"""Polygons' rings as lines, so that they are edited and snapped to as lines are."""

from collections.abc import Callable, Mapping

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.frame import Frame
from orthoscribe.project.storage.shapes import Area
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Mark, Stroke, on_lattice


class Rings:
    """The rings of some polygons, as the finished lines of a `sketch` in the frame's pixels."""

    def __init__(self, polygons: Mapping[int, Area], frame: Frame) -> None:
        self._frame = frame
        self.owners: dict[int, int] = {}  # each line's polygon
        self._parts: dict[int, list[list[int]]] = {}  # each polygon's lines: for each part, its outline and its holes
        self._on_map: dict[tuple[float, ...], np.ndarray] = {}  # so that a vertex that stays is not rounded
        lines: dict[int, Stroke | None] = {}
        for number, polygon in polygons.items():
            self._parts[number] = []
            for part in shapely.get_parts(polygon.shape):
                self._parts[number].append([])
                for ring in map(shapely.get_coordinates, shapely.get_rings(part)):
                    points, key = on_lattice(frame.from_map(ring)), len(lines) + 1
                    self._on_map.update(zip(map(tuple, points.tolist()), ring, strict=True))
                    marks = np.full(len(points), Mark.CLICK, np.uint8)
                    lines[key] = Stroke(points, marks, finished=True).through(points, marks)
                    self.owners[key] = number
                    self._parts[number][-1].append(key)
        self.sketch = Sketch().with_lines(lines)

    def nearest(self, point: np.ndarray, wanted: Callable[[int], bool]) -> tuple[int | None, float]:
        """Return the nearest line among those of the wanted polygons, and its distance."""
        gaps = {
            key: line.shape.distance(shapely.Point(point))
            for key, line in self.sketch.lines.items()
            if wanted(self.owners[key])
        }
        return min(gaps.items(), key=lambda pair: pair[1], default=(None, np.inf))

    def shapes_with(self, changed: Mapping[int, np.ndarray]) -> dict[int, shapely.Geometry]:
        """Return, by number, the polygons on the map whose rings would have these (N, 2) points.

        A hole that is left with no area goes. If a polygon would cross itself or vanish, raise `UsageError`.
        """

        def on_map(key: int) -> list[np.ndarray]:
            points = changed.get(key, self.sketch.lines[key].points)
            pairs = zip(points.tolist(), self._frame.to_map(points), strict=True)
            return [self._on_map.get(tuple(point), new) for point, new in pairs]

        shapes = {}
        for number in dict.fromkeys(self.owners[key] for key in changed):
            parts = [list(map(on_map, keys)) for keys in self._parts[number]]
            if any(len(outline) < 4 for outline, *_ in parts):
                raise UsageError("A polygon needs three corners. Delete it instead.")
            shapes[number] = shapely.MultiPolygon(
                [(outline, [hole for hole in holes if len(hole) > 3]) for outline, *holes in parts]
            )
            if not shapes[number].is_valid:
                raise UsageError("That would make a polygon cross itself.")
        return shapes
