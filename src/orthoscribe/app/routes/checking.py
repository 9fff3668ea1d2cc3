"""Answering the points of a sample. Nothing here knows what the map says of them."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.routes.viewing import PNG, Index
from orthoscribe.app.workspaces import Work
from orthoscribe.errors import UsageError
from orthoscribe.project import checking, linked_rasters

routes = APIRouter()
_COARSEST_LATER = 4


@routes.post("/load-points", response_model=answers.Update)
def load_points(work: Work, message: requests.LoadFile) -> Any:
    """Take up the points that `orthoscribe sample` wrote."""
    return work.act(message, lambda: checking.load_points(work.journal, Path(message.path).expanduser(), message.layer))


@routes.post("/answer", response_model=answers.Update)
def answer(work: Work, message: requests.Answered) -> Any:
    """Say what is at the sample's next point. With two years, `target` and `background` mean in both."""
    return work.act(message, lambda: checking.answer(work.journal, work.project.image, message.answer))


@routes.post("/take-back-answer", response_model=answers.Update)
def take_back_answer(work: Work, message: requests.Action) -> Any:
    """Remove the last answer that was given here, whatever was done after it. What can be redone stays."""
    return work.act(message, lambda: checking.take_back_answer(work.journal))


@routes.post("/load-later", response_model=answers.Update)
def load_later(work: Work, message: requests.LoadFile) -> Any:
    """Show a later image beside this one."""
    return work.act(
        message, lambda: linked_rasters.attach(work.journal, "later image", Path(message.path).expanduser())
    )


@routes.get("/later-tiles/{level}/{col}/{row}", **PNG)
def later_tile(work: Work, level: Index, col: Index, row: Index) -> Response:
    """As /tiles, up to level 4: the later image, on this one's grid."""
    path = linked_rasters.path_of(work.journal, work.journal.state, "later image")
    if path is None or not 0 <= level <= _COARSEST_LATER:
        raise UsageError(f"There must be a later image, and the level must be from 0 to {_COARSEST_LATER}.")
    return Response(work.display.tile_of(path, level, col, row), media_type="image/png")
