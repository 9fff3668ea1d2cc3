"""Finding files on this machine, and opening them."""

from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import OpenWorkspaces
from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import location_of
from orthoscribe.geo.raster.mosaics.mosaic import IMAGE_SUFFIXES
from orthoscribe.geo.vector.reading import VECTOR_SUFFIXES, is_folder, layers_of
from orthoscribe.jobs.run.areas import around_area
from orthoscribe.project.storage.database import SUFFIX

routes = APIRouter()
_SUFFIXES = {
    "image": {*IMAGE_SUFFIXES, SUFFIX},
    "layer": VECTOR_SUFFIXES,
    "zones": VECTOR_SUFFIXES,
    "points": {*VECTOR_SUFFIXES, ".csv"},
    "model": {".model"},
    "folder": set(),
}


def _entry(path: Path) -> answers.Entry:
    entry: answers.Entry = {"name": path.name, "path": str(path), "kind": "file"}
    if is_folder(path):
        entry["kind"] = "folder"
    elif path.suffix == SUFFIX:
        entry["kind"] = "project"
    return entry


def _showable(path: Path) -> bool:
    """Not hidden, and with a name that JSON can hold."""
    return path.name[0] != "." and path.name.encode(errors="replace").decode() == path.name


@routes.get("/home", response_model=answers.Home)
def home(workspaces: OpenWorkspaces) -> Any:
    """What the start page shows."""
    preferences = workspaces.preferences.read()
    recent = [_entry(Path(path)) for path in preferences.recent if Path(path).is_file()]
    return {"has_project": workspaces.started_with_project, "recent": recent, "hints_seen": preferences.hints_seen}


@routes.get("/files", response_model=answers.Listing)
def files(
    kind: Literal["image", "layer", "zones", "points", "model", "folder"] = "image", folder: requests.FilePath = "."
) -> Any:
    """A folder's folders, and its files of one kind. Given a file, it lists the folder that holds it."""
    try:
        place = Path(folder).expanduser().resolve(strict=True)
        file = None
        if not is_folder(place):
            place = place.parent
            file = str(Path(folder).expanduser().absolute())
        entries = [_entry(path) for path in place.iterdir() if _showable(path)]
    except (OSError, RuntimeError) as error:
        raise UsageError(f"{folder} cannot be listed: {getattr(error, 'strerror', error)}.") from error
    fitting = [
        each for each in entries if each["kind"] == "folder" or Path(each["name"]).suffix.lower() in _SUFFIXES[kind]
    ]
    fitting.sort(key=lambda each: (each["kind"] != "folder", each["name"].casefold()))
    parent = None if place == place.parent else str(place.parent)
    return {"folder": str(place), "parent": parent, "entries": fitting, "file": file}


@routes.get("/layers", response_model=answers.Layers)
def layers(path: requests.FilePath, of: Literal["line", "polygon"] = "line") -> Any:
    """The layers of lines, or of polygons, in a vector file."""
    return {"layers": layers_of(Path(path).expanduser(), of)}


@routes.post("/open", response_model=answers.Opened)
def open_project(workspaces: OpenWorkspaces, message: requests.Open) -> Any:
    """Open an image, a folder of tiles, an address or a project. Give the answer as `project` to the other routes.

    The project of an address is kept in `folder`, or else beside the `area`.
    """
    image = location_of(message.image).expanduser() if message.image else None
    area = Path(message.area).expanduser() if message.area else None
    folder = Path(message.folder).expanduser() if message.folder else area and area.parent
    source = around_area(location_of(message.path).expanduser(), area, message.area_layer)
    return {"project": workspaces.open(source, image, folder)}


@routes.post("/hint-seen", status_code=204)
def hint_seen(workspaces: OpenWorkspaces, message: requests.Hint) -> None:
    """Never show this tool's hint again."""
    workspaces.preferences.add("hints_seen", message.tool)
