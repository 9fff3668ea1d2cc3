"""The history of a sketch. Each action stores its result, so nothing is ever traced again to read it."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from orthoscribe.errors import OutOfDateError
from orthoscribe.geo.plane import Frame
from orthoscribe.project.database import Database
from orthoscribe.project.image_link import ImageLink
from orthoscribe.trace.sketch import Session, Sketch
from orthoscribe.trace.stroke import StopReason, Stroke, on_lattice

_LATEST_LINES = """
SELECT line, max(action), points, marks, width, stop_reason, finished FROM lines
WHERE action <= :position AND (:changed_by IS NULL OR line IN (SELECT line FROM lines WHERE action = :changed_by))
GROUP BY line
"""


@dataclass(frozen=True)
class State:
    sketch: Sketch
    position: int  # the number of the last action in force
    last: int  # the number of the last action that redo can reach
    revision: int  # rises with every action, undo and redo
    kind: str  # of the last action in force
    clicks: int


class Journal:
    """`state` changes only after the change is on the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = Database(path)
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    def _load(self) -> None:
        with self._database.reading() as connection:
            image, position, revision = connection.execute("SELECT image, position, revision FROM project").fetchone()
            self.link = ImageLink.from_json(image)
            self.frame = Frame(self.link.grid)
            self._pixel_size = self.frame.pixel_size()
            self.state: State = self._state(connection, position, revision)

    def refresh(self) -> None:
        """Take in what another process has done."""
        with self._database.reading() as connection:
            (revision,) = connection.execute("SELECT revision FROM project").fetchone()
        if revision != self.state.revision:
            self._load()

    def relink(self, link: ImageLink) -> None:
        if link != self.link:
            with self._database.writing() as connection:
                connection.execute("UPDATE project SET image = ?, revision = revision + 1", [link.to_json()])
            self._load()

    def record(self, kind: str, sketch: Sketch, *, clicks: int = 0) -> None:
        """Add an action that led to this sketch. What could have been redone is dropped."""
        before = self.state
        action, clicks = before.position + 1, before.clicks + clicks
        sessions = json.dumps([session.number for session in sketch.sessions])
        with self._database.writing() as connection:
            self._move(connection, action)
            connection.execute("DELETE FROM actions WHERE action >= ?", [action])
            connection.execute(
                "INSERT INTO actions VALUES (?, ?, ?, ?, ?)", [action, kind, clicks, sketch.next_number, sessions]
            )
            connection.executemany(
                "INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?)",
                [
                    (number, action, *self._line_row(line))
                    for number, line in sketch.changes_since(before.sketch).items()
                ],
            )
            connection.executemany(
                "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(s.number, action, *self._session_row(s)) for s in sketch.sessions if s not in before.sketch.sessions],
            )
            connection.executemany(
                "INSERT INTO rejections VALUES (?, ?, ?)",
                [(n, action, self._blob(sketch.rejected[n])) for n in sketch.rejected.keys() - before.sketch.rejected],
            )
        self.state = State(sketch, action, action, before.revision + 1, kind, clicks)

    def undo(self) -> None:
        if self.state.position > 0:
            self._step(self.state.position - 1, changed_by=self.state.position)

    def redo(self) -> None:
        if self.state.position < self.state.last:
            self._step(self.state.position + 1, changed_by=self.state.position + 1)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _step(self, position: int, changed_by: int) -> None:
        with self._database.reading() as connection:
            state = self._state(connection, position, self.state.revision + 1, changed_by)
        with self._database.writing() as connection:
            self._move(connection, position)
        self.state = state

    def _move(self, connection: sqlite3.Connection, position: int) -> None:
        update = "UPDATE project SET position = ?, revision = revision + 1 WHERE revision = ?"
        if not connection.execute(update, [position, self.state.revision]).rowcount:
            raise OutOfDateError

    def _state(
        self, connection: sqlite3.Connection, position: int, revision: int, changed_by: int | None = None
    ) -> State:
        """Read all the lines, or only those that one action changed."""
        lines: dict[int, Stroke] = {}
        if changed_by is not None:
            changed = {row[0] for row in connection.execute("SELECT line FROM lines WHERE action = ?", [changed_by])}
            lines = {number: line for number, line in self.state.sketch.lines.items() if number not in changed}
        rows = connection.execute(_LATEST_LINES, {"position": position, "changed_by": changed_by})
        lines |= {number: self._line(*row) for number, _, *row in rows if row[0] is not None}
        kind, clicks, next_number, numbers = connection.execute(
            "SELECT kind, clicks, next_number, sessions FROM actions WHERE action = ?", [position]
        ).fetchone()
        (last,) = connection.execute("SELECT max(action) FROM actions").fetchone()
        sessions = tuple(self._session(connection, number) for number in json.loads(numbers))
        rows = connection.execute("SELECT number, points FROM rejections WHERE action <= ?", [position])
        rejected = {number: self._points(points) for number, points in rows}
        return State(Sketch(lines, sessions, next_number, rejected), position, last, revision, kind, clicks)

    def _line_row(self, line: Stroke | None) -> tuple[Any, ...]:
        if line is None:
            return (None,) * 5
        width = line.width and line.width * self._pixel_size
        return self._blob(line.points), line.marks.tobytes(), width, line.stop_reason, line.finished

    def _blob(self, points: np.ndarray) -> bytes:
        return self.frame.to_map(points).astype("<f8").tobytes()

    def _points(self, blob: bytes) -> np.ndarray:
        return on_lattice(self.frame.from_map(np.frombuffer(blob, "<f8").reshape(-1, 2)))

    def _line(self, points: bytes, marks: bytes, width: float | None, reason: str | None, finished: int) -> Stroke:
        return Stroke(
            self._points(points).reshape(len(marks), 2),
            np.frombuffer(marks, np.uint8),
            width and float(on_lattice(width / self._pixel_size)),
            StopReason(reason) if reason else None,
            bool(finished),
        )

    def _session_row(self, session: Session) -> tuple[Any, ...]:
        arrays = session.support_vectors.astype("<f2").tobytes(), session.coefficients.astype("<f8").tobytes()
        return (
            session.line,
            session.taught_until * self._pixel_size,
            session.layout,
            *arrays,
            json.dumps(session.context),
        )

    def _session(self, connection: sqlite3.Connection, number: int) -> Session:
        line, until, layout, vectors, weights, context = connection.execute(
            "SELECT line, taught_until, layout, support_vectors, coefficients, context FROM sessions WHERE session = ?",
            [number],
        ).fetchone()
        coefficients = np.frombuffer(weights, "<f8")
        support_vectors = np.frombuffer(vectors, "<f2").reshape(len(coefficients), -1 if len(coefficients) else 0)
        return Session(
            number, line, until / self._pixel_size, layout, support_vectors, coefficients, json.loads(context)
        )
