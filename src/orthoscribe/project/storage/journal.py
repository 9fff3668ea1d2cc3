"""The history of a project's work. Each action stores its result, so nothing is ever traced again to read it."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from orthoscribe.errors import OutOfDateError
from orthoscribe.feature_store import FeatureStore
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.locations import Url
from orthoscribe.project.storage.database import Database, version_of
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.rows import RowCodec
from orthoscribe.project.storage.shapes import Area, Areas
from orthoscribe.trace.sketch import Sketch

_COLLECTIONS = ("labels", "crowns", "replaced", "answers")
_TABLES_BY_ACTION = ("actions", "lines", "sessions", "rejections", "areas", "files")
CORRECTIONS_OF_FORMAT_2 = ("delete", "split", "merge")  # which marked no crown as corrected or replaced
_DELETED = (None, None, None, 1, "")  # the columns of such an area


@dataclass(frozen=True)
class State:
    """All that a project holds at one point in its history. It is never changed in place."""

    sketch: Sketch = field(default_factory=Sketch)
    labels: Areas = field(default_factory=FeatureStore)
    crowns: Areas = field(default_factory=FeatureStore)  # all the polygons: a run's, and the user's own
    replaced: Areas = field(default_factory=FeatureStore)  # a run's polygons as found, where they no longer stand so
    answers: Areas = field(default_factory=FeatureStore)  # to the points of samples
    files: Mapping[str, bytes] = field(default_factory=dict)  # docs/project-format.md lists their names
    position: int = 0  # the number of the last action in force
    last: int = 0  # the number of the last action that redo can reach
    revision: int = 0  # rises with every action, undo and redo
    kind: str = ""  # of the last action in force
    clicks: int = 0
    next_kind: str = ""  # of the action that redo would do
    replaced_in_format_2: tuple[Area, ...] = ()  # the last run's crowns as found, where that format corrected them


class Change(NamedTuple):
    """The last action that changed an area."""

    number: int  # of the area
    kind: str  # of the action


class Journal:
    """An open project file. `state` changes only after the change is on the disk.

    If another process has acted since it was read, an action, undo or redo raises `OutOfDateError`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.addresses: dict[bytes, Url] = {}  # of linked images on the web, by their links. They are never saved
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
            self.version = version_of(connection)
            self._codec = RowCodec(self.frame)
            self.state: State = self._state(connection, position, revision)

    def refresh(self) -> None:
        """Take in what another process has done."""
        with self._database.reading() as connection:
            (revision,) = connection.execute("SELECT revision FROM project").fetchone()
        if revision != self.state.revision:
            self._load()

    def relink(self, link: ImageLink) -> None:
        """Save where the image is now. This is no action, so it cannot be undone."""
        if link != self.link:
            with self._database.writing() as connection:
                connection.execute("UPDATE project SET image = ?, revision = revision + 1", [link.to_json()])
            self._load()

    def record(
        self,
        kind: str,
        sketch: Sketch | None = None,
        *,
        clicks: int = 0,
        files: Mapping[str, bytes | None] | None = None,
        keep_redo: bool = False,
        **areas: Areas,
    ) -> None:
        """Add an action that led to this sketch, these collections of areas, or these changes of files.

        What could have been redone is dropped, unless `keep_redo` says that none of it depends on this action.
        """
        before = self.state
        sketch = sketch or before.sketch
        files = files or {}
        action = before.position + 1
        clicks += before.clicks
        sessions = json.dumps([session.number for session in sketch.sessions])
        added = self._new_rows(action, sketch, files, areas)
        with self._database.writing(upgrade=True) as connection:
            self._move(connection, action)
            if keep_redo:
                _make_room(connection, action)
            else:
                connection.execute("DELETE FROM actions WHERE action >= ?", [action])
            connection.execute(
                "INSERT INTO actions VALUES (?, ?, ?, ?, ?)", [action, kind, clicks, sketch.next_number, sessions]
            )
            for table, values in added.items():
                if values:
                    connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values[0]))})", values)
        self.state = State(
            sketch=sketch,
            labels=areas.get("labels", before.labels),
            crowns=areas.get("crowns", before.crowns),
            replaced=areas.get("replaced", before.replaced),
            answers=areas.get("answers", before.answers),
            files=_with_files(before.files, files),
            position=action,
            last=before.last + 1 if keep_redo else action,
            revision=before.revision + 1,
            kind=kind,
            clicks=clicks,
            next_kind=before.next_kind if keep_redo else "",
            replaced_in_format_2=() if kind == "run" else before.replaced_in_format_2,
        )

    def last_changes(self, collection: str) -> list[Change]:
        """Return the last change in force to each area of a collection, deleted ones too, with the newest first."""
        query = """
            SELECT area, actions.kind
            FROM (SELECT area, max(action) AS action FROM areas WHERE collection = ? AND action <= ? GROUP BY area)
            JOIN actions USING (action) ORDER BY action DESC"""
        with self._database.reading() as connection:
            return [Change(*row) for row in connection.execute(query, [collection, self.state.position])]

    def undo(self) -> None:
        """Take back the last action in force, if there is one."""
        if self.state.position > 0:
            self._step(self.state.position - 1, changed_by=self.state.position)

    def redo(self) -> None:
        """Do the last undone action again, if there is one."""
        if self.state.position < self.state.last:
            self._step(self.state.position + 1, changed_by=self.state.position + 1)

    def close(self) -> None:
        """Close the file. Every action is saved already."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_rows(
        self, action: int, sketch: Sketch, files: Mapping[str, bytes | None], areas: Mapping[str, Areas]
    ) -> dict[str, list[tuple[Any, ...]]]:
        """Return, by table, the rows that hold what an action changes in the present state."""
        before = self.state
        lines = sketch.lines.changes_since(before.sketch.lines)
        snapshots = [each for each in sketch.sessions if each not in before.sketch.sessions]
        rejected = sketch.rejected.keys() - before.sketch.rejected
        area_rows = []
        for name, store in areas.items():
            for number, area in store.changes_since(getattr(before, name)).items():
                columns = (
                    (area.shape.wkb, area.kind, area.confidence, area.class_value, area.name) if area else _DELETED
                )
                area_rows.append((name, number, action, *columns))
        return {
            "lines": [(number, action, *self._codec.encode_line(line)) for number, line in lines.items()],
            "sessions": [(each.number, action, *self._codec.encode_snapshot(each)) for each in snapshots],
            "rejections": [(number, action, self._codec.encode_points(sketch.rejected[number])) for number in rejected],
            "areas": area_rows,
            "files": [(name, action, content) for name, content in files.items()],
        }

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
        """Read everything, or only what one action changed."""
        before = State() if changed_by is None else self.state
        is_version_1 = version_of(connection) == 1  # which has no tags, areas or files
        area_columns = "shape, kind, confidence" + (", class, name" if version_of(connection) > 2 else "")

        def latest(table: str, key: str, columns: str, among: str = "true") -> list[tuple[Any, ...]]:
            """For each key, its columns as of `position`: NULL if it did not exist yet."""
            if changed_by is None:
                query = (
                    f"SELECT max(action), {key}, {columns} FROM {table} WHERE {among} AND action <= ? GROUP BY {key}"
                )
                return [row[1:] for row in connection.execute(query, [position])]
            query = f"""
                SELECT changed, {columns}
                FROM (SELECT {key} AS changed FROM {table} INDEXED BY {table}_by_action WHERE {among} AND action = ?)
                LEFT JOIN {table} ON {among} AND {key} = changed
                AND action = (SELECT max(action) FROM {table} WHERE {among} AND {key} = changed AND action <= ?)"""
            return connection.execute(query, [changed_by, position]).fetchall()

        def areas(name: str) -> Areas:
            found = [] if is_version_1 else latest("areas", "area", area_columns, f"collection = '{name}'")
            shapes = shapely.from_wkb(np.array([row[1] for row in found], object))
            changes = {
                number: Area(shape, *columns) if wkb else None
                for (number, wkb, *columns), shape in zip(found, shapes, strict=True)
            }
            store: Areas = getattr(before, name)
            return store.changed(changes) if changes else store

        kind, clicks, next_number, numbers = connection.execute(
            "SELECT kind, clicks, next_number, sessions FROM actions WHERE action = ?", [position]
        ).fetchone()
        (last,) = connection.execute("SELECT max(action) FROM actions").fetchone()
        (next_kind,) = connection.execute(
            "SELECT coalesce(max(kind), '') FROM actions WHERE action = ?", [position + 1]
        ).fetchone()
        lines = latest(
            "lines", "line", f"points, marks, width, stop_reason, finished, {'NULL' if is_version_1 else 'tags'}"
        )
        query = (
            "SELECT line, taught_until, layout, support_vectors, coefficients, context FROM sessions WHERE session = ?"
        )
        sessions = tuple(
            self._codec.decode_snapshot(n, connection.execute(query, [n]).fetchone()) for n in json.loads(numbers)
        )
        rejections = connection.execute("SELECT number, points FROM rejections WHERE action <= ?", [position])
        sketch = replace(
            before.sketch.with_lines(self._codec.decode_lines(lines)),
            sessions=sessions,
            next_number=next_number,
            rejected={number: self._codec.decode_points(points) for number, points in rejections},
        )
        files = _with_files(before.files, {} if is_version_1 else dict(latest("files", "name", "content")))
        labels, crowns, replaced, answers = map(areas, _COLLECTIONS)
        older = () if is_version_1 else _replaced_in_format_2(connection, position)
        return State(
            sketch, labels, crowns, replaced, answers, files, position, last, revision, kind, clicks, next_kind, older
        )


def _replaced_in_format_2(connection: sqlite3.Connection, position: int) -> tuple[Area, ...]:
    query = """
        WITH run AS (SELECT max(action) AS action FROM actions WHERE kind = 'run' AND action <= ?)
        SELECT DISTINCT found.shape FROM run
        CROSS JOIN actions ON actions.action BETWEEN run.action AND ? AND actions.kind IN (?, ?, ?)
        CROSS JOIN areas AS changed INDEXED BY areas_by_action
            ON changed.action = actions.action AND changed.collection = 'crowns'
        CROSS JOIN areas AS found
            ON found.collection = 'crowns' AND found.area = changed.area AND found.action = run.action
        WHERE found.shape IS NOT NULL"""
    rows = connection.execute(query, [position, position, *CORRECTIONS_OF_FORMAT_2])
    return tuple(Area(shapely.from_wkb(wkb), "deleted") for (wkb,) in rows)


def _make_room(connection: sqlite3.Connection, action: int) -> None:
    """Move this action and all later ones on by one, by way of negative numbers so that no key is held twice."""
    connection.execute("PRAGMA defer_foreign_keys = ON")
    for table in _TABLES_BY_ACTION:
        connection.execute(f"UPDATE {table} SET action = -action - 1 WHERE action >= ?", [action])
        connection.execute(f"UPDATE {table} SET action = -action WHERE action < 0")


def _with_files(files: Mapping[str, bytes], changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    return {name: content for name, content in {**files, **changes}.items() if content is not None}
