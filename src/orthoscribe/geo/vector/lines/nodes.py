"""Numbers for the places where lines meet. They are kept on the disk, so a network may be of any size."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

_BATCH = 10_000  # nodes


class Nodes(NamedTuple):
    """(N,) ids, their (N, 2) places, and the (N,) number of times that each was added."""

    ids: np.ndarray
    points: np.ndarray
    degrees: np.ndarray


class NodeTable:
    """Gives each place an id, counting from 1. Only points that are equal to the bit are one place."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE nodes (id INTEGER PRIMARY KEY, x REAL, y REAL, degree INTEGER, UNIQUE (x, y))")

    def add(self, points: np.ndarray) -> np.ndarray:
        """Count (N, 2) points in, and return their (N,) ids."""
        places = points.tolist()
        self._database.executemany(
            "INSERT INTO nodes (x, y, degree) VALUES (?, ?, 1) ON CONFLICT (x, y) DO UPDATE SET degree = degree + 1",
            places,
        )
        query = "SELECT id FROM nodes WHERE x = ? AND y = ?"
        return np.array([self._database.execute(query, place).fetchone()[0] for place in places], np.int64)

    def batches(self) -> Iterator[Nodes]:
        """Yield all the nodes in the order of their ids. There is at least one batch, and the last may be empty."""
        cursor = self._database.execute("SELECT id, x, y, degree FROM nodes ORDER BY id")
        while True:
            rows = np.array(cursor.fetchmany(_BATCH), float).reshape(-1, 4)
            yield Nodes(rows[:, 0].astype(np.int64), rows[:, 1:3], rows[:, 3].astype(np.int32))
            if len(rows) < _BATCH:
                return


@contextmanager
def node_table() -> Iterator[NodeTable]:
    """Give an empty table in a temporary database. If its disk is full, an `OSError` is raised."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:  # Arrow may call from any thread
            yield NodeTable(database)
    except sqlite3.OperationalError as error:
        raise OSError(f"{error}. Check that the disk of the temporary files has room.") from error
