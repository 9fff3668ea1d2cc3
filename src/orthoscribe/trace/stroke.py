"""One traced line, as a value that actions replace and never change."""

from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from orthoscribe.trace import polyline

SAME_PLACE = 0.01
_LATTICE = 1024


class Mark(IntEnum):
    """How a vertex, and the segment that leads to it, came to be. Projects store these numbers."""

    CLICK = 0
    LINK = 1  # on the way to a click
    RUN = 2  # ahead of a click


class StopReason(StrEnum):
    """Why a run ended."""

    UNSURE = "unsure"  # too much of what lies ahead is inside the epsilon band
    CHANGED = "changed"  # the road ahead is unlike its moving average
    LOST = "lost"  # nothing ahead looks like road
    DEAD_END = "dead_end"
    T_JUNCTION = "t_junction"  # it met a through road that has no line yet
    JUNCTION = "junction"  # it met a line
    EDGE = "edge"  # of the image, or of its data
    FAR = "far"  # it went as far as one run may


def on_lattice(points: ArrayLike) -> np.ndarray:
    """Round coordinates to 1/1024 of a pixel, so that a vertex comes back from map coordinates bit for bit."""
    return np.asarray(np.rint(np.asarray(points, float) * _LATTICE) / _LATTICE)


class Dismissal(NamedTuple):
    """A problem of the review that the user chose to leave."""

    kind: str
    points: tuple[tuple[float, ...], ...]  # its place, or its stretch


class Tags(NamedTuple):
    """What is recorded about a line besides its geometry."""

    name: str = ""
    kind: str = ""  # its class
    feature: int | None = None  # the row of the loaded layer whose fields it has
    part: int | None = None  # which of that layer's lines it is; None for a new one
    bridges: tuple[tuple[float, ...], ...] = ()  # two lines that hold the same point cross near it without meeting
    backwards: bool = False  # whether it has been turned round, to be continued from its start
    dismissed: tuple[Dismissal, ...] = ()


@dataclass(frozen=True, eq=False)
class Stroke:
    """A traced line in pixels, with how each vertex came to be. It may be a single point while unfinished."""

    points: np.ndarray  # (N, 2), on the lattice, no two neighbours alike
    marks: np.ndarray  # (N,) of Mark
    width: float | None = None  # of the road
    stop_reason: StopReason | None = None
    finished: bool = False
    tags: Tags = Tags()  # noqa: RUF009

    @classmethod
    def at(cls, point: np.ndarray) -> Self:
        """Return a line that is one click at this point."""
        return cls(on_lattice([point]), np.array([Mark.CLICK], np.uint8))

    @cached_property
    def along(self) -> np.ndarray:
        """The (N,) distances of the vertices along the line, in pixels."""
        return polyline.distances_along(self.points)

    @property
    def length(self) -> float:
        """The line's length in pixels."""
        return float(self.along[-1])

    @property
    def last_click(self) -> int:
        """The index of the last vertex that was clicked."""
        return int(np.flatnonzero(self.marks == Mark.CLICK)[-1])

    @cached_property
    def shape(self) -> shapely.LineString | shapely.Point:
        """The line as a Shapely geometry, which is a point if it has one vertex."""
        return shapely.LineString(self.points) if len(self.points) > 1 else shapely.Point(self.points[0])

    def closes_at(self, point: np.ndarray, reach: float) -> bool:
        """Tell whether a click closes a ring: it is at the start, and the line has come most of the way round."""
        to_start, to_tip = np.hypot(*(self.points[[0, -1]] - point).T)
        return bool(to_start <= reach and self.length > max(8 * reach, 2 * to_tip))

    def arms_at(self, point: np.ndarray) -> int:
        """Count the ways in which the line leaves a point: one for an end, and two each time that it passes."""
        along, gaps = polyline.projections(self.points, point)
        visits = along[gaps < SAME_PLACE]
        visits = visits[np.diff(visits, prepend=-np.inf) > 10 * SAME_PLACE]
        return int((visits > SAME_PLACE).sum() + (visits < self.length - SAME_PLACE).sum())

    def extended(self, path: np.ndarray, mark: Mark) -> Self:
        """Return the line with (M, 2) points added, less repeated ones. The last point of a link is its click."""
        points = np.vstack([self.points, on_lattice(path)])
        marks = np.concatenate([self.marks, np.full(len(path), mark, np.uint8)])
        moved = polyline.distinct_vertices(points, SAME_PLACE / 2)
        moved[: len(self.points)] = True
        points, marks = points[moved], marks[moved]
        if mark == Mark.LINK:
            marks[-1] = Mark.CLICK
        return replace(self, points=points, marks=marks, stop_reason=None)

    def through(self, points: np.ndarray, marks: np.ndarray) -> Self:
        """Return the line with other vertices and marks, of which repeated ones are dropped."""
        moved = polyline.distinct_vertices(points, SAME_PLACE / 2)
        marks = marks[moved]
        marks[:1] = Mark.CLICK
        return replace(self, points=points[moved], marks=marks, stop_reason=None)

    def tagged(self, **tags: Any) -> Self:
        """Return the line with these fields of its `Tags` replaced."""
        return replace(self, tags=self.tags._replace(**tags))

    def forwards(self) -> Self:
        """Return the line in its own direction, if it was turned round to be continued from its start."""
        return self.reversed().tagged(backwards=False) if self.tags.backwards else self

    def with_vertex(self, point: np.ndarray) -> Self:
        """Return the line with a vertex at a lattice point, wherever it passes through that point."""
        if len(self.points) < 2:
            return self
        there = (self.points == point).all(axis=1)
        (passing,) = np.nonzero((polyline.projections(self.points, point)[1] < SAME_PLACE) & ~there[1:] & ~there[:-1])
        passing = passing[np.diff(passing, prepend=-2) > 1] + 1  # once, where it is beside a vertex
        passing = passing[~there[np.maximum(passing - 2, 0)] & ~there[np.minimum(passing + 1, len(there) - 1)]]
        if not len(passing):
            return self
        marks = np.insert(self.marks, passing, [self._way_to(index) for index in passing])
        return replace(self, points=np.insert(self.points, passing, point, axis=0), marks=marks)

    def until(self, distance: float) -> Self:
        """Return the line up to this distance along it. Its first point always stays."""
        count = max(int(np.searchsorted(self.along, distance + SAME_PLACE, side="right")), 1)
        points, marks = self.points[:count], self.marks[:count]
        if count < len(self.points) and distance - self.along[count - 1] > SAME_PLACE:
            points = np.vstack([points, on_lattice(polyline.points_at(self.points, distance))])
            marks = np.append(marks, self._way_to(count))
        return replace(self, points=points, marks=marks, stop_reason=None)

    def reversed(self) -> Self:
        """Return the line from its end to its start. Each segment keeps its mark."""
        marks = np.where(self.marks == Mark.CLICK, Mark.LINK, self.marks).astype(np.uint8)
        marks = np.roll(marks, -1)[::-1].copy()
        clicks = (self.marks == Mark.CLICK)[::-1].copy()
        clicks[-1] &= marks[-1] != Mark.RUN  # a run that began the line would show as clicked
        marks[clicks] = Mark.CLICK
        marks[0] = Mark.CLICK
        return replace(self, points=self.points[::-1], marks=marks)

    def _way_to(self, index: int) -> np.uint8:
        return np.uint8(Mark.RUN if self.marks[index] == Mark.RUN else Mark.LINK)
