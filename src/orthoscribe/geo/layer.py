"""A user's layer of lines, held as it was read, so that it can be written again with all that was not changed."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import OutputError, VectorError
from orthoscribe.geo.arrow_bytes import packed, unpacked
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector_files import NewLayer, write_layer
from orthoscribe.geo.vector_formats import format_of
from orthoscribe.geo.vector_reading import GEOJSON_SUFFIXES, geojson_features, layer_named, read_features, read_fields

_ID, _SHAPE = "orthoscribe id", "orthoscribe shape"


@dataclass(frozen=True)
class Layer:
    table: pa.Table  # its fields, then each feature's id and WKB
    name: str
    suffix: str  # of its file
    crs: str | None
    id_name: str  # of the id column, in formats that name it
    shape_name: str  # of the geometry column, likewise
    has_ids: bool  # whether its file states them, and does not just count its rows

    @classmethod
    def read(cls, path: Path, grid: Grid, layer: str | None = None) -> Self:
        """It must have lines on this image."""
        if not len(read_features(path, [grid], "line", layer=layer, option="the layer's name").shapes):
            raise VectorError(f"{path} holds no lines.")
        name = layer_named(path, "line", layer, "the layer's name")
        meta, ids, table, stored = read_fields(path, name)
        has_ids = not np.array_equal(ids, np.arange(len(ids)))
        has_ids |= any("id" in each for each in geojson_features(path)[:1])  # GDAL does not say whose they are
        shapes = pa.array(stored.to_pylist(), pa.binary())
        table = table.append_column(_ID, pa.array(ids, pa.int64())).append_column(_SHAPE, shapes)
        id_name = meta["fid_column"] if meta["fid_column"] not in ("", "OGC_FID") else "fid"  # GDAL swallows that name
        found = cls(table, name, path.suffix.lower(), meta["crs"], id_name, meta["geometry_name"] or "geom", has_ids)
        try:
            found.shapes  # noqa: B018
        except NotImplementedError as error:
            raise VectorError(f"{path} has curves, which cannot be kept. Convert them to straight segments.") from error
        return found

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        table, facts = unpacked(content)
        return cls(table, **facts)

    def to_bytes(self) -> bytes:
        return packed(self.table, {each.name: getattr(self, each.name) for each in fields(self)[1:]})

    @cached_property
    def shapes(self) -> np.ndarray:
        """For each feature; None where it has no geometry that can be used."""
        return np.asarray(shapely.from_wkb(self.table[_SHAPE].to_numpy(), on_invalid="ignore"))

    @cached_property
    def dimensions(self) -> dict[str, bool]:
        """As `shapely.get_coordinates` takes them."""
        return {
            "include_z": bool(shapely.has_z(self.shapes).any()),
            "include_m": bool(shapely.has_m(self.shapes).any()),
        }

    def text_field(self, *names: str) -> str | None:
        """The first of these that it has, in any case."""
        texts = {field.name.lower(): field.name for field in self.table.schema if pa.types.is_string(field.type)}
        return next((texts[name] for name in names if name in texts), None)

    def texts(self, field: str | None) -> list[str | None]:
        return list(self.table[field].to_pylist()) if field in self.table.column_names else [None] * len(self.table)

    def free_name(self, name: str) -> str:
        taken = {each.lower() for each in self.table.column_names}
        return next(
            each for each in (name, *(f"{name}_{k}" for k in range(1, len(taken) + 2))) if each.lower() not in taken
        )

    def write(
        self,
        path: Path,
        added: Sequence[int | None],
        reshaped: dict[int, list[np.ndarray]],
        texts: dict[str, list[str | None]],
        *,
        overwrite: bool,
    ) -> None:
        """Its features in their order, then a new one for each of `added`, with the fields of that row or with none.

        `reshaped` has the parts of each row whose geometry is new. `texts` are whole columns, to replace or to add.
        """
        driver, count = format_of(path).driver, len(self.table)
        if driver == "GeoJSON" and self.crs and "[" in self.crs:
            raise OutputError("GeoJSON cannot name this layer's coordinate system. Write a GeoPackage instead.")
        multiple = shapely.get_type_id(self.shapes) == shapely.GeometryType.MULTILINESTRING
        stored = self.table[_SHAPE].to_pylist() + [None] * len(added)
        for row, parts in reshaped.items():
            stored[row] = self._wkb(parts, multiple=bool(multiple[row] if row < count else multiple.all()))
        table, options = self._with_ids(self._fields(added, texts), driver)
        table = table.append_column(_SHAPE, pa.array(stored, pa.binary()))
        kind = self._geometry_type(multiple, driver)
        layer = NewLayer(self.name, table.schema, table.to_batches(), _SHAPE, kind, self.crs, options)
        write_layer(path, layer, overwrite=overwrite)

    @property
    def _text_ids(self) -> str | None:
        """GDAL reads GeoJSON's ids as a field, where they are not numbers."""
        return self.text_field("id") if self.has_ids and self.suffix in GEOJSON_SUFFIXES else None

    def _fields(self, added: Sequence[int | None], texts: dict[str, list[str | None]]) -> pa.Table:
        """A new row has no value in a field that must be unique, and a field that then has gaps is allowed them."""
        own, schema, columns = list(range(len(self.table))), [], []
        for field in self.table.drop_columns([_ID, _SHAPE]).schema:
            unique = field.name == self._text_ids or (field.metadata or {}).get(b"GDAL:OGR:unique") == b"true"
            rows = pa.array([*own, *([None] * len(added) if unique else added)], pa.int64())
            column = (
                pa.array(texts[field.name], pa.string()) if field.name in texts else self.table[field.name].take(rows)
            )
            field = _unsized(field, texts[field.name]) if field.name in texts else field
            schema.append(field.with_nullable(field.nullable or column.null_count > 0))
            columns.append(column)
        for name in [name for name in texts if name not in self.table.column_names]:
            schema.append(pa.field(name, pa.string()))
            columns.append(pa.array(texts[name], pa.string()))
        return pa.Table.from_arrays(columns, schema=pa.schema(schema))

    def _with_ids(self, table: pa.Table, driver: str) -> tuple[pa.Table, dict[str, Any]]:
        """Also the options that make a format use them."""
        ids, name = self.table[_ID].to_numpy(), self._text_ids
        if driver == "GPKG" or (self.has_ids and not name):
            name, new = self.free_name(self.id_name), ids.max() + 1 + np.arange(len(table) - len(ids))
            table = table.add_column(0, name, pa.array(np.append(ids, new)))
        options: dict[str, dict[str, Any]] = {
            "GPKG": {"VERSION": "1.2", "FID": name, "GEOMETRY_NAME": self.free_name(self.shape_name)},
            "GeoJSON": {"SIGNIFICANT_FIGURES": "17"} | ({"ID_FIELD": name} if name else {}),
            "FlatGeobuf": {"SPATIAL_INDEX": "NO"},  # which would put the rows in another order
        }
        return table, options.get(driver, {})

    def _geometry_type(self, multiple: np.ndarray, driver: str) -> str:
        kinds = set(shapely.get_type_id(self.shapes).tolist()) - {-1}
        if len(kinds) > 1 and driver != "ESRI Shapefile":
            return "Unknown"
        name, (z, m) = "MultiLineString" if multiple.any() else "LineString", self.dimensions.values()
        return f"Measured {'3D ' * z}{name}" if m else name + " Z" * z

    def _wkb(self, parts: list[np.ndarray], *, multiple: bool) -> bytes:
        """Shapely cannot make a line with measures."""
        z, m = self.dimensions.values()
        more = 1000 * z + 2000 * m
        lines = [struct.pack("<BII", 1, 2 + more, len(part)) + part.astype("<f8").tobytes() for part in parts]
        return (
            struct.pack("<BII", 1, 5 + more, len(lines)) + b"".join(lines) if multiple or len(lines) > 1 else lines[0]
        )


def _unsized(field: pa.Field, values: list[str | None]) -> pa.Field:
    """Without its stated width, if a new text is longer."""
    width = int((field.metadata or {}).get(b"GDAL:OGR:width", 0))
    return field.remove_metadata() if any(len((text or "").encode()) > width for text in values) else field
