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
from orthoscribe.geo.vector.styles import Style
from orthoscribe.geo.vector.writing import FeatureBatch, write_batches
from orthoscribe.jobs.assess.zones import OUTSIDE, Zones
from orthoscribe.jobs.report.zone_figures import ZoneGround, ZoneResult, zone_results
from orthoscribe.jobs.report.zone_page import CoverContext, zone_page
from orthoscribe.jobs.tables import area_field
from orthoscribe.legend import Legend

REPORT_FILES = ("zones.gpkg", "zones.csv", "zones.html")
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
    context: CoverContext = CoverContext(),  # noqa: B008
) -> list[ZoneResult]:
    """Write the layer, the CSV file and the page to the three `paths`, and return each zone's figures.

    `areas` and `counts` are as for `zone_results`. `grid` is that of one of the images, and gives the unit.
    """
    results = zone_results(zones, legend, areas, counts)
    figures = _figures(results[:OUTSIDE], legend, grid)
    if context.estimates:
        prefixes = class_prefixes(legend) if legend.several else ["cover_"]
        figures |= context.estimates.fields(dict(zip(legend.names, prefixes, strict=True)))
    write_report(paths, zones, figures, zone_page(zones, results, legend, grid, notes, context))
    return results[:OUTSIDE]


def write_report(paths: Sequence[Path], zones: Zones, figures: dict[str, np.ndarray], html: str) -> None:
    """Write a layer and a CSV file of the zones with these fields after their own, and a page, to the three paths."""
    layer, table, page = paths
    rows = _rows(zones, figures)
    cover = """, '\\n' || format_number("cover_percent", 1) || '%'""" if "cover_percent" in figures else ""
    style = Style("#ffffff", tint=0, label=f'concat("zone"{cover})')
    write_batches(layer, [rows], "MultiPolygon", zones.crs, overwrite=True, style=style)
    _write_csv(table, rows)
    with drafted(page) as draft:
        draft.write_text(html, "utf-8")


def area_figures(name: str, areas: Sequence[float], grid: Grid) -> dict[str, np.ndarray]:
    """Return a field of rounded areas, whose name ends in the grid's unit."""
    return {area_field(name, grid): np.round(areas, 1 if grid.unit != "map units" else 12)}


def percent_figures(name: str, shares: Sequence[float | None]) -> dict[str, np.ndarray]:
    """Return a field of shares as rounded percentages, which is blank where a share is None."""
    return {f"{name}_percent": np.round(100 * np.array(shares, float), 2)}


def ground_figures(zones: Sequence[ZoneGround], grid: Grid) -> dict[str, np.ndarray]:
    """Return the fields that say how large each zone is, and how much of it is imaged."""
    return (
        area_figures("zone_area", [zone.area for zone in zones], grid)
        | area_figures("imaged_area", [zone.imaged_area for zone in zones], grid)
        | percent_figures("imaged", [zone.imaged_share for zone in zones])
    )


def _figures(results: list[ZoneResult], legend: Legend, grid: Grid) -> dict[str, np.ndarray]:
    """Return our fields, each with a rounded figure for each zone."""
    figures = ground_figures(results, grid)
    for name, prefix in zip(legend.names, class_prefixes(legend), strict=True):
        figures |= area_figures(f"{prefix or 'target_'}area", [zone.class_areas[name] for zone in results], grid)
        figures |= percent_figures(prefix[:-1] or "cover", [zone.class_shares[name] for zone in results])
        if name in results[0].class_objects:
            figures[f"{prefix}objects"] = np.array([zone.class_objects[name] for zone in results])
    return figures


def class_prefixes(legend: Legend) -> list[str]:
    """Return what the names of each class's fields begin with, which is nothing for a single class.

    It has only the letters and digits of the class's name, in any script. If that is taken, its value is added.
    """
    if not legend.several:
        return [""]
    taken, prefixes = {"zone", "imaged"}, []
    for each in legend.classes:
        letters = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in each.name)
        stem = "_".join(letters.split()) or f"class_{each.value}"
        while stem.lower() in taken:
            stem += f"_{each.value}"
        taken.add(stem.lower())
        prefixes.append(f"{stem}_")
    return prefixes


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
