"""The vector formats that can be written."""

import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orthoscribe.errors import OutputError

_RESERVED = ("gpkg", "sqlite_", "rtree_", "ogr_empty_table", "layer_styles")


@dataclass(frozen=True)
class _Format:
    driver: str
    options: Mapping[str, str] = field(default_factory=dict)
    sidecars: tuple[str, ...] = ()  # endings of the files that would describe an older file of that name


FORMATS = {
    # Older releases of QGIS warn about version 1.4, GDAL's default.
    ".gpkg": _Format("GPKG", {"VERSION": "1.2"}, (".gpkg-wal", ".gpkg-shm")),
    ".geojson": _Format("GeoJSON", {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}),
    ".shp": _Format("ESRI Shapefile", sidecars=(".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx")),
    ".fgb": _Format("FlatGeobuf"),
}
# These hold lines only, and are written without GDAL.
EXCHANGE_FORMATS = {".osm": "OSM XML", ".kml": "KML", ".dxf": "DXF"}
_IN_WGS84 = (".geojson", ".osm", ".kml")


def is_exchange(path: Path) -> bool:
    """Return whether a path's suffix names OSM XML, KML or DXF."""
    return path.suffix.lower() in EXCHANGE_FORMATS


def needs_wgs84(path: Path) -> bool:
    """Return whether the format of a path demands longitude and latitude."""
    return path.suffix.lower() in _IN_WGS84


def format_name(path: Path) -> str:
    """Return what messages call the format of a path."""
    return EXCHANGE_FORMATS.get(path.suffix.lower()) or format_of(path).driver


def check_line_format(path: Path) -> None:
    """Raise an `OutputError` unless a path's suffix names a format in which lines can be written."""
    if path.suffix.lower() not in FORMATS and not is_exchange(path):
        raise _unknown_format(path, [*FORMATS, *EXCHANGE_FORMATS])


def format_of(path: Path) -> _Format:
    """Return the format that a path's suffix names, in any case. An unknown one raises an `OutputError`."""
    if path.suffix.lower() not in FORMATS:
        raise _unknown_format(path, FORMATS)
    return FORMATS[path.suffix.lower()]


def _unknown_format(path: Path, suffixes: Iterable[str]) -> OutputError:
    problem = "is only for roads" if is_exchange(path) else "is not known"
    return OutputError(f"The format of {path} {problem}. End its name in one of: {', '.join(suffixes)}.")


def layer_name(wanted: str, path: Path) -> str:
    """Return the name that a layer gets in this file: the `wanted` one, as far as the format allows.

    In a GeoPackage it may not begin with punctuation, or like the format's own tables.
    """
    if path.suffix.lower() != ".gpkg":
        return wanted
    name = wanted.lstrip(string.punctuation.replace("_", ""))
    return name if name and not name.lower().startswith(_RESERVED) else "features"
