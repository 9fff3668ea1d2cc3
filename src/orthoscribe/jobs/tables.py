"""Shapes on the map with their fields, ready to be written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector.lines.writing import write_lines
from orthoscribe.geo.vector.styles import Style
from orthoscribe.geo.vector.writing import FeatureBatch, write_batches
from orthoscribe.legend import Legend

_DISTANCE_ENDINGS = {"m": "_m", "px": "_px", "map units": ""}
_AREA_ENDINGS = {"m": "_m2", "px": "_px", "map units": ""}
_DISTANCES = ("length", "width", "offset", "diameter")


def area_field(name: str, grid: Grid) -> str:
    """Return the name of a field of areas with the grid's unit at its end, such as "area_m2"."""
    return name + _AREA_ENDINGS[grid.unit]


@dataclass(frozen=True)
class _Table:
    """(N,) shapes on a grid's map, with an (N,) array for each field. Distances among those are in the grid's unit."""

    grid: Grid
    shapes: np.ndarray
    fields: Mapping[str, np.ndarray]

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Return one table of all their rows, in the first one's coordinate system. There must be at least one."""
        grid = tables[0].grid
        fields = {name: np.concatenate([table.fields[name] for table in tables]) for name in tables[0].fields}
        return cls(grid, np.concatenate([table.on_map_of(grid).shapes for table in tables]), fields)

    def on_map_of(self, grid: Grid) -> Self:
        """Return the table with its shapes in the grid's coordinate system."""
        return type(self)(grid, shapely.transform(self.shapes, reprojection(self.grid.crs, grid.crs)), self.fields)

    def only(self, chosen: np.ndarray) -> Self:
        """Return the rows that a boolean mask or an array of indices picks."""
        return type(self)(self.grid, self.shapes[chosen], {name: each[chosen] for name, each in self.fields.items()})

    def clipped(self, grid: Grid) -> Self:
        """Return the shapes cut to a grid in the same coordinate system. Each part of a cut shape gets its own row."""
        if grid == self.grid:
            return self
        outline = shapely.Polygon(grid.outline)
        touching = np.sort(self._tree.query(outline))
        parts, owners = shapely.get_parts(shapely.intersection(self.shapes[touching], outline), return_index=True)
        kept = self._not_slivers(parts, outline.area / grid.width / grid.height)
        return type(self)(
            grid, parts[kept], {name: values[touching[owners[kept]]] for name, values in self.fields.items()}
        )

    def _not_slivers(self, parts: np.ndarray, pixel_area: float) -> np.ndarray:
        return np.asarray(shapely.length(parts) > 0)

    def _fields_to_write(self, measures: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the `measures` and then the fields, with each distance or area rounded and named with its unit."""
        digits = 1 - int(np.floor(np.log10(min(self.grid.pixel_size()) * 1.01)))  # to a tenth of a pixel or so
        fields = {}
        for name, values in {**measures, **self.fields}.items():
            if name == "area":
                fields[area_field(name, self.grid)] = values.round(2 * digits - 2)
            elif name == "height":
                fields["height_m"] = values
            elif name in _DISTANCES:
                fields[name + _DISTANCE_ENDINGS[self.grid.unit]] = values.round(digits)
            else:
                fields[name] = values
        return fields

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)


class LineTable(_Table):
    """Lines with their fields."""

    @classmethod
    def of(cls, grid: Grid, lines: Sequence[np.ndarray], fields: Mapping[str, np.ndarray]) -> Self:
        """Make a table from lines that are each (N, 2) points on the grid's map."""
        return cls(grid, np.array([shapely.LineString(line) for line in lines], object), fields)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The (N,) lengths on the ground, in the grid's unit."""
        return self.grid.lengths(self.shapes)

    def rows(self) -> FeatureBatch:
        """Return the rows to write, with each line's length."""
        return FeatureBatch(shapely.to_wkb(self.shapes), self._fields_to_write({"length": self.lengths}))

    def write(self, path: Path, *, overwrite: bool, style: Style | None = None) -> None:
        """Write the lines with their lengths, in the format that the suffix names."""
        write_lines(path, [self.rows()], self.grid.crs, overwrite=overwrite, style=style)


class ObjectTable(_Table):
    """The polygons of objects, such as crowns, with their fields."""

    def with_class_names(self, legend: Legend) -> Self:
        """Return the table with names in place of the numbers in its field "class". One class needs no such field."""
        fields = dict(self.fields)
        names = np.array(legend.names, object)[fields.pop("class") - 1]
        return type(self)(self.grid, self.shapes, {"class": names, **fields} if legend.several else fields)

    def rows(self) -> FeatureBatch:
        """Return the rows to write, with each object's area and the diameter of a circle of that area."""
        areas = self.grid.areas(self.shapes)
        return FeatureBatch(
            shapely.to_wkb(self.shapes), self._fields_to_write({"area": areas, "diameter": 2 * np.sqrt(areas / np.pi)})
        )

    def write(self, path: Path, *, overwrite: bool, style: Style | None = None) -> None:
        """Write the objects with their areas and diameters, in the format that the suffix names."""
        wkb, fields = self.rows()
        if path.suffix.lower() == ".shp":  # which allows ten letters
            fields = {name.replace("diameter_px", "diam_px"): values for name, values in fields.items()}
        write_batches(path, [FeatureBatch(wkb, fields)], "Polygon", self.grid.crs, overwrite=overwrite, style=style)

    def _not_slivers(self, parts: np.ndarray, pixel_area: float) -> np.ndarray:
        return np.asarray(shapely.area(parts) >= pixel_area)
