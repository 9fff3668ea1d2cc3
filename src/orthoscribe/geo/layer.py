"""A user's layer of lines, held as it was read, so that it can be written again with all that was not changed."""

import json
import struct
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.errors import VectorError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.vector_reading import layer_named, read_features
from orthoscribe.geo.vector_writing import drafted_vectors, format_of

_ID, _SHAPE, _FACTS = "orthoscribe id", "orthoscribe shape", b"orthoscribe"


@dataclass(frozen=True)
class Layer:
    table: pa.Table  # its fields, then each feature's id and WKB
    name: str
    suffix: str  # of its file
    crs: str | None
    id_name: str  # of the id column, in formats that name it

    @classmethod
    def read(cls, path: Path, grid: Grid, layer: str | None = None) -> Self:
        """It must have lines on this image."""
        if not len(read_features(path, [grid], "line", layer=layer, option="the layer's name").shapes):
            raise VectorError(f"{path} holds no lines.")
        place, name = path.absolute(), layer_named(path, "line", layer, "the layer's name")
        try:
            with warnings.catch_warnings(action="ignore"):  # that measures are dropped, which Arrow keeps
                meta, table = pyogrio.raw.read_arrow(place, layer=name, datetime_as_string=True)
                ids = pyogrio.raw.read(place, layer=name, columns=[], read_geometry=False, return_fids=True)[1]
        except (DataSourceError, DataLayerError, pa.ArrowException) as error:
            raise VectorError(f"{path} could not be read: {error}") from error
        geometry = meta["geometry_name"] or "wkb_geometry"
        shapes = pa.array(table[geometry].to_pylist(), pa.binary())
        table = table.drop_columns(geometry).append_column(_ID, pa.array(ids, pa.int64())).append_column(_SHAPE, shapes)
        found = cls(table, name, path.suffix.lower(), meta["crs"], meta["fid_column"] or "fid")
        try:
            found.shapes  # noqa: B018
        except NotImplementedError as error:
            raise VectorError(f"{path} has curves, which cannot be kept. Convert them to straight segments.") from error
        return found

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        table = pa.ipc.open_file(content).read_all()
        return cls(table.replace_schema_metadata(), **json.loads(table.schema.metadata[_FACTS]))

    def to_bytes(self) -> bytes:
        facts = {"name": self.name, "suffix": self.suffix, "crs": self.crs, "id_name": self.id_name}
        table, sink = self.table.replace_schema_metadata({_FACTS: json.dumps(facts)}), pa.BufferOutputStream()
        with pa.ipc.new_file(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write(table)
        return bytes(sink.getvalue())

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
        ids = self.table[_ID].to_numpy()
        table = self.table.take(pa.array([*range(len(ids)), *added], pa.int64()))
        multiple = shapely.get_type_id(self.shapes) == shapely.GeometryType.MULTILINESTRING
        stored = table[_SHAPE].to_pylist()
        for row, parts in reshaped.items():
            stored[row] = self._wkb(parts, multiple=bool(multiple[row] if row < len(ids) else multiple.all()))
        table = table.drop_columns([_ID, _SHAPE])
        for name, values in texts.items():
            column, place = pa.array(values, pa.string()), table.schema.get_field_index(name)
            table = (
                table.append_column(name, column)
                if place < 0
                else table.set_column(place, _unsized(table.field(place), values), column)
            )

        driver, id_name = format_of(path).driver, self.free_name(self.id_name)
        options: dict[str, Any] = {"FlatGeobuf": {"SPATIAL_INDEX": "NO"}, "GeoJSON": {"SIGNIFICANT_FIGURES": "17"}}.get(
            driver, {}
        )
        # Where ids only count the rows, every format but this one gives them again by itself.
        if driver == "GPKG" or not np.array_equal(ids, np.arange(len(ids))):
            table = table.add_column(0, id_name, pa.array(np.append(ids, ids.max() + 1 + np.arange(len(added)))))
            options |= {"GPKG": {"FID": id_name, "VERSION": "1.2"}, "GeoJSON": {"ID_FIELD": id_name}}.get(driver, {})
        columns = {name: table[name].to_numpy() for name in table.column_names} if driver == "ESRI Shapefile" else {}
        with drafted_vectors(path, columns, overwrite=overwrite) as draft:
            pyogrio.write_arrow(
                table.append_column(_SHAPE, pa.array(stored, pa.binary())),
                draft,
                layer=self.name,
                driver=driver,
                geometry_name=_SHAPE,
                geometry_type=self._geometry_type(multiple, driver),
                crs=self.crs,
                **options,
            )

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
