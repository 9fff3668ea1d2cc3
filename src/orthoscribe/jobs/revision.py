"""Revising a road layer: its features become lines, and the lines are written as that layer again."""

from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.layer import Layer
from orthoscribe.geo.plane import Frame
from orthoscribe.jobs.export import Exported, simplified_lines
from orthoscribe.trace import polyline
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke, Tags, on_lattice

CHANGES = ("kept", "changed", "new", "deleted")
_NAMES, _CLASSES = ("name", "fullname", "road_name", "street"), ("class", "fclass", "highway", "road_class")


class Revision:
    """Only the parts that touch the image become lines. The rest of the layer goes through untouched."""

    def __init__(self, layer: Layer, frame: Frame) -> None:
        self.layer, self._frame = layer, frame
        self._fields = layer.text_field(*_NAMES), layer.text_field(*_CLASSES)
        self._names, self._classes = map(layer.texts, self._fields)
        earlier = layer.text_field("change")
        self._marked = earlier if earlier and set(layer.texts(earlier)) <= set(CHANGES) else None
        self._gone = {row for row, change in enumerate(layer.texts(self._marked)) if change == "deleted"}
        self._parts, self._rows = shapely.get_parts(layer.shapes, return_index=True)

    @cached_property
    def strokes(self) -> dict[int, Stroke]:
        """By the number of the part, as they were read."""
        frame, grid = self._frame, self._frame.grid
        corners = frame.size
        to_file = reprojection(grid.crs, self.layer.crs)
        outline = shapely.transform(shapely.box(0, 0, *corners).segmentize(corners.max() / 16), frame.to_map)
        wanted = shapely.intersects(
            self._parts, shapely.transform(outline, lambda points: to_file(points) * self._flip)
        )
        wanted &= (shapely.get_type_id(self._parts) == shapely.GeometryType.LINESTRING) & ~np.isin(
            self._rows, [*self._gone]
        )
        parts = np.flatnonzero(wanted)
        points = on_lattice(self._pixels(shapely.get_coordinates(self._parts[parts])))
        strokes = {}
        for part, own in zip(
            parts.tolist(), np.split(points, np.cumsum(shapely.get_num_coordinates(self._parts[parts]))), strict=False
        ):
            row = int(self._rows[part])
            tags = Tags(self._names[row] or "", self._classes[row] or "", row, part)
            line = Stroke(own, np.full(len(own), Mark.LINK, np.uint8), finished=True, tags=tags)
            if len((line := line.through(own, line.marks)).points) > 1:
                strokes[part] = line
        return strokes

    def export(
        self, sketch: Sketch, path: Path, *, tolerance: float | None, overwrite: bool, loaded: set[int]
    ) -> Exported:
        """`loaded` are the parts that became lines: one that has no line now was deleted."""
        lines = [line.forwards() for line in sketch.drawn.values()]
        stored = {part: self._stored(part) for part in loaded}
        pixels = {part: self._pixels(vertices[:, :2]) for part, vertices in stored.items()}
        known = (
            np.vstack([np.empty((0, self._width)), *stored.values()]),
            cKDTree(np.vstack([np.empty((0, 2)), *pixels.values()])),
        )
        fixed = [known[1].query(line.points)[0] < SAME_PLACE for line in lines]
        simplified = simplified_lines(lines, self._frame, tolerance, fixed)

        count, own = (
            len(self.layer.shapes),
            {line.tags.part: k for k, line in enumerate(lines) if line.tags.part is not None},
        )
        changes = ["deleted" if row in self._gone else "kept" for row in range(count)]
        names, classes, reshaped = list(self._names), list(self._classes), {}
        by_row = defaultdict(list)
        for part, row in enumerate(self._rows.tolist()):
            by_row[row].append(part)
        for row in sorted({int(self._rows[part]) for part in loaded}):
            parts, altered = [], False
            for part in by_row[row]:
                if part in own and not _alike(simplified[own[part]], pixels[part]):
                    parts.append(self._exact(simplified[own[part]], (stored[part], cKDTree(pixels[part])), known))
                    altered = True
                elif part in own or part not in loaded:
                    parts.append(self._stored(part))
            for tags in (lines[own[part]].tags for part in by_row[row] if part in own):
                for column, before, text in ((names, self._names, tags.name), (classes, self._classes, tags.kind)):
                    if text != (before[row] or ""):
                        column[row], changes[row] = text or None, "changed"
            if not parts:
                changes[row] = "deleted"
            elif altered or len(parts) < len(by_row[row]):
                reshaped[row], changes[row] = parts, "changed"
        added = [k for k, line in enumerate(lines) if line.tags.part is None]
        for row, k in enumerate(added, count):
            reshaped[row] = [self._exact(simplified[k], known)]
            names.append(lines[k].tags.name or None)
            classes.append(lines[k].tags.kind or None)
            changes.append("new")

        texts: dict[str, list[str | None]] = {
            field or self.layer.free_name(usual): values
            for field, usual, values in zip(self._fields, ("name", "class"), (names, classes), strict=True)
            if field or any(values)
        }
        texts[self._marked or self.layer.free_name("change")] = list(changes)
        self.layer.write(path, [lines[k].tags.feature for k in added], reshaped, texts, overwrite=overwrite)
        grid, tally = self._frame.grid, Counter(changes)
        length = sum(grid.length(self._frame.to_map(points)) for points in simplified)
        return Exported(len(changes), length, grid.unit, {change: tally[change] for change in CHANGES})

    @property
    def _width(self) -> int:
        return 2 + sum(self.layer.dimensions.values())

    def _stored(self, part: int) -> np.ndarray:
        return np.asarray(shapely.get_coordinates(self._parts[part], **self.layer.dimensions))

    @cached_property
    def _flip(self) -> np.ndarray:
        """QGIS lays an image without georeferencing below the x axis."""
        below = not self._frame.grid.georeferenced and np.sign(shapely.get_coordinates(self._parts)[:, 1]).sum() < 0
        return np.array([1, -1 if below else 1])

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        return self._frame.from_map(reprojection(self.layer.crs, self._frame.grid.crs)(points * self._flip))

    def _exact(self, points: np.ndarray, *sources: tuple[np.ndarray, cKDTree]) -> np.ndarray:
        """In the layer's coordinates. A vertex that one of the sources has keeps its numbers, to the last bit."""
        vertices, found = np.zeros((len(points), self._width)), np.zeros(len(points), bool)
        vertices[:, :2] = reprojection(self._frame.grid.crs, self.layer.crs)(self._frame.to_map(points)) * self._flip
        for stored, tree in reversed(sources):
            gaps, nearest = tree.query(points)
            same = gaps < SAME_PLACE
            vertices[same], found = stored[nearest[same]], found | same
        along = polyline.distances_along(points)
        for column in range(2, self._width) if found.any() else ():
            vertices[~found, column] = np.interp(along[~found], along[found], vertices[found, column])
        return vertices


def _alike(points: np.ndarray, original: np.ndarray) -> bool:
    original = on_lattice(original)
    original = original[polyline.moving(original, SAME_PLACE / 2)]
    return points.shape == original.shape and bool(np.abs(points - original).max() < SAME_PLACE)
