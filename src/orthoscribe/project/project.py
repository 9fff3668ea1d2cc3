"""An open project: its image, its journal, and what each gesture does to it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.datasets import as_stored
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.services.service import bounded
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.project.areas.polygons.borders import BorderTracing
from orthoscribe.project.areas.polygons.picking import Picking
from orthoscribe.project.gestures import Intent, Pointer, clicked, intent_on
from orthoscribe.project.roads.editing import LineEdits
from orthoscribe.project.roads.review import Review
from orthoscribe.project.roads.tracing import Tracing
from orthoscribe.project.storage import database
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.location import default_project
from orthoscribe.trace.edit import junctions
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.network.proposals import Proposer
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import SAME_PLACE


class Project:
    """Opens a project, or an image with its project, which is made if need be. Use it from one thread at a time.

    An image's project is by default beside it, and a folder's is inside it. A project does not keep the address of
    an image on the web, so that is always given as the `source`.
    """

    def __init__(
        self, source: Location, path: Path | None = None, *, method: str = "default", bands: Sequence[str] | None = None
    ) -> None:
        named = source if isinstance(source, Path) and database.is_project(source) else None
        if named and path is not None:
            raise UsageError(f"{source} is a project already. Leave out --project, or give an image instead.")
        self.path = path = named or path or default_project(source)
        with ExitStack() as opened:
            image_path = source
            roles = tuple(bands) if bands else None
            upright = True
            journal = None
            if named or path.exists():
                journal = opened.enter_context(Journal(path))
                roles = roles or journal.link.bands
                upright = journal.link.upright
                if named:
                    image_path = journal.link.find(path)
                elif isinstance(source, Url):
                    image_path = journal.link.completed(source)
            image_path = bounded(image_path)

            self.image_path = image_path if upright else opened.enter_context(as_stored(image_path))
            self.image = open_image(self.image_path, roles)
            opened.enter_context(self.image)
            self.plane = Plane(self.image)
            self.open_image = partial(open_image, self.image_path, roles)  # another copy, to be styled otherwise
            self._tracing = Tracing(self.plane, method)
            opened.callback(self._tracing.close)

            link = ImageLink.to(image_path, path, roles, self.image.grid, upright=upright)
            if journal is None:
                database.create(path, link.to_json())
                journal = opened.enter_context(Journal(path))
            journal.link.check(image_path, link.grid, path)
            journal.relink(link)
            self.journal = journal
            self._opened = opened.pop_all()

    @property
    def editor(self) -> Editor:
        """The editor that traces by the project's method, and by its road model if it has one."""
        return self._tracing.tools(self.journal.state).editor

    @property
    def proposer(self) -> Proposer:
        """The proposer of roads, which uses the project's road model if it has one."""
        return self._tracing.tools(self.journal.state).proposer

    @property
    def edits(self) -> LineEdits:
        """The edits that can be made to this project's lines."""
        return LineEdits(self.journal, self.editor, self.plane.size)

    @property
    def review(self) -> Review:
        """The review of this project's lines. It shares `proposer`, so the two must not be used at once."""
        return Review(self.journal, self.edits, self._tracing.tools(self.journal.state).reviewer)

    @cached_property
    def picking(self) -> Picking:
        """The outlining of objects by clicks."""
        return Picking(self.journal, self.plane)

    @cached_property
    def borders(self) -> BorderTracing:
        """The tracing of borders into polygons."""
        borders = BorderTracing(self.journal, self.plane)
        self._opened.callback(borders.close)
        return borders

    @property
    def sketch(self) -> Sketch:
        """The lines as they are now."""
        return self.journal.state.sketch

    @property
    def active(self) -> int | None:
        """The number of the line that is being traced, or None if all are finished."""
        return min(self.sketch.unfinished, default=None)

    def intent(self, pointer: Pointer) -> Intent:
        """Return what `click` would do there, without doing it. A point off the image is moved to its edge."""
        point, reach, straight = pointer = pointer.within(self.plane.size)
        if (number := self.active) is None:
            self.editor.prefetch(self.sketch, point)
            point = junctions.snap_point(self.sketch, point, reach)
            return Intent("start" if straight or self._loose_end(point) is None else "resume", point)
        return intent_on(self.editor, self.sketch, number, pointer)

    def click(self, pointer: Pointer) -> None:
        """Start, resume, extend or cut back a line, as `intent` foretells, and record that as one click."""
        pointer, number = pointer.within(self.plane.size), self.active
        intent = self.intent(pointer) if number is None else None
        if intent and intent.kind == "resume" and (end := self._loose_end(intent.point)):
            line, is_start = end
            kind, sketch = "resume", self.editor.resume(self.sketch, line, backwards=is_start)
        else:
            kind, sketch = clicked(self.editor, self.sketch, number, pointer)
        self.journal.record(kind, sketch, clicks=1)

    def finish(self, *, at_click: bool = False) -> None:
        """End the line as it stands. `at_click` completes a double click, and takes back the run of its first half."""
        number = self.active
        sketch = self.sketch
        last = self.journal.state.kind
        if number is None or (at_click and last == "start"):
            return
        if at_click and last == "extend":
            sketch = self.editor.withdraw_run(sketch, number)
        self.journal.record("finish", self.editor.finish(sketch, number))

    def line_at(self, pointer: Pointer) -> int | None:
        """Return the number of a line within the pointer's reach, or None."""
        return junctions.line_at(self.sketch, pointer.point, pointer.reach)

    def delete(self, number: int | None, *, or_active: bool = False) -> None:
        """Delete a line, if there is one of that number. With `or_active`, None means the line being traced."""
        if number is None and or_active:
            number = self.active
        if number is not None and number in self.sketch.lines:
            self.journal.record("delete", self.editor.delete(self.sketch, number))

    def accept(self, roads: list[np.ndarray]) -> None:
        """Make lines of proposals, each (N, 2) in the frame, in one action. Those traced meanwhile are left out."""
        if remaining := self.proposer.remaining(self.sketch, roads):
            self.journal.record("accept", self.editor.accept(self.sketch, remaining), clicks=1)

    def reject(self, road: np.ndarray) -> None:
        """Never propose this road again. It is (N, 2) in the frame."""
        self.journal.record("reject", self.sketch.with_rejected(road))

    def close(self) -> None:
        """Close the image and the project's file. Every action is saved already."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _loose_end(self, point: np.ndarray) -> tuple[int, bool] | None:
        """The one line that ends at this point and meets no other there, and whether that is its start."""
        number = junctions.line_at(self.sketch, point, SAME_PLACE)
        if number is None or junctions.line_at(self.sketch, point, SAME_PLACE, but=number) is not None:
            return None
        points = self.sketch.lines[number].points
        indices = np.flatnonzero((points == point).all(axis=1)).tolist()
        if indices == [0]:
            return number, True
        if indices == [len(points) - 1]:
            return number, False
        return None
