"""Lines written in an exchange format, whole or not at all."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyproj
import shapely

from orthoscribe.files import check_free, drafted_with_sidecars, writing_to
from orthoscribe.geo.vector.formats import needs_wgs84
from orthoscribe.geo.vector.lines.dxf import write_dxf
from orthoscribe.geo.vector.lines.kml import write_kml
from orthoscribe.geo.vector.lines.osm import write_osm
from orthoscribe.geo.vector.lines.records import LineRecord
from orthoscribe.geo.vector.writing import FeatureBatch, check_crs, in_wgs84


def write_exchange(path: Path, parts: Iterable[FeatureBatch], crs: str | None, *, overwrite: bool) -> None:
    """Write lines as OSM XML, KML or DXF, holding one part at a time.

    There must be at least one part, and all must have the same fields. Each line of a multi-line feature is written
    by itself, and heights are left out.
    """
    check_crs(path, crs)
    check_free(path, (), overwrite=overwrite)
    if crs and needs_wgs84(path):
        parts = in_wgs84(parts, crs, path)
    batches = (rows.batch() for rows in parts)
    first = next(batches)
    lines = chain.from_iterable(map(_records, chain([first], batches)))
    with writing_to(path), drafted_with_sidecars(path, ()) as draft, draft.open("w", encoding="utf-8") as file:
        if draft.suffix == ".osm":
            write_osm(file, lines)
        elif draft.suffix == ".kml":
            write_kml(file, path.stem, first.schema.remove(first.num_columns - 1), lines)
        else:
            write_dxf(file, lines, _metres_in_unit(crs))


def _records(batch: pa.RecordBatch) -> Iterator[LineRecord]:
    for row in batch.to_pylist():
        *values, (_, wkb) = row.items()
        fields = {name: value for name, value in values if value not in (None, "")}
        for part in shapely.get_parts(shapely.from_wkb(wkb)):
            if part.geom_type == "LineString" and part.length:
                yield LineRecord(shapely.get_coordinates(part), fields)


def _metres_in_unit(crs: str | None) -> float | None:
    if crs is None or pyproj.CRS(crs).is_geographic:
        return None
    return pyproj.CRS(crs).axis_info[0].unit_conversion_factor
