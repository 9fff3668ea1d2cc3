"""The project's road model. One is taught by the job `roads`."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.project.roads import models

routes = APIRouter()


@routes.post("/load-road-model", response_model=answers.Update)
def load_road_model(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Trace, propose and review with a road model from now on. The project keeps a copy."""
    return workspace.act(message, lambda: models.load_model(workspace.journal, Path(message.path).expanduser()))


@routes.post("/drop-road-model", response_model=answers.Update)
def drop_road_model(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Go on with the network that ships."""
    return workspace.act(message, lambda: models.drop_model(workspace.journal))
