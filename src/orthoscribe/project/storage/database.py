"""The project file as SQLite sees it: its format, and transactions that end on the disk or not at all."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from shapely.errors import GEOSException

from orthoscribe.errors import ImageError, ProjectError, ProjectPlaceError
from orthoscribe.files import temporary_file

SUFFIX = ".orthoscribe"
FORMAT_VERSION = 3
_APPLICATION_ID = b"OSCR"
_DAMAGE = (sqlite3.Error, ValueError, TypeError, LookupError, AttributeError, RuntimeError, GEOSException, ImageError)

# docs/project-format.md describes each column.
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = 1;
CREATE TABLE project (image TEXT NOT NULL, position INTEGER NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE actions (
    action INTEGER PRIMARY KEY, kind TEXT NOT NULL, clicks INTEGER NOT NULL,
    next_number INTEGER NOT NULL, sessions TEXT NOT NULL
);
CREATE TABLE lines (
    line INTEGER NOT NULL, action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
    points BLOB, marks BLOB, width REAL, stop_reason TEXT, finished INTEGER, PRIMARY KEY (line, action)
);
CREATE TABLE sessions (
    session INTEGER PRIMARY KEY, action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
    line INTEGER NOT NULL, taught_until REAL NOT NULL, layout TEXT NOT NULL,
    support_vectors BLOB NOT NULL, coefficients BLOB NOT NULL, context TEXT NOT NULL
);
CREATE TABLE rejections (
    number INTEGER PRIMARY KEY, action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE, points BLOB NOT NULL
);
CREATE INDEX lines_by_action ON lines (action);
CREATE INDEX sessions_by_action ON sessions (action);
INSERT INTO actions VALUES (0, 'create', 0, 1, '[]');
"""
_TO_VERSION_2 = """
ALTER TABLE lines ADD COLUMN tags TEXT;
CREATE TABLE areas (
    collection TEXT NOT NULL, area INTEGER NOT NULL, action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
    shape BLOB, kind TEXT, confidence REAL, PRIMARY KEY (collection, area, action)
);
CREATE TABLE files (
    name TEXT NOT NULL, action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
    content BLOB, PRIMARY KEY (name, action)
);
CREATE INDEX areas_by_action ON areas (action);
CREATE INDEX files_by_action ON files (action);
PRAGMA user_version = 2;
"""
_TO_VERSION_3 = """
ALTER TABLE areas ADD COLUMN class INTEGER NOT NULL DEFAULT 1;
ALTER TABLE areas ADD COLUMN name TEXT NOT NULL DEFAULT '';
PRAGMA user_version = 3;
"""
_UPGRADES = (_TO_VERSION_2, _TO_VERSION_3)


def version_of(connection: sqlite3.Connection) -> int:
    """Return the format version that a project file states."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def is_project(path: Path) -> bool:
    """Return whether the file is meant as a project, by its suffix or its header. It may still be damaged."""
    return path.suffix.lower() == SUFFIX or _has_project_header(path)


def _has_project_header(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(72)[68:] == _APPLICATION_ID
    except OSError:
        return False


def create(path: Path, image: str) -> None:
    """Make an empty project, unless there is one. `image` is the JSON of its link to the image.

    The file appears only once it is whole.
    """
    try:
        # Its name is longer than the project's, so that one too long for SQLite's journal is refused now.
        with temporary_file(path.with_name(f".{path.name}.{os.getpid()}.part")) as draft:
            with closing(sqlite3.connect(draft.absolute())) as connection, connection:
                connection.executescript(f"BEGIN; {_SCHEMA} {''.join(_UPGRADES)}")
                connection.execute("INSERT INTO project VALUES (?, 0, 0)", [image])
            if not path.exists():  # another server may have made it meanwhile
                draft.rename(path)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise ProjectPlaceError(f"{path} cannot be created: {cause}. Choose another place (--project).") from error


class Database:
    """A connection to a project file, which is checked on opening. Only one thread may use it at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise ProjectError(f"{path} does not exist.")
        if not _has_project_header(path):
            raise ProjectError(f"{path} is not an orthoscribe project, or cannot be read.")
        try:
            self._connection = sqlite3.connect(path.absolute(), isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise ProjectError(f"{path} cannot be opened: {error}.") from error
        try:
            self._check()
        except ProjectError:
            self.close()
            raise

    def _check(self) -> None:
        with self.reading() as connection:
            if (version := version_of(connection)) > FORMAT_VERSION:
                raise ProjectError(
                    f"{self.path} has format version {version}, and this orthoscribe reads up to {FORMAT_VERSION}. "
                    "Upgrade orthoscribe."
                )
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
        # Not WAL: a project must be one file, to be copied or moved. EXTRA also syncs the journal's removal.
        self._connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Give the connection within one consistent view. Values that cannot be decoded there count as damage."""
        try:
            with self._transaction("BEGIN"):
                yield self._connection
        except _DAMAGE as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise ProjectError(f"{self.path} is locked by another program. Close it there.") from error
            raise ProjectError(f"{self.path} is damaged: {error!s:.200}. Restore it from a copy.") from error

    @contextmanager
    def writing(self, *, upgrade: bool = False) -> Iterator[sqlite3.Connection]:
        """Give the connection within a transaction, which is on the disk when the block ends, or is undone.

        With `upgrade`, an older file is first brought to this format, in the same transaction.
        """
        try:
            with self._transaction("BEGIN IMMEDIATE"):
                if upgrade:
                    for statement in "".join(_UPGRADES[version_of(self._connection) - 1 :]).split(";"):
                        self._connection.execute(statement)
                yield self._connection
        except sqlite3.Error as error:
            raise ProjectError(
                f"The action was not done, because {self.path} could not be written: {error}. "
                "All earlier work is safe. Check that the disk has room and the file is in place, then try again."
            ) from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self._connection.execute(begin)
        with self._connection:
            yield

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()
