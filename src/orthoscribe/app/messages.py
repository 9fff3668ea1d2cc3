"""What the page and the server say to each other, in the image's own pixels. web/src/api.ts mirrors it."""

from collections.abc import Sequence
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, Field

from orthoscribe.geo.image import TILE
from orthoscribe.jobs.export import default_tolerance, georeferencing_note
from orthoscribe.project.project import Pointer, Project
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Stroke

_WHOLE_VIEW_UP_TO = 16_384  # pixels a side; without overviews, a view of more would read for minutes
_COARSEST_WITHOUT_OVERVIEWS = 3
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Pixel = tuple[Coordinate, Coordinate]
Road = Annotated[list[Pixel], Field(min_length=2, max_length=100_000)]


class PointerMessage(BaseModel):
    point: Pixel
    reach: float = Field(0, ge=0, le=1e9)
    straight: bool = False


class ActionMessage(BaseModel):
    revision: int  # of the state that the user was looking at


class ClickMessage(ActionMessage, PointerMessage):
    pass


class FinishMessage(ActionMessage):
    at_click: bool = False


class DeleteMessage(ActionMessage):
    pointer: PointerMessage | None = None
    or_active: bool = True  # where no line is under the pointer


class ViewMessage(BaseModel):
    corners: tuple[Pixel, Pixel]  # top left, bottom right


class AcceptMessage(ActionMessage):
    roads: list[Road] = Field(max_length=20_000)


class RejectMessage(ActionMessage):
    road: Road


class Reporter:
    """Turns a project into messages."""

    def __init__(self, project: Project) -> None:
        self._project, self._frame = project, project.plane.frame
        self._lengths: WeakKeyDictionary[Stroke, float] = WeakKeyDictionary()
        image = project.image
        side = max(image.grid.width, image.grid.height)
        self._too_large = side > _WHOLE_VIEW_UP_TO and not image.has_overviews
        self.coarsest = _COARSEST_WITHOUT_OVERVIEWS if self._too_large else max(int(np.ceil(np.log2(side / TILE))), 0)

    def pointer(self, message: PointerMessage) -> Pointer:
        return Pointer(self._frame.stretch * message.point, message.reach, message.straight)

    def points(self, pixels: Sequence[Pixel]) -> np.ndarray:
        return np.asarray(np.clip(self._frame.stretch * pixels, 0, self._project.plane.size))

    def proposals(self, message: ViewMessage) -> dict[str, Any]:
        state = self._project.journal.state
        found = self._project.proposer(state.sketch, self.points(message.corners))
        roads = [{**road._asdict(), "points": self.pixels(road.points)} for road in found or []]
        return {"revision": state.revision, "too_wide": found is None, "roads": roads}

    def image(self, first_click: list[float] | None) -> dict[str, Any]:
        grid = self._frame.grid
        notes = [georeferencing_note(grid)]
        if self._too_large:
            notes.append("The image has no overviews, so zooming out is limited. Add them with gdaladdo, or in QGIS.")
        return {
            "name": self._project.image.path.resolve().name,
            "project": self._project.path.name,
            "width": grid.width,
            "height": grid.height,
            "tile": TILE,
            "coarsest": self.coarsest,
            "whole_view": not self._too_large,
            "unit": grid.unit,
            "pixel_width": grid.pixel_size()[0],
            "crs": grid.crs_name,
            "tolerance": float(f"{default_tolerance(self._frame):.2g}"),
            "notes": [note for note in notes if note],
            "first_click": first_click,
        }

    def update(self, before: Sketch | None = None) -> dict[str, Any]:
        """The state, with the lines that differ from `before`, or with all of them."""
        state, active = self._project.journal.state, self._project.active
        changes = state.sketch.changes_since(before or Sketch())
        lines = state.sketch.lines
        return {
            "revision": state.revision,
            "whole": before is None,
            "lines": [self._line(number, line) for number, line in changes.items() if line],
            "removed": [number for number, line in changes.items() if line is None],
            "active": active,
            "stop_reason": None if active is None else lines[active].stop_reason,
            "can_undo": state.position > 0,
            "can_redo": state.position < state.last,
            "clicks": state.clicks,
            "count": len(state.sketch.drawn),
            "length": sum(map(self._length, lines.values())),
        }

    def hover(self, message: PointerMessage) -> dict[str, Any]:
        pointer = self.pointer(message)
        intent = self._project.intent(pointer)
        return {
            "revision": self._project.journal.state.revision,
            "kind": intent.kind,
            "point": self.pixels(intent.point),
            "added": self.pixels(intent.added),
            "dropped": self.pixels(intent.dropped),
            "line": self._project.line_at(pointer),
        }

    def pixels(self, points: np.ndarray) -> Any:
        return (points / self._frame.stretch).round(2).tolist()

    def _line(self, number: int, line: Stroke) -> dict[str, Any]:
        return {
            "number": number,
            "points": self.pixels(line.points),
            "marks": line.marks.tolist(),
            "finished": line.finished,
        }

    def _length(self, line: Stroke) -> float:
        if line not in self._lengths:
            self._lengths[line] = self._frame.grid.length(self._frame.to_map(line.points))
        return self._lengths[line]
