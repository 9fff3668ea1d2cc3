"""The routes. An action is answered only once it is on the disk."""

import mimetypes
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import cv2
from fastapi import FastAPI, Request
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from orthoscribe.app.messages import (
    AcceptMessage,
    ActionMessage,
    ClickMessage,
    DeleteMessage,
    FinishMessage,
    PointerMessage,
    RejectMessage,
    Reporter,
    ViewMessage,
)
from orthoscribe.errors import OrthoscribeError, OutOfDateError
from orthoscribe.geo.image import TILE
from orthoscribe.jobs.export import export_lines
from orthoscribe.project.project import Project

PAGE = Path(__file__).with_name("page")
mimetypes.add_type("text/javascript", ".js")  # Windows often registers it as plain text, which browsers will not run


def create_api(project: Project, first_click: list[float] | None) -> FastAPI:
    api = FastAPI(openapi_url=None)
    reporter, lock, proposing = Reporter(project), threading.Lock(), threading.Lock()

    def act(message: ActionMessage, action: Callable[[], None]) -> Response:
        with lock:
            if message.revision != project.journal.state.revision:
                raise OutOfDateError
            before = project.sketch
            action()
            return JSONResponse(reporter.update(before))

    @api.exception_handler(OrthoscribeError)
    def explain(_: Request, error: OrthoscribeError) -> Response:
        return JSONResponse({"message": str(error)}, 409 if isinstance(error, OutOfDateError) else 400)

    @api.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"message": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)

    @api.get("/api/image")
    def image() -> Response:
        return JSONResponse(reporter.image(first_click))

    @api.get("/api/tiles/{level}/{col}/{row}")
    def tile(level: Annotated[int, InPath(ge=0, le=reporter.coarsest)], col: int, row: int) -> Response:
        rgba = project.image.read(col * TILE, row * TILE, TILE, TILE, step=2**level).rgba
        _, encoded = cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA), [cv2.IMWRITE_PNG_COMPRESSION, 0])
        return Response(encoded.tobytes(), media_type="image/png")

    @api.get("/api/state")
    def state() -> Response:
        with lock:
            project.journal.refresh()
            return JSONResponse(reporter.update())

    @api.post("/api/hover")
    def hover(message: PointerMessage) -> Response:
        with lock:
            return JSONResponse(reporter.hover(message))

    @api.post("/api/click")
    def click(message: ClickMessage) -> Response:
        return act(message, lambda: project.click(reporter.pointer(message)))

    @api.post("/api/finish")
    def finish(message: FinishMessage) -> Response:
        return act(message, lambda: project.finish(at_click=message.at_click))

    @api.post("/api/delete")
    def delete(message: DeleteMessage) -> Response:
        def action() -> None:
            pointed = project.line_at(reporter.pointer(message.pointer)) if message.pointer else None
            project.delete(project.active if pointed is None and message.or_active else pointed)

        return act(message, action)

    @api.post("/api/proposals")
    def proposals(message: ViewMessage) -> Response:
        with proposing:  # not the project's lock: this takes long, and clicks must not wait for it
            return JSONResponse(reporter.proposals(message))

    @api.post("/api/accept")
    def accept(message: AcceptMessage) -> Response:
        return act(message, lambda: project.accept([reporter.points(road) for road in message.roads]))

    @api.post("/api/reject")
    def reject(message: RejectMessage) -> Response:
        return act(message, lambda: project.reject(reporter.points(message.road)))

    @api.post("/api/undo")
    def undo(message: ActionMessage) -> Response:
        return act(message, project.journal.undo)

    @api.post("/api/redo")
    def redo(message: ActionMessage) -> Response:
        return act(message, project.journal.redo)

    @api.get("/api/export/{suffix}")
    def export(suffix: Literal["gpkg", "geojson", "shp", "fgb"], tolerance: float | None = None) -> Response:
        """The file itself, for the browser to save. A Shapefile's parts come zipped."""
        with lock:
            project.journal.refresh()
            sketch, frame = project.sketch, project.journal.frame
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "parts", f"roads.{suffix}")
            export_lines(sketch, frame, path, tolerance=tolerance)
            if suffix == "shp":
                path = Path(shutil.make_archive(str(path.parent), "zip", path.parent))
            return Response(path.read_bytes(), media_type="application/octet-stream")

    api.mount("/", StaticFiles(directory=PAGE, html=True, check_dir=False))
    return api
