"""Lines and sessions as the project file holds them: on the map, so that they outlive the image's grid."""

import json
from typing import Any

import numpy as np

from orthoscribe.geo.frame import Frame
from orthoscribe.trace.sketch import Snapshot
from orthoscribe.trace.stroke import Dismissal, StopReason, Stroke, Tags, on_lattice

_NO_TAGS = Tags()
_FARTHEST = 1e15
_Points = tuple[tuple[float, ...], ...]


class RowCodec:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._pixel_size = frame, frame.pixel_size()

    def blob(self, points: np.ndarray) -> bytes:
        return self._frame.to_map(points).astype("<f8").tobytes()

    def points(self, blob: bytes) -> np.ndarray:
        if not (np.abs(points := np.frombuffer(blob, "<f8")) < _FARTHEST).all():
            raise ValueError("a vertex lies on no map")
        return on_lattice(self._frame.from_map(points.reshape(-1, 2)))

    def of_line(self, line: Stroke | None) -> tuple[Any, ...]:
        if line is None:
            return (None,) * 6
        tags = line.tags._replace(
            bridges=self._on_map(line.tags.bridges),
            dismissed=tuple(Dismissal(kind, self._on_map(points)) for kind, points in line.tags.dismissed),
        )
        given = {name: value for name, value in tags._asdict().items() if value != getattr(_NO_TAGS, name)}
        width = line.width and line.width * self._pixel_size
        return (
            self.blob(line.points),
            line.marks.tobytes(),
            width,
            line.stop_reason,
            line.finished,
            json.dumps(given) if given else None,
        )

    def lines(self, rows: list[tuple[Any, ...]]) -> dict[int, Stroke | None]:
        """From the number, then what `of_line` gave. All the vertices are converted together."""
        points, lines, start = self.points(b"".join(row[1] or b"" for row in rows)), {}, 0
        for number, blob, marks, width, reason, finished, text in rows:
            if blob is not None and not len(blob) == 16 * len(marks) > 0:
                raise ValueError(f"line {number} is cut short")
            lines[number] = blob and Stroke(
                points[start : (start := start + len(marks))],
                np.frombuffer(marks, np.uint8),
                width and float(on_lattice(width / self._pixel_size)),
                StopReason(reason) if reason else None,
                bool(finished),
                self._tags(text) if text else _NO_TAGS,
            )
        return lines

    def _tags(self, text: str) -> Tags:
        tags = Tags(**json.loads(text))
        return tags._replace(
            bridges=self._in_frame(tags.bridges),
            dismissed=tuple(Dismissal(kind, self._in_frame(points)) for kind, points in tags.dismissed),
        )

    def _on_map(self, points: _Points) -> _Points:
        return tuple(map(tuple, self._frame.to_map(points).tolist())) if points else ()

    def _in_frame(self, points: _Points) -> _Points:
        return tuple(map(tuple, on_lattice(self._frame.from_map(points)).tolist())) if points else ()

    def of_session(self, session: Snapshot) -> tuple[Any, ...]:
        arrays = session.support_vectors.astype("<f2").tobytes(), session.coefficients.astype("<f8").tobytes()
        return (
            session.line,
            session.taught_until * self._pixel_size,
            session.layout,
            *arrays,
            json.dumps(session.context),
        )

    def session(self, number: int, row: tuple[Any, ...]) -> Snapshot:
        line, until, layout, vectors, weights, context = row
        coefficients = np.frombuffer(weights, "<f8")
        support_vectors = np.frombuffer(vectors, "<f2").reshape(len(coefficients), -1 if len(coefficients) else 0)
        return Snapshot(
            number, line, until / self._pixel_size, layout, support_vectors, coefficients, json.loads(context)
        )
