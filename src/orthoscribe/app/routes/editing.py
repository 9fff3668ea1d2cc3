"""Editing lines, loading a layer of them, and reviewing them."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import Work, Workspace
from orthoscribe.errors import UsageError
from orthoscribe.project.roads import revising
from orthoscribe.project.roads.layer_fields import filled_fields
from orthoscribe.project.storage.journal import State
from orthoscribe.trace import polyline
from orthoscribe.trace.edit import bridges, junctions, reshaping
from orthoscribe.trace.edit.faults import FAULTS, Finding
from orthoscribe.trace.edit.review import ReviewPosition
from orthoscribe.trace.sketch import Sketch

routes = APIRouter()
_SEARCH_SECONDS = 1.0  # after which a review reports how far it has got
_HOLD = 0.02  # pixels: the rounding of points in answers


def _edit(work: Workspace, message: requests.Action, kind: str, edit: Callable[[Sketch], Sketch], *lines: int) -> Any:
    def action() -> None:
        sketch = work.project.settled()
        if missing := [number for number in lines if number not in sketch.lines]:
            raise UsageError(f"There is no line {missing[0]}.")
        work.journal.record(kind, edit(sketch))

    return work.act(message, action)


def _held(work: Workspace, sketch: Sketch, line: int, point: requests.Pixel, reach: float) -> np.ndarray:
    return reshaping.grabbed(sketch, line, work.project.plane.frame.from_pixels(point), max(reach, _HOLD))


def _route(work: Workspace, sketch: Sketch, line: int, via: list[requests.Pixel], *, closed: bool) -> np.ndarray:
    points, own = work.reporter.points(via), sketch.lines[line].points
    for end in (0, -1) if closed else (0,):
        points[end] = polyline.points_at(own, polyline.nearest(own, points[end])[0])
    return work.project.editor.route(sketch, points)


@routes.post("/probe", response_model=answers.Probed)
def probe(work: Work, message: requests.Probe) -> Any:
    """The line under the pointer, the selected one first, and the paths that a drag or a retracing would give."""
    point, reach, _ = work.reporter.pointer(message)
    with work.lock:
        state, paths = work.journal.state, []
        sketch, selected = state.sketch, message.line if message.line in state.sketch.lines else None
        on_it = selected is not None and polyline.nearest(sketch.lines[selected].points, point)[1] <= reach
        line = selected if on_it else junctions.line_at(sketch, point, reach)
        if selected is not None and message.dragged:
            vertex = _held(work, sketch, selected, message.dragged, 0)
            moved = reshaping.dragged(sketch, selected, vertex, point, reach)
            paths, point = (
                [each.points for each in moved.values()],
                reshaping.landing(sketch, selected, vertex, point, reach),
            )
        elif selected is not None and message.via:
            paths = [_route(work, sketch, selected, [*message.via, message.point], closed=on_it)]
            point = paths[0][-1]
        elif line is not None:
            point = reshaping.grabbed(sketch, line, point, reach)
    pixels = work.reporter.pixels
    return answers.answer(
        {"revision": state.revision, "line": line, "point": pixels(point), "paths": [*map(pixels, paths)]}
    )


@routes.post("/move-vertex", response_model=answers.Update)
def move_vertex(work: Work, message: requests.Move) -> Any:
    """Move a vertex, or a new one, with the lines that share it. With no `reach`, it moves alone and unsnapped."""

    def edit(sketch: Sketch) -> Sketch:
        point, reach, _ = work.reporter.pointer(message)
        return reshaping.moved(
            sketch, message.line, _held(work, sketch, message.line, message.dragged, 0), point, reach
        )

    return _edit(work, message, "move", edit, message.line)


@routes.post("/remove-vertex", response_model=answers.Update)
def remove_vertex(work: Work, message: requests.AtLine) -> Any:
    """Remove a vertex that holds no junction."""

    def edit(sketch: Sketch) -> Sketch:
        return reshaping.without_vertex(
            sketch, message.line, _held(work, sketch, message.line, message.point, message.reach)
        )

    return _edit(work, message, "remove vertex", edit, message.line)


@routes.post("/split", response_model=answers.Update)
def split(work: Work, message: requests.AtLine) -> Any:
    """Split a line at the vertex or the place nearest to a point."""

    def edit(sketch: Sketch) -> Sketch:
        return reshaping.split(sketch, message.line, _held(work, sketch, message.line, message.point, message.reach))

    return _edit(work, message, "split", edit, message.line)


@routes.post("/join", response_model=answers.Update)
def join(work: Work, message: requests.Join) -> Any:
    """Join two lines at their nearest ends."""
    lines = message.line, message.other
    return _edit(work, message, "join", lambda sketch: reshaping.joined(sketch, *lines), *lines)


@routes.post("/reverse", response_model=answers.Update)
def reverse(work: Work, message: requests.OnLine) -> Any:
    """Reverse a line's direction."""
    line = message.line
    return _edit(
        work, message, "reverse", lambda sketch: sketch.with_lines({line: sketch.lines[line].reversed()}), line
    )


@routes.post("/retrace", response_model=answers.Update)
def retrace(work: Work, message: requests.Retrace) -> Any:
    """Replace a stretch of a line by the best path through some points."""

    def edit(sketch: Sketch) -> Sketch:
        return reshaping.retraced(sketch, message.line, _route(work, sketch, message.line, message.via, closed=True))

    return _edit(work, message, "retrace", edit, message.line)


@routes.post("/continue", response_model=answers.Update)
def continue_line(work: Work, message: requests.AtLine) -> Any:
    """Take up a line for tracing, at the end that is nearer to a point."""

    def edit(sketch: Sketch) -> Sketch:
        to_start, to_end = np.hypot(
            *(sketch.lines[message.line].points[[0, -1]] - work.reporter.pointer(message).point).T
        )
        end = sketch.lines[message.line].points[0 if to_start < to_end else -1]
        if (end < 0).any() or (end > work.project.plane.size).any():
            raise UsageError("That end lies beyond the image, so it cannot be traced on from there.")
        return work.project.editor.resume(sketch, message.line, backwards=to_start < to_end)

    return _edit(work, message, "resume", edit, message.line)


@routes.post("/bridge", response_model=answers.Update)
def bridge(work: Work, message: requests.Click) -> Any:
    """Make a crossing a bridge, which has no junction and gets none; or make a bridge a junction."""
    point, reach, _ = work.reporter.pointer(message)
    return _edit(work, message, "bridge", lambda sketch: bridges.toggled(sketch, point, reach))


@routes.post("/describe", response_model=answers.Update)
def describe(work: Work, message: requests.Describe) -> Any:
    """Set a line's name, its class, or both."""
    line, tags = message.line, message.model_dump(include={"name", "kind"}, exclude_none=True)
    return _edit(
        work, message, "describe", lambda sketch: sketch.with_lines({line: sketch.lines[line].tagged(**tags)}), line
    )


@routes.post("/load-layer", response_model=answers.Update)
def load_layer(work: Work, message: requests.LoadFile) -> Any:
    """Load a road layer to revise. The project keeps a copy, and the file is never written to."""
    return work.act(message, lambda: revising.load_layer(work.journal, Path(message.path).expanduser(), message.layer))


@routes.post("/review", response_model=answers.Reviewed)
def review(work: Work, message: requests.ReviewStep) -> Any:
    """The next near miss, duplicate or unnoded crossing, or difference between a loaded layer and the image."""
    state, pixels = work.journal.state, work.reporter.pixels
    with work.proposing:
        finding, place, done = _search(work, state, message)
        path = work.reviewer.destination(state.sketch, finding) if finding else None
    answer: dict[str, Any] = {"finding": None, "place": place and tuple(place), "done": done}
    if finding:
        kind, point, points, line, _ = finding
        answer["finding"] = {"kind": kind, "point": pixels(point), "points": pixels(points), "line": line}
    if path is not None:
        answer["destination"] = pixels(path)
    return answers.answer(answer)


def _search(
    work: Workspace, state: State, message: requests.ReviewStep
) -> tuple[Finding | None, ReviewPosition | None, float]:
    """The next finding if one comes in time, the place that was reached, and the share of the image behind it."""
    after, way, began = (
        message.after and ReviewPosition(*message.after),
        -1 if message.backwards else 1,
        time.monotonic(),
    )
    blocks = work.reviewer.blocks
    against_image = revising.LAYER in state.files and message.among != "faults"
    block = after.block if after else 0 if way > 0 else blocks - 1
    while 0 <= block < blocks:
        done = block / blocks if way > 0 else 1 - block / blocks
        if time.monotonic() > began + _SEARCH_SECONDS:
            return None, ReviewPosition(block, -way * 1e9, 0, 0), done
        findings = work.reviewer.findings(
            state.sketch, block, against_image=against_image, among_lines=message.among != "differences"
        )
        for place in list(findings)[::way]:
            if not after or (place > after if way > 0 else place < after) or (message.again and place == after):
                return findings[place], place, done
        block += way
    return None, None, 1


def _judged(work: Workspace, message: requests.Verdict, kind: str, verdict: Callable[[Sketch, Finding], Sketch]) -> Any:
    def edit(sketch: Sketch) -> Sketch:
        place = ReviewPosition(*message.place)
        fault = place.kind < len(FAULTS)
        with work.proposing:
            if finding := work.reviewer.findings(sketch, place.block, against_image=not fault, among_lines=fault).get(
                place
            ):
                return verdict(sketch, finding)
        raise UsageError("That has changed since it was found. Go on to the next.")

    return _edit(work, message, kind, edit)


@routes.post("/mend", response_model=answers.Update)
def mend(work: Work, message: requests.Verdict) -> Any:
    """Connect the end, delete the duplicate, node the crossing, or add, move or delete the stretch."""
    filled = partial(filled_fields, work.journal.state)
    return _judged(work, message, "mend", partial(work.reviewer.mended, filled=filled))


@routes.post("/dismiss", response_model=answers.Update)
def dismiss(work: Work, message: requests.Verdict) -> Any:
    """Leave it as it is, and never show it again."""
    return _judged(work, message, "dismiss", work.reviewer.dismissed)
