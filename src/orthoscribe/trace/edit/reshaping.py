"""Editing finished lines. Each edit takes a sketch and returns the next, with its junctions still noded."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.trace import polyline
from orthoscribe.trace.edit import bridges, junctions
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke, on_lattice

_WIDEST_GAP = 60  # pixels that joining closes with a straight segment
_ON_LINE = 2.0  # pixels within which a join would run along a line
_HEADING_OVER = 5.0  # pixels
_DOUBLING_BACK = np.cos(np.radians(160))


class EditPreview(NamedTuple):
    """What is under the pointer, and what an edit there would give."""

    line: int | None
    point: np.ndarray  # where the pointer takes hold of the line, or lands
    paths: list[np.ndarray]  # each (N, 2)


def pick_vertex(sketch: Sketch, number: int, point: np.ndarray, reach: float) -> np.ndarray:
    """Return the line's vertex within `reach` pixels, ends and junctions first, or else the nearest place on it."""
    points = sketch.lines[number].points
    gaps = np.hypot(*(points - point).T)
    near = sorted(np.flatnonzero(gaps <= reach).tolist(), key=gaps.__getitem__)
    nodes = [k for k in near if k in (0, len(points) - 1) or len(junctions.meeting_at(sketch, points[k])) > 1]
    if near:
        return np.array(points[(nodes or near)[0]])
    return on_lattice(polyline.nearest_point(points, point))


def snap_target(sketch: Sketch, number: int, vertex: np.ndarray, target: np.ndarray, reach: float) -> np.ndarray:
    """Return where a dragged vertex snaps to: the line's other end, a line that stays put, or else `target`."""
    ends = sketch.lines[number].points[[0, -1]]
    own = [end for end in ends if (end != vertex).any() and np.hypot(*(end - target)) <= reach]
    others = sketch.with_lines(dict.fromkeys([number, *junctions.meeting_at(sketch, vertex)]))
    return own[0] if own else junctions.snap_point(others, target, reach)


def preview_drag(
    sketch: Sketch, number: int, vertex: np.ndarray, target: np.ndarray, reach: float
) -> dict[int, Stroke]:
    """Return, by number, the lines that change when a vertex is dragged to `target`. They are not yet noded.

    The vertex is added if need be. If `reach` is 0, this line moves alone and nothing snaps.
    """
    sketch = _with_junction_vertices(sketch, number)
    moving_lines = {
        **(junctions.meeting_at(sketch, vertex) if reach else {}),
        number: sketch.lines[number].with_vertex(vertex),
    }
    place = snap_target(sketch, number, vertex, target, reach)
    for key, line in moving_lines.items():
        held = (line.points == vertex).all(axis=1)
        marks = np.where(held, Mark.CLICK, line.marks).astype(np.uint8)
        moving_lines[key] = line.through(np.where(held[:, None], place, line.points), marks)
    return moving_lines


def move_vertex(sketch: Sketch, number: int, vertex: np.ndarray, target: np.ndarray, reach: float) -> Sketch:
    """Move a vertex as `preview_drag` shows it, and node the lines that changed."""
    return _apply_edit(_with_junction_vertices(sketch, number), preview_drag(sketch, number, vertex, target, reach))


def remove_vertex(sketch: Sketch, number: int, vertex: np.ndarray) -> Sketch:
    """Remove a vertex. It is a UsageError if there is none there, it is a junction, or only one would be left."""
    sketch = _with_junction_vertices(sketch, number)
    line = sketch.lines[number]
    kept = (line.points != vertex).any(axis=1)
    if kept.all():
        raise UsageError("There is no vertex there. Point at one of the selected line.")
    if len(junctions.meeting_at(sketch, vertex)) > 1:
        raise UsageError("That vertex holds a junction. Drag it away with Alt held, or make the crossing a bridge.")
    order = np.flatnonzero(kept)
    if line.shape.is_closed and not kept[0]:
        order = np.append(order, order[:1])
    return _apply_edit(sketch, {number: line.through(line.points[order], line.marks[order])})


def split(sketch: Sketch, number: int, vertex: np.ndarray) -> Sketch:
    """Split a line at a place along it. A place at either end is a UsageError.

    The first part is still that line. The second, `sketch.next_number`, is a new one with the same fields.
    """
    line = sketch.lines[number].with_vertex(vertex)
    gaps = np.hypot(*(line.points[1:-1] - vertex).T)
    if gaps.min(initial=np.inf) > 10 * SAME_PLACE:
        raise UsageError("A line cannot be split at its end. Point at a place along it.")
    place = int(gaps.argmin()) + 1
    first = line.through(line.points[: place + 1], line.marks[: place + 1])
    second = line.through(line.points[place:], line.marks[place:])
    return bridges.update_bridges(
        sketch, sketch.with_lines({number: first, sketch.next_number: second.tagged(part=None)})
    )


def join_lines(sketch: Sketch, number: int, other: int) -> Sketch:
    """Join two lines at their nearest ends. The whole is line `number`, unless only the other was loaded.

    It is a UsageError if the ends are far apart, or if the whole would double back on itself.
    """
    if number == other:
        raise UsageError("A line cannot be joined to itself. Point at another that ends beside it.")
    if sketch.lines[number].tags.part is None and sketch.lines[other].tags.part is not None:
        number, other = other, number
    line, added = sketch.lines[number], sketch.lines[other]
    gaps = np.linalg.norm(line.points[[-1, 0], None] - added.points[[0, -1]], axis=2)
    at_start, at_end = divmod(int(gaps.argmin()), 2)
    if gaps.min() > _WIDEST_GAP:
        raise UsageError("Those lines do not end near each other. Continue one of them first.")
    added = added.reversed() if at_start != at_end else added
    first, second = (added, line) if at_start else (line, added)
    if _overshoots(first, second):
        first = junctions.move_end(first, second.points[0], backwards=False)
    if _doubles_back(first, second):
        raise UsageError("Joining those would double the line back on itself. Choose a line that goes on from its end.")
    whole = line.through(np.vstack([first.points, second.points]), np.append(first.marks, second.marks))
    after = bridges.update_bridges(sketch, sketch.with_lines({number: _with_tags_of(whole, added), other: None}))
    return junctions.node_line(after, number, shapely.MultiLineString([line.shape, added.shape]))


def _overshoots(first: Stroke, second: Stroke) -> bool:
    """Whether the end of the first and the start of the second have run a little past each other."""
    end, start = first.points[-1], second.points[0]
    left_at, off_first = polyline.nearest(first.points, start)
    met_at, off_second = polyline.nearest(second.points, end)
    return (
        max(off_first, off_second) <= _ON_LINE
        and first.length / 2 < left_at < first.length - SAME_PLACE
        and SAME_PLACE < met_at < second.length / 2
    )


def _doubles_back(first: Stroke, second: Stroke) -> bool:
    """Whether going from the end of the first to the start of the second, and on, goes back the way that it came."""
    end, start = first.points[-1], second.points[0]
    headings = [polyline.final_heading(first.points, _HEADING_OVER)]
    if np.hypot(*(start - end)) > 2 * _ON_LINE:
        if min(polyline.nearest(first.points, start)[1], polyline.nearest(second.points, end)[1]) <= _ON_LINE:
            return True
        headings.append(polyline.final_heading(np.array([end, start]), np.inf))
    headings.append(polyline.final_heading(second.points[::-1], _HEADING_OVER) + np.pi)
    return bool((np.cos(np.diff(headings)) < _DOUBLING_BACK).any())


def _with_tags_of(line: Stroke, gone: Stroke) -> Stroke:
    """Give a line the bridges and dismissals of one that it replaces, and the name and class if it has none."""
    return line.tagged(
        name=line.tags.name or gone.tags.name,
        kind=line.tags.kind or gone.tags.kind,
        bridges=line.tags.bridges + gone.tags.bridges,
        dismissed=tuple(dict.fromkeys(line.tags.dismissed + gone.tags.dismissed)),
    )


def replace_stretch(sketch: Sketch, number: int, path: np.ndarray) -> Sketch:
    """Replace a stretch of a line by an (N, 2) path that starts and ends on it. Side roads follow."""
    sketch = _with_junction_vertices(sketch, number)
    line = sketch.lines[number]
    start, end = polyline.locate_ends(line.points, path)
    if line.shape.is_closed and abs(start - end) > line.length / 2:  # the shorter way round, which is over its start
        middle = on_lattice(polyline.points_at(line.points, (start + end) / 2))
        line = line.with_vertex(middle)
        order = np.roll(np.arange(1, len(line.points)), -int(np.hypot(*(line.points[1:] - middle).T).argmin()))
        line = line.through(line.points[[*order, order[0]]], line.marks[[*order, order[0]]])
        start, end = polyline.locate_ends(line.points, path)
    if abs(start - end) < 1:
        raise UsageError("The new stretch must end at another place on the line than it began.")
    if start > end:
        path = path[::-1]
        start, end = end, start
    before, after = line.along < start - SAME_PLACE, line.along > end + SAME_PLACE
    points = np.vstack([line.points[before], on_lattice(path), line.points[after]])
    marks = np.concatenate([line.marks[before], np.full(len(path), Mark.RUN, np.uint8), line.marks[after]])
    side_roads = _move_ends_onto(sketch, line.points[~before & ~after], path, but=number)
    return _apply_edit(sketch, {number: line.through(points, marks)} | side_roads)


def merge_duplicate(sketch: Sketch, duplicate: int, survivor: int, *, with_fields: bool) -> Sketch:
    """Remove a line that lies along another, which takes on its side roads, and its name and class if it has none.

    `with_fields`, the survivor becomes the twin's feature of the loaded layer, and runs in its direction.
    """
    sketch = _with_junction_vertices(sketch, duplicate)
    gone = sketch.lines[duplicate]
    kept = _with_tags_of(sketch.lines[survivor], gone)
    if with_fields:
        start, end = polyline.locate_ends(kept.points, gone.points)
        kept = (kept.reversed() if start > end else kept).tagged(feature=gone.tags.feature, part=gone.tags.part)
    side_roads = _move_ends_onto(sketch.with_lines({duplicate: None}), gone.points, kept.points, but=survivor)
    return _apply_edit(sketch, side_roads | {survivor: kept}, removed=duplicate)


def _move_ends_onto(sketch: Sketch, vertices: np.ndarray, path: np.ndarray, *, but: int) -> dict[int, Stroke]:
    """The lines that end at any of these vertices, ending on the path instead."""
    changed: dict[int, Stroke] = {}
    for vertex in vertices:
        junction = on_lattice(polyline.nearest_point(path, vertex))
        for key, other in junctions.meeting_at(sketch, vertex).items():
            if key == but:
                continue
            for backwards in (False, True):
                if (other.points[0 if backwards else -1] == vertex).all():
                    changed[key] = junctions.move_end(changed.get(key, other), junction, backwards=backwards)
    return changed


def _with_junction_vertices(sketch: Sketch, number: int) -> Sketch:
    """In many layers, a line ends on another with no vertex there. It needs one, or an edit would part the two."""
    return junctions.node_line(sketch, number, sketch.lines[number].shape)


def _apply_edit(sketch: Sketch, changed: Mapping[int, Stroke], *, removed: int | None = None) -> Sketch:
    if any(len(line.points) < 2 for line in changed.values()):
        raise UsageError("That would leave a line of one point. Delete the line instead.")
    after = sketch.with_lines(changed)
    after = bridges.update_bridges(sketch, after if removed is None else after.with_lines({removed: None}))
    for number in changed:
        line = sketch.lines[number]
        crossed = {
            key: junctions.unnoded_crossings(line, other)
            for key, other in sketch.near(line.shape, 0, but=number).items()
        }
        after = junctions.node_line(after, number, line.shape, crossed)
    return after
