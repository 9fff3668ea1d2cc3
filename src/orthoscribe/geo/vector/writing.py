"""Vector files that open in QGIS, written whole or not at all."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyproj
import shapely

from orthoscribe.errors import OutputError
from orthoscribe.geo.vector.files import NewLayer, write_layer
from orthoscribe.geo.vector.formats import format_name, format_of, is_exchange, needs_wgs84
from orthoscribe.geo.vector.round_trip import reversible_reprojection
from orthoscribe.geo.vector.styles import Style

_WGS84 = "EPSG:4326"
SHAPE_COLUMN = "orthoscribe:shape"
GeometryType = Literal["Point", "LineString", "Polygon", "MultiPolygon"]


class FeatureBatch(NamedTuple):
    """Features in a form that is quick to pass between processes."""

    wkb: np.ndarray
    attributes: Mapping[str, np.ndarray | pa.Array]  # NaN and None are written as null

    def batch(self) -> pa.RecordBatch:
        """Return the features as an Arrow batch, with their WKB in the last column."""
        columns = {
            name: values
            if isinstance(values, pa.Array)
            else pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
            for name, values in self.attributes.items()
        }
        return pa.record_batch({**columns, SHAPE_COLUMN: pa.array(self.wkb, pa.binary())})


def write_shapes(
    path: Path,
    shapes: np.ndarray,
    kind: GeometryType,
    attributes: Mapping[str, np.ndarray],
    crs: str | None,
    *,
    overwrite: bool = False,
) -> None:
    """Write shapes, and a value of each attribute for each, in the format that the suffix names.

    GeoJSON is turned to WGS 84 where `crs` is known. The file appears only once it is whole.
    """
    write_batches(path, [FeatureBatch(shapely.to_wkb(shapes), attributes)], kind, crs, overwrite=overwrite)


def write_batches(
    path: Path,
    parts: Iterable[FeatureBatch],
    kind: GeometryType,
    crs: str | None,
    *,
    overwrite: bool = False,
    style: Style | None = None,
) -> int:
    """Write as `write_shapes` does, holding one part at a time, and return how many features there were.

    There must be at least one part, and all must have the same fields. Only a GeoPackage keeps a `style`.
    """
    layer = replace(new_layer(path, parts, kind, crs), qml=style.qml(kind) if style else None)
    return write_layer(path, layer, overwrite=overwrite)


def new_layer(path: Path, parts: Iterable[FeatureBatch], kind: GeometryType, crs: str | None) -> NewLayer:
    """Return the layer that is named after a file, as that file's format wants it. Only the first part is read."""
    options = dict(format_of(path).options)
    check_crs(path, crs)
    if needs_wgs84(path) and crs:
        parts, crs = in_wgs84(parts, crs, path), _WGS84
    if not crs:
        options.pop("RFC7946", None)  # which would demand WGS 84
    batches = (rows.batch() for rows in parts)
    first = next(batches)
    return NewLayer(path.stem, first.schema, chain([first], batches), SHAPE_COLUMN, kind, crs, options)


def check_crs(path: Path, crs: str | None) -> None:
    """Refuse a coordinate system that the format of `path` cannot be written from."""
    demand = f"{format_name(path)} demands WGS 84"
    if needs_wgs84(path) and crs and pyproj.CRS(crs).geodetic_crs is None:
        raise OutputError(f"{demand}, and {pyproj.CRS(crs).name} is a local system. Write a .gpkg instead.")
    if needs_wgs84(path) and is_exchange(path) and not crs:
        raise OutputError(f"{demand}, and the image has no coordinate system. Write a .gpkg or a .dxf instead.")


def in_wgs84(parts: Iterable[FeatureBatch], crs: str, path: Path) -> Iterator[FeatureBatch]:
    """Yield the features in longitude and latitude, for the file at `path`.

    The datum shift is the one that reading undoes. GDAL may choose another one, which is up to metres apart.
    """
    to_degrees = reversible_reprojection(crs, _WGS84)
    for rows in parts:
        shapes = shapely.transform(shapely.from_wkb(rows.wkb), to_degrees)
        if not np.isfinite(shapely.get_coordinates(shapes)).all():
            raise OutputError(
                f"{format_name(path)} demands WGS 84, and some of these coordinates are not on the Earth."
            )
        yield rows._replace(wkb=shapely.to_wkb(shapes))
