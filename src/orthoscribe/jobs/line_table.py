"""Lines on the map with their fields, ready to be written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector_writing import write_lines

_ENDINGS = {"m": "_m", "px": "_px", "map units": ""}
_DISTANCES = ("length", "width", "offset")


@dataclass(frozen=True)
class LineTable:
    """The fields `width` and `offset` are in the grid's unit. Each line's length is added on writing."""

    grid: Grid
    lines: Sequence[np.ndarray]
    fields: Mapping[str, np.ndarray]

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """In the first one's coordinate system."""
        grid = tables[0].grid
        moves = [reprojection(table.grid.crs, grid.crs) for table in tables]
        lines = [move(line) for table, move in zip(tables, moves, strict=True) for line in table.lines]
        return cls(
            grid, lines, {name: np.concatenate([table.fields[name] for table in tables]) for name in tables[0].fields}
        )

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([self.grid.length(line) for line in self.lines], float)

    def clipped(self, grid: Grid) -> Self:
        """To an image in the same coordinate system."""
        if grid == self.grid:
            return self
        outline, shapes = shapely.Polygon(grid.outline), self._tree.geometries
        touching = np.sort(self._tree.query(outline))
        parts, owners = shapely.get_parts(shapely.intersection(shapes[touching], outline), return_index=True)
        real = shapely.length(parts) > 0
        fields = {name: values[touching[owners[real]]] for name, values in self.fields.items()}
        return type(self)(grid, [shapely.get_coordinates(part) for part in parts[real]], fields)

    def write(self, path: Path, *, overwrite: bool) -> None:
        digits = 1 - int(np.floor(np.log10(min(self.grid.pixel_size()) * 1.01)))  # to a tenth of a pixel or so
        fields = {}
        for name, values in {"length": self.lengths, **self.fields}.items():
            if name in _DISTANCES:
                fields[name + _ENDINGS[self.grid.unit]] = values.round(digits)
            else:
                fields[name] = values
        write_lines(path, self.lines, fields, self.grid.crs, overwrite=overwrite)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([shapely.LineString(line) for line in self.lines])
