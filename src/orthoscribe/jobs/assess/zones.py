"""Wards and other zones: reading them, and tallying pixels and objects in each."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import UsageError, VectorError
from orthoscribe.geo.footprints import require_georeferencing
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.geo.vector.reading import Features, read_table
from orthoscribe.windows import Box

OUTSIDE, WHOLE = -2, -1  # the rows of a tally that follow the zones', which count from 0
ALL_THE_GROUND = "All the imaged ground"
_NAMES = ("name", "ward", "zone", "district", "label", "nom", "title", "id")
_NUDGE = np.array([1.13e-4, 0.71e-4])  # pixels. A border through the middle of a pixel would give it to both sides
_BENDS = 400  # vertices across all the zones, so that a border stays true in another projection


class Zones(NamedTuple):
    """The zones of a file: one for each feature that has a polygon, in the file's order."""

    shapes: np.ndarray
    crs: str | None
    fields: pa.Table
    names: list[str]
    shapeless: int  # features that were left out
    given: bool = True  # False for the one zone of a report that has no file of them

    @classmethod
    def read(cls, path: Path, grids: list[Grid], layer: str | None, name_field: str | None) -> Self:
        """Read the zones to lay over images with these grids. Without `name_field`, the likeliest field names them."""
        require_georeferencing(
            grids, UsageError(f"{path} can be laid over several images only if all are georeferenced.")
        )
        features, fields, shapeless = read_table(path, grids, "polygon", layer)
        if not len(features.shapes):
            raise VectorError(f"{path} holds no polygons.")
        parts: dict[int, list[shapely.Geometry]] = {}
        for shape, number in zip(features.shapes, features.ids.tolist(), strict=True):
            parts.setdefault(number, []).append(shape)
        field = _name_field(fields, name_field, path)
        texts = fields[field].to_pylist() if field else [None] * len(parts)
        return cls(
            np.array([shapely.union_all(each) for each in parts.values()], object),
            features.crs if grids[0].crs and features.crs else grids[0].crs,
            fields,
            [f"Zone {number}" if text in (None, "") else str(text) for number, text in zip(parts, texts, strict=True)],
            shapeless,
        )

    @classmethod
    def whole(cls, grids: list[Grid]) -> Self:
        """Return one zone that is all the ground of these grids."""
        crs = grids[0].crs
        ground = shapely.union_all([grid.outline_in(crs) for grid in grids])
        return cls(np.array([ground], object), crs, pa.table({}), [ALL_THE_GROUND], 0, given=False)

    def features(self) -> Features:
        """Return the zones' single polygons with vertices added for reprojecting. Their ids are the zones' rows."""
        left, bottom, right, top = shapely.total_bounds(self.shapes)
        dense = shapely.segmentize(self.shapes, max(right - left, top - bottom) / _BENDS)
        parts, owners = shapely.get_parts(dense, return_index=True)
        return Features(parts, owners, self.crs)


def _name_field(fields: pa.Table, wanted: str | None, path: Path) -> str | None:
    """Return the wanted field, or else the one that best tells the zones apart.

    Text comes before numbers, and one that sounds like a name before others.
    """
    if wanted is not None and wanted not in fields.column_names:
        raise VectorError(f"{path} has no field '{wanted}'. Its fields: {', '.join(fields.column_names) or 'none'}.")

    def merit(name: str) -> tuple[float, ...]:
        distinct = len(fields[name].unique()) / len(fields)
        return distinct > 0.8, name in texts, *(word in name.lower() for word in _NAMES), distinct

    texts = [each.name for each in fields.schema if pa.types.is_string(each.type)]
    numbers = [each.name for each in fields.schema if pa.types.is_integer(each.type)]
    return wanted or max(texts + numbers, key=merit, default=None)


class Tally(dict[int, np.ndarray]):
    """Amounts by zone, for what is OUTSIDE them all, and for the WHOLE. A zone that was not met takes no room."""

    @classmethod
    def total(cls, parts: Iterable["Tally"]) -> Self:
        """Add up tallies in their order."""
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, other: Mapping[int, np.ndarray]) -> None:
        """Add another's amounts to this one, in place."""
        for row, amounts in other.items():
            self[row] = self.get(row, 0) + amounts

    def times(self, factor: float) -> "Tally":
        """Return a tally with every amount multiplied by `factor`."""
        return Tally({row: factor * amounts for row, amounts in self.items()})

    def table(self, zones: int, columns: int) -> np.ndarray:
        """Return the amounts as (zones + 2, columns), in which OUTSIDE and WHOLE index the last two rows."""
        table = np.zeros((zones + 2, columns))
        for row, amounts in self.items():
            table[row] = amounts
        return table


class Zoning:
    """Zones laid over one grid. Without zones, everything is OUTSIDE."""

    def __init__(self, zones: Features | None, grid: Grid) -> None:
        parts = np.empty(0, object)
        self._owners = np.empty(0, int)  # the zone of each part
        if zones is not None:
            frame = Frame(grid)
            parts, self._owners = zones.in_pixels(frame, margin=8)
            parts = shapely.transform(parts, lambda points: frame.to_pixels(points) + _NUDGE)
        self._tree = shapely.STRtree(parts)

    def pixels(self, box: Box, classes: np.ndarray, valid: np.ndarray, count: int) -> Tally:
        """Count by zone the `valid` pixels of a box, by where their middles lie. Both arrays are (rows, cols).

        `classes` has the numbers of `count` classes, from 1, and 0 for ground of no class. Where a pixel is not valid,
        it may have anything. Each amount is (count + 1,): the pixels of each class, and last all the valid ones.
        """

        def amounts(place: tuple[slice, slice], chosen: np.ndarray) -> np.ndarray:
            numbers = classes[place][chosen]
            return np.append(count_classes(numbers, count), len(numbers))

        return self.measured(box, valid, amounts)

    def measured(
        self, box: Box, valid: np.ndarray, amounts: Callable[[tuple[slice, slice], np.ndarray], np.ndarray]
    ) -> Tally:
        """Add up by zone what `amounts` returns for a part of the box, and a mask of the valid pixels in that part."""
        tally = Tally()
        zoned = np.zeros(box.shape, bool)
        for index in np.sort(self._tree.query(shapely.box(*box), "intersects")):
            part = self._tree.geometries[index]
            span = Box(*np.floor(part.bounds).astype(int).tolist()).grown(1) & box
            inside = rasterize(np.array([part]), [1], *span.window) > 0
            place = span.within(box)
            zoned[place] |= inside
            tally.add({int(self._owners[index]): amounts(place, valid[place] & inside)})
        tally[WHOLE] = amounts(box.within(box), valid)
        tally[OUTSIDE] = amounts(box.within(box), valid & ~zoned) if zoned.any() else tally[WHOLE]
        return tally

    def points(self, pixels: np.ndarray, classes: np.ndarray, count: int) -> Tally:
        """Count by zone (N, 2) points in the grid's pixels, whose (N,) `classes` are numbers from 1 to `count`.

        Each amount is (count,), with the points of each class.
        """
        zoned, owners = self.zones_at(pixels)
        tally = Tally({row: count_classes(classes[zoned[owners == row]], count) for row in np.unique(owners).tolist()})
        tally[OUTSIDE], tally[WHOLE] = count_classes(np.delete(classes, zoned), count), count_classes(classes, count)
        return tally

    def zones_at(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pair (N, 2) points in the grid's pixels with the zones that hold them. Return the indices of both."""
        points = shapely.points(pixels)
        near = np.unique(self._tree.query(points)[1])
        parts, zoned = shapely.STRtree(points).query(self._tree.geometries[near], "contains")
        return zoned, self._owners[near[parts]]


class Zonings:
    """Zones laid over each grid in turn. Where they are not `given`, all the ground is in the one zone."""

    def __init__(self, zones: Zones) -> None:
        self._zones = zones
        self.over = lru_cache(2)(partial(Zoning, zones.features() if zones.given else None))

    def points(self, places: np.ndarray, classes: np.ndarray, crs: str | None, count: int) -> Tally:
        """Count by zone as `Zoning.points` does, but for (N, 2) places anywhere on a map."""
        grid = _grid_around(places, crs)
        return self.over(grid).points(grid.to_pixels(places), classes, count)

    def zones_at(self, places: np.ndarray, crs: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Pair as `Zoning.zones_at` does, but for (N, 2) places anywhere on a map."""
        grid = _grid_around(places, crs)
        return self.over(grid).zones_at(grid.to_pixels(places))

    def table(self, tally: Tally, columns: int) -> np.ndarray:
        """Return a tally of these zones as `Tally.table` does."""
        table = tally.table(len(self._zones.names), columns)
        if not self._zones.given:
            table[0], table[OUTSIDE] = table[WHOLE], 0
        return table


def _grid_around(places: np.ndarray, crs: str | None) -> Grid:
    """Return a grid on which all of (N, 2) places lie."""
    if not len(places):
        return Grid(1, 1)
    low, high = places.min(axis=0), places.max(axis=0)
    size = max(float((high - low).max()) / 1e4, 1e-7)
    return Grid(10_002, 10_002, (size, 0, low[0] - size, 0, -size, high[1] + size), crs)


def count_classes(numbers: np.ndarray, count: int) -> np.ndarray:
    """Return how many of the numbers are 1, 2 and so on up to `count`."""
    # Far quicker than `bincount`, which first widens every byte to eight.
    return np.array([np.count_nonzero(numbers == number) for number in range(1, count + 1)])
