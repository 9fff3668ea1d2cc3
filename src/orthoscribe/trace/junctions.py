"""Where lines meet: snapping to them, stopping on them, and giving both the very same vertex."""

from collections.abc import Iterable

import numpy as np
import shapely
from scipy.spatial import cKDTree

from orthoscribe.trace import polyline
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke, on_lattice

_LONGEST_CROSSING = 5  # road widths on a line, beyond which a run is following it
_STUB = 3  # road widths beyond a line, within which a run has only overshot it


def line_at(sketch: Sketch, point: np.ndarray, reach: float, *, but: int | None = None) -> int | None:
    """The number of the nearest line within reach."""
    lines = sketch.near(shapely.Point(point), reach, but=but)
    return min(lines, key=lambda number: polyline.nearest(lines[number].points, point)[1], default=None)


def snapped(sketch: Sketch, point: np.ndarray, reach: float, *, but: int | None = None) -> np.ndarray:
    """The nearest end of a line within reach, or else the nearest place on one, or else the point itself."""
    number = line_at(sketch, point, reach, but=but) if reach else None
    if number is None:
        return on_lattice(point)
    points = sketch.lines[number].points
    ends = np.vstack([line.points[[0, -1]] for line in sketch.near(shapely.Point(point), reach, but=but).values()])
    gaps = np.hypot(*(ends - point).T)
    if gaps.min() <= reach:
        return np.array(ends[gaps.argmin()])
    return on_lattice(polyline.points_at(points, polyline.nearest(points, point)[0]))


def until_junction(sketch: Sketch, number: int, path: np.ndarray, width: float, *, crosses: bool) -> np.ndarray | None:
    """A run's path up to the first line that it meets, its own included; None if it meets none.

    The path starts at the tip of line `number`. One that stops just short of a line is led onto it. One that
    `crosses` goes on over other lines, and stops only where it would follow one or end on one.
    """
    heading = polyline.final_heading(np.vstack([sketch.lines[number].points, path]), 2 * width)
    probe = polyline.resampled(np.vstack([path, path[-1] + width * polyline.unit_vectors(heading)]), width / 4)
    others = [line.shape for line in sketch.near(shapely.LineString(probe), width, but=number).values()]
    meetings = list(_meetings(path, probe, others, sketch.lines[number], width, crosses))
    if not meetings:
        return None
    first, met = min(meetings, key=lambda meeting: meeting[0])
    approach = shapely.LineString(polyline.resampled(probe, width / 4, first - width / 4, first + 2 * width))
    crossings = shapely.get_coordinates(approach.intersection(met))
    if not len(crossings):
        crossings = shapely.get_coordinates(shapely.shortest_line(met, approach))[:1]
    end = crossings[np.hypot(*(crossings - polyline.points_at(probe, first)).T).argmin()]
    if met in others:
        end = snapped(sketch, end, width / 2, but=number)
    return np.vstack([polyline.vertices_until(path, first - width / 2), end])


def _meetings(
    path: np.ndarray, probe: np.ndarray, others: list[shapely.Geometry], own: Stroke, width: float, crosses: bool
) -> Iterable[tuple[float, shapely.Geometry]]:
    """Each line that the probe comes onto, after how far along the probe that is."""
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


def with_ends_joined(sketch: Sketch, number: int, reach: float) -> Sketch:
    """With the loose ends of finished lines that fall just short of this one, or just overshoot it, put onto it."""
    line, changed = sketch.lines[number], {}
    for other_number, other in sketch.near(line.shape, reach, but=number).items():
        for backwards in (False, True) if other.finished and other.length > 4 * reach else ():
            end = other.points[0 if backwards else -1]
            along, gap = polyline.nearest(line.points, end)
            if gap > reach or line_at(sketch, end, SAME_PLACE, but=other_number) is not None:
                continue
            turned = other.reversed() if backwards else other
            tail = shapely.LineString(polyline.beyond(turned.points, turned.length - 2 * reach))
            meeting = np.vstack(
                [shapely.get_coordinates(tail.intersection(line.shape)), polyline.points_at(line.points, along)]
            )[:1]
            kept = turned.until(polyline.nearest(turned.points, meeting[0])[0])
            turned = kept.extended(meeting, Mark.RUN if turned.marks[-1] == Mark.RUN else Mark.LINK)
            other = changed[other_number] = turned.reversed() if backwards else turned
    return sketch.with_lines(changed)


def noded(sketch: Sketch, number: int) -> Sketch:
    """With a shared vertex wherever this line touches or crosses another, or itself."""
    line = sketch.lines[number]
    line = line.with_vertex(line.points[0]).with_vertex(line.points[-1])
    if not line.shape.is_simple:
        for point in _part_ends(shapely.node(line.shape)):
            line = line.with_vertex(point)
    changed = {}
    for other_number, other in sketch.near(line.shape, SAME_PLACE, but=number).items():
        for _ in range(3):  # on lines that run side by side, a rounded vertex can make a new crossing
            before = line, other
            for point in _contacts(line, other):
                line, other = line.with_vertex(point), other.with_vertex(point)
            if (line, other) == before:
                break
        changed[other_number] = other
    return sketch.with_lines({**changed, number: line})


def _part_ends(shape: shapely.Geometry) -> np.ndarray:
    parts = [shapely.get_coordinates(part)[[0, -1]] for part in shapely.get_parts(shape) if not part.is_empty]
    return np.asarray(np.unique(on_lattice(np.vstack([np.empty((0, 2)), *parts])), axis=0))


def _contacts(line: Stroke, other: Stroke) -> list[np.ndarray]:
    """The places where they meet that are not yet vertices of both."""
    known = [np.array(vertex) for vertex in {*map(tuple, line.points.tolist())} & {*map(tuple, other.points.tolist())}]
    ends = [(end, other) for end in line.points[[0, -1]]] + [(end, line) for end in other.points[[0, -1]]]
    contacts = [end for end, onto in ends if polyline.nearest(onto.points, end)[1] < SAME_PLACE]
    for crossing in _part_ends(line.shape.intersection(other.shape)):
        if np.hypot(*(np.reshape([*known, *contacts], (-1, 2)) - crossing).T).min(initial=np.inf) > 10 * SAME_PLACE:
            contacts.append(crossing)
    return contacts
