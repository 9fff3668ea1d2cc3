"""A GeoPackage as the SQLite file that it is: what it holds besides the layer that is to be written."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from orthoscribe.errors import OutputError
from orthoscribe.geo.vector import styles

_SQLITE_HEADER = b"SQLite format 3\0"
_BOOKKEEPING = ("gpkg_", "sqlite_", "rtree_", "ogr_empty_table")


def holds_more_than(path: Path, *written: str) -> bool:
    """Return whether the file has other layers, rasters, styles or tables, which writing these layers must keep.

    A file that is absent, or is no database, has none. One whose other contents could not be kept is refused.
    """
    if not _is_database(path):
        return False
    with _connected(path) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").fetchall()
        names = {name.lower() for (name,) in tables}
        if styles.has_only_our_styles(connection):
            names.remove(styles.STYLE_TABLE)
        has_contents = "gpkg_contents" in names
        contents = connection.execute("SELECT table_name, data_type FROM gpkg_contents") if has_contents else ()
        layers = {name.lower() for name, kind in contents if kind == "features"}
    others = {name for name in names if not name.startswith(_BOOKKEEPING)} - ({*map(str.lower, written)} & layers)
    if not others:
        return False
    if not has_contents:
        raise OutputError(f"{path} is a database, but not a GeoPackage. Choose another name.")
    if taken := next((name for name in written if name.lower() in others), None):
        raise OutputError(f"{path} has a raster or a table named '{taken}', as the new layer is. Choose another name.")
    # The last program to close a database removes its log. One that has not would go on editing the replaced file.
    if Path(f"{path.resolve()}-wal").exists():
        raise OutputError(f"{path} is being edited in another program. Close it there, or choose another name.")
    return True


def copy(path: Path, target: Path) -> None:
    """Copy a GeoPackage as it is at one moment, with its permissions."""
    with _connected(path) as source, closing(sqlite3.connect(target.absolute())) as copied:
        source.execute("BEGIN")
        source.execute("SELECT 1 FROM sqlite_master")  # gives up on a lock, for which `backup` would wait for ever
        source.backup(copied)
    shutil.copymode(path, target)


def is_whole(path: Path, layer: str, count: int) -> bool:
    """Return whether a layer that was just written has all `count` features, and the index that GDAL adds last."""
    quoted = layer.replace('"', '""')
    with suppress(sqlite3.Error), closing(sqlite3.connect(path.absolute())) as connection:
        (rows,) = connection.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()
        index = connection.execute(
            "SELECT 1 FROM gpkg_extensions WHERE table_name = ? AND extension_name = 'gpkg_rtree_index'", [layer]
        )
        return rows == count and index.fetchone() is not None
    return False


def set_style(path: Path, layer: str, qml: str) -> None:
    """Store the style of a layer in a draft. A failure, as on a full disk, is an `OSError`."""
    try:
        with closing(sqlite3.connect(path.absolute())) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")  # a draft is flushed once, when it is put in place
            connection.execute("BEGIN")
            styles.store_style(connection, layer, qml)
    except sqlite3.Error as error:
        raise OSError(f"{error}. Check that the disk has room.") from error


def style_of(path: Path, layer: str) -> str:
    """Return the style that `set_style` stored."""
    with _connected(path) as connection:
        return styles.stored_style(connection, layer)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path.absolute(), isolation_level=None)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise OutputError(f"{path} could not be written with all that it holds kept: {error}.") from error
