"""The HTTP API, put together. `python -m orthoscribe.app.api` prints its OpenAPI description."""

import json
import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from orthoscribe.app.messages.answers import Problem
from orthoscribe.app.messages.wording import invalid_value, without_options
from orthoscribe.app.preferences import Preferences
from orthoscribe.app.routes import (
    checking,
    classes,
    editing,
    exporting,
    home,
    map_tools,
    polygons,
    reporting,
    road_models,
    teaching,
    tracing,
    viewing,
)
from orthoscribe.app.workspaces import Workspaces
from orthoscribe.errors import OrthoscribeError, OutOfDateError
from orthoscribe.geo.locations import without_addresses

PAGE = Path(__file__).with_name("page")
mimetypes.add_type("text/javascript", ".js")  # Windows often registers it as plain text, which browsers will not run
_DESCRIPTION = """\
Paths are below the address that orthoscribe prints. Points are the image's pixels: x right, y down.
Under `map`, they are in the image's map coordinates.
An action names the `revision` that it was meant for, and is on the disk before it is answered with what it changed."""


def create_api(workspaces: Workspaces) -> FastAPI:
    """Return the API for these projects, with the page at its root. It checks no token: `Guard` does that."""
    api = FastAPI(
        title="orthoscribe",
        version="1",
        description=_DESCRIPTION,
        openapi_url="/api/openapi.json",
        docs_url=None,  # those pages load their scripts from the network
        redoc_url=None,
        root_path_in_servers=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Problem, "description": "Nothing was changed. 409: the revision is out of date."}},
    )
    api.state.workspaces = workspaces

    @api.exception_handler(OrthoscribeError)
    def explain(_: Request, error: OrthoscribeError) -> Response:
        message = without_addresses(str(error).encode(errors="replace").decode())
        problem = Problem(message=without_options(message), kind=type(error).__name__)
        return JSONResponse(problem, 409 if isinstance(error, OutOfDateError) else 400)

    @api.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> Response:
        return JSONResponse(Problem(message=invalid_value(error.errors()[0]), kind="Invalid"), 422)

    for part in (
        tracing,
        viewing,
        editing,
        road_models,
        teaching,
        polygons,
        classes,
        checking,
        reporting,
        exporting,
        home,
        map_tools,
    ):
        api.include_router(part.routes, prefix="/api", tags=[part.__name__.rpartition(".")[2]])
    api.mount("/", StaticFiles(directory=PAGE, html=True, check_dir=False))
    return api


if __name__ == "__main__":
    print(json.dumps(create_api(Workspaces(Preferences())).openapi(), indent=1))
