"""A user's layer of lines written again, in any format, with all that was not changed."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyproj
import shapely

from orthoscribe.errors import OutputError
from orthoscribe.geo.vector.files import NewLayer, write_layer
from orthoscribe.geo.vector.formats import check_line_format, format_of, is_exchange
from orthoscribe.geo.vector.lines.exchange import write_exchange
from orthoscribe.geo.vector.revising import geojson
from orthoscribe.geo.vector.revising.layer import Layer, free_name
from orthoscribe.geo.vector.writing import SHAPE_COLUMN, FeatureBatch

_WKB_LINE, _WKB_MULTILINE = 2, 5
# ISO WKB adds these to a type, by whether it has heights and whether it has measures.
_WKB_TYPE_OFFSETS: dict[tuple[bool, ...], int] = {
    (False, False): 0,
    (True, False): 1000,
    (False, True): 2000,
    (True, True): 3000,
}
_KEY_NAMES = {"id", "@id", "fid", "gid", "oid", "ogc_fid", "objectid", "uuid", "guid", "globalid"}


@dataclass(frozen=True)
class RevisedLayer:
    """A layer's features in their order, then a new one for each of `added`, with the fields of that row or none."""

    layer: Layer
    added: Sequence[int | None]
    reshaped: dict[int, list[np.ndarray]]  # the parts of each row whose geometry is new
    texts: dict[str, list[str | None]]  # whole columns, to replace or to add
    crs: str | None
    deleted: Sequence[int]  # the rows that are marked as deleted
    labels: dict[str, str | None]  # the layer's own fields for "name" and "class"

    def write(self, path: Path, *, overwrite: bool) -> None:
        """Write it in the format that the suffix names."""
        layer, crs = self.layer, self.crs
        check_line_format(path)
        if is_exchange(path):
            write_exchange(path, [self._current_lines()], crs, overwrite=overwrite)
            return
        driver = format_of(path).driver
        if driver == "GeoJSON" and layer.collection is not None:
            geojson.write_collection(path, layer.collection, self._geojson_features(), overwrite=overwrite)
            return
        if driver == "GeoJSON" and crs:
            if not (code := pyproj.CRS(crs).to_authority()):
                raise OutputError("GeoJSON cannot name this layer's coordinate system. Write a GeoPackage instead.")
            crs = ":".join(code)
        table, options = self._with_ids(_with_distinct_names(self._fields()), driver)
        table = table.append_column(SHAPE_COLUMN, pa.array(self._all_wkb(), pa.binary()))
        written = NewLayer(
            layer.name, table.schema, table.to_batches(), SHAPE_COLUMN, self._geometry_type(driver), crs, options
        )
        write_layer(path, written, overwrite=overwrite)

    def _all_wkb(self) -> list[bytes | None]:
        stored = self.layer.wkb + [None] * len(self.added)
        for row, parts in self.reshaped.items():
            stored[row] = self._wkb(parts, multiple=self._is_multiple(row))
        return stored

    def _current_lines(self) -> FeatureBatch:
        """A program that cannot filter by a field would show a deleted road like any other, so those are left out."""
        stored = np.array(self._all_wkb(), object)
        usable = ~shapely.is_missing(shapely.from_wkb(stored, on_invalid="ignore"))
        kept = usable & ~np.isin(np.arange(len(stored)), self.deleted)
        table = _with_distinct_names(self._fields()).filter(kept)
        columns = {
            name: column.combine_chunks() for name, column in zip(table.column_names, table.columns, strict=True)
        }
        for usual, own in self.labels.items():
            if own in columns and usual not in columns:
                columns[usual] = columns[own]
        return FeatureBatch(stored[kept], columns)

    @cached_property
    def _ids(self) -> list[Any]:
        return self.layer.ids + _new_ids(self.layer.ids, len(self.added))

    @cached_property
    def _keys(self) -> dict[str, list[Any]]:
        """The new rows' values in the fields that tell features apart, which a split-off line must not repeat."""
        fields = self.layer.fields
        keys = {}
        for field in fields.schema:
            if (field.metadata or {}).get(b"GDAL:OGR:unique") == b"true":
                keys[field.name] = [None] * len(self.added)
            if field.name.lower() not in _KEY_NAMES or pa.types.is_nested(field.type):
                continue
            values = fields[field.name].to_pylist()
            given = [value for value in values if value is not None]
            if self.layer.has_ids and values == self.layer.ids:
                keys[field.name] = self._ids[len(values) :]
            elif given and len(set(given)) == len(given):
                numbered = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
                keys[field.name] = _new_ids(given, len(self.added)) if numbered else [None] * len(self.added)
        return keys

    def _geojson_features(self) -> list[geojson.Json]:
        layer = self.layer
        features = layer.geojson_features()
        first_new = len(layer.shapes)
        for k, source in enumerate(self.added):
            blank = dict.fromkeys(layer.fields.column_names)
            properties = blank if source is None else geojson.properties_of(features[source])
            properties |= {name: values[k] for name, values in self._keys.items()}
            identity = {"id": self._ids[first_new + k]} if layer.has_ids else {}
            features.append({"type": "Feature", **identity, "properties": properties})
        for name, texts in self.texts.items():
            before = layer.texts(name)
            before += [None if source is None else before[source] for source in self.added]
            for feature, old, new in zip(features, before, texts, strict=True):
                if new != old:
                    feature["properties"] = geojson.properties_of(feature) | {name: new}
        for row, parts in self.reshaped.items():
            features[row] = geojson.with_geometry(features[row], parts, multiple=self._is_multiple(row))
        return features

    def _fields(self) -> pa.Table:
        """A field that has gaps in its new rows is allowed them."""
        own = self.layer.fields
        schema, columns = [], []
        rows = pa.array([*range(len(self.layer.shapes)), *self.added], pa.int64())
        for field, values in zip(own.schema, own.columns, strict=True):
            if field.name in self.texts:
                field = _widened_for(field, self.texts[field.name])
                column = pa.array(self.texts[field.name], pa.string())
            elif field.name in self._keys:
                keys = values.to_pylist() + self._keys[field.name]
                if pa.types.is_integer(field.type) and _overflows(keys, field.type):
                    field = field.with_type(pa.int64())
                field = _widened_for(field, keys)
                column = pa.array(keys, field.type)
            else:
                column = values.take(rows)
            schema.append(field.with_nullable(field.nullable or column.null_count > 0))
            columns.append(column)
        for name in [name for name in self.texts if name not in own.column_names]:
            schema.append(pa.field(name, pa.string()))
            columns.append(pa.array(self.texts[name], pa.string()))
        return pa.Table.from_arrays(columns, schema=pa.schema(schema))

    def _with_ids(self, table: pa.Table, driver: str) -> tuple[pa.Table, dict[str, str]]:
        """Return the table with the features' ids, and the options that make a format use them."""
        layer, ids = self.layer, self._ids
        numbered = all(type(each) is int and 0 <= each < 2**63 for each in ids) and len(set(ids)) == len(ids)
        name = free_name(layer.id_name if numbered else "id", table.column_names)
        wanted = layer.has_ids or driver == "GPKG"
        if not numbered and driver != "GeoJSON":  # they can only be a field, and one may hold them already
            wanted = not any(table[key].to_pylist() == ids for key in self._keys if key in table.column_names)
        if wanted:
            table = table.add_column(0, name, pa.array(geojson.of_one_type(ids)))
        if driver == "GPKG":
            key = name if numbered else free_name("fid", table.column_names)
            shape_name = free_name(layer.shape_name, table.column_names)
            return table, {"VERSION": "1.2", "FID": key, "GEOMETRY_NAME": shape_name}
        if driver == "GeoJSON":
            options = {"SIGNIFICANT_FIGURES": "17"}
            if wanted:
                options["ID_FIELD"] = name
            return table, options
        if driver == "FlatGeobuf":
            return table, {"SPATIAL_INDEX": "NO"}  # an index would reorder the rows
        return table, {}

    @cached_property
    def _multiple(self) -> np.ndarray:
        return np.asarray(shapely.get_type_id(self.layer.shapes) == shapely.GeometryType.MULTILINESTRING)

    def _is_multiple(self, row: int) -> bool:
        if row < len(self._multiple):
            return bool(self._multiple[row]) or len(self.reshaped[row]) > 1
        return bool(self._multiple.any()) and not self._has_mixed_types

    @cached_property
    def _has_mixed_types(self) -> bool:
        return len(set(shapely.get_type_id(self.layer.shapes).tolist()) - {-1}) > 1

    def _geometry_type(self, driver: str) -> str:
        if self._has_mixed_types and driver != "ESRI Shapefile":
            return "Unknown"
        name = "MultiLineString" if self._multiple.any() else "LineString"
        has_z, has_m = self.layer.dimensions.values()
        if has_m:
            return f"Measured 3D {name}" if has_z else f"Measured {name}"
        return f"{name} Z" if has_z else name

    def _wkb(self, parts: list[np.ndarray], *, multiple: bool) -> bytes:
        """Shapely cannot make a line with measures."""
        offset = _WKB_TYPE_OFFSETS[tuple(self.layer.dimensions.values())]
        lines = [_wkb_header(_WKB_LINE + offset, len(part)) + part.astype("<f8").tobytes() for part in parts]
        if not multiple:
            return lines[0]
        return _wkb_header(_WKB_MULTILINE + offset, len(lines)) + b"".join(lines)


def _wkb_header(geometry_type: int, length: int) -> bytes:
    little_endian = 1
    return struct.pack("<BII", little_endian, geometry_type, length)


def _new_ids(ids: list[Any], wanted: int) -> list[Any]:
    """Return ids that are not among these: the next numbers, or `new-1` and so on where any is text."""
    given = [each for each in ids if each is not None]
    if all(isinstance(each, int | float) for each in given):
        return list(islice(count(max(given, default=0) + 1), wanted))
    taken = set(map(str, given))
    names = (f"new-{number}" for number in count(1))
    return list(islice((name for name in names if name not in taken), wanted))


def _with_distinct_names(table: pa.Table) -> pa.Table:
    """GDAL cannot write two fields whose names differ only in case, so the later one is numbered."""
    names: list[str] = []
    for name in table.column_names:
        repeated = name.lower() in map(str.lower, names)
        names.append(free_name(name, [*names, *table.column_names]) if repeated else name)
    return table.rename_columns(names)


def _overflows(numbers: list[int | None], kind: pa.DataType) -> bool:
    return any(number is not None and number >= 2 ** (kind.bit_width - 1) for number in numbers)


def _widened_for(field: pa.Field, values: Iterable[Any]) -> pa.Field:
    """Return the field without its stated width, if one of these texts is longer."""
    width = int((field.metadata or {}).get(b"GDAL:OGR:width", 0))
    too_long = any(isinstance(text, str) and len(text.encode()) > width for text in values)
    return field.remove_metadata() if too_long else field
