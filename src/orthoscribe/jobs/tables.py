"""Shapes on the map with their fields, ready to be written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector.writing import FeatureBatch, write_rows, write_shapes

_ENDINGS = {"m": "_m", "px": "_px", "map units": ""}
_DISTANCES = ("length", "width", "offset", "diameter")


def area_field(name: str, grid: Grid) -> str:
    return name + _ENDINGS[grid.unit].replace("m", "m2")


@dataclass(frozen=True)
class _Table:
    """Distances among the fields are in the grid's unit."""

    grid: Grid
    shapes: np.ndarray
    fields: Mapping[str, np.ndarray]

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """In the first one's coordinate system."""
        grid = tables[0].grid
        fields = {name: np.concatenate([table.fields[name] for table in tables]) for name in tables[0].fields}
        return cls(grid, np.concatenate([table.on_map_of(grid).shapes for table in tables]), fields)

    def on_map_of(self, grid: Grid) -> Self:
        return type(self)(grid, shapely.transform(self.shapes, reprojection(self.grid.crs, grid.crs)), self.fields)

    def only(self, chosen: np.ndarray) -> Self:
        return type(self)(self.grid, self.shapes[chosen], {name: each[chosen] for name, each in self.fields.items()})

    def clipped(self, grid: Grid) -> Self:
        """To an image in the same coordinate system."""
        if grid == self.grid:
            return self
        outline = shapely.Polygon(grid.outline)
        touching = np.sort(self._tree.query(outline))
        parts, owners = shapely.get_parts(shapely.intersection(self.shapes[touching], outline), return_index=True)
        real = self._substantial(parts, outline.area / grid.width / grid.height)
        return type(self)(
            grid, parts[real], {name: values[touching[owners[real]]] for name, values in self.fields.items()}
        )

    def _substantial(self, parts: np.ndarray, pixel_area: float) -> np.ndarray:
        return np.asarray(shapely.length(parts) > 0)

    def _named(self, measures: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """With these before the fields, and each distance or area named with its unit."""
        digits = 1 - int(np.floor(np.log10(min(self.grid.pixel_size()) * 1.01)))  # to a tenth of a pixel or so
        ending, fields = _ENDINGS[self.grid.unit], {}
        for name, values in {**measures, **self.fields}.items():
            if name == "area":
                fields[area_field(name, self.grid)] = values.round(2 * digits - 2)
            elif name == "height":
                fields["height_m"] = values
            else:
                fields[name + ending * (name in _DISTANCES)] = values.round(digits) if name in _DISTANCES else values
        return fields

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)


class LineTable(_Table):
    @classmethod
    def of(cls, grid: Grid, lines: Sequence[np.ndarray], fields: Mapping[str, np.ndarray]) -> Self:
        return cls(grid, np.array([shapely.LineString(line) for line in lines], object), fields)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([self.grid.length(shapely.get_coordinates(line)) for line in self.shapes], float)

    def write(self, path: Path, *, overwrite: bool) -> None:
        fields = self._named({"length": self.lengths})
        write_shapes(path, self.shapes, "LineString", fields, self.grid.crs, overwrite=overwrite)


class ObjectTable(_Table):
    def rows(self) -> FeatureBatch:
        """The diameter is that of a circle of the same area."""
        areas = self.grid.areas(self.shapes)
        return FeatureBatch(
            shapely.to_wkb(self.shapes), self._named({"area": areas, "diameter": 2 * np.sqrt(areas / np.pi)})
        )

    def write(self, path: Path, *, overwrite: bool) -> None:
        wkb, fields = self.rows()
        if path.suffix.lower() == ".shp":  # which allows ten letters
            fields = {name.replace("diameter_px", "diam_px"): values for name, values in fields.items()}
        write_rows(path, [FeatureBatch(wkb, fields)], "Polygon", self.grid.crs, overwrite=overwrite)

    def _substantial(self, parts: np.ndarray, pixel_area: float) -> np.ndarray:
        return np.asarray(shapely.area(parts) >= pixel_area)
