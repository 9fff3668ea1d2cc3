"""What a Shapefile can hold, and whether one is whole."""

import struct
from pathlib import Path

import pyarrow as pa

from orthoscribe.errors import OutputError

_NAME_BYTES, _TEXT_BYTES = 10, 254
_HEADER_BYTES, _INDEX_ENTRY_BYTES = 100, 8


def check_limits(fields: pa.Table | pa.RecordBatch) -> None:
    """Refuse fields whose names or text a Shapefile would cut short."""
    for name, values in zip(fields.column_names, fields.columns, strict=True):
        too_long = any(isinstance(text, str) and len(text.encode()) > _TEXT_BYTES for text in values.to_pylist())
        if too_long or len(name.encode()) > _NAME_BYTES:
            raise OutputError(
                f"A Shapefile would cut the field '{name}' short: it allows {_NAME_BYTES} bytes for a "
                f"field's name and {_TEXT_BYTES} for its text. Write a GeoPackage (.gpkg) instead."
            )


def is_whole(path: Path, count: int) -> bool:
    """Return whether each part of a Shapefile of `count` features is as long as it should be.

    GDAL does not report a full disk when it writes one.
    """
    sizes = {part.suffix: part.stat().st_size for part in path.parent.iterdir() if part.stem == path.stem}
    if not all(sizes.get(suffix, 0) > 32 for suffix in (".shp", ".shx", ".dbf")) or not sizes.get(".cpg"):
        return False
    if ".prj" in sizes:
        wkt = path.with_suffix(".prj").read_bytes()
        if not wkt.endswith(b"]") or wkt.count(b"[") != wkt.count(b"]"):
            return False
    with path.open("rb") as shapes, path.with_suffix(".dbf").open("rb") as table:
        (words,) = struct.unpack(">24xI", shapes.read(28))
        rows, header_bytes, row_bytes = struct.unpack("<4xIHH", table.read(12))
    return bool(
        sizes[".shp"] == 2 * words
        and sizes[".shx"] == _HEADER_BYTES + _INDEX_ENTRY_BYTES * count
        and sizes[".dbf"] == header_bytes + row_bytes * count + 1  # with the mark that ends it
        and rows == count
    )
