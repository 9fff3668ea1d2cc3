"""Labelling, the live overlay, and models."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter

from orthoscribe.app.background import BackgroundJob
from orthoscribe.app.display.pictures import classes_png, doubt_png
from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import location_of
from orthoscribe.project import linked_rasters
from orthoscribe.project.areas import classes, labelling, models, results

routes = APIRouter()
_IDLE: answers.Job = {"kind": None, "status": "idle", "stage": "", "done": 0, "notes": []}


@routes.post("/brush", response_model=answers.Update)
def brush(workspace: CurrentWorkspace, message: requests.Brush) -> Any:
    """Paint a class or the background, or rub labels out. What is not painted is unlabelled."""
    grid = workspace.project.image.grid
    path = np.array(message.points)
    return workspace.act(
        message,
        lambda: labelling.paint(workspace.journal, grid, message.kind, path, message.radius, message.class_value),
    )


@routes.post("/outline", response_model=answers.Update)
def outline(workspace: CurrentWorkspace, message: requests.Outline) -> Any:
    """Outline one object, or a plot in which all that is not labelled is background."""
    grid = workspace.project.image.grid
    return workspace.act(
        message,
        lambda: labelling.outline(workspace.journal, grid, message.kind, np.array(message.points), message.class_value),
    )


@routes.post("/overlay", response_model=answers.Overlay)
def overlay(workspace: CurrentWorkspace, message: requests.OverlayView) -> Any:
    """What the labels and any model make of a view, as a PNG in base 64 that covers `corners`."""
    with workspace.live_preview() as live_preview:
        state = workspace.journal.state
        found = live_preview.overlay(state, message.box, message.resolution)
    if isinstance(found, str):
        return answers.answer({"status": found, "corners": None, "png": None})
    zoom = np.ptp(found.bounds[:, 0]) / found.mask.shape[-1] / message.resolution
    if message.layer == "uncertainty":
        picture = doubt_png(found.doubt(), zoom)
    else:
        picture = classes_png(found.mask, zoom, classes.legend_of(state), message.hidden, background=found.background)
    return answers.answer(
        {"status": found.source, "corners": found.bounds.tolist(), "png": base64.b64encode(picture).decode()}
    )


@routes.post("/next-place", response_model=answers.NextPlace)
def next_place(workspace: CurrentWorkspace, message: requests.Visited) -> Any:
    """The place most worth labelling, away from those visited."""
    with workspace.live_preview() as live_preview:
        return answers.answer(
            {"point": live_preview.next_place(workspace.journal.state, np.array(message.visited)).tolist()}
        )


@routes.post("/load-model", response_model=answers.Update)
def load_model(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Make a model file the project's model, to see it at work and correct it."""
    return _load(workspace, message, *models.read_model_file(Path(message.path).expanduser()))


@routes.post("/ready-made", response_model=answers.Update)
def ready_made(workspace: CurrentWorkspace, message: requests.ReadyMade) -> Any:
    """Make a ready-made model the project's model. It needs no labels, and any that there are correct it."""
    return _load(workspace, message, models.ready_made_file(message.name), f"Ready-made: {message.name}")


def _load(workspace: CurrentWorkspace, message: requests.Action, content: bytes, name: str) -> Any:
    with workspace.live_preview() as live_preview:
        live_preview.preview(content)  # one that cannot work on this image is refused now
    return workspace.act(message, lambda: results.load_model(workspace.journal, content, name))


@routes.post("/drop-model", response_model=answers.Update)
def drop_model(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Go on from the labels alone."""
    return workspace.act(message, lambda: results.drop_model(workspace.journal))


@routes.post("/load-heights", response_model=answers.Update)
def load_heights(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Use a canopy height model from now on, in the overlay, in teaching and for the crowns."""
    heights = location_of(message.path).expanduser()
    return workspace.act(message, lambda: linked_rasters.attach(workspace.journal, "heights", heights))


@routes.post("/drop-heights", response_model=answers.Update)
def drop_heights(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Go on from the image alone."""
    return workspace.act(message, lambda: results.drop_heights(workspace.journal))


@routes.post("/least-height", response_model=answers.Update)
def least_height(workspace: CurrentWorkspace, message: requests.LeastHeight) -> Any:
    """Leave all that is lower out of the overlay and of later runs. Null or 0 leaves out nothing."""
    return workspace.act(message, lambda: results.set_least_height(workspace.journal, message.metres))


@routes.get("/job", response_model=answers.Job)
def job(workspace: CurrentWorkspace) -> Any:
    """How the work in the background is going."""
    running = workspace.job  # read once, since another request may end it
    return answers.answer(running.report if running else _IDLE)


@routes.post("/start-job", response_model=answers.Job)
def start_job(workspace: CurrentWorkspace, message: requests.StartJob) -> Any:
    """Teach a model from the labels, run the model on the whole image, or teach a road model from the lines."""

    def write_labels(path: Path, cancelled: Callable[[], bool]) -> None:
        with workspace.live_preview() as live_preview:
            live_preview.write_labels(state, path, cancelled)

    with workspace.lock:
        if workspace.job and workspace.job.report["status"] == "working":
            raise UsageError("One job runs at a time. Wait for it, or cancel it.")
        workspace.end_job()
        state = workspace.journal.state
        workspace.job = BackgroundJob(message, workspace.project.image_path, workspace.journal, write_labels)
        return answers.answer(workspace.job.report)


@routes.post("/cancel-job", response_model=answers.Job)
def cancel_job(workspace: CurrentWorkspace) -> Any:
    """Stop it, or discard its result."""
    with workspace.lock:
        workspace.end_job()
    return answers.answer(_IDLE)


@routes.post("/take-job", response_model=answers.Update)
def take_job(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Put the finished job's model, or its mask and crowns, in place of the project's."""

    def action() -> None:
        if not workspace.job:
            raise UsageError("There is no result to use. It may have been cancelled in another tab.")
        workspace.job.take(workspace.journal)
        workspace.end_job()

    return workspace.act(message, action)
