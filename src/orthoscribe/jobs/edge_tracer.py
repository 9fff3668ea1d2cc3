"""Tracing shores and other borders from Python, in an image's map coordinates."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.jobs.roads.export import simplified_lines
from orthoscribe.jobs.roads.tracer import Tracer
from orthoscribe.jobs.run.outputs import images_of, reserve_outputs
from orthoscribe.jobs.tables import LineTable, ObjectTable
from orthoscribe.trace.edges.editor import EdgeEditor


class EdgeTracer(Tracer):
    """Traces the border between two kinds of ground, such as a shore or a wood's edge, as `Tracer` traces roads.

    A line that comes back to its start, by a run or by a click there, is a ring. A line's `width` means nothing here.
    `bands` names each of the image's bands in order, where its own tags are wrong.
    """

    def __init__(self, image: str | PathLike[str], *, bands: Sequence[str] | None = None) -> None:
        self._open(image, bands, EdgeEditor)

    @property
    def polygons(self) -> list[shapely.Polygon]:
        """What the rings enclose, as valid polygons on the map. A ring that crosses itself gives one for each loop."""
        return list(_enclosed([line.points for line in self.lines if _is_ring(line.points)]))

    def export(self, path: str | PathLike[str], *, tolerance: float | None = None, overwrite: bool = False) -> int:
        """Write polygons if every line is a ring, and otherwise lines, simplified to `tolerance` metres.

        It returns how many were written.
        """
        path, frame = Path(path), self._frame
        lines = [frame.to_map(each) for each in simplified_lines(list(self._sketch.drawn.values()), frame, tolerance)]
        closed = bool(lines) and all(map(_is_ring, lines))
        table = ObjectTable(frame.grid, _enclosed(lines), {}) if closed else LineTable.of(frame.grid, lines, {})
        with reserve_outputs([path], images_of(self._source), overwrite=overwrite):
            table.write(path, overwrite=overwrite)
        return len(table.shapes)


def _is_ring(points: np.ndarray) -> bool:
    return len(points) > 3 and bool((points[0] == points[-1]).all())


def _enclosed(rings: list[np.ndarray]) -> np.ndarray:
    shapes = np.array([shapely.Polygon(ring) for ring in rings], object)
    return np.asarray(shapely.get_parts(shapely.make_valid(shapes, method="structure", keep_collapsed=False)))
