"""Where lines meet: snapping to them, stopping on them, and giving both the very same vertex."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.trace import polyline
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke, on_lattice

_LONGEST_CROSSING = 5  # road widths on a line, beyond which a run is following it
_STUB = 3  # road widths beyond a line, within which a run has only overshot it
_SAME_CROSSING = 30  # pixels


def line_at(sketch: Sketch, point: np.ndarray, reach: float, *, but: int | None = None) -> int | None:
    """Return the number of the nearest line within `reach` pixels other than `but`, or None if there is none."""
    lines = sketch.near(shapely.Point(point), reach, but=but)
    return min(lines, key=lambda number: polyline.nearest(lines[number].points, point)[1], default=None)


def snap_point(sketch: Sketch, point: np.ndarray, reach: float, *, but: int | None = None) -> np.ndarray:
    """Return the nearest end of a line within `reach` pixels, or else the nearest place on one.

    If no line is that near, or `reach` is 0, it is the point itself, rounded to the lattice.
    """
    number = line_at(sketch, point, reach, but=but) if reach else None
    if number is None:
        return on_lattice(point)
    points = sketch.lines[number].points
    ends = np.vstack([line.points[[0, -1]] for line in sketch.near(shapely.Point(point), reach, but=but).values()])
    gaps = np.hypot(*(ends - point).T)
    if gaps.min() <= reach:
        return np.array(ends[gaps.argmin()])
    return on_lattice(polyline.nearest_point(points, point))


def meeting_at(sketch: Sketch, vertex: np.ndarray) -> dict[int, Stroke]:
    """Return, by number, the lines that have exactly this vertex."""
    near = sketch.near(shapely.Point(vertex), SAME_PLACE)
    return {number: line for number, line in near.items() if (line.points == vertex).all(axis=1).any()}


def until_junction(sketch: Sketch, number: int, path: np.ndarray, width: float, *, crosses: bool) -> np.ndarray | None:
    """Return a run's (N, 2) path up to the first line that it meets, its own included, or None if none.

    The path starts at the tip of line `number`. One that stops just short of a line is led onto it. One that
    `crosses` goes on over other lines, and stops only where it would follow one or end on one.
    """
    heading = polyline.final_heading(np.vstack([sketch.lines[number].points, path]), 2 * width)
    probe = polyline.resample(np.vstack([path, path[-1] + width * polyline.unit_vectors(heading)]), width / 4)
    others = [line.shape for line in sketch.near(shapely.LineString(probe), width, but=number).values()]
    meetings = list(_meetings(path, probe, others, sketch.lines[number], width, crosses))
    if not meetings:
        return None
    first, met = min(meetings, key=lambda meeting: meeting[0])
    approach = shapely.LineString(polyline.resample(probe, width / 4, first - width / 4, first + 2 * width))
    crossed = shapely.get_coordinates(approach.intersection(met))
    if not len(crossed):
        crossed = shapely.get_coordinates(shapely.shortest_line(met, approach))[:1]
    end = crossed[np.hypot(*(crossed - polyline.points_at(probe, first)).T).argmin()]
    if met in others:
        end = snap_point(sketch, end, width / 2, but=number)
    return np.vstack([polyline.vertices_until(path, first - width / 2), end])


def _meetings(
    path: np.ndarray, probe: np.ndarray, others: list[shapely.Geometry], own: Stroke, width: float, crosses: bool
) -> Iterable[tuple[float, shapely.Geometry]]:
    """Yield how far along the probe it comes onto each line, and that line."""
    along = polyline.distances_along(probe)
    stations = shapely.points(probe)
    earlier = [own.until(own.length - 3 * width).shape] if own.length > 4 * width else []
    for other in [*others, *earlier]:
        on_it = shapely.dwithin(other, stations, width / 2)
        for first, after in np.flatnonzero(np.diff(on_it, prepend=False, append=False)).reshape(-1, 2):
            came, left = along[first], along[after - 1]
            if first == 0:  # a run may start on a line and leave it, but not follow it
                if left > (_LONGEST_CROSSING if crosses else 3) * width:
                    yield 0.0, other
            elif (
                not crosses
                or other in earlier
                or left - came > _LONGEST_CROSSING * width
                or along[-1] - left < _STUB * width
            ):
                yield float(came), other
    pairs = cKDTree(probe).query_pairs(width / 2, output_type="ndarray")
    returns = pairs[along[pairs[:, 1]] - along[pairs[:, 0]] > 4 * width, 1]
    if len(returns):
        first = float(along[returns.min()])
        yield first, shapely.LineString(polyline.vertices_until(path, first - 2 * width, fewest=2))


def join_loose_ends(sketch: Sketch, number: int, reach: float) -> Sketch:
    """Move the loose ends of finished lines onto this one, where they miss it by `reach` pixels or less.

    Loaded lines are left as they are.
    """
    line = sketch.lines[number]
    changed = {}
    for other_number, other in sketch.near(line.shape, reach, but=number).items():
        if not other.finished or other.tags.feature is not None or other.length <= 4 * reach:
            continue
        for backwards in (False, True):
            end = other.points[0 if backwards else -1]
            along, gap = polyline.nearest(line.points, end)
            if gap > reach or line_at(sketch, end, SAME_PLACE, but=other_number) is not None:
                continue
            if backwards:
                tail = polyline.resample(other.points, 1, end=2 * reach)
            else:
                tail = polyline.resample(other.points, 1, start=other.length - 2 * reach)
            crossed = shapely.get_coordinates(shapely.LineString(tail).intersection(line.shape))
            meeting = crossed[0] if len(crossed) else polyline.points_at(line.points, along)
            other = changed[other_number] = move_end(other, meeting, backwards=backwards)
    return sketch.with_lines(changed)


def move_end(line: Stroke, point: np.ndarray, *, backwards: bool) -> Stroke:
    """Return the line cut back or carried on, so that its end (its start, if `backwards`) is at a point nearby."""
    turned = line.reversed() if backwards else line
    since = max(turned.length - 3 * float(np.hypot(*(turned.points[-1] - point))), turned.length / 2)
    passed = since + polyline.nearest(polyline.beyond(turned.points, since), point)[0]
    kept = turned.until(turned.along[turned.along <= passed + SAME_PLACE][-1])
    turned = kept.extended(point[None], Mark.RUN if turned.marks[-1] == Mark.RUN else Mark.LINK)
    turned = replace(turned, points=np.vstack([turned.points[:-1], on_lattice(point)]))
    return turned.reversed() if backwards else turned


def node_line(
    sketch: Sketch,
    number: int,
    unchanged: shapely.Geometry | None = None,
    old_crossings: Mapping[int, list[np.ndarray]] | None = None,
) -> Sketch:
    """Return the sketch with a shared vertex wherever line `number` touches or crosses another, or itself.

    Bridges are left as they are. So are crossings on the `unchanged` part of the line, since a loaded layer may mean
    them. `old_crossings` holds, for each other line, where this one crossed it without a junction before an edit, which
    may have moved that place a little.
    """

    def new_crossings(line: Stroke, other: Stroke, earlier: Iterable[np.ndarray]) -> list[np.ndarray]:
        places = unnoded_crossings(line, other)
        for each in earlier:
            gaps = [np.hypot(*(place - each)) for place in places]
            places = [place for place, gap in zip(places, gaps, strict=True) if gap > min(*gaps, _SAME_CROSSING)]
        return [place for place in places if not shapely.dwithin(unchanged, shapely.Point(place), SAME_PLACE)]

    line = sketch.lines[number]
    line = line.with_vertex(line.points[0]).with_vertex(line.points[-1])
    if not line.shape.is_simple:
        earlier = _part_ends(shapely.node(unchanged)) if unchanged is not None and unchanged.length else ()
        bridges = map(np.array, bridges_between(line, line))
        for point in _distinct_points(_part_ends(shapely.node(line.shape)), [*earlier, *bridges]):
            line = line.with_vertex(point)
    changed = {}
    for other_number, other in sketch.near(line.shape, SAME_PLACE, but=number).items():
        for _ in range(3):  # on lines that run side by side, a rounded vertex can make a new crossing
            before = line, other
            touches = _touches(line, other)
            crossed = new_crossings(line, other, (old_crossings or {}).get(other_number, ()))
            for point in [*touches, *_distinct_points(crossed, touches)]:
                line, other = line.with_vertex(point), other.with_vertex(point)
            if (line, other) == before:
                break
        changed[other_number] = other
    return sketch.with_lines({**changed, number: line})


def crossings(line: Stroke, other: Stroke) -> np.ndarray:
    """Return the (N, 2) places where two lines meet or, given one line twice, where it crosses itself."""
    if line is other:
        nodes = () if line.shape.is_simple else _part_ends(shapely.node(line.shape))
        return np.reshape([node for node in nodes if line.arms_at(node) >= 4], (-1, 2))
    return _part_ends(line.shape.intersection(other.shape))


def shared_vertices(line: Stroke, other: Stroke) -> list[np.ndarray]:
    """Return the vertices that both have or, given one line twice, those that it has more than once."""
    own, others = (list(map(tuple, each.points.tolist())) for each in (line, other))
    return [np.array(vertex) for vertex in _in_common(own, others, same_line=line is other)]


def bridges_between(line: Stroke, other: Stroke) -> dict[tuple[float, ...], tuple[float, ...]]:
    """Map each crossing that is a bridge to the point that marks it. Edits may have moved the two apart."""
    marks = sorted(_in_common(line.tags.bridges, other.tags.bridges, same_line=line is other))
    places = _distinct_points(crossings(line, other), shared_vertices(line, other)) if marks else []
    return {tuple(min(places, key=lambda at: np.hypot(*(at - mark))).tolist()): mark for mark in marks if places}


def unnoded_crossings(line: Stroke, other: Stroke) -> list[np.ndarray]:
    """Return the places where two lines cross that are neither a vertex of both nor a bridge."""
    return _distinct_points(
        crossings(line, other), [*shared_vertices(line, other), *map(np.array, bridges_between(line, other))]
    )


def _in_common(
    own: Iterable[tuple[float, ...]], others: Iterable[tuple[float, ...]], *, same_line: bool
) -> set[tuple[float, ...]]:
    return {point for point, count in Counter(own).items() if count > 1} if same_line else {*own} & {*others}


def _part_ends(shape: shapely.Geometry) -> np.ndarray:
    parts = [shapely.get_coordinates(part)[[0, -1]] for part in shapely.get_parts(shape) if not part.is_empty]
    return np.asarray(np.unique(on_lattice(np.vstack([np.empty((0, 2)), *parts])), axis=0))


def _touches(line: Stroke, other: Stroke) -> list[np.ndarray]:
    """Return the ends of either line that lie on the other, and not on a bridge."""
    ends = [(end, other) for end in line.points[[0, -1]]] + [(end, line) for end in other.points[[0, -1]]]
    bridges = np.reshape(list(bridges_between(line, other)), (-1, 2))
    touching = [end for end, onto in ends if polyline.nearest(onto.points, end)[1] < SAME_PLACE]
    return [end for end in touching if np.hypot(*(bridges - end).T).min(initial=np.inf) > 10 * SAME_PLACE]


def _distinct_points(points: Iterable[np.ndarray], taken: list[np.ndarray]) -> list[np.ndarray]:
    """Return the points that are neither at a place which is taken, nor at an earlier point."""
    kept: list[np.ndarray] = []
    for point in points:
        if np.hypot(*(np.reshape([*taken, *kept], (-1, 2)) - point).T).min(initial=np.inf) > 10 * SAME_PLACE:
            kept.append(point)
    return kept
