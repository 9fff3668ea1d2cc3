"""Cover and counts by zone: as a layer, as CSV and as a page."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.files import drafted
from orthoscribe.geo.grid import Grid, local_metres, reprojection
from orthoscribe.geo.vector.writing import FeatureBatch, write_batches
from orthoscribe.jobs.assess.zones import OUTSIDE, WHOLE, Zones
from orthoscribe.jobs.pages import rendered
from orthoscribe.jobs.tables import area_field

_MAP_SIDE = 1000
_TYPE_MARK = b"GDAL:OGR:type"
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # noqa: RUF001
_GREENS = ("#f2f7d9", "#c8e3a4", "#8cc47f", "#479a5b", "#14613c")  # they differ in lightness, for any colour vision


class ZoneResult(NamedTuple):
    """The figures of one zone. Areas are in the square of the result's `unit`, and shares are from 0 to 1."""

    name: str
    area: float
    imaged_share: float
    cover: float | None  # of the imaged part; None if there is none
    target_area: float
    imaged_area: float
    objects: int


class _TypedRows(FeatureBatch):
    """Rows that keep the types in `schema`. A DateTime is text that its field marks, so each value keeps its offset."""

    schema: pa.Schema

    def batch(self) -> pa.RecordBatch:
        plain = super().batch()
        fields = [self.schema.field(each.name) if each.name in self.schema.names else each for each in plain.schema]
        return pa.record_batch(plain.columns, schema=pa.schema(fields))


def _results(zones: Zones, areas: np.ndarray, counts: np.ndarray) -> list[ZoneResult]:
    """Return each zone's figures, from tables of the target's and the data's areas, and of objects."""
    dense = zones.features()
    own = np.bincount(dense.ids, Grid(1, 1, crs=zones.crs).areas(dense.shapes)).tolist()
    return [
        ZoneResult(name, area, min(imaged / area, 1.0), target / imaged if imaged else None, target, imaged, count)
        for name, area, (target, imaged), count in zip(zones.names, own, areas.tolist(), counts.tolist(), strict=False)
    ]


def write_zones(
    paths: Sequence[Path], zones: Zones, areas: np.ndarray, counts: np.ndarray, grid: Grid, notes: Sequence[str]
) -> list[ZoneResult]:
    """Write the layer, the CSV file and the page to the three `paths`, and return each zone's figures.

    `areas` is (zones + 2, 2), of the target and of the data, and `counts` is (zones + 2,), of objects, with rows as in
    `Tally.table`. `grid` is that of one of the images, and gives the unit.
    """
    layer, table, page = paths
    results = _results(zones, areas, counts)
    rows = _rows(zones, results, grid)
    write_batches(layer, [rows], "MultiPolygon", zones.crs, overwrite=True)
    _write_csv(table, rows)
    with drafted(page) as draft:
        draft.write_text(_page(zones, results, areas, counts, grid.unit, notes), "utf-8")
    return results


def _rows(zones: Zones, results: list[ZoneResult], grid: Grid) -> FeatureBatch:
    """Return the zones with their names, the file's own fields and our figures."""
    digits = 1 if grid.unit != "map units" else 12
    ours = {
        area_field("zone_area", grid): np.round([zone.area for zone in results], digits),
        area_field("imaged_area", grid): np.round([zone.imaged_area for zone in results], digits),
        "imaged_percent": np.round(100 * np.array([zone.imaged_share for zone in results]), 2),
        area_field("target_area", grid): np.round([zone.target_area for zone in results], digits),
        "cover_percent": np.round(100 * np.array([zone.cover for zone in results], float), 2),
        "objects": np.array([zone.objects for zone in results]),
    }
    shapes = np.array([shapely.MultiPolygon(list(shapely.get_parts(shape))) for shape in zones.shapes], object)
    own = _own_fields(zones, {"zone", *ours})
    values = {name: column.combine_chunks() for name, column in zip(own.column_names, own.columns, strict=True)}
    rows = _TypedRows(shapely.to_wkb(shapes), {"zone": np.array(zones.names, object), **values, **ours})
    rows.schema = own.schema
    return rows


def _write_csv(path: Path, rows: FeatureBatch) -> None:
    # With the byte order mark, Excel reads it as UTF-8.
    with drafted(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        columns = rows.batch().select(list(rows.attributes)).to_pydict()
        lines = [columns, *zip(*columns.values(), strict=True)]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([map(_not_a_formula, line) for line in lines])


def _page(
    zones: Zones, results: list[ZoneResult], areas: np.ndarray, counts: np.ndarray, unit: str, notes: Sequence[str]
) -> str:
    top = max((each.cover or 0 for each in results), default=0)
    step = next(step for step in (1, 2, 4, 5, 8, 10, 15, 20) if step * len(_GREENS) >= 100 * top)
    outlines, size = _svg_outlines(zones)
    return rendered(
        "zones.html",
        zones=results,
        outlines=outlines,
        size=size,
        colours=_GREENS,
        step=step,
        unit=unit,
        outside=(*areas[OUTSIDE].tolist(), int(counts[OUTSIDE])),
        whole=(*areas[WHOLE].tolist(), int(counts[WHOLE])),
        notes=notes,
    )


def _own_fields(zones: Zones, ours: set[str]) -> pa.Table:
    """Return the file's own fields. One whose name is taken, by us or by the format, gets a prefix."""
    taken, fields = {"fid", "geom", *ours}, []
    for field in zones.fields.schema:
        name = field.name
        while name.lower() in taken:
            name = f"input_{name}"
        taken.add(name.lower())
        marks = {key: value for key, value in (field.metadata or {}).items() if key == _TYPE_MARK}
        fields.append(pa.field(name, field.type, metadata=marks))
    return pa.table(zones.fields.columns, schema=pa.schema(fields))


def _not_a_formula(value: object) -> object:
    """A spreadsheet runs text that begins like a formula, even in quotes, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _svg_outlines(zones: Zones) -> tuple[list[tuple[str, float, float, float]], np.ndarray]:
    """Return each zone's SVG path with the x, y and radius of the room for its name, and the size of the map."""
    shapes = zones.shapes
    if zones.crs:
        middle = shapely.total_bounds(shapes).reshape(2, 2).mean(axis=0)
        to_ground = reprojection(zones.crs, local_metres(zones.crs, middle))
        shapes = shapely.transform(shapes, lambda points: to_ground(points) * (1, -1))
    low, high = shapely.total_bounds(shapes).reshape(2, 2)
    scale = _MAP_SIDE / (high - low).max()
    outlines = []
    for shape in shapely.simplify(shapely.transform(shapes, lambda points: (points - low) * scale), 0.3):
        rings = [shapely.get_coordinates(ring).ravel() for ring in shapely.get_rings(shapely.get_parts(shape))]
        path = "".join("M" + " ".join(f"{value:.1f}" for value in ring) + "Z" for ring in rings)
        radius = shapely.maximum_inscribed_circle(shape, 1.0)
        x, y = radius.coords[0]
        outlines.append((path, x, y, radius.length))
    return outlines, (high - low) * scale
