"""Editing lines, loading a layer of them, and reviewing them."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter

from orthoscribe.app.background import BackgroundJob
from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.project.roads import models, revising
from orthoscribe.trace.edit.review import ReviewPosition

routes = APIRouter()


@routes.post("/probe", response_model=answers.Probed)
def probe(workspace: CurrentWorkspace, message: requests.Probe) -> Any:
    """The line under the pointer, the selected one first, and the paths that a drag or a retracing would give."""
    reporter = workspace.reporter
    dragged = reporter.point(message.dragged) if message.dragged else None
    via = reporter.points([*message.via, message.point]) if message.via else None
    with workspace.lock:
        revision = workspace.journal.state.revision
        preview = workspace.project.edits.preview(
            reporter.point(message.point), message.reach, message.line, dragged, via
        )
    return answers.answer(reporter.probed(revision, preview))


@routes.post("/move-vertex", response_model=answers.Update)
def move_vertex(workspace: CurrentWorkspace, message: requests.Move) -> Any:
    """Move a vertex, or a new one, with the lines that share it. With no `reach`, it moves alone and unsnapped."""
    dragged = workspace.reporter.point(message.dragged)
    point = workspace.reporter.point(message.point)
    return workspace.act(
        message, lambda: workspace.project.edits.move_vertex(message.line, dragged, point, message.reach)
    )


@routes.post("/remove-vertex", response_model=answers.Update)
def remove_vertex(workspace: CurrentWorkspace, message: requests.AtLine) -> Any:
    """Remove a vertex that holds no junction."""
    point = workspace.reporter.point(message.point)
    return workspace.act(message, lambda: workspace.project.edits.remove_vertex(message.line, point, message.reach))


@routes.post("/split", response_model=answers.Update)
def split(workspace: CurrentWorkspace, message: requests.AtLine) -> Any:
    """Split a line at the vertex or the place nearest to a point."""
    point = workspace.reporter.point(message.point)
    return workspace.act(message, lambda: workspace.project.edits.split(message.line, point, message.reach))


@routes.post("/join", response_model=answers.Update)
def join(workspace: CurrentWorkspace, message: requests.Join) -> Any:
    """Join two lines at their nearest ends."""
    return workspace.act(message, lambda: workspace.project.edits.join(message.line, message.other))


@routes.post("/reverse", response_model=answers.Update)
def reverse(workspace: CurrentWorkspace, message: requests.OnLine) -> Any:
    """Reverse a line's direction."""
    return workspace.act(message, lambda: workspace.project.edits.reverse(message.line))


@routes.post("/retrace", response_model=answers.Update)
def retrace(workspace: CurrentWorkspace, message: requests.Retrace) -> Any:
    """Replace a stretch of a line by the best path through some points."""
    via = workspace.reporter.points(message.via)
    return workspace.act(message, lambda: workspace.project.edits.retrace(message.line, via))


@routes.post("/continue", response_model=answers.Update)
def continue_line(workspace: CurrentWorkspace, message: requests.AtLine) -> Any:
    """Take up a line for tracing, at the end that is nearer to a point."""
    point = workspace.reporter.point(message.point)
    return workspace.act(message, lambda: workspace.project.edits.resume(message.line, point))


@routes.post("/bridge", response_model=answers.Update)
def bridge(workspace: CurrentWorkspace, message: requests.Click) -> Any:
    """Make a crossing a bridge, which has no junction and gets none; or make a bridge a junction."""
    point = workspace.reporter.point(message.point)
    return workspace.act(message, lambda: workspace.project.edits.toggle_bridge(point, message.reach))


@routes.post("/describe", response_model=answers.Update)
def describe(workspace: CurrentWorkspace, message: requests.Describe) -> Any:
    """Set a line's name, its class, or both."""
    return workspace.act(message, lambda: workspace.project.edits.describe(message.line, message.name, message.kind))


@routes.post("/load-layer", response_model=answers.Update)
def load_layer(workspace: CurrentWorkspace, message: requests.LoadFile) -> Any:
    """Load a road layer to revise. The project keeps a copy, and the file is never written to.

    A job then teaches from it, unless the project has a road model, the lines are few, or a job of areas is there.
    """

    def action() -> None:
        journal = workspace.journal
        revising.load_layer(journal, Path(message.path).expanduser(), message.layer)
        is_free = not workspace.job or workspace.job.report["kind"] == "roads"
        if is_free and models.wants_teaching(journal.state, journal.frame):
            workspace.end_job()
            request = requests.StartJob(kind="roads", min_height=None)
            workspace.job = BackgroundJob(request, workspace.project.image_path, journal)

    return workspace.act(message, action)


@routes.post("/review", response_model=answers.Reviewed)
def review(workspace: CurrentWorkspace, message: requests.ReviewStep) -> Any:
    """The next near miss, duplicate or unnoded crossing, or difference between a loaded layer and the image."""
    state = workspace.journal.state
    after = ReviewPosition(*message.after) if message.after else None
    with workspace.proposer_lock:
        result = workspace.project.review.search(
            state, after, backwards=message.backwards, among=message.among, inclusive=message.again
        )
    pixels = workspace.reporter.pixels
    place = tuple(result.position) if result.position else None
    answer: dict[str, Any] = {"finding": None, "place": place, "done": result.done}
    if finding := result.finding:
        answer["finding"] = {
            "kind": finding.kind,
            "point": pixels(finding.point),
            "points": pixels(finding.points),
            "line": finding.line,
        }
    if result.destination is not None:
        answer["destination"] = pixels(result.destination)
    return answers.answer(answer)


@routes.post("/mend", response_model=answers.Update)
def mend(workspace: CurrentWorkspace, message: requests.Verdict) -> Any:
    """Connect the end, delete the duplicate, node the crossing, or add, move or delete the stretch."""

    def action() -> None:
        with workspace.proposer_lock:
            workspace.project.review.mend(ReviewPosition(*message.place))

    return workspace.act(message, action)


@routes.post("/dismiss", response_model=answers.Update)
def dismiss(workspace: CurrentWorkspace, message: requests.Verdict) -> Any:
    """Leave it as it is, and never show it again."""

    def action() -> None:
        with workspace.proposer_lock:
            workspace.project.review.dismiss(ReviewPosition(*message.place))

    return workspace.act(message, action)
