"""A user's layer of lines, held as it was read, so that it can be written again with all that was not changed."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import VectorError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector.arrow_bytes import table_from_bytes, table_to_bytes
from orthoscribe.geo.vector.reading import GEOJSON_SUFFIXES, layer_named, read_features, read_fields
from orthoscribe.geo.vector.revising import geojson

_ID, _SHAPE, _FEATURE = "orthoscribe id", "orthoscribe shape", "orthoscribe feature"


@dataclass(frozen=True)
class Layer:
    """A layer's features and what its file said of them. It can be kept in a project as bytes."""

    table: pa.Table  # its fields, then each feature's number, its WKB and, with a `collection`, its JSON
    name: str
    suffix: str  # of its file
    crs: str | None
    id_name: str  # of the id column, in formats that name it
    shape_name: str  # of the geometry column, likewise
    has_ids: bool  # whether its file states them, and does not just count its rows
    collection: geojson.Json | None = None  # the members of a GeoJSON file, but for its features and extent

    @classmethod
    def read(cls, path: Path, grid: Grid, layer: str | None = None) -> Self:
        """Read a layer of lines, some of which must lie on this image. A layer with curves raises a `VectorError`."""
        if not len(read_features(path, [grid], "line", layer=layer, option="the layer's name").shapes):
            raise VectorError(f"{path} holds no lines.")
        name = layer_named(path, "line", layer, "the layer's name")
        meta, ids, table, stored = read_fields(path, name)
        has_ids = not np.array_equal(ids, np.arange(len(ids)))
        id_name = meta["fid_column"] if meta["fid_column"] not in ("", "OGC_FID") else "fid"  # GDAL swallows that name
        collection, features = geojson.read_collection(path)
        if features:
            table, stored = geojson.read_table_of(features)
            ids, id_name = np.arange(len(features)), "fid"
            has_ids = any(feature.get("id") is not None for feature in features)
        columns = {_ID: pa.array(ids, pa.int64()), _SHAPE: pa.array(stored.to_pylist(), pa.binary())}
        if features:
            columns[_FEATURE] = pa.array(map(json.dumps, features), pa.large_string())
        schema = pa.schema([*table.schema, *(pa.field(key, column.type) for key, column in columns.items())])
        table = pa.Table.from_arrays([*table.columns, *columns.values()], schema=schema)
        shape_name = meta["geometry_name"] or "geom"
        found = cls(table, name, path.suffix.lower(), meta["crs"], id_name, shape_name, has_ids, collection)
        try:
            found.shapes  # noqa: B018
        except NotImplementedError as error:
            raise VectorError(f"{path} has curves, which cannot be kept. Convert them to straight segments.") from error
        return found

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Return the layer that `to_bytes` saved."""
        table, facts = table_from_bytes(content)
        return cls(table, **facts)

    def to_bytes(self) -> bytes:
        """Return the whole layer as an Arrow file."""
        facts = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "table"}
        return table_to_bytes(self.table, facts)

    @cached_property
    def fields(self) -> pa.Table:
        """The user's own columns."""
        return self.table.drop_columns([name for name in (_ID, _SHAPE, _FEATURE) if name in self.table.column_names])

    @cached_property
    def ids(self) -> list[Any]:
        """Each feature's id, or its row where the file has none. In GeoJSON, some may be text, alike or None."""
        if self.collection is not None and self.has_ids:
            return [feature.get("id") for feature in self.geojson_features()]
        numbers = list(self.table[_ID].to_pylist())
        # Where GDAL alone has read a GeoJSON file, ids that are not numbers have become a field.
        as_field = self.has_ids and self.suffix in GEOJSON_SUFFIXES and numbers == list(range(len(numbers)))
        return self.texts("id") if as_field and self.text_field("id") == "id" else numbers

    @property
    def wkb(self) -> list[bytes | None]:
        """Each feature's geometry, as it was read."""
        return list(self.table[_SHAPE].to_pylist())

    @cached_property
    def shapes(self) -> np.ndarray:
        """Each feature's geometry, or None where it has none that can be used."""
        return np.asarray(shapely.from_wkb(self.table[_SHAPE].to_numpy(), on_invalid="ignore"))

    @cached_property
    def dimensions(self) -> dict[str, bool]:
        """Whether any feature has heights, and whether any has measures, as keywords for `shapely.get_coordinates`."""
        return {
            "include_z": bool(shapely.has_z(self.shapes).any()),
            "include_m": bool(shapely.has_m(self.shapes).any()),
        }

    def geojson_features(self) -> list[geojson.Json]:
        """Return fresh copies of the features as they were written. Only a layer with a `collection` has them."""
        return [json.loads(text) for text in self.table[_FEATURE].to_pylist()]

    def text_field(self, *names: str) -> str | None:
        """Return the first of these lower-case names that is a text field's, in any case, as the layer spells it."""
        spelt = [field.name for field in self.fields.schema if pa.types.is_string(field.type)]
        # Of `name` and `Name`, GeoJSON's first counts. Projects that hold no `collection` were begun on the last.
        texts = {name.lower(): name for name in (spelt if self.collection is None else reversed(spelt))}
        return next((texts[name] for name in names if name in texts), None)

    def texts(self, field: str | None) -> list[str | None]:
        """Return each feature's value in a field. All are None if there is no such field."""
        return list(self.table[field].to_pylist()) if field in self.table.column_names else [None] * len(self.table)


def free_name(name: str, taken: Iterable[str]) -> str:
    """Return the name or, if it is taken in any case, the first of `name_1`, `name_2` and so on that is not."""
    used = {each.lower() for each in taken}
    if name.lower() not in used:
        return name
    numbered = (f"{name}_{number}" for number in count(1))
    return next(each for each in numbered if each.lower() not in used)
