"""Lines and snapshots as the project file holds them: on the map, so that they outlive the image's grid."""

import json
from typing import Any

import numpy as np

from orthoscribe.geo.frame import Frame
from orthoscribe.trace.sketch import Snapshot
from orthoscribe.trace.stroke import Dismissal, StopReason, Stroke, Tags, on_lattice

_NO_TAGS = Tags()
_FARTHEST = 1e15
_VERTEX_BYTES = 16
_Points = tuple[tuple[float, ...], ...]


class RowCodec:
    """Converts between values in the frame's pixels and rows of the project file, which are on the map."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._pixel_size = frame.pixel_size()

    def encode_points(self, points: np.ndarray) -> bytes:
        """Return (N, 2) points as map coordinates, in little-endian doubles."""
        return self._frame.to_map(points).astype("<f8").tobytes()

    def decode_points(self, blob: bytes) -> np.ndarray:
        """Return the (N, 2) points of such a blob. Raise `ValueError` if one is NaN or absurdly far off."""
        points = np.frombuffer(blob, "<f8")
        if not (np.abs(points) < _FARTHEST).all():
            raise ValueError("a vertex lies on no map")
        return on_lattice(self._frame.from_map(points.reshape(-1, 2)))

    def encode_line(self, line: Stroke | None) -> tuple[Any, ...]:
        """Return a line's columns in the table `lines`. For a deleted line, which is None, all are NULL."""
        if line is None:
            return (None,) * 6
        tags = line.tags._replace(
            bridges=self._on_map(line.tags.bridges),
            dismissed=tuple(Dismissal(kind, self._on_map(points)) for kind, points in line.tags.dismissed),
        )
        given = {name: value for name, value in tags._asdict().items() if value != getattr(_NO_TAGS, name)}
        width = line.width and line.width * self._pixel_size
        return (
            self.encode_points(line.points),
            line.marks.tobytes(),
            width,
            line.stop_reason,
            line.finished,
            json.dumps(given) if given else None,
        )

    def decode_lines(self, rows: list[tuple[Any, ...]]) -> dict[int, Stroke | None]:
        """Return lines by number, with None for deleted ones. A row is the number, then what `encode_line` gave.

        All the vertices are converted together, which is far quicker than line by line.
        """
        points = self.decode_points(b"".join(blob or b"" for _, blob, *_ in rows))
        lines: dict[int, Stroke | None] = {}
        end = 0
        for number, blob, marks, width, reason, finished, text in rows:
            if blob is None:
                lines[number] = None
                continue
            if not marks or len(blob) != _VERTEX_BYTES * len(marks):
                raise ValueError(f"line {number} is cut short")
            start, end = end, end + len(marks)
            lines[number] = Stroke(
                points[start:end],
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

    def encode_snapshot(self, snapshot: Snapshot) -> tuple[Any, ...]:
        """Return a snapshot's columns in the table `sessions`. Support vectors are kept as half floats."""
        return (
            snapshot.line,
            snapshot.taught_until * self._pixel_size,
            snapshot.layout,
            snapshot.support_vectors.astype("<f2").tobytes(),
            snapshot.coefficients.astype("<f8").tobytes(),
            json.dumps(snapshot.context),
        )

    def decode_snapshot(self, number: int, row: tuple[Any, ...]) -> Snapshot:
        """Return the snapshot whose columns `encode_snapshot` gave."""
        line, until, layout, vectors, weights, context = row
        coefficients = np.frombuffer(weights, "<f8")
        support_vectors = np.frombuffer(vectors, "<f2").reshape(len(coefficients), -1 if len(coefficients) else 0)
        return Snapshot(
            number, line, until / self._pixel_size, layout, support_vectors, coefficients, json.loads(context)
        )
