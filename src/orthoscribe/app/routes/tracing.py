"""Tracing, and proposed roads."""

from typing import Any

from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace

routes = APIRouter()


@routes.post("/hover", response_model=answers.Hover)
def hover(workspace: CurrentWorkspace, message: requests.Pointer) -> Any:
    """What a click would do."""
    pointer = workspace.reporter.pointer(message)
    with workspace.lock:
        intent, line = workspace.project.intent(pointer), workspace.project.line_at(pointer)
        return answers.answer(workspace.reporter.hover(workspace.journal.state.revision, intent, line))


@routes.post("/click", response_model=answers.Update)
def click(workspace: CurrentWorkspace, message: requests.Click) -> Any:
    """Start a line, take one up at a loose end, extend it and run ahead, or cut it back."""
    return workspace.act(message, lambda: workspace.project.click(workspace.reporter.pointer(message)))


@routes.post("/finish", response_model=answers.Update)
def finish(workspace: CurrentWorkspace, message: requests.Finish) -> Any:
    """End the unfinished line."""
    return workspace.act(message, lambda: workspace.project.finish(at_click=message.at_click))


@routes.post("/delete", response_model=answers.Update)
def delete(workspace: CurrentWorkspace, message: requests.Delete) -> Any:
    """Delete a line."""

    def action() -> None:
        line = (
            workspace.project.line_at(workspace.reporter.pointer(message.pointer)) if message.pointer else message.line
        )
        workspace.project.delete(line, or_active=message.or_active)

    return workspace.act(message, action)


@routes.post("/proposals", response_model=answers.Offer)
def proposals(workspace: CurrentWorkspace, message: requests.View) -> Any:
    """The roads in a view that are neither traced nor rejected."""
    with workspace.proposer_lock:
        state = workspace.journal.state
        found = workspace.project.proposer(state.sketch, workspace.reporter.view(message))
    roads = [{**road._asdict(), "points": workspace.reporter.pixels(road.points)} for road in found or []]
    return answers.answer({"revision": state.revision, "too_wide": found is None, "roads": roads})


@routes.post("/accept", response_model=answers.Update)
def accept(workspace: CurrentWorkspace, message: requests.Accept) -> Any:
    """Make lines of proposals."""
    return workspace.act(
        message, lambda: workspace.project.accept([workspace.reporter.points(road) for road in message.roads])
    )


@routes.post("/reject", response_model=answers.Update)
def reject(workspace: CurrentWorkspace, message: requests.Reject) -> Any:
    """Never propose this road again."""
    return workspace.act(message, lambda: workspace.project.reject(workspace.reporter.points(message.road)))
