"""Traced lines as map data."""

from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.plane import Frame
from orthoscribe.jobs.line_table import LineTable
from orthoscribe.trace.sketch import Sketch

_DEFAULT_TOLERANCE_PIXELS = 0.5


class Exported(NamedTuple):
    lines: int
    length: float
    unit: str


def georeferencing_note(grid: Grid) -> str | None:
    """What to tell the user, once, where lengths cannot be in metres."""
    if not grid.georeferenced:
        return "The image has no georeferencing, so coordinates and lengths are in pixels (x right, y down)."
    if grid.crs is None:
        return "The image has map coordinates but names no coordinate system, so lengths are in map units."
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
    strokes = [line for _, line in sorted(sketch.lines.items()) if len(line.points) > 1]
    uses = Counter(vertex for line in strokes for vertex in map(tuple, line.points.tolist()))
    sizes = np.array([frame.pixel_size(line.points.mean(axis=0)) for line in strokes])
    lines = [
        frame.to_map(_simplified(line.points, uses, tolerance / size))
        for line, size in zip(strokes, sizes, strict=True)
    ]
    table = LineTable(frame.grid, lines, {"width": np.array([line.width for line in strokes], float) * sizes})
    table.write(path, overwrite=overwrite)
    return Exported(len(lines), float(table.lengths.sum()), frame.grid.unit)


def _simplified(points: np.ndarray, uses: Counter[tuple[float, ...]], tolerance: float) -> np.ndarray:
    """Simplified between its junctions, so that lines which meet go on meeting."""
    shared = [index for index, vertex in enumerate(points.tolist()) if uses[tuple(vertex)] > 1]
    stops = sorted({0, *shared, len(points) - 1})
    parts = [shapely.LineString(points[start : end + 1]).simplify(tolerance) for start, end in pairwise(stops)]
    return np.vstack([points[:1], *(shapely.get_coordinates(part)[1:] for part in parts)])
