"""Which place on a loaded line each vertex of an edited line stands for, and so its height and its measure.

Lines are edited in two dimensions, so this is worked out from where their vertices were and are. A *station* is a
place on a loaded line, counted in its vertices: 2 is the third vertex, and 2.5 is halfway to the fourth.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from orthoscribe.trace import polyline
from orthoscribe.trace.stroke import SAME_PLACE, Mark, Stroke


class LoadedPart(NamedTuple):
    """One line of a feature, as it was when the layer was loaded. `row` is the feature's row in the layer."""

    row: int
    pixels: np.ndarray  # (N, 2)
    stored: np.ndarray  # (N, 2 to 4): x and y in the layer's system, then any height and measure


class Origins:
    """Relates the lines as they are now to the `parts` that were loaded, which are given by their numbers."""

    def __init__(self, lines: Sequence[Stroke], parts: Mapping[int, LoadedPart]) -> None:
        self._parts = parts
        self._lines_of = defaultdict(list)  # by feature
        self._parts_of = defaultdict(list)  # by feature
        for line in lines:
            self._lines_of[line.tags.feature].append(line.points)
        self._lost = {}  # for each part, which of its vertices no line of its feature has any longer
        for number, part in parts.items():
            self._parts_of[part.row].append(number)
            self._lost[number] = ~_among(part.pixels, _stacked(self._lines_of[part.row]))
        # For each lost vertex of all the parts: the number of its part, and its place.
        self._lost_from = np.array([number for number, lost in self._lost.items() for _ in range(lost.sum())], int)
        self._lost_places = cKDTree(_stacked([parts[number].pixels[lost] for number, lost in self._lost.items()]))

    def heights_and_measures(self, lines: Sequence[Stroke], width: int, *, has_z: bool) -> list[np.ndarray]:
        """Return the (N, `width`) heights and measures of each line's vertices.

        A vertex keeps its own wherever it is moved to. A new one has the height of a line that it meets, or else is
        interpolated. A line that has no loaded vertex and meets no such line gets zeros.
        """
        values = [np.full((len(line.points), width), np.nan) for line in lines]
        if not width:
            return values
        known = []
        at_place: dict[tuple[float, ...], np.ndarray] = {}
        for line, own in zip(lines, values, strict=True):
            found = np.zeros(len(own), bool)
            for number, stations in self._stations(line).items():
                fresh = ~np.isnan(stations) & ~found
                own[fresh] = _values_at(self._parts[number].stored[:, 2:], stations[fresh])
                found |= fresh
            known.append(found)
            if found.any():
                _interpolate(line, own, found)
                for index in np.flatnonzero(_first_to_last(found) & ~np.isnan(own[:, 0])):
                    place = tuple(line.points[index].tolist())
                    if found[index] or place not in at_place:
                        at_place[place] = own[index].copy()
        for line, own, found in zip(lines, values, known, strict=True):
            met = np.zeros(len(own), bool)
            # Measures run along one road, so a loaded line takes only its height from another.
            height_columns = 1 if has_z else 0
            shared = own[:, :height_columns] if found.any() else own
            for index in np.flatnonzero(~found):
                if (there := at_place.get(tuple(line.points[index].tolist()))) is not None:
                    shared[index] = there[: shared.shape[1]]
                    met[index] = True
            _interpolate(line, shared, found | met)
        return values

    def moves(self, line: Stroke) -> Iterator[tuple[np.ndarray, int]]:
        """Yield the stored x and y of each vertex that was dragged in a loaded line, and its index in the line now."""
        if line.tags.part is None:
            return
        lost = self._lost[line.tags.part]
        if not lost.any():
            return
        stations = self._stations(line)[line.tags.part]
        if np.isin(np.flatnonzero(lost), stations).all():  # or else it was cut back or retraced
            for vertex in np.flatnonzero(lost):
                yield self._parts[line.tags.part].stored[vertex, :2], int((stations == vertex).argmax())

    def source(self, line: Stroke) -> int | None:
        """Return the number of the part that a line is, or was split from; None for a line that was traced."""
        if line.tags.part is not None or line.tags.feature is None:
            return line.tags.part
        points = shapely.points(line.points)
        return min(
            self._parts_of[line.tags.feature],
            key=lambda number: shapely.distance(shapely.LineString(self._parts[number].pixels), points).sum(),
            default=None,
        )

    def _stations(self, line: Stroke) -> dict[int, np.ndarray]:
        """By part, its own first and then any that were joined to it: the station of each vertex there, or NaN."""
        if (own := self.source(line)) is None:
            return {}
        points = self._before_junctions_moved(line, own)
        found = {own: _stations_on(self._parts[own].pixels, points)}
        on_own = ~np.isnan(found[own])
        if on_own.all():
            return found
        for number in self._parts_lost_at(points):
            found.setdefault(number, _stations_on(self._parts[number].pixels, points))
        unplaced = np.isnan(list(found.values())).all(axis=0) & (line.marks != Mark.RUN)
        for number, stations in found.items():
            _place_dragged(self._parts[number].pixels, self._lost_by(line, number), points, stations, unplaced)
            unplaced &= np.isnan(stations) & ~_first_to_last(on_own)
        self._place_cut_ends(points, found, own)
        return found

    def _lost_by(self, line: Stroke, number: int) -> np.ndarray:
        """Which of a part's lost vertices may be this line's: of the pieces of a feature, the nearest has each."""
        pixels, pieces = self._parts[number].pixels, self._lines_of[line.tags.feature]
        to_line, to_any = (cKDTree(points).query(pixels)[0] for points in (line.points, _stacked(pieces)))
        return np.asarray(self._lost[number] & (to_line <= to_any))

    def _place_cut_ends(self, points: np.ndarray, found: dict[int, np.ndarray], own: int) -> None:
        """An end that was made by a split and then dragged stands for the nearest place on the loaded line."""
        pixels = self._parts[own].pixels
        placed = np.flatnonzero(~np.isnan(list(found.values())).all(axis=0))
        for end in (0, -1):
            last = found[own][placed[end]] if len(placed) else None
            if np.isnan([stations[end] for stations in found.values()]).all():
                station, _ = _nearest_station(pixels, points[end])
                beyond_an_end = last in (0, len(pixels) - 1) and len(placed) > 1
                if not beyond_an_end and (last is None or not np.isnan(last)):
                    found[own][end] = station

    def _parts_lost_at(self, points: np.ndarray) -> list[int]:
        """The parts that have lost a vertex at any of these places."""
        hits = [hit for near in self._lost_places.query_ball_point(points, SAME_PLACE) for hit in near]
        return sorted(set(self._lost_from[hits].tolist()))

    def _before_junctions_moved(self, line: Stroke, own: int) -> np.ndarray:
        """Where several features have lost one vertex and share a new one, that is the same junction."""
        part, points = self._parts[own], line.points.copy()
        for place in part.pixels[self._lost[own]]:
            rows = {self._parts[number].row for number in self._parts_lost_at(place[None])} - {part.row}
            if not rows:
                continue
            pieces = _stacked(self._lines_of[part.row])
            others = _stacked([each for row in rows for each in self._lines_of[row]])
            shared = pieces[_among(pieces, others) & ~_among(pieces, part.pixels)]
            if len(shared):
                junction = shared[cdist(shared, [place]).argmin()]
                here = (line.points == junction).all(axis=1)
                nearer = np.hypot(*(place - junction)) < np.hypot(*(points - junction).T)
                points[here & (nearer | (points == junction).all(axis=1))] = place
        return points


def _stations_on(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The station of each point that lies on the loaded line, and NaN for the others."""
    hits = cKDTree(pixels).query_ball_point(points, SAME_PLACE)
    stations = np.array([near[0] if len(near) == 1 else np.nan for near in hits], float)
    for index in [index for index, near in enumerate(hits) if not near]:
        station, gap = _nearest_station(pixels, points[index])
        stations[index] = station if gap < SAME_PLACE else np.nan
    sure = np.flatnonzero(~np.isnan(stations))
    for index, near in enumerate(hits):
        if len(near) > 1:  # the line passes here twice, as a ring does, and the neighbours tell which time this is
            expected = np.interp(index, sure, stations[sure]) if len(sure) else index
            stations[index] = near[np.abs(np.array(near) - expected).argmin()]
    return stations


def _nearest_station(pixels: np.ndarray, point: np.ndarray) -> tuple[float, float]:
    along, gap = polyline.nearest(pixels, point)
    return float(np.interp(along, polyline.distances_along(pixels), np.arange(len(pixels)))), gap


def _place_dragged(
    pixels: np.ndarray, lost: np.ndarray, points: np.ndarray, stations: np.ndarray, unplaced: np.ndarray
) -> None:
    """Fill in `stations`: each stretch of new vertices is paired with the `lost` ones in whose place it lies."""
    vertices = np.arange(len(pixels))
    anchors = stations.copy()
    placed = anchors[~np.isnan(anchors)]
    held = np.append(vertices[~lost], placed)
    stretches = np.flatnonzero(np.diff(np.isnan(anchors), prepend=False, append=False)).reshape(-1, 2)
    for start, stop in stretches:
        beside = [anchors[index] for index in (start - 1, stop) if 0 <= index < len(points)]
        low, high = -np.inf, np.inf
        if len(beside) == 2:
            low, high = sorted(beside)
        elif beside:
            low, high = held[held < beside[0]].max(initial=-np.inf), held[held > beside[0]].min(initial=np.inf)
        old = vertices[lost & (low < vertices) & (vertices < high) & ~np.isin(vertices, stations)]
        if len(beside) == 1 and len(placed) > 1:
            old = old[(old < placed.min()) | (old > placed.max())]
        new = start + np.flatnonzero(unplaced[start:stop])
        new_indices, old_indices = linear_sum_assignment(cdist(points[new], pixels[old], "sqeuclidean"))
        stations[new[new_indices]] = old[old_indices]


def _values_at(values: np.ndarray, stations: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(stations, np.arange(len(values)), column) for column in values.T])


def _interpolate(line: Stroke, values: np.ndarray, known: np.ndarray) -> None:
    for column in values.T:
        column[~known] = np.interp(line.along[~known], line.along[known], column[known]) if known.any() else 0


def _first_to_last(chosen: np.ndarray) -> np.ndarray:
    """True from the first chosen vertex to the last."""
    return np.asarray(np.maximum.accumulate(chosen) & np.maximum.accumulate(chosen[::-1])[::-1])


def _among(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(cKDTree(others).query(points)[0] < SAME_PLACE)


def _stacked(points: Sequence[np.ndarray]) -> np.ndarray:
    return np.vstack([np.empty((0, 2)), *points])
