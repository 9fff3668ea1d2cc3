"""What is wrong with how lines meet: ends that nearly touch, lines drawn twice, and crossings with no junction."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import shapely

from orthoscribe.trace import polyline
from orthoscribe.trace.edit import junctions
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Stroke

FindingKind = Literal["near miss", "duplicate", "crossing", "missing", "moved", "not seen"]
FAULTS = ("near miss", "duplicate", "crossing")  # the others are differences from the image
_DUPLICATE_SHARE = 0.9  # of the shorter line


class Finding(NamedTuple):
    """A problem for the review, at a point in pixels. `line` is None for a road that is missing."""

    kind: FindingKind
    point: np.ndarray
    points: np.ndarray  # the stretch that it is about, or the gap
    line: int | None
    other: int | None = None


def find_faults(sketch: Sketch, area: shapely.Geometry, reach: float) -> list[Finding]:
    """Return the faults of the lines that touch an area.

    An end within `reach` pixels of a line is taken to be meant for it.
    """
    found: list[Finding] = []
    for number, line in sketch.near(area, 0).items():
        for finding in _faults_of_line(sketch, number, line, reach):
            if not any(_is_same_fault(finding, earlier, reach) for earlier in found[-40:]):
                found.append(finding)
    return found


def _is_same_fault(first: Finding, second: Finding, reach: float) -> bool:
    """An overshoot is also a crossing, and two ends may each miss the other."""
    return {first.line, first.other} == {second.line, second.other} and bool(
        np.hypot(*(first.point - second.point)) <= 2 * reach
    )


def _faults_of_line(sketch: Sketch, number: int, line: Stroke, reach: float) -> Iterator[Finding]:
    others = sketch.near(line.shape, reach, but=number)
    duplicates = {
        key
        for key, other in others.items()
        if is_duplicate_of(line, other, reach) or is_duplicate_of(other, line, reach)
    }
    for key in duplicates:
        other = others[key]
        # Where each duplicates the other, the one with less of a description is reported, or else the later one.
        is_lesser = (_description(line), key) < (_description(other), number)
        if is_duplicate_of(line, other, reach) and (is_lesser or not is_duplicate_of(other, line, reach)):
            yield Finding("duplicate", polyline.points_at(line.points, line.length / 2), line.points, number, key)
    if others and not line.shape.is_closed:
        yield from _near_misses(sketch, number, others, duplicates, reach)
    yield from _unnoded_crossings(sketch, number, others, duplicates, reach)


def _near_misses(
    sketch: Sketch, number: int, others: dict[int, Stroke], duplicates: set[int], reach: float
) -> Iterator[Finding]:
    line = sketch.lines[number]
    for end in line.points[[0, -1]]:
        if len(junctions.meeting_at(sketch, end)) > 1:
            continue
        nearest = junctions.line_at(sketch, end, reach, but=number)
        if nearest is not None and nearest not in duplicates and not _meet_near(line, others[nearest], end, 2 * reach):
            gap = np.array([end, junctions.snap_point(sketch, end, reach, but=number)])
            yield Finding("near miss", end, gap, number, nearest)


def _unnoded_crossings(
    sketch: Sketch, number: int, others: dict[int, Stroke], duplicates: set[int], reach: float
) -> Iterator[Finding]:
    line = sketch.lines[number]
    for key, other in others.items():
        if key > number and key not in duplicates and line.shape.intersects(other.shape):
            ends = np.vstack([line.points[[0, -1]], other.points[[0, -1]]])
            for place in junctions.unnoded_crossings(line, other):
                if np.hypot(*(ends - place).T).min() > reach or not _loose_near(sketch, ends, place, reach):
                    yield Finding("crossing", place, place[None], number, key)


def _description(line: Stroke) -> tuple[bool, bool]:
    return bool(line.tags.name), bool(line.tags.kind)


def is_duplicate_of(line: Stroke, other: Stroke, reach: float) -> bool:
    """Tell whether nine tenths of a line lie within half of `reach` of the other."""
    if line.length < 2 * reach or not shapely.dwithin(other.shape, line.shape.interpolate(line.length / 2), reach / 2):
        return False
    stations = shapely.points(polyline.resample(line.points, line.length / 20))
    return bool(shapely.dwithin(other.shape, stations, reach / 2).mean() >= _DUPLICATE_SHARE)


def _meet_near(line: Stroke, other: Stroke, point: np.ndarray, distance: float) -> bool:
    return any(np.hypot(*(vertex - point)) <= distance for vertex in junctions.shared_vertices(line, other))


def _loose_near(sketch: Sketch, ends: np.ndarray, point: np.ndarray, reach: float) -> bool:
    return any(np.hypot(*(end - point)) <= reach and len(junctions.meeting_at(sketch, end)) < 2 for end in ends)
