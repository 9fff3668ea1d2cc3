"""Bridges: crossings that have no junction, and get none.

A bridge is marked by its point, which both lines hold in their tags. A line that bridges itself holds it twice.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.trace import polyline
from orthoscribe.trace.edit import junctions
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Stroke, on_lattice

_CHAMFER = 0.25  # pixels by which a corner at a bridge is cut
_SLIDE = 1.0  # pixels by which the node between a road's two halves is moved off a bridge
_HEADING_OVER = 5.0  # pixels
_STRAIGHT_ON = -0.7  # the cosine between two lines that leave a junction as one road
_MOST_CONTINUATIONS = 8  # from one line of a road to the next, in one edit


class _Crossing(NamedTuple):
    place: np.ndarray
    first: int  # the numbers of its two lines
    second: int


class _End(NamedTuple):
    line: int
    is_start: bool


def toggle_bridge(sketch: Sketch, point: np.ndarray, reach: float) -> Sketch:
    """Make the nearest crossing a bridge, with no shared vertex; or if it is one, a junction again.

    Where a road is split at the crossing, its halves stay two lines, and meet a pixel further on.
    """
    near = _crossings(sketch, sketch.near(shapely.Point(point), reach))
    nearest = min(near, key=lambda crossing: np.hypot(*(crossing.place - point)), default=None)
    if nearest is None or np.hypot(*(nearest.place - point)) > 2 * reach:
        raise UsageError("No two roads cross there. Point at a place where both go on to the other side.")
    place, first, second = nearest
    if mark := junctions.bridges_between(sketch.lines[first], sketch.lines[second]).get(tuple(place.tolist())):
        return _as_junction(sketch, place, mark, _lines_with_mark(sketch, sketch.lines[first], mark))
    if len(_ends_at(sketch, place)) % 2:
        raise UsageError("A further line ends at that crossing. Drag its end away first, with Alt held.")
    return _as_bridge(sketch, place)


def update_bridges(before: Sketch, after: Sketch) -> Sketch:
    """Return `after` with the bridges of all changed lines marked where their roads cross now.

    A mark passes to the next line of a road if the crossing has moved there, and goes if the roads no longer cross.
    Call this before the changed lines are noded.
    """
    changed = after.lines.changes_since(before.lines)
    marks = {mark: before.lines[n] for n in changed if n in before.lines for mark in before.lines[n].tags.bridges}
    still_marked = {}
    for mark, line in marks.items():
        still_marked[mark] = [
            number
            for number in {*_lines_with_mark(before, line, mark), *changed}
            if number in after.lines and mark in after.lines[number].tags.bridges
        ]
        after = _without_mark(after, mark, still_marked[mark])
    for mark, line in marks.items():
        pairs = combinations_with_replacement(_lines_with_mark(before, line, mark).values(), 2)
        old_places = [
            np.array(place)
            for pair in pairs
            for place, marked_by in junctions.bridges_between(*pair).items()
            if marked_by == mark
        ]
        if not old_places:
            continue
        found = [
            each
            for each in _crossings(after, _with_continuations(after, still_marked[mark]))
            if _is_same_bridge(before, after, each, old_places)
        ]
        for place, _, _ in sorted(found, key=lambda each: np.hypot(*(each.place - old_places[0])))[: len(old_places)]:
            after = _as_bridge(after, place)
    return after


def _is_same_bridge(before: Sketch, after: Sketch, crossing: _Crossing, old_places: list[np.ndarray]) -> bool:
    """Tell whether a crossing may be the bridge that was at these places, and is not some other one."""
    place, first, second = crossing
    if np.hypot(*(old_places - place).T).min() <= _CHAMFER:
        return True
    marked = junctions.bridges_between(after.lines[first], after.lines[second])
    if _is_crossing(before, place) or tuple(place.tolist()) in marked:
        return False
    shared = junctions.shared_vertices(after.lines[first], after.lines[second])
    if first in before.lines and second in before.lines and any((vertex == place).all() for vertex in shared):
        # A junction that was dragged stays one. A vertex that has only just snapped to the other road's is not one.
        return len(shared) > len(junctions.shared_vertices(before.lines[first], before.lines[second]))
    return True


def _crossings(sketch: Sketch, lines: Mapping[int, Stroke]) -> Iterator[_Crossing]:
    for first, second in combinations_with_replacement(lines, 2):
        for place in junctions.crossings(lines[first], lines[second]):
            if _is_crossing(sketch, place):
                yield _Crossing(place, first, second)


def _is_crossing(sketch: Sketch, place: np.ndarray) -> bool:
    return sum(line.arms_at(place) for line in sketch.near(shapely.Point(place), SAME_PLACE).values()) >= 4


def _lines_with_mark(sketch: Sketch, line: Stroke, mark: tuple[float, ...]) -> dict[int, Stroke]:
    return {number: each for number, each in sketch.near(line.shape, _CHAMFER).items() if mark in each.tags.bridges}


def _with_continuations(sketch: Sketch, numbers: Iterable[int]) -> dict[int, Stroke]:
    """Return these lines, and those that carry their roads on."""
    found, latest = set(numbers), set(numbers)
    for _ in range(_MOST_CONTINUATIONS):
        onward = (_continuation(sketch, _End(number, start)) for number in latest for start in (True, False))
        latest = {number for number in onward if number is not None} - found
        found |= latest
    return {number: sketch.lines[number] for number in sorted(found)}


def _continuation(sketch: Sketch, end: _End) -> int | None:
    others = [other for other in _ends_at(sketch, _point_of(sketch, end)) if other != end]
    if not others:
        return None
    straightest = min(others, key=lambda other: _cosine(sketch, end, other))
    return straightest.line if len(others) == 1 or _cosine(sketch, end, straightest) < _STRAIGHT_ON else None


def _ends_at(sketch: Sketch, place: np.ndarray) -> list[_End]:
    ends = [_End(number, start) for number in sketch.near(shapely.Point(place), SAME_PLACE) for start in (True, False)]
    return [end for end in ends if np.hypot(*(_point_of(sketch, end) - place)) < SAME_PLACE]


def _point_of(sketch: Sketch, end: _End, inwards: float = 0) -> np.ndarray:
    line = sketch.lines[end.line]
    return polyline.points_at(line.points, inwards if end.is_start else line.length - inwards)


def _cosine(sketch: Sketch, *ends: _End) -> float:
    """Return the cosine of the angle between two lines that leave a node."""
    first, second = (_point_of(sketch, end, _HEADING_OVER) - _point_of(sketch, end) for end in ends)
    return float(np.cos(np.arctan2(*first) - np.arctan2(*second)))


def _without_mark(sketch: Sketch, mark: tuple[float, ...], numbers: Iterable[int]) -> Sketch:
    kept = {number: tuple(each for each in sketch.lines[number].tags.bridges if each != mark) for number in numbers}
    return sketch.with_lines({number: sketch.lines[number].tagged(bridges=marks) for number, marks in kept.items()})


def _as_bridge(sketch: Sketch, place: np.ndarray) -> Sketch:
    ends = _ends_at(sketch, place)
    while len(ends) > 1:
        pairs = [(end, other) for end in ends for other in ends if end < other]
        halves = min(pairs, key=lambda pair: _cosine(sketch, *pair))
        slide = min(_SLIDE, sketch.lines[halves[1].line].length / 3)
        sketch = _move_ends(sketch, halves, _point_of(sketch, halves[1], slide))
        ends = [end for end in ends if end not in halves]
    lines = sketch.near(shapely.Point(place), SAME_PLACE)
    mark = tuple(place.tolist())
    shared = sum(int((line.points == place).all(axis=1).sum()) for line in lines.values()) > 1
    for number, line in lines.items():
        marks = Counter(line.tags.bridges)
        marks[mark] = line.arms_at(place) // 2
        lines[number] = (_without_inner_vertex(line, place) if shared else line).tagged(bridges=tuple(marks.elements()))
    return sketch.with_lines(lines)


def _as_junction(sketch: Sketch, place: np.ndarray, mark: tuple[float, ...], numbers: Iterable[int]) -> Sketch:
    sketch = _without_mark(sketch, mark, numbers)
    for number in numbers:
        for node in sketch.lines[number].points[[0, -1]]:
            if np.hypot(*(node - place)) <= _SLIDE + _CHAMFER and len(halves := _ends_at(sketch, node)) == 2:
                sketch = _move_ends(sketch, halves, place)
    return sketch.with_lines({number: sketch.lines[number].with_vertex(place) for number in numbers})


def _move_ends(sketch: Sketch, ends: Iterable[_End], point: np.ndarray) -> Sketch:
    for number, start in ends:
        sketch = sketch.with_lines({number: junctions.move_end(sketch.lines[number], point, backwards=start)})
    return sketch


def _without_inner_vertex(line: Stroke, vertex: np.ndarray) -> Stroke:
    """Return the line without an inner vertex but with its shape: a corner there is cut very slightly."""
    for index in np.flatnonzero((line.points[1:-1] == vertex).all(axis=1))[::-1] + 1:
        beside = np.empty((0, 2))
        if polyline.nearest(line.points[[index - 1, index + 1]], vertex)[1] > 10 * SAME_PLACE:
            chamfer = min(_CHAMFER, *np.diff(line.along[index - 1 : index + 2]) / 2)
            beside = on_lattice(polyline.points_at(line.points, line.along[index] + np.array([-chamfer, chamfer])))
        points = np.vstack([line.points[:index], beside, line.points[index + 1 :]])
        marks = np.insert(np.delete(line.marks, index), index, np.repeat(line.marks[index], len(beside)))
        line = line.through(points, marks)
    return line
