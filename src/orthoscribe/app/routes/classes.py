"""The classes of the map that is painted. The state lists them."""

from typing import Any

from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.project.areas import class_changes

routes = APIRouter()


@routes.post("/add-class", response_model=answers.Update)
def add_class(workspace: CurrentWorkspace, message: requests.AddClass) -> Any:
    """Add a class after the others. The first takes the place of a target that was never used."""
    return workspace.act(message, lambda: class_changes.add_class(workspace.journal, message.name))


@routes.post("/change-class", response_model=answers.Update)
def change_class(workspace: CurrentWorkspace, message: requests.ChangeClass) -> Any:
    """Change a class's name, its colour, or whether it is split into objects."""
    changes = message.model_dump(exclude={"revision"})
    return workspace.act(message, lambda: class_changes.change_class(workspace.journal, **changes))


@routes.post("/remove-class", response_model=answers.Update)
def remove_class(workspace: CurrentWorkspace, message: requests.OnClass) -> Any:
    """Remove a class, with its labels and its objects."""
    return workspace.act(message, lambda: class_changes.remove_class(workspace.journal, message.value))


@routes.post("/background", response_model=answers.Update)
def background(workspace: CurrentWorkspace, message: requests.Background) -> Any:
    """Say whether ground may be of no class. While it may not, plots and such paint are kept, but not used."""
    return workspace.act(message, lambda: class_changes.set_background(workspace.journal, allowed=message.allowed))
