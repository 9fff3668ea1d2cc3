"""The image, the state of the work, and its history."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import Response

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.errors import UsageError

routes = APIRouter()
Index = Annotated[int, Path(ge=-(2**24), le=2**24)]
PNG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/png": {}}}}}


@routes.get("/image", response_model=answers.ImageFacts)
def image(workspace: CurrentWorkspace) -> Any:
    """The image's size, place and bands. `to_map` is a, b, c, d, e, f in X = ax + by + c, Y = dx + ey + f.

    That is exact, unless the image is placed by control points. `wkt` is the coordinate system of X and Y.
    """
    return answers.answer(workspace.reporter.image(workspace.first_click))


@routes.get("/tiles/{level}/{col}/{row}", **PNG)
def tile(
    workspace: CurrentWorkspace, level: Index, col: Index, row: Index, band: Annotated[tuple[int, ...], Query()] = ()
) -> Response:
    """A tile whose pixels are 2^level times the image's. With one `band` or three (from 0), those, stretched.

    Where the image lacks overviews, a wide tile comes at once with the header `Unfinished`: ask again, and it fills in.
    """
    if not 0 <= level <= workspace.reporter.coarsest:
        raise UsageError(f"The level must be from 0 to {workspace.reporter.coarsest}.")
    content, whole = workspace.display.tile(level, col, row, tuple(band))
    return Response(content, headers={} if whole else {"Unfinished": "true"}, media_type="image/png")


@routes.get("/state", response_model=answers.Update)
def state(
    workspace: CurrentWorkspace,
    known: Annotated[int | None, Query(description="A revision that the client has.")] = None,
) -> Any:
    """All the lines and labels; or none of them, if nothing has changed since `known`."""
    with workspace.lock:
        workspace.journal.refresh()
        return answers.answer(
            workspace.reporter.update(workspace.journal.state if known == workspace.journal.state.revision else None)
        )


@routes.post("/undo", response_model=answers.Update)
def undo(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Take back the last action of any kind."""
    return workspace.act(message, workspace.journal.undo)


@routes.post("/redo", response_model=answers.Update)
def redo(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Do again what was undone."""
    return workspace.act(message, workspace.journal.redo)
