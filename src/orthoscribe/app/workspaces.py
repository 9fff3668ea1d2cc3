"""The projects that a server has open, each with what serving it needs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Query, Request

from orthoscribe import right_of_way
from orthoscribe.app.background import BackgroundJob
from orthoscribe.app.display.pictures import Display
from orthoscribe.app.map_sessions import MapSessions
from orthoscribe.app.messages import answers, requests
from orthoscribe.app.messages.reporter import Reporter
from orthoscribe.app.preferences import Preferences
from orthoscribe.errors import ImageError, OutOfDateError, ProjectPlaceError, UsageError
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.mosaics.mosaic import open_image, tile_files
from orthoscribe.project import linked_rasters
from orthoscribe.project.project import Project
from orthoscribe.project.storage.database import is_project
from orthoscribe.project.storage.location import default_project, is_project_of

if TYPE_CHECKING:
    from orthoscribe.project.areas.live_preview import LivePreview

_MOST_OPEN = 3


class Workspace:
    """An open project, with what serving it needs.

    `lock` guards the project. What takes long has a lock of its own, so that clicks never wait for it.
    """

    def __init__(self, project: Project, first_click: answers.Pixel | None = None) -> None:
        self.project = project
        self.journal = project.journal
        self.first_click = first_click
        self.reporter = Reporter(project)
        self.display = Display(project.image, project.open_image)
        self.lock = threading.Lock()
        self.proposer_lock = threading.Lock()
        self._preview_lock = threading.Lock()
        self.job: BackgroundJob | None = None
        self._live_preview: LivePreview | None = None
        self._heights = lru_cache(1)(Heights)
        self._opened_files = self._files()

    @property
    def is_stale(self) -> bool:
        """Whether the project's file was deleted or replaced since it was opened, or its image changed."""
        return self._files() != self._opened_files

    def shows(self, image: Location) -> bool:
        """Tell whether this is the image that the project was opened on."""
        link, own = self.journal.link, self.project.image_path
        if isinstance(image, Url):
            return link.completed(image) == own
        return isinstance(own, Path) and image.resolve() == link.find(self.project.path).resolve()

    def _files(self) -> object:
        try:
            images = [file.stat() for file in tile_files(self.project.image_path) if isinstance(file, Path)]
            return self.project.path.stat().st_ino, [(each.st_size, each.st_mtime_ns) for each in images]
        except (OSError, ImageError):
            return None

    def act(self, message: requests.Action, action: Callable[[], object]) -> Any:
        """Do an action under the lock, and return a response with what it changed, once that is on the disk.

        Raise `OutOfDateError` if the message was meant for another revision.
        """
        right_of_way.take()
        with self.lock:
            before = self.journal.state
            if message.revision != before.revision:
                raise OutOfDateError
            action()
            return answers.answer(self.reporter.update(before))

    @contextmanager
    def live_preview(self) -> Iterator["LivePreview"]:
        """Lend the live preview to one thread at a time. It is made anew when the heights change."""
        # scikit-learn is slow to import, and tracing does without it.
        from orthoscribe.project.areas.live_preview import LivePreview

        with self._preview_lock:
            heights = self.heights()
            if self._live_preview and self._live_preview.heights is not heights:
                self._live_preview.close()
                self._live_preview = None
            self._live_preview = self._live_preview or LivePreview(
                self.project.open_image, self.project.image.grid, heights
            )
            yield self._live_preview

    def heights(self) -> Heights | None:
        """Return the project's canopy height model, or None if it has none."""
        path = linked_rasters.path_of(self.journal, self.journal.state, "heights")
        return self._heights(path) if path else None

    def end_job(self) -> None:
        """Stop the background job, if there is one, and discard its result."""
        job, self.job = self.job, None
        if job:
            job.close()

    def close(self) -> None:
        """Close the project, once the requests that are using it have ended."""
        self.end_job()
        self.display.close()
        with self.lock, self.proposer_lock, self._preview_lock:
            if self._live_preview:
                self._live_preview.close()
            self.project.close()


class Workspaces:
    """The open projects. They are numbered from 1 and no number is used twice, so a tab never acts on another's."""

    def __init__(
        self, preferences: Preferences, project: Project | None = None, first_click: answers.Pixel | None = None
    ) -> None:
        self.preferences = preferences
        self.by_number: dict[int, Workspace] = {}
        self.map_sessions = MapSessions()
        self.started_with_project = project is not None
        self._count = 0
        self._lock = threading.Lock()
        if project:
            self._add(project, first_click)

    def _add(self, project: Project, first_click: answers.Pixel | None = None) -> int:
        self._count += 1
        self.by_number[self._count] = Workspace(project, first_click)
        self.preferences.add("recent", str(project.path.resolve()))
        idle = [number for number, each in self.by_number.items() if not each.job and number != self._count]
        if len(self.by_number) > _MOST_OPEN and idle:
            self.by_number.pop(idle[0]).close()
        return self._count

    def open(self, source: Location, moved_image: Location | None = None, folder: Path | None = None) -> int:
        """Open an image or a project, unless it is open already, and return its number.

        `moved_image` is where a project's image now is. An image's project is kept in `folder`, if that is given.
        That of an address must be.
        """
        with self._lock:
            if isinstance(source, Path) and is_project(source):
                return self._open_project(source, moved_image)
            if isinstance(source, Url) and folder is None:
                return self._open_project(self._recent_project_of(source), source)
            usual = default_project(source, folder)
            try:
                return self._open_project(usual, source)
            except ProjectPlaceError:
                # The user may have chosen a place for it before.
                recent = [path for path in map(Path, self.preferences.read().recent) if path != usual.resolve()]
                earlier = [path for path in recent if is_project_of(path, source)]
                if folder or not earlier:
                    raise
                return self._open_project(earlier[0], source)

    def _recent_project_of(self, url: Url) -> Path:
        recent = map(Path, self.preferences.read().recent)
        name = default_project(url).name
        if url.service and (path := next((path for path in recent if path.name == name and path.exists()), None)):
            return path
        with open_image(url):  # a fault of the address is told before the user is asked anything
            raise ProjectPlaceError(f"Choose a folder for the project of {url}.")

    def _open_project(self, path: Path, image: Location | None) -> int:
        for number, each in list(self.by_number.items()):
            if each.project.path.resolve() != path.resolve():
                continue
            if each.is_stale:
                self.by_number.pop(number).close()
            elif image is None or each.shows(image):
                with each.lock:
                    each.journal.refresh()
                return number
        return self._add(Project(image, path) if image else Project(path))

    def close(self) -> None:
        """Close every project, and every map tool."""
        self.map_sessions.close()
        while self.by_number:
            self.by_number.popitem()[1].close()


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


OpenWorkspaces = Annotated[Workspaces, Depends(_workspaces)]


async def _workspace(
    workspaces: OpenWorkspaces,
    project: Annotated[int, Query(description="As /api/open gave it; 1 is the command line's.")] = 1,
) -> Workspace:
    if project not in workspaces.by_number:
        raise UsageError("This project is not open. All its work is saved: open it from the start page.")
    return workspaces.by_number[project]


CurrentWorkspace = Annotated[Workspace, Depends(_workspace)]
