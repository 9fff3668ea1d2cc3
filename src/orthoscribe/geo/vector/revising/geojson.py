"""A GeoJSON layer as its file has it.

GDAL takes a feature's `id` and a property of that name for one thing, merges names that differ only in case, and gives
each property one type. So it is shown only a copy with plain names, and the features are kept as they are written.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio

from orthoscribe.files import check_free, drafted_with_sidecars, writing_to
from orthoscribe.geo.vector.paths import for_reading
from orthoscribe.geo.vector.reading import geojson_features, read_fields

Json = dict[str, Any]


def read_collection(path: Path) -> tuple[Json | None, list[Json]]:
    """Return a FeatureCollection's members other than its features and extent, and its features.

    Any other file gives None and no features. That includes Esri's JSON, and JSON that only GDAL can parse.
    """
    features = geojson_features(path)
    if not features or pyogrio.read_info(for_reading(path))["driver"] != "GeoJSON":
        return None, []
    members = json.loads(path.read_bytes())
    return {key: value for key, value in members.items() if key not in ("features", "bbox")}, features


def read_table_of(features: list[Json]) -> tuple[pa.Table, pa.ChunkedArray]:
    """Return the features' properties as a table, under their own names, and their WKB."""
    rows = [properties_of(feature) for feature in features]
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {f"field{k}": of_one_type([row.get(name) for row in rows]) for k, name in enumerate(names)}
    plain = [
        {
            "type": "Feature",
            "properties": {key: values[row] for key, values in columns.items()},
            "geometry": feature.get("geometry"),
        }
        for row, feature in enumerate(features)
    ]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "plain.geojson")
        copy.write_bytes(_encoded({"type": "FeatureCollection", "features": plain}))
        _, _, table, shapes = read_fields(copy, copy.stem)
    return table.select(list(columns)).rename_columns(names), shapes


def properties_of(feature: Json) -> Json:
    """Return a feature's properties, which are empty where the file has null."""
    return dict(feature["properties"]) if isinstance(feature.get("properties"), dict) else {}


def of_one_type(values: list[Any]) -> list[Any]:
    """Return JSON values that fit one field: as they are if all are numbers or all are booleans, and else as text."""
    kinds = {type(value) for value in values if value is not None}
    too_large = any(isinstance(value, int) and abs(value) >= 2**63 for value in values)
    if (kinds <= {int, float} and not too_large) or kinds == {bool}:
        return values
    return [each if each is None or isinstance(each, str) else _encoded(each).decode() for each in values]


def with_geometry(feature: Json, parts: list[np.ndarray], *, multiple: bool) -> Json:
    """Return the feature with these lines, each (N, 2) or wider, and without the `bbox` of its former ones."""
    # A flat line in a layer with heights has NaN for them, which JSON does not allow.
    lines = [part[:, ~np.isnan(part).any(axis=0)].tolist() for part in parts]
    geometry = {"type": "MultiLineString" if multiple else "LineString", "coordinates": lines if multiple else lines[0]}
    return {key: value for key, value in feature.items() if key != "bbox"} | {"geometry": geometry}


def write_collection(path: Path, members: Json, features: list[Json], *, overwrite: bool) -> None:
    """Write a FeatureCollection that has these other `members`, whole or not at all."""
    check_free(path, (), overwrite=overwrite)
    with writing_to(path), drafted_with_sidecars(path, ()) as draft:
        draft.write_bytes(_encoded(members | {"features": features}))


def _encoded(content: Any) -> bytes:
    return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace")
