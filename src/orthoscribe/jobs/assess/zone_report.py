"""Cover and counts by zone: as a layer, as CSV and as a page."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.files import drafted
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector.writing import FeatureBatch, write_batches
from orthoscribe.jobs.assess.zone_figures import ZoneResult, zone_results
from orthoscribe.jobs.assess.zone_page import zone_page
from orthoscribe.jobs.assess.zones import OUTSIDE, Zones
from orthoscribe.jobs.tables import area_field
from orthoscribe.legend import Legend

_TYPE_MARK = b"GDAL:OGR:type"
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # noqa: RUF001


class _TypedRows(FeatureBatch):
    """Rows that keep the types in `schema`. A DateTime is text that its field marks, so each value keeps its offset."""

    schema: pa.Schema

    def batch(self) -> pa.RecordBatch:
        plain = super().batch()
        fields = [self.schema.field(each.name) if each.name in self.schema.names else each for each in plain.schema]
        return pa.record_batch(plain.columns, schema=pa.schema(fields))


def write_zones(
    paths: Sequence[Path],
    zones: Zones,
    legend: Legend,
    areas: np.ndarray,
    counts: np.ndarray,
    grid: Grid,
    notes: Sequence[str],
) -> list[ZoneResult]:
    """Write the layer, the CSV file and the page to the three `paths`, and return each zone's figures.

    `areas` and `counts` are as for `zone_results`. `grid` is that of one of the images, and gives the unit.
    """
    layer, table, page = paths
    results = zone_results(zones, legend, areas, counts)
    rows = _rows(zones, _figures(results[:OUTSIDE], legend, grid))
    write_batches(layer, [rows], "MultiPolygon", zones.crs, overwrite=True)
    _write_csv(table, rows)
    with drafted(page) as draft:
        draft.write_text(zone_page(zones, results, legend, grid.unit, notes), "utf-8")
    return results[:OUTSIDE]


def _figures(results: list[ZoneResult], legend: Legend, grid: Grid) -> dict[str, np.ndarray]:
    """Return our fields, each with a rounded figure for each zone."""
    digits = 1 if grid.unit != "map units" else 12
    figures = {
        area_field("zone_area", grid): np.round([zone.area for zone in results], digits),
        area_field("imaged_area", grid): np.round([zone.imaged_area for zone in results], digits),
        "imaged_percent": np.round(100 * np.array([zone.imaged_share for zone in results]), 2),
    }
    for name, (area, percent, objects) in zip(legend.names, _class_fields(legend), strict=True):
        figures[area_field(area, grid)] = np.round([zone.class_areas[name] for zone in results], digits)
        figures[percent] = np.round(100 * np.array([zone.class_shares[name] for zone in results], float), 2)
        if name in results[0].class_objects:
            figures[objects] = np.array([zone.class_objects[name] for zone in results])
    return figures


def _class_fields(legend: Legend) -> list[tuple[str, str, str]]:
    """Name each class's fields: of its area, without the unit; of its share; and of its objects.

    They have only the letters and digits of its name, in any script. If that is taken, its value is added.
    """
    if not legend.several:
        return [("target_area", "cover_percent", "objects")]
    taken, fields = {"zone", "imaged"}, []
    for each in legend.classes:
        letters = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in each.name)
        stem = "_".join(letters.split()) or f"class_{each.value}"
        while stem.lower() in taken:
            stem += f"_{each.value}"
        taken.add(stem.lower())
        fields.append((f"{stem}_area", f"{stem}_percent", f"{stem}_objects"))
    return fields


def _rows(zones: Zones, ours: dict[str, np.ndarray]) -> FeatureBatch:
    """Return the zones with their names, the file's own fields and our figures."""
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


def _own_fields(zones: Zones, ours: set[str]) -> pa.Table:
    """Return the file's own fields. One whose name is taken, by us or by the format, gets a prefix."""
    taken, fields = {"fid", "geom", *map(str.lower, ours)}, []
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
