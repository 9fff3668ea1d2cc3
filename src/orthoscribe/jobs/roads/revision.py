"""Revising a road layer: its features become lines, and the lines are written as that layer again."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.vector.reading import axis_signs
from orthoscribe.geo.vector.revising.layer import Layer, free_name
from orthoscribe.geo.vector.revising.writing import RevisedLayer
from orthoscribe.geo.vector.round_trip import reversible_reprojection
from orthoscribe.jobs.roads.export import ExportResult, simplified_lines
from orthoscribe.jobs.roads.vertex_origins import LoadedPart, Origins
from orthoscribe.trace import polyline
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke, Tags, on_lattice

CHANGES = ("kept", "changed", "new", "deleted")
_NAME_FIELDS = ("name", "fullname", "road_name", "street")
_CLASS_FIELDS = ("class", "fclass", "highway", "road_class")


class Revision:
    """A road layer laid on an image, to be edited as lines and written again.

    A *part* is one line of a feature, numbered through the whole layer. The parts that touch the image become lines,
    and so do those that meet them. All the rest is written as it was read.
    """

    def __init__(self, layer: Layer, frame: Frame) -> None:
        self.layer, self._frame = layer, frame
        self._fields = layer.text_field(*_NAME_FIELDS), layer.text_field(*_CLASS_FIELDS)
        self._names, self._classes = map(layer.texts, self._fields)
        self._change_field, self._deleted_rows = _earlier_marks(layer)
        self._parts, self._rows = shapely.get_parts(layer.shapes, return_index=True)
        is_line = shapely.get_type_id(self._parts) == shapely.GeometryType.LINESTRING
        self._roads = is_line & ~np.isin(self._rows, [*self._deleted_rows])

    @cached_property
    def strokes(self) -> dict[int, Stroke]:
        """The lines to edit, in the frame's pixels, by the number of their part. A part without length has none."""
        frame = self._frame
        to_file = reprojection(frame.grid.crs, self.layer.crs)
        outline = shapely.transform(shapely.box(0, 0, *frame.size).segmentize(frame.size.max() / 16), frame.to_map)
        outline = shapely.transform(outline, lambda points: to_file(points) * self._axis_signs)
        # A junction beyond the image's edge can be dragged too, and all its lines must be there to follow.
        parts = self._with_neighbours(np.flatnonzero(self._roads & shapely.intersects(self._parts, outline)))
        strokes = {}
        for part, pixels in zip(parts.tolist(), self._pixels(parts), strict=True):
            row, points = int(self._rows[part]), on_lattice(pixels)
            tags = Tags(self._names[row] or "", self._classes[row] or "", row, part)
            line = Stroke(points, np.full(len(points), Mark.LINK, np.uint8), finished=True, tags=tags)
            line = line.through(points, line.marks)
            if len(line.points) > 1:
                strokes[part] = line
        return strokes

    def export(
        self, sketch: Sketch, path: Path, *, tolerance: float | None, overwrite: bool, loaded: set[int]
    ) -> ExportResult:
        """Write the revised layer. `loaded` are the parts that became lines: one that has no line now was deleted."""
        numbers = np.array(sorted(loaded), int)
        parts = {
            part: LoadedPart(int(self._rows[part]), pixels, self._stored(part))
            for part, pixels in zip(numbers.tolist(), self._pixels(numbers), strict=True)
        }
        lines = [line.forwards() for line in sketch.drawn.values()]
        known = cKDTree(np.vstack([np.empty((0, 2)), *(part.pixels for part in parts.values())]))
        fixed = [(known.query(line.points)[0] < SAME_PLACE) | (line.marks == Mark.CLICK) for line in lines]
        lines = list(map(_with_vertices, lines, simplified_lines(lines, self._frame, tolerance, fixed)))
        origins = Origins(lines, parts)
        vertices = self._vertices(lines, parts, origins, known)
        neighbours = self._dragged_neighbours(lines, vertices, origins, numbers)
        revised, changes = self._revised(lines, vertices, neighbours, loaded)
        revised.write(path, overwrite=overwrite)
        grid = self._frame.grid
        tally = Counter(changes)
        length = sum(grid.length(self._frame.to_map(line.points)) for line in lines)
        return ExportResult(len(changes), length, grid.unit, {change: tally[change] for change in CHANGES})

    def _revised(
        self, lines: list[Stroke], vertices: list[np.ndarray], neighbours: dict[int, np.ndarray], loaded: set[int]
    ) -> tuple[RevisedLayer, list[str]]:
        """Return the layer with these lines in the place of the loaded ones, and how each of its rows has changed."""
        own = {line.tags.part: k for k, line in enumerate(lines) if line.tags.part is not None}
        added = [k for k, line in enumerate(lines) if line.tags.part is None]
        changes = ["deleted" if row in self._deleted_rows else "kept" for row in range(len(self.layer.shapes))]
        names, classes = list(self._names), list(self._classes)
        reshaped = {}
        by_row = defaultdict(list)
        for part, row in enumerate(self._rows.tolist()):
            by_row[row].append(part)
        for row in sorted({int(self._rows[part]) for part in (*loaded, *neighbours)}):
            before = (names[row] or "", classes[row] or "")
            described = {part: _name_and_class(lines[own[part]]) for part in by_row[row] if part in own}
            after = before if before in described.values() else next(iter(described.values()), before)
            parts = {}
            for part in by_row[row]:
                if part not in loaded:
                    parts[part] = neighbours.get(part, self._stored(part))
                elif described.get(part) == after:
                    parts[part] = vertices[own[part]]
                elif part in own:  # a feature has one name and one class, so this part becomes a feature
                    added.append(own[part])
            same = all(np.array_equal(parts.get(part, []), self._stored(part), equal_nan=True) for part in by_row[row])
            if parts and not same:
                reshaped[row] = list(parts.values())
            for column, old, new in zip((names, classes), before, after, strict=True):
                if new != old:
                    column[row] = new or None
            if not parts:
                changes[row] = "deleted"
            elif same and after == before:
                changes[row] = "kept"
            else:
                changes[row] = "changed"
        for row, k in enumerate(added, len(changes)):
            reshaped[row] = [vertices[k]]
            names.append(lines[k].tags.name or None)
            classes.append(lines[k].tags.kind or None)
            changes.append("new")

        taken = self.layer.fields.column_names
        texts: dict[str, list[str | None]] = {
            field or free_name(usual, taken): values
            for field, usual, values in zip(self._fields, ("name", "class"), (names, classes), strict=True)
            if field or any(values)
        }
        texts[self._change_field or free_name("change", taken)] = list(changes)
        crs = self.layer.crs or self._frame.grid.crs  # a layer that names none was laid on the image's
        sources = [lines[k].tags.feature for k in added]
        deleted = [row for row, change in enumerate(changes) if change == "deleted"]
        labels = dict(zip(("name", "class"), self._fields, strict=True))
        return RevisedLayer(self.layer, sources, reshaped, texts, crs, deleted, labels), changes

    def _vertices(
        self, lines: list[Stroke], parts: dict[int, LoadedPart], origins: Origins, known: cKDTree
    ) -> list[np.ndarray]:
        """Each line in the layer's coordinates. A vertex at the place of a loaded one has its x and y to the bit."""
        has_z, has_m = self.layer.dimensions.values()
        everywhere = np.vstack([np.empty((0, 2)), *(part.stored[:, :2] for part in parts.values())])
        to_file = reversible_reprojection(self._frame.grid.crs, self.layer.crs)
        vertices = []
        for line, extras in zip(lines, origins.heights_and_measures(lines, has_z + has_m, has_z=has_z), strict=True):
            source = origins.source(line)
            if source is not None and _is_unchanged(line.points, parts[source].pixels):
                vertices.append(parts[source].stored)
                continue
            places = to_file(self._frame.to_map(line.points)) * self._axis_signs
            loaded = [(everywhere, known)]
            if source is not None:
                loaded.append((parts[source].stored[:, :2], cKDTree(parts[source].pixels)))
            for stored, tree in loaded:
                gaps, nearest = tree.query(line.points)
                places[gaps < SAME_PLACE] = stored[nearest[gaps < SAME_PLACE]]
            vertices.append(np.hstack([places, extras]))
        return vertices

    def _dragged_neighbours(
        self, lines: list[Stroke], vertices: list[np.ndarray], origins: Origins, loaded: np.ndarray
    ) -> dict[int, np.ndarray]:
        """The new vertices of the parts that were not loaded, but have a junction that was dragged."""
        moves = {
            tuple(old.tolist()): own[index, :2]
            for line, own in zip(lines, vertices, strict=True)
            for old, index in origins.moves(line)
        }
        if not moves:
            return {}
        held = {tuple(vertex) for own in vertices for vertex in own[:, :2].tolist()}
        neighbours: dict[int, np.ndarray] = {}
        for part in np.setdiff1d(self._with_neighbours(loaded), loaded).tolist():
            stored = self._stored(part)
            for index, place in enumerate(map(tuple, stored[:, :2].tolist())):
                if place in moves and place not in held:
                    neighbours.setdefault(part, stored)[index, :2] = moves[place]
        return neighbours

    def _with_neighbours(self, parts: np.ndarray) -> np.ndarray:
        """These parts, and the roads that meet them."""
        met = np.union1d(parts, shapely.STRtree(self._parts).query(self._parts[parts], "intersects")[1])
        return np.asarray(met[self._roads[met]])

    def _stored(self, part: int) -> np.ndarray:
        return np.asarray(shapely.get_coordinates(self._parts[part], **self.layer.dimensions))

    @cached_property
    def _axis_signs(self) -> np.ndarray:
        return axis_signs(self._parts, [self._frame.grid])

    def _pixels(self, parts: np.ndarray) -> list[np.ndarray]:
        points = shapely.get_coordinates(self._parts[parts]) * self._axis_signs
        pixels = self._frame.from_map(reprojection(self.layer.crs, self._frame.grid.crs)(points))
        return np.split(pixels, np.cumsum(shapely.get_num_coordinates(self._parts[parts])))[:-1]


def _earlier_marks(layer: Layer) -> tuple[str | None, set[int]]:
    """Return the field in which an earlier export marked its changes, and the rows that it marks as deleted.

    Rows may have been added since, with no mark. If some hold notes, the field must not be written over, and is None.
    """
    for field in reversed(layer.fields.column_names):
        if re.fullmatch(r"change(_\d+)?", field.lower()) and layer.text_field(field.lower()) == field:
            marks = [(text or "").strip().lower() for text in layer.texts(field)]
            ours = [mark in CHANGES for mark in marks if mark]
            if 2 * sum(ours) > len(ours):
                deleted = {row for row, mark in enumerate(marks) if mark == "deleted"}
                return (field if all(ours) else None), deleted
    return None, set()


def _name_and_class(line: Stroke) -> tuple[str, str]:
    return line.tags.name, line.tags.kind


def _with_vertices(line: Stroke, points: np.ndarray) -> Stroke:
    """The line with only these of its vertices."""
    return line.through(points, line.marks[cKDTree(line.points).query(points)[1]])


def _is_unchanged(points: np.ndarray, original: np.ndarray) -> bool:
    original = on_lattice(original)
    original = original[polyline.distinct_vertices(original, SAME_PLACE / 2)]
    return points.shape == original.shape and bool(np.abs(points - original).max() < SAME_PLACE)
