"""Tracing, and proposed roads."""

from typing import Any

from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import Work

routes = APIRouter()


@routes.post("/hover", response_model=answers.Hover)
def hover(work: Work, message: requests.Pointer) -> Any:
    """What a click would do."""
    pointer, pixels = work.reporter.pointer(message), work.reporter.pixels
    with work.lock:
        intent = work.project.intent(pointer)
        found: answers.Hover = {
            "revision": work.journal.state.revision,
            "kind": intent.kind,
            "point": pixels(intent.point),
            "added": pixels(intent.added),
            "dropped": pixels(intent.dropped),
            "line": work.project.line_at(pointer),
        }
    return answers.answer(found)


@routes.post("/click", response_model=answers.Update)
def click(work: Work, message: requests.Click) -> Any:
    """Start a line, take one up at a loose end, extend it and run ahead, or cut it back."""
    return work.act(message, lambda: work.project.click(work.reporter.pointer(message)))


@routes.post("/finish", response_model=answers.Update)
def finish(work: Work, message: requests.Finish) -> Any:
    """End the unfinished line."""
    return work.act(message, lambda: work.project.finish(at_click=message.at_click))


@routes.post("/delete", response_model=answers.Update)
def delete(work: Work, message: requests.Delete) -> Any:
    """Delete a line."""

    def action() -> None:
        line = work.project.line_at(work.reporter.pointer(message.pointer)) if message.pointer else message.line
        work.project.delete(line, or_active=message.or_active)

    return work.act(message, action)


@routes.post("/proposals", response_model=answers.Offer)
def proposals(work: Work, message: requests.View) -> Any:
    """The roads in a view that are neither traced nor rejected."""
    with work.proposing:
        state = work.journal.state
        found = work.project.proposer(state.sketch, work.reporter.view(message))
    roads = [{**road._asdict(), "points": work.reporter.pixels(road.points)} for road in found or []]
    return answers.answer({"revision": state.revision, "too_wide": found is None, "roads": roads})


@routes.post("/accept", response_model=answers.Update)
def accept(work: Work, message: requests.Accept) -> Any:
    """Make lines of proposals."""
    return work.act(message, lambda: work.project.accept([work.reporter.points(road) for road in message.roads]))


@routes.post("/reject", response_model=answers.Update)
def reject(work: Work, message: requests.Reject) -> Any:
    """Never propose this road again."""
    return work.act(message, lambda: work.project.reject(work.reporter.points(message.road)))
