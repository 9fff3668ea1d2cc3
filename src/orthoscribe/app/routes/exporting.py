"""Files for the client to save. A Shapefile's parts come zipped."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import Response

from orthoscribe.app.messages.reporter import DOWNLOADS
from orthoscribe.app.workspaces import CurrentWorkspace, Workspace
from orthoscribe.errors import UsageError
from orthoscribe.files import writing_to
from orthoscribe.geo.vector.lines.writing import network_files
from orthoscribe.jobs.roads.export import export_network
from orthoscribe.project.areas import classes, models, results
from orthoscribe.project.areas.corrected import with_corrected_masks
from orthoscribe.project.areas.crowns import export_crowns
from orthoscribe.project.areas.polygons.imaged import on_imagery
from orthoscribe.project.checking import export_points
from orthoscribe.project.roads.revising import export_roads
from orthoscribe.project.storage.journal import State

BYTES = "application/octet-stream"
routes = APIRouter()
FILE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {BYTES: {}}}}}
Suffix = Literal["gpkg", "geojson", "shp", "fgb"]
LineSuffix = Literal[Suffix, "osm", "kml", "dxf"]
Name = Annotated[
    str, Query(pattern=r"^[^/\\\x00]+$", max_length=255, description="Of the layer, and of a Shapefile's parts.")
]


def _latest_state(workspace: Workspace) -> State:
    with workspace.lock:
        workspace.journal.refresh()
        return workspace.journal.state


def _file_response(name: str, write: Callable[[Path], object], *, zipped: bool = False) -> Response:
    with writing_to(Path(name)), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "parts", name.replace(":", "_"))  # on Windows, a colon would name a drive
        path.parent.mkdir()
        write(path)
        if zipped or path.suffix == ".shp":
            path = Path(shutil.make_archive(str(path.parent), "zip", path.parent))
        return Response(path.read_bytes(), media_type=BYTES)


@routes.get("/export/{suffix}", **FILE)
def export_lines(
    workspace: CurrentWorkspace, suffix: LineSuffix, tolerance: float | None = None, name: Name = "roads"
) -> Response:
    """The lines, simplified by up to `tolerance` metres; or if a layer was loaded, that layer as it is revised."""
    return _file_response(
        f"{name}.{suffix}",
        lambda path: export_roads(_latest_state(workspace), workspace.journal.frame, path, tolerance=tolerance),
    )


@routes.get("/export-network/{suffix}", **FILE)
def export_as_network(
    workspace: CurrentWorkspace, suffix: LineSuffix, tolerance: float | None = None, name: Name = "network"
) -> Response:
    """The lines split at their junctions, with their nodes. Where those are a second file, both come zipped."""
    sketch, frame, file = _latest_state(workspace).sketch, workspace.journal.frame, f"{name}.{suffix}"
    zipped = len(network_files(Path(file))) > 1
    return _file_response(file, lambda path: export_network(sketch, frame, path, tolerance=tolerance), zipped=zipped)


@routes.get("/export-crowns/{suffix}", **FILE)
def export_objects(workspace: CurrentWorkspace, suffix: Suffix, name: Name = "crowns") -> Response:
    """The polygons as they are corrected, without any part that lies where the image has no data."""
    state, image = _latest_state(workspace), workspace.project.image
    polygons, legend = on_imagery(state.crowns, image), classes.legend_of(state)
    return _file_response(
        f"{name}.{suffix}", lambda path: export_crowns(polygons, legend, image.grid, path, workspace.heights())
    )


@routes.get("/export-points/{suffix}", **FILE)
def export_answers(workspace: CurrentWorkspace, suffix: Suffix, name: Name = "points") -> Response:
    """The sample's points, with their answers."""
    return _file_response(
        f"{name}.{suffix}", lambda path: export_points(_latest_state(workspace), workspace.journal.frame.grid, path)
    )


@routes.get("/download/{name}", **FILE)
def download(
    workspace: CurrentWorkspace, name: Literal["model", "report", "mask", "masks", "labels", "road-model"]
) -> Response:
    """One of the state's `downloads`. `labels` is the mask that teaching is given."""
    state = _latest_state(workspace)
    if name == "labels":
        with workspace.live_preview() as live_preview:
            return _file_response("labels.tif", lambda path: live_preview.write_labels(state, path))
    if DOWNLOADS[name] not in state.files:
        raise UsageError(f"The project has no {name} yet.")
    if name in ("mask", "masks"):
        # Format 2 exported the mask as found, and its users' samples were drawn from that.
        state = with_corrected_masks(replace(state, replaced_in_format_2=()), workspace.journal.frame.grid)
        return _file_response(DOWNLOADS[name], lambda path: results.write_masks(state, DOWNLOADS[name], path))
    return Response(models.named_model(state) if name == "model" else state.files[DOWNLOADS[name]], media_type=BYTES)
