"""Answering the points of a sample. Nothing here tells what the map says of one that has no answer."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.routes.viewing import PNG, Index
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import location_of
from orthoscribe.project import checking, linked_rasters

routes = APIRouter()
_COARSEST_LATER = 4


@routes.post("/load-points", response_model=answers.Update)
def load_points(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Take up the points that `orthoscribe sample` wrote."""
    return workspace.act(
        message, lambda: checking.load_points(workspace.journal, Path(message.path).expanduser(), message.layer)
    )


@routes.post("/draw-sample", response_model=answers.Update)
def draw_sample(workspace: CurrentWorkspace, message: requests.DrawSample) -> Any:
    """Draw points from the corrected map, as `orthoscribe sample` does, and take them up."""
    return workspace.act(
        message, lambda: checking.draw_sample(workspace.journal, message.precision, change=message.change)
    )


@routes.post("/answer", response_model=answers.Update)
def answer(workspace: CurrentWorkspace, message: requests.Answered) -> Any:
    """Say what is at the sample's next point. With two years, `target` and `background` mean in both."""
    return workspace.act(
        message,
        lambda: checking.answer(workspace.journal, workspace.project.image, message.answer, message.class_value),
    )


@routes.post("/statement", response_model=answers.Statement)
def statement(workspace: CurrentWorkspace, message: requests.SampledMap) -> Any:
    """Each class's corrected area and accuracy, from the answers so far and the map that the points were drawn from."""
    mask = Path(message.path).expanduser() if message.path else None
    return checking.statement(workspace.journal.state, workspace.journal.frame.grid, mask)


@routes.post("/take-back-answer", response_model=answers.Update)
def take_back_answer(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Remove the last answer that was given here, whatever was done after it. What can be redone stays."""
    return workspace.act(message, lambda: checking.take_back_answer(workspace.journal))


@routes.post("/load-later", response_model=answers.Update)
def load_later(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Show a later image beside this one."""
    return workspace.act(
        message, lambda: linked_rasters.attach(workspace.journal, "later image", location_of(message.path).expanduser())
    )


@routes.get("/later-tiles/{level}/{col}/{row}", **PNG)
def later_tile(workspace: CurrentWorkspace, level: Index, col: Index, row: Index) -> Response:
    """As /tiles, up to level 4: the later image, on this one's grid."""
    path = linked_rasters.path_of(workspace.journal, workspace.journal.state, "later image")
    if path is None or not 0 <= level <= _COARSEST_LATER:
        raise UsageError(f"There must be a later image, and the level must be from 0 to {_COARSEST_LATER}.")
    return Response(workspace.display.tile_of(path, level, col, row), media_type="image/png")
