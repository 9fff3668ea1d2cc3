"""Vector files that open in QGIS, written whole or not at all."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyproj
import shapely

from orthoscribe.errors import OutputError
from orthoscribe.geo.vector.files import NewLayer, write_layer
from orthoscribe.geo.vector.formats import format_of
from orthoscribe.geo.vector.round_trip import reversible_reprojection

_WGS84 = "EPSG:4326"
_SHAPE = "orthoscribe:shape"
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
        return pa.record_batch({**columns, _SHAPE: pa.array(self.wkb, pa.binary())})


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
    path: Path, parts: Iterable[FeatureBatch], kind: GeometryType, crs: str | None, *, overwrite: bool = False
) -> int:
    """Write as `write_shapes` does, holding one part at a time, and return how many features there were.

    There must be at least one part, and all must have the same fields.
    """
    check_crs(path, crs)
    file_format = format_of(path)
    if file_format.driver == "GeoJSON" and crs:
        parts, crs = _in_wgs84(parts, crs), _WGS84
    options = dict(file_format.options)
    if not crs:
        options.pop("RFC7946", None)  # which would demand WGS 84
    batches = (rows.batch() for rows in parts)
    first = next(batches)
    layer = NewLayer(path.stem, first.schema, chain([first], batches), _SHAPE, kind, crs, options)
    return write_layer(path, layer, overwrite=overwrite)


def check_crs(path: Path, crs: str | None) -> None:
    """Refuse a coordinate system that the format of `path` cannot be written from."""
    if format_of(path).driver == "GeoJSON" and crs and pyproj.CRS(crs).geodetic_crs is None:
        raise OutputError(
            f"GeoJSON demands WGS 84, and {pyproj.CRS(crs).name} is a local system. Write a .gpkg instead."
        )


def _in_wgs84(parts: Iterable[FeatureBatch], crs: str) -> Iterable[FeatureBatch]:
    """By the datum shift that reading undoes. GDAL may choose another one, which is up to metres apart."""
    to_degrees = reversible_reprojection(crs, _WGS84)
    for rows in parts:
        shapes = shapely.transform(shapely.from_wkb(rows.wkb), to_degrees)
        if not np.isfinite(shapely.get_coordinates(shapes)).all():
            raise OutputError("GeoJSON demands WGS 84, and some of these coordinates are not on the Earth.")
        yield rows._replace(wkb=shapely.to_wkb(shapes))
