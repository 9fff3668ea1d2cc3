"""Labelling, the live overlay, models, and crowns."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter

from orthoscribe.app.background import BackgroundJob
from orthoscribe.app.display.pictures import overlay_png
from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import Work
from orthoscribe.errors import UsageError
from orthoscribe.project import linked_rasters
from orthoscribe.project.areas import crowns, labelling, models, results
from orthoscribe.windows import Box

routes = APIRouter()
_MOST_CROWNS = 5000  # in one view
_IDLE: answers.Job = {"kind": None, "status": "idle", "stage": "", "done": 0, "notes": []}


def _box(view: requests.View) -> Box:
    low, high = np.sort(view.corners, axis=0)
    return Box(*np.concatenate([np.floor(low), np.ceil(high)]).astype(int).tolist())


@routes.post("/brush", response_model=answers.Update)
def brush(work: Work, message: requests.Brush) -> Any:
    """Paint the target or the background, or rub labels out. What is not painted is unlabelled."""
    grid = work.project.image.grid
    path = np.array(message.points)
    return work.act(message, lambda: labelling.paint(work.journal, grid, message.kind, path, message.radius))


@routes.post("/outline", response_model=answers.Update)
def outline(work: Work, message: requests.Outline) -> Any:
    """Outline one object, or a plot in which all that is not labelled is background."""
    grid = work.project.image.grid
    return work.act(message, lambda: labelling.outline(work.journal, grid, message.kind, np.array(message.points)))


@routes.post("/overlay", response_model=answers.Overlay)
def overlay(work: Work, message: requests.OverlayView) -> Any:
    """What the labels and any model make of a view, as a PNG in base 64 that covers `corners`."""
    with work.live_preview() as live_preview:
        found = live_preview.overlay(work.journal.state, _box(message), message.resolution)
    if isinstance(found, str):
        return answers.answer({"status": found, "corners": None, "png": None})
    doubt, zoom = message.layer == "uncertainty", np.ptp(found.bounds[:, 0]) / found.mask.shape[1] / message.resolution
    picture = overlay_png(found.probability if doubt else found.mask, zoom, uncertainty=doubt)
    return answers.answer(
        {"status": found.source, "corners": found.bounds.tolist(), "png": base64.b64encode(picture).decode()}
    )


@routes.post("/next-place", response_model=answers.NextPlace)
def next_place(work: Work, message: requests.Visited) -> Any:
    """The place most worth labelling, away from those visited."""
    with work.live_preview() as live_preview:
        return answers.answer(
            {"point": live_preview.next_place(work.journal.state, np.array(message.visited)).tolist()}
        )


@routes.post("/load-model", response_model=answers.Update)
def load_model(work: Work, message: requests.LoadFile) -> Any:
    """Make a model file the project's model, to see it at work and correct it."""
    content = models.read_model_file(path := Path(message.path).expanduser())
    with work.live_preview() as live_preview:
        live_preview.preview(content)  # one that cannot work on this image is refused now
    return work.act(message, lambda: results.load_model(work.journal, content, path.name))


@routes.post("/drop-model", response_model=answers.Update)
def drop_model(work: Work, message: requests.Action) -> Any:
    """Go on from the labels alone."""
    return work.act(message, lambda: results.drop_model(work.journal))


@routes.post("/load-heights", response_model=answers.Update)
def load_heights(work: Work, message: requests.LoadFile) -> Any:
    """Use a canopy height model from now on, in the overlay, in teaching and for the crowns."""
    return work.act(message, lambda: linked_rasters.attach(work.journal, "heights", Path(message.path).expanduser()))


@routes.post("/drop-heights", response_model=answers.Update)
def drop_heights(work: Work, message: requests.Action) -> Any:
    """Go on from the image alone."""
    return work.act(message, lambda: results.drop_heights(work.journal))


@routes.post("/least-height", response_model=answers.Update)
def least_height(work: Work, message: requests.LeastHeight) -> Any:
    """Leave all that is lower out of the overlay and of later runs. Null or 0 leaves out nothing."""
    return work.act(message, lambda: results.set_least_height(work.journal, message.metres))


@routes.get("/job", response_model=answers.Job)
def job(work: Work) -> Any:
    """How the work in the background is going."""
    return answers.answer(running.report if (running := work.job) else _IDLE)


@routes.post("/start-job", response_model=answers.Job)
def start_job(work: Work, message: requests.StartJob) -> Any:
    """Teach a model from the labels, or run the model on the whole image."""

    def write_labels(path: Path, cancelled: Callable[[], bool]) -> None:
        with work.live_preview() as live_preview:
            live_preview.write_labels(state, path, cancelled)

    with work.lock:
        if work.job and work.job.report["status"] == "working":
            raise UsageError("One job runs at a time. Wait for it, or cancel it.")
        work.end_job()
        state = work.journal.state
        work.job = BackgroundJob(message, work.project.image_path, work.journal, write_labels)
        return answers.answer(work.job.report)


@routes.post("/cancel-job", response_model=answers.Job)
def cancel_job(work: Work) -> Any:
    """Stop it, or discard its result."""
    with work.lock:
        work.end_job()
    return answers.answer(_IDLE)


@routes.post("/take-job", response_model=answers.Update)
def take_job(work: Work, message: requests.Action) -> Any:
    """Put the finished job's model, or its mask and crowns, in place of the project's."""

    def action() -> None:
        if not work.job:
            raise UsageError("There is no result to use. It may have been cancelled in another tab.")
        work.job.take(work.journal)
        work.end_job()

    return work.act(message, action)


@routes.post("/crowns", response_model=answers.Crowns)
def crowns_in_view(work: Work, message: requests.View) -> Any:
    """The crowns that touch a view."""
    grid = work.project.image.grid
    box = _box(message) & Box(0, 0, grid.width, grid.height)
    found = labelling.in_box(work.journal.state.crowns, grid, box) if box.area else {}
    shown = [crown.shape for crown in found.values()] if len(found) <= _MOST_CROWNS else []
    return answers.answer({"too_many": len(shown) < len(found), "crowns": work.reporter.polygons(shown)})


@routes.post("/edit-crowns", response_model=answers.Update)
def edit_crowns(work: Work, message: requests.CrownEdit) -> Any:
    """Delete or merge the crowns that a path touches, or split those that it crosses."""
    return work.act(message, lambda: crowns.correct(work.journal, message.kind, message.points))
