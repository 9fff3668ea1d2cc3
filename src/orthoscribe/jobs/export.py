"""Traced lines as map data."""

from collections import Counter
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.plane import FINEST_PIXEL, Frame
from orthoscribe.jobs.tables import LineTable
from orthoscribe.trace.network import graph
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Stroke

_DEFAULT_TOLERANCE_PIXELS = 0.5


class Exported(NamedTuple):
    lines: int
    length: float
    unit: str


def georeferencing_note(grid: Grid) -> str | None:
    """What to tell the user, once, where lengths may not be the metres that they expect."""
    if not grid.georeferenced:
        return "The image has no georeferencing, so coordinates and lengths are in pixels (x right, y down)."
    if grid.crs is None:
        return "The image has map coordinates but names no coordinate system, so lengths are in map units."
    if min(grid.pixel_size()) < FINEST_PIXEL:
        return f"By its coordinate system, the image's pixels are {min(grid.pixel_size()):.2g} m. Check that system."
    return None


def default_tolerance(frame: Frame) -> float:
    return _DEFAULT_TOLERANCE_PIXELS * frame.pixel_size()


def export_lines(
    sketch: Sketch, frame: Frame, path: Path, *, tolerance: float | None = None, overwrite: bool = False
) -> Exported:
    """Write every line of two points or more. `tolerance` is in the grid's unit; by default it is half a pixel."""
    tolerance = default_tolerance(frame) if tolerance is None else tolerance
    if not 0 <= tolerance < np.inf:
        raise UsageError(f"The tolerance must be 0 or more, not {tolerance}.")
    strokes = [line for _, line in sorted(sketch.drawn.items())]
    sizes = np.array([frame.pixel_size(line.points.mean(axis=0)) for line in strokes])
    lines = [frame.to_map(points) for points in _simplified(strokes, tolerance / sizes.max())] if strokes else []
    table = LineTable.of(frame.grid, lines, {"width": np.array([line.width for line in strokes], float) * sizes})
    table.write(path, overwrite=overwrite)
    return Exported(len(lines), float(table.lengths.sum()), frame.grid.unit)


def _simplified(strokes: list[Stroke], tolerance: float) -> list[np.ndarray]:
    """Simplified between their junctions, so that lines which meet go on meeting."""
    uses = Counter(vertex for line in strokes for vertex in map(tuple, line.points.tolist()))
    parts, counts = [], []
    for line in strokes:
        shared = [index for index, vertex in enumerate(line.points.tolist()) if uses[tuple(vertex)] > 1]
        stops = sorted({0, *shared, len(line.points) - 1})
        parts += [shapely.LineString(line.points[start : end + 1]) for start, end in pairwise(stops)]
        counts.append(len(stops) - 1)
    done = iter(graph.simplified(parts, tolerance))
    return [
        np.vstack([line.points[:1], *(part[1:] for part in islice(done, count))])
        for line, count in zip(strokes, counts, strict=True)
    ]
