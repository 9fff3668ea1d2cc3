"""The vector formats that can be written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orthoscribe.errors import OutputError
from orthoscribe.files import check_free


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


def format_of(path: Path) -> _Format:
    if path.suffix.lower() not in FORMATS:
        raise OutputError(f"The format of {path} is not known. End its name in one of: {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def check_output(path: Path, *, overwrite: bool) -> None:
    """Refuse an output that could not be written, before any work is spent on it."""
    check_free(path, format_of(path).sidecars, overwrite=overwrite)
