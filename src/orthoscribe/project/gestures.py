"""What a click means while a line is being traced, be it a road or a border."""

from typing import Literal, NamedTuple

import numpy as np

from orthoscribe.trace import polyline
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE, Stroke

_NO_PATH = np.empty((0, 2))


class Pointer(NamedTuple):
    """Where the mouse is. `straight` asks for a straight segment, with no tracking."""

    point: np.ndarray  # in the image's `Frame`
    reach: float  # how near counts as on a line: a few screen pixels
    straight: bool = False

    def within(self, size: np.ndarray) -> "Pointer":
        """Return it moved to the edge of an image of this width and height, if it lies beyond."""
        return self._replace(point=np.clip(self.point, 0, size))


class Intent(NamedTuple):
    """What a click would do. `added` and `dropped` are the (N, 2) paths that the line would gain and lose."""

    kind: Literal["start", "resume", "extend", "cut"]
    point: np.ndarray  # where it would land
    added: np.ndarray = _NO_PATH
    dropped: np.ndarray = _NO_PATH


def intent_on(editor: Editor, sketch: Sketch, number: int, pointer: Pointer) -> Intent:
    """Return what a click would do to an unfinished line."""
    line = sketch.lines[number]
    if (cut := cut_at(line, pointer)) is not None:
        dropped = polyline.beyond(line.points, cut)
        return Intent("cut", dropped[0], dropped=dropped)
    shown, kept = editor.preview(sketch, number, pointer.point, straight=pointer.straight, reach=pointer.reach)
    return Intent("extend", shown.points[-1], polyline.beyond(shown.points, kept), polyline.beyond(line.points, kept))


def clicked(editor: Editor, sketch: Sketch, number: int | None, pointer: Pointer) -> tuple[str, Sketch]:
    """Cut back or extend this unfinished line, or start one if it is not there. Return which, and the new sketch."""
    point, reach, straight = pointer
    if number is None or number not in sketch.lines:
        return "start", editor.start(sketch, point, reach=reach, run=not straight)
    if cut_at(sketch.lines[number], pointer) is not None:
        return "cut", editor.cut(sketch, number, point)
    return "extend", editor.extend(sketch, number, point, straight=straight, reach=reach)


def cut_at(line: Stroke, pointer: Pointer) -> float | None:
    """Return how far along an unfinished line a click would cut it, or None if it would extend it."""
    point, reach, straight = pointer
    kept, gap = polyline.nearest(line.points, point)
    cuts = not straight and gap <= reach and kept < line.length - SAME_PLACE and not line.closes_at(point, reach)
    return kept if cuts else None
