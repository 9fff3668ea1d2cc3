"""Traced lines as map data."""

from collections import Counter
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.frame import FINEST_PIXEL, Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector.lines.writing import write_network
from orthoscribe.jobs.tables import LineTable
from orthoscribe.trace.network import graph
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Mark, Stroke

_DEFAULT_TOLERANCE_PIXELS = 0.5


class ExportResult(NamedTuple):
    """How many lines were written, and their whole length in the `unit`."""

    lines: int
    length: float
    unit: str
    changes: dict[str, int] | None = None  # of a revised layer: how many features are kept, changed, new and deleted


def georeferencing_note(grid: Grid) -> str | None:
    """Return a warning where lengths may not be the metres that the user expects, and otherwise None."""
    if not grid.georeferenced:
        return "The image has no georeferencing, so coordinates and lengths are in pixels (x right, y down)."
    if grid.crs is None:
        return "The image has map coordinates but names no coordinate system, so lengths are in map units."
    if min(grid.pixel_size()) < FINEST_PIXEL:
        return f"By its coordinate system, the image's pixels are {min(grid.pixel_size()):.2g} m. Check that system."
    return None


def default_tolerance(frame: Frame) -> float:
    """Return how far an export may move a line by default: half a pixel, in the grid's unit."""
    return _DEFAULT_TOLERANCE_PIXELS * frame.pixel_size()


def export_lines(
    sketch: Sketch, frame: Frame, path: Path, *, tolerance: float | None = None, overwrite: bool = False
) -> ExportResult:
    """Write every line of two points or more.

    `tolerance` is in the grid's unit. By default it is half a pixel. Below a pixel, vertices placed by hand all stay.
    """
    table = _table_of(sketch, frame, tolerance)
    table.write(path, overwrite=overwrite)
    return ExportResult(len(table.shapes), float(table.lengths.sum()), frame.grid.unit)


def export_network(
    sketch: Sketch, frame: Frame, path: Path, *, tolerance: float | None = None, overwrite: bool = False
) -> ExportResult:
    """Write the lines as `roads` writes a network: split at every vertex that they share, and with their nodes.

    Lines that cross with no shared vertex, as at a bridge, get no node there.
    """
    table = _table_of(sketch, frame, tolerance)
    lines = [shapely.get_coordinates(shape) for shape in table.shapes]
    edges, owners = [], []
    for owner, (points, shared) in enumerate(zip(lines, _shared_vertices(lines), strict=True)):
        for start, end in pairwise(sorted({0, *shared, len(points) - 1})):
            edges.append(points[start : end + 1])
            owners.append(owner)
    table = LineTable.of(frame.grid, edges, {name: values[owners] for name, values in table.fields.items()})
    write_network(path, [table.rows()], frame.grid.crs, overwrite=overwrite)
    return ExportResult(len(edges), float(table.lengths.sum()), frame.grid.unit)


def _shared_vertices(lines: list[np.ndarray]) -> list[list[int]]:
    """For each line, the indices of its vertices at which it meets another, or itself."""
    uses = Counter(vertex for points in lines for vertex in map(tuple, points.tolist()))
    return [[index for index, vertex in enumerate(points.tolist()) if uses[tuple(vertex)] > 1] for points in lines]


def _table_of(sketch: Sketch, frame: Frame, tolerance: float | None) -> LineTable:
    strokes = [line.forwards() for line in sketch.drawn.values()]
    sizes = np.array([frame.pixel_size(line.points.mean(axis=0)) for line in strokes])
    fields = {"width": np.array([line.width for line in strokes], float) * sizes}
    tags = {"name": [line.tags.name for line in strokes], "class": [line.tags.kind for line in strokes]}
    for name, texts in tags.items():
        if any(texts):
            fields[name] = np.array([text or None for text in texts], object)
    coarse = tolerance is not None and tolerance >= frame.pixel_size()
    by_hand = None if coarse else [line.marks == Mark.CLICK for line in strokes]
    lines = [frame.to_map(points) for points in simplified_lines(strokes, frame, tolerance, by_hand)]
    return LineTable.of(frame.grid, lines, fields)


def simplified_lines(
    strokes: list[Stroke], frame: Frame, tolerance: float | None, fixed: list[np.ndarray] | None = None
) -> list[np.ndarray]:
    """Return each stroke's points as (N, 2) in the frame's pixels, simplified by `tolerance` in the grid's unit.

    They are simplified between their junctions, so that lines which meet go on meeting. `fixed` has a boolean mask for
    each stroke, of more vertices to keep.
    """
    tolerance = default_tolerance(frame) if tolerance is None else tolerance
    if not 0 <= tolerance < np.inf:
        raise UsageError(f"The tolerance must be 0 or more, not {tolerance}.")
    if not strokes:
        return []
    middles = np.array([line.points.mean(axis=0) for line in strokes])
    tolerance /= max(frame.pixel_size(middles[k]) for k in (*middles.argmin(axis=0), *middles.argmax(axis=0)))
    stops = []  # for each line, the indices of the vertices that must stay
    for number, shared in enumerate(_shared_vertices([line.points for line in strokes])):
        marked = np.flatnonzero(fixed[number]).tolist() if fixed else []
        stops.append(sorted({0, *shared, *marked, len(strokes[number].points) - 1}))
    # Most of a loaded layer has no vertex to lose, and matters only where it could be crossed.
    loose = np.array(
        [line.shape for line, own in zip(strokes, stops, strict=True) if len(own) < len(line.points)], object
    )
    near = np.unique(shapely.STRtree([line.shape for line in strokes]).query(loose, "dwithin", tolerance)[1]).tolist()
    parts = [shapely.LineString(strokes[k].points[start : end + 1]) for k in near for start, end in pairwise(stops[k])]
    simplified_parts = iter(graph.simplify_lines(parts, tolerance) if parts else ())
    lines = [line.points for line in strokes]
    for k in near:
        lines[k] = np.vstack([lines[k][:1], *(part[1:] for part in islice(simplified_parts, len(stops[k]) - 1))])
    return lines
