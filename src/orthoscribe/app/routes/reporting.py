"""Wards, and the report on the corrected map."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.routes.exporting import BYTES, FILE
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.project import reporting
from orthoscribe.project import wards as project_wards

routes = APIRouter()


@routes.post("/load-wards", response_model=answers.Update)
def load_wards(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Report by the polygons of a file."""
    path = Path(message.path).expanduser()
    return workspace.act(message, lambda: project_wards.load_wards(workspace.journal, path, message.layer))


@routes.post("/drop-wards", response_model=answers.Update)
def drop_wards(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Report on the whole image."""
    return workspace.act(message, lambda: project_wards.drop_wards(workspace.journal))


@routes.get("/wards", response_model=answers.Wards)
def wards(workspace: CurrentWorkspace) -> Any:
    """The wards' names and outlines."""
    names, shapes = project_wards.ward_outlines(workspace.journal, workspace.journal.state)
    return answers.answer({"names": names, "outlines": workspace.reporter.polygons(list(shapes))})


@routes.post("/report", **FILE)
def report(workspace: CurrentWorkspace, message: requests.Report) -> Response:
    """The page that `cover` writes for the corrected map, or `change` for both years; or a zip of all its files."""
    project, heading = workspace.project, reporting.Heading(message.title, message.date, message.later_date)
    with tempfile.TemporaryDirectory(prefix="orthoscribe-") as scratch:
        folder = Path(scratch, "report")
        path = reporting.write_report(
            project.journal, project.image, project.image_path, folder, heading, change=message.change
        )
        if message.all_files:
            path = Path(shutil.make_archive(str(folder), "zip", folder))
        return Response(path.read_bytes(), media_type=BYTES)
