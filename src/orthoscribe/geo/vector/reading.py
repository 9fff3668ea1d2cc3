"""Lines and polygons from the vector files that users have."""

import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from orthoscribe.errors import VectorError
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector.paths import for_reading

VECTOR_SUFFIXES = {".gpkg", ".geojson", ".json", ".shp", ".fgb", ".zip", ".gdb", ".kml", ".gml", ".sqlite"}
GEOJSON_SUFFIXES = (".geojson", ".json")
ShapeKind = Literal["point", "line", "polygon"]
_MOST_VERTICES, _VERTEX_BYTES = 50_000_000, 16
_UNDEFINED_SYSTEM = re.compile(r'\w+\["(GCS_)?Undefined[ _](geographic|Cartesian)[ _]SRS"', re.IGNORECASE)
_SHAPEFILE_ENCODING = "ISO-8859-1"
_DIMENSIONS = {"point": 0, "line": 1, "polygon": 2}
_LAYER_TYPES = {
    "point": ("Point", "Unknown"),
    "line": ("LineString", "Curve", "Unknown"),
    "polygon": ("Polygon", "Surface", "Unknown"),
}


@dataclass(frozen=True)
class Features:
    """The shapes of one kind from a vector file, in that file's coordinate system."""

    shapes: np.ndarray  # valid, flat and of one part each
    ids: np.ndarray  # of the feature that each came from, as QGIS shows them
    crs: str | None

    def on_map_of(self, grid: Grid) -> np.ndarray:
        """Return the shapes in the grid's coordinate system. A vertex that has no place there is not finite."""
        return np.asarray(shapely.transform(self.shapes, reprojection(self.crs, grid.crs)))

    def in_pixels(self, frame: Frame, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the shapes cut to within `margin` pixels of an image, in the frame's pixels, and their ids.

        A shape may come in several parts, each with its id. One that merely touches the margin is left out.
        """
        grid = frame.grid
        box = shapely.box(-margin, -margin, *(frame.size + margin))
        to_file = reprojection(grid.crs, self.crs)
        outline = shapely.transform(box.segmentize(box.length / 64), lambda points: to_file(frame.to_map(points)))
        near = np.flatnonzero(shapely.intersects(self.shapes, outline))
        parts, owners = single_parts(shapely.intersection(self.shapes[near], outline))
        whole = shapely.get_dimensions(parts) == shapely.get_dimensions(self.shapes[near[owners]])
        from_file = reprojection(self.crs, grid.crs)
        return shapely.transform(parts[whole], lambda xy: frame.from_map(from_file(xy))), self.ids[near[owners[whole]]]


def read_features(
    path: Path, grids: Sequence[Grid], kind: ShapeKind, *, layer: str | None = None, option: str = "--layer"
) -> Features:
    """Read the shapes of one kind that are meant for these images. Invalid shapes are mended.

    The file may be empty, but if it has shapes that miss all the images, a `VectorError` says so. With no `grids`, that
    is not checked. `option` is what messages call the way to choose a `layer`.
    """
    features, ids = read_rows(path, grids, kind, layer=layer, option=option)
    return Features(features.shapes, ids[features.ids], features.crs)


def read_rows(
    path: Path, grids: Sequence[Grid], kind: ShapeKind, *, layer: str | None = None, option: str = "--layer"
) -> tuple[Features, np.ndarray]:
    """Read as `read_features` does, with rows of the table from `read_fields` for ids. Also return each row's id."""
    shapes, ids, crs = _read_shapes(path, kind, layer, option)
    signs = axis_signs(shapes, grids)
    if signs[1] < 0:
        shapes = shapely.transform(shapes, lambda points: points * signs)
    parts, owners = single_parts(shapely.make_valid(shapes))
    fitting = shapely.get_dimensions(parts) == _DIMENSIONS[kind]
    if len(parts) and not fitting.any():
        raise VectorError(f"{path} holds no {kind}s, only {parts[0].geom_type} features.")
    features = Features(parts[fitting], owners[fitting], crs)
    if grids and fitting.any():
        _check_overlap(path, features, grids)
    return features, ids


def axis_signs(shapes: np.ndarray, grids: Sequence[Grid]) -> np.ndarray:
    """Return the factors for x and y that lay a file's shapes on these images, and that lead back again.

    They are (1, -1) if no image is georeferenced and most vertices lie below the x axis, where QGIS lays such an
    image. Otherwise they are (1, 1).
    """
    if grids and not any(grid.georeferenced for grid in grids):
        ys = shapely.get_coordinates(shapes)[:, 1]
        if np.sign(ys).sum() < 0:
            return np.array([1, -1])
    return np.array([1, 1])


def _read_shapes(
    path: Path, kind: ShapeKind, layer: str | None, option: str
) -> tuple[np.ndarray, np.ndarray, str | None]:
    """Return each feature's flat shape, its id, and the coordinate system. A damaged file is refused."""
    if not path.exists():
        raise VectorError(f"{path} does not exist.")
    try:
        meta, ids, stored, _ = pyogrio.raw.read(
            for_reading(path), layer=layer_named(path, kind, layer, option), columns=[], force_2d=True, return_fids=True
        )
    except (DataSourceError, DataLayerError) as error:
        raise VectorError(f"{path} is not a vector file, or is damaged: {error}") from error
    lost = sum(map(_has_coordinates, geojson_features(path))) - np.count_nonzero(stored)
    if lost > 0:
        raise VectorError(
            f"{lost} of the features in {path} cannot be read. Check how their types are spelt, and that their "
            "coordinates are numbers."
        )
    if sum(len(wkb) for wkb in stored if wkb) > _VERTEX_BYTES * _MOST_VERTICES:
        raise VectorError(f"{path} has over {_MOST_VERTICES:,} vertices. Clip it to the image, or simplify it.")
    with np.errstate(invalid="ignore"):
        shapes = shapely.from_wkb(stored, on_invalid="fix")
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    # A ring that begins with NaN cannot be closed, and so is not made at all.
    nan = np.float64("nan").tobytes()
    unmade = [row for row in np.flatnonzero(shapely.is_missing(shapes)) if nan in (stored[row] or b"")]
    if broken := [*owners[~np.isfinite(points).all(axis=1)], *unmade]:
        raise VectorError(
            f"Feature {ids[broken[0]]} of {path} has a coordinate that is not a number. Mend or delete it."
        )
    return shapes, ids, stated_crs(meta["crs"])


def _check_overlap(path: Path, features: Features, grids: Sequence[Grid]) -> None:
    """Refuse features that miss all the images."""
    if any(len(features.in_pixels(Frame(grid), 0)[0]) for grid in grids):
        return
    bounds = shapely.total_bounds(features.on_map_of(grids[0]))
    if not np.isfinite(bounds).all():
        raise VectorError(
            f"{path} covers {_extent(shapely.total_bounds(features.shapes))}, which is not on the Earth in "
            f"{features.crs:.40}. Give it the right coordinate system. GeoJSON is in degrees unless it names one."
        )
    raise VectorError(
        f"{path} misses the image: it covers {_extent(bounds)}, and "
        f"the image covers {_extent(np.array(grids[0].bounds))}. Check that it is the right file, and its "
        "coordinate system."
    )


def read_fields(path: Path, layer: str) -> tuple[dict[str, Any], np.ndarray, pa.Table, pa.ChunkedArray]:
    """Return pyogrio's facts about a layer, and every feature's id, its fields with their own types, and its WKB."""
    try:
        with warnings.catch_warnings(action="ignore"):  # that measures are dropped, which Arrow keeps
            source = for_reading(path)
            facts, ids, _, _ = pyogrio.raw.read(source, layer=layer, columns=[], read_geometry=False, return_fids=True)
            # Arrow's reader has to be told how the plain one reads a Shapefile that names no encoding.
            encoding = _SHAPEFILE_ENCODING if facts["encoding"] == _SHAPEFILE_ENCODING else None
            meta, table = pyogrio.raw.read_arrow(source, layer=layer, encoding=encoding, datetime_as_string=True)
        table = _with_codes(table)
        table.validate(full=True)
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise VectorError(
            f"The text in {path} is not in the encoding that the file states. Save it again as UTF-8 or, "
            "for a Shapefile, write its encoding (such as 1252) into a .cpg file of the same name."
        ) from error
    except (DataSourceError, DataLayerError, pa.ArrowException) as error:
        raise VectorError(f"{path} could not be read: {error}") from error
    geometry = meta["geometry_name"] or "wkb_geometry"
    return meta | {"crs": stated_crs(meta["crs"])}, ids, table.drop_columns(geometry), table[geometry]


def read_table(path: Path, grids: Sequence[Grid], kind: ShapeKind, layer: str | None) -> tuple[Features, pa.Table, int]:
    """Return the shapes, a row of fields for each feature that has a shape, and how many features have none.

    A primary key to which the user gave a name of their own is the first field.
    """
    features = read_features(path, grids, kind, layer=layer)
    meta, ids, fields, _ = read_fields(path, layer_named(path, kind, layer, "--layer"))
    if (key := meta["fid_column"]) not in ("", "fid", "OGC_FID", *fields.column_names):
        fields = fields.add_column(0, key, pa.array(ids))
    has_shape = np.isin(ids, features.ids)
    return features, fields.filter(has_shape), int((~has_shape).sum())


def geojson_features(path: Path) -> list[dict[str, Any]]:
    """Return a GeoJSON file's features as they are written, since GDAL skips a faulty one without a word.

    The list is empty for another format, and for JSON that only GDAL can parse.
    """
    if path.suffix.lower() in GEOJSON_SUFFIXES:
        with suppress(ValueError, LookupError, TypeError):
            return [each for each in json.loads(path.read_bytes())["features"] if isinstance(each, dict)]
    return []


def is_folder(path: Path) -> bool:
    """Return whether the path is a folder of files. A File Geodatabase is not: it counts as one file."""
    return path.is_dir() and path.suffix.lower() != ".gdb"


def kind_in(path: Path) -> ShapeKind:
    """Return "polygon" if the file has a layer of polygons, and otherwise "line", also if it cannot be read."""
    try:
        polygons = read_features(path, [], "polygon").shapes
    except VectorError:
        return "line"
    if len(polygons):
        return "polygon"
    _, declared_type = pyogrio.list_layers(for_reading(path))[0]
    return "polygon" if "Polygon" in declared_type else "line"


def holds_points(path: Path, layer: str | None) -> bool:
    """Return whether that layer holds points. With no `layer`, whether all layers do, or one is a drawn sample."""
    if path.suffix.lower() not in VECTOR_SUFFIXES:
        return False
    is_sample = {}  # by the name of each layer of points
    for name in layers_of(path, "point"):
        with suppress(DataSourceError, DataLayerError):
            meta, _, first, _ = pyogrio.raw.read(for_reading(path), layer=name, max_features=1, force_2d=True)
            if "Point" in meta["geometry_type"] or _has_point(first):
                is_sample[name] = "draw" in map(str.lower, meta["fields"])
    if layer:
        return layer in is_sample
    others = {*layers_of(path, "polygon"), *layers_of(path, "line")} - is_sample.keys()
    return bool(is_sample) and (not others or any(is_sample.values()))


def _has_point(wkb: np.ndarray) -> bool:
    return _DIMENSIONS["point"] in shapely.get_dimensions(shapely.from_wkb(wkb, on_invalid="ignore"))


def stated_crs(crs: str | None) -> str | None:
    """GDAL makes up a system for a GeoPackage's srs_id of 0 or -1, which the standard keeps for layers with none."""
    return None if crs and _UNDEFINED_SYSTEM.match(crs) else crs


def _with_codes(table: pa.Table) -> pa.Table:
    """GDAL gives a field with a coded domain as a dictionary of descriptions, whose indices are the stored codes."""
    for number, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            codes = pa.chunked_array([chunk.indices for chunk in table.column(number).chunks], field.type.index_type)
            table = table.set_column(number, pa.field(field.name, codes.type, field.nullable), codes)
    return table


def _has_coordinates(feature: dict[str, Any]) -> bool:
    geometry = feature.get("geometry")
    return isinstance(geometry, dict) and bool(geometry.get("coordinates"))


def layers_of(path: Path, kind: ShapeKind) -> list[str]:
    """Return the names of the layers that may hold this kind of shape. A file that cannot be read has none."""
    try:
        listed = pyogrio.list_layers(for_reading(path))
    except DataSourceError:
        return []
    return [name for name, held in listed if held and any(word in held for word in _LAYER_TYPES[kind])]


def layer_named(path: Path, kind: ShapeKind, wanted: str | None, option: str) -> str:
    """Return the `wanted` layer's name or, if that is None, the name of the only layer of this kind.

    Otherwise a `VectorError` lists the layers, and tells the user to choose one with `option`.
    """
    layers: dict[str, str] = {name: held for name, held in pyogrio.list_layers(for_reading(path)) if held}
    fitting = layers_of(path, kind)
    if wanted in layers:
        return wanted
    if wanted is None and len(fitting) == 1:
        return fitting[0]
    listing = ", ".join(f"'{name}' ({held})" for name, held in layers.items()) or "none with geometry"
    if wanted is None and not fitting:
        raise VectorError(f"{path} holds no {kind}s. Its layers: {listing}.")
    problem = f"several layers of {kind}s" if wanted is None else f"no layer '{wanted}'"
    raise VectorError(f"{path} has {problem}. Choose one with {option}: {listing}.")


def single_parts(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shapes' single parts that are not empty, and the index of the shape that each is from."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, inner = shapely.get_parts(parts, return_index=True)
        owners = owners[inner]
    return parts[~shapely.is_empty(parts)], owners[~shapely.is_empty(parts)]


def _extent(bounds: np.ndarray) -> str:
    return "x {:.8g} to {:.8g}, y {:.8g} to {:.8g}".format(*bounds[[0, 2, 1, 3]])
