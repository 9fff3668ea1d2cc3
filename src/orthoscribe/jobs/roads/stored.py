"""Lines that wait in the work folder, part by part, until they are written."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector.lines.writing import write_network
from orthoscribe.jobs.run.checkpoints import Checkpoints
from orthoscribe.jobs.tables import LineTable

_SHAPES = "shapes"
_PARTS_AT_HAND = 4


class StoredLines(NamedTuple):
    """Where a table of lines is kept, and what is known of it without reading it."""

    checkpoints: Checkpoints
    name: str
    grid: Grid
    rows: int
    length: float  # in the grid's unit
    extent: shapely.Geometry | None  # on the map; None if there are no lines

    @classmethod
    def of(cls, table: LineTable, checkpoints: Checkpoints, name: str) -> "StoredLines":
        """Save a table whose fields are numbers, in place of any of that name."""
        checkpoints.store(name, {_SHAPES: table.shapes, **table.fields})
        extent = shapely.box(*shapely.total_bounds(table.shapes)) if len(table.shapes) else None
        return cls(checkpoints, name, table.grid, len(table.shapes), float(table.lengths.sum()), extent)

    def table(self) -> LineTable:
        """Read the table."""
        fields = dict(self.checkpoints[self.name])
        return LineTable(self.grid, fields.pop(_SHAPES), fields)


def write_whole(parts: Sequence[StoredLines], path: Path) -> None:
    """Write one or more parts as one network, in the first one's coordinate system."""
    grid = parts[0].grid
    write_network(path, (part.table().on_map_of(grid).rows() for part in parts), grid.crs, overwrite=True)


def write_clipped(parts: Sequence[StoredLines], grids: dict[Path, Grid]) -> None:
    """Write to each path the network that lies on its grid, which is in the coordinate system of the parts."""
    extents = shapely.STRtree([part.extent for part in parts])
    table = lru_cache(_PARTS_AT_HAND)(lambda number: parts[number].table())

    def tables_on(grid: Grid) -> Iterator[LineTable]:
        numbers = np.sort(extents.query(shapely.Polygon(grid.outline))).tolist()
        return (table(number).clipped(grid) for number in numbers or [0])  # an empty file needs its fields too

    for path, grid in grids.items():
        write_network(path, map(LineTable.rows, tables_on(grid)), grid.crs, overwrite=True)
