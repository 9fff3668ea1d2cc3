"""Found roads set against lines that are mapped already. Both are in pixels."""

from typing import Literal, NamedTuple

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import cKDTree

from orthoscribe.trace import polyline
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.guided.evidence import Belief, Evidence
from orthoscribe.trace.network import graph

_MOVED_WITHIN = 4  # tolerances
_SHORTEST_FLAG = 8
_GLIMPSE = 0.02  # evidence. Nine tenths of the lines that are laid over a city at random have less.
_POINTS_AT_ONCE = 100
_PARALLEL = np.cos(0.5)


def unmapped_roads(
    roads: np.ndarray, mapped: np.ndarray, tolerance: float, joints: np.ndarray = graph.NO_NODES
) -> np.ndarray:
    """Return the parts of the roads that lie beyond `tolerance` pixels from every mapped line.

    Both are arrays of lines. A part that was cut is led on to the line that cut it. At the (K, 2) `joints`, the
    roads meet others that are not given.
    """
    tree = shapely.STRtree(mapped)
    parts = []
    for road in roads:
        near = mapped[tree.query(road, predicate="dwithin", distance=tolerance)]
        if not len(near):
            parts.append(road)
            continue
        near = shapely.multilinestrings(
            graph.line_parts(shapely.intersection(near, road.envelope.buffer(3 * tolerance)))
        )
        for part in graph.merge_lines(graph.line_parts(road.difference(near.buffer(tolerance)))):
            points = shapely.get_coordinates(part, include_z=True)
            gaps = shapely.distance(shapely.points(shapely.get_coordinates(part.segmentize(tolerance / 2))), near)
            # What only grazes the tolerance is the mapped road itself, unless other new roads hang on it.
            if gaps.max() > 2 * tolerance or gaps[[0, -1]].max() > 1.001 * tolerance:
                first = [_nearest_point_on(near, points[0])] if gaps[0] <= 1.001 * tolerance else []
                last = [_nearest_point_on(near, points[-1])] if gaps[-1] <= 1.001 * tolerance else []
                parts.append(shapely.LineString([*first, *points, *last]))
    found = np.array(parts, object)
    if not len(found) or not len(mapped):
        return found
    pieces = graph.components(found)
    away = [not tree.query(part, "dwithin", tolerance).size or part.length > 3 * tolerance for part in found]
    return graph.clean_network(found[np.bincount(pieces, away)[pieces] > 0], tolerance / 2, joints)


def _nearest_point_on(lines: shapely.Geometry, point: np.ndarray) -> np.ndarray:
    return np.append(shapely.get_coordinates(shapely.shortest_line(lines, shapely.Point(point[:2])))[0], point[2])


class Flag(NamedTuple):
    """A stretch of a mapped line, in pixels, that lies on no road that was found."""

    line: int  # its index among the mapped lines
    points: np.ndarray
    status: Literal["moved", "not seen"]
    offset: float  # to the road that was found; NaN where none was


class Sight(NamedTuple):
    """The evidence for roads on an image, and how it is read."""

    evidence: Evidence
    belief: Belief

    def glimpses(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Tell for a line's (N, 2) points whether there is a trace of a road along it, within `reach` pixels."""
        headings = polyline.headings(points)
        aside = np.linspace(-reach, reach, 5)[:, None, None] * polyline.unit_vectors(headings + np.pi / 2)
        cells = self.belief.view.to_cells(points + aside)
        strengths = []
        for start in range(0, len(points), _POINTS_AT_ONCE):
            piece = slice(start, start + _POINTS_AT_ONCE)
            window = self.evidence.around(self.belief, cells[:, piece].reshape(-1, 2), 1)
            strengths.append(window.at(cells[:, piece], headings[piece]).max(axis=0))
        return np.concatenate(strengths) > _GLIMPSE


def flag_stretches(
    roads: np.ndarray, mapped: np.ndarray, tolerance: float, on_data: Coverage, sight: Sight
) -> list[Flag]:
    """Return the stretches of mapped lines that lie on the image, yet on no road.

    A stretch has only "moved" where the road beside it has no line of its own. Evidence that is too faint to
    draw a road by still bears out a line that is there, so such a stretch is not flagged.
    """
    stations = [polyline.resample(shapely.get_coordinates(road), tolerance / 4) for road in roads]
    tree = cKDTree(np.vstack([np.empty((0, 2)), *stations]))
    directions = np.concatenate([*map(polyline.headings, stations), [np.nan]])  # the last answers for no road at all
    lines = shapely.STRtree(mapped)
    found = []
    for index, line in enumerate(mapped):
        points = polyline.resample(shapely.get_coordinates(line), tolerance / 2)
        gaps, nearest = tree.query(points, distance_upper_bound=_MOVED_WITHIN * tolerance)
        parallel = np.abs(np.cos(directions[nearest] - polyline.headings(points))) > _PARALLEL
        visible = on_data(points, tolerance / 2)
        # A road that crosses it does not vouch for it.
        off_road = ndimage.median_filter(gaps > tolerance, 11, mode="reflect") & visible
        for stretch in _true_slices(off_road):
            fewest = max(min(2 * _SHORTEST_FLAG, len(points)), 2)
            if stretch.stop - stretch.start < fewest:
                continue
            beside = stretch.start + np.flatnonzero(parallel[stretch])
            moved = np.zeros(len(gaps[stretch]), bool)
            if len(beside) > 0.6 * len(moved):
                met, by = lines.query(shapely.points(tree.data[nearest[beside]]), "dwithin", tolerance)
                taken = np.isin(np.arange(stretch.start, stretch.stop), beside[met[by != index]])
                for piece in _true_slices(~ndimage.median_filter(taken, 11, mode="reflect")):
                    offsets = gaps[stretch][piece][parallel[stretch][piece]]
                    if piece.stop - piece.start >= fewest and len(offsets):
                        moved[piece] = True
                        found.append(Flag(index, points[stretch][piece], "moved", np.median(offsets)))
            # Close beside another line's road, a glimpse is only the edge of that.
            alone = ~parallel[stretch] | (gaps[stretch] > 2 * tolerance)
            borne_out = sight.glimpses(points[stretch], 0.8 * tolerance) & alone
            for piece in _true_slices(~moved & ~ndimage.median_filter(borne_out, 11, mode="reflect")):
                if piece.stop - piece.start >= fewest:
                    found.append(Flag(index, points[stretch][piece], "not seen", np.nan))
    return found


def longest_overlap(path: np.ndarray, lines: list[shapely.Geometry], distance: float) -> float:
    """Return the length of the longest stretch of an (N, 2) path that stays within a distance of the lines."""
    stations = polyline.resample(path, distance / 2)
    near = shapely.dwithin(shapely.GeometryCollection(lines), shapely.points(stations), distance)
    return max((polyline.length(stations[piece]) for piece in _true_slices(near)), default=0.0)


def _true_slices(chosen: np.ndarray) -> list[slice]:
    return [piece for (piece,) in ndimage.find_objects(ndimage.label(chosen)[0])]
