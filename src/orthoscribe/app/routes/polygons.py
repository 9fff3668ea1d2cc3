"""Making and editing polygons."""

from typing import Any

import shapely
from fastapi import APIRouter

from orthoscribe.app.messages import answers, requests
from orthoscribe.app.workspaces import CurrentWorkspace
from orthoscribe.project.areas import crowns, labelling
from orthoscribe.project.areas.polygons import drawing
from orthoscribe.project.areas.polygons.vertices import VertexEdits
from orthoscribe.project.storage.shapes import is_own
from orthoscribe.windows import Box

routes = APIRouter()
_MOST_SHOWN = 5000  # in one view


@routes.post("/crowns", response_model=answers.Crowns)
def crowns_in_view(workspace: CurrentWorkspace, message: requests.CrownView) -> Any:
    """The polygons that touch a view. `own` are those that the user made or corrected."""
    grid = workspace.project.image.grid
    box = message.box & Box(0, 0, grid.width, grid.height)
    found = labelling.in_box(workspace.journal.state.crowns, grid, box) if box.area else {}
    wanted = {number: each for number, each in found.items() if each.class_value not in message.hidden}
    own = {number: each for number, each in wanted.items() if is_own(each)}
    shown = next(each for each in (wanted, own, {}) if len(each) <= _MOST_SHOWN)
    return answers.answer(
        {
            "too_many": len(shown) < len(wanted),
            "crowns": workspace.reporter.polygons([each.shape for each in shown.values()]),
            "numbers": list(shown),
            "class_values": [each.class_value for each in shown.values()],
            "names": [each.name for each in shown.values()],
            "own": [number in own for number in shown],
        }
    )


@routes.post("/edit-crowns", response_model=answers.Update)
def edit_crowns(workspace: CurrentWorkspace, message: requests.CrownEdit) -> Any:
    """Delete or merge the polygons that a path touches, or split those that it crosses."""
    return workspace.act(
        message, lambda: crowns.correct(workspace.journal, message.kind, message.points, message.hidden)
    )


@routes.post("/draw-polygon", response_model=answers.Update)
def draw_polygon(workspace: CurrentWorkspace, message: requests.DrawPolygon) -> Any:
    """Add what a ring encloses. It stops at the user's other polygons, and is a label too."""
    ring = workspace.journal.frame.from_pixels(message.points)
    return workspace.act(message, lambda: drawing.draw(workspace.journal, ring, message.class_value))


@routes.post("/cut-hole", response_model=answers.Update)
def cut_hole(workspace: CurrentWorkspace, message: requests.CutHole) -> Any:
    """Take what a ring encloses out of the polygons there."""
    ring = workspace.journal.frame.from_pixels(message.points)
    return workspace.act(message, lambda: drawing.cut_out(workspace.journal, ring, message.hidden))


@routes.post("/square", response_model=answers.Update)
def square(workspace: CurrentWorkspace, message: requests.Square) -> Any:
    """Give a polygon straight walls and square corners, or with none named, all the user's own in a view."""
    image = workspace.project.image
    view = shapely.transform(shapely.box(*message.box), image.grid.to_map)
    return workspace.act(message, lambda: drawing.square_polygons(workspace.journal, image, message.polygon, view))


@routes.post("/describe-polygon", response_model=answers.Update)
def describe_polygon(workspace: CurrentWorkspace, message: requests.DescribePolygon) -> Any:
    """Set a polygon's name, its class, or both."""
    return workspace.act(
        message, lambda: drawing.describe(workspace.journal, message.polygon, message.name, message.class_value)
    )


@routes.post("/delete-polygon", response_model=answers.Update)
def delete_polygon(workspace: CurrentWorkspace, message: requests.OnPolygon) -> Any:
    """Delete one polygon."""
    return workspace.act(message, lambda: crowns.delete(workspace.journal, [message.polygon]))


@routes.post("/probe-polygon", response_model=answers.Probed)
def probe_polygon(workspace: CurrentWorkspace, message: requests.PolygonProbe) -> Any:
    """As `probe`, where `line` is a polygon's number: what is under the pointer, and the rings that a drag gives."""
    reporter = workspace.reporter
    dragged = reporter.point(message.dragged) if message.dragged else None
    with workspace.lock:
        revision = workspace.journal.state.revision
        edits = VertexEdits(workspace.journal)
        preview = edits.preview(reporter.point(message.point), message.reach, message.line, dragged, message.hidden)
    return answers.answer(reporter.probed(revision, preview))


@routes.post("/move-corner", response_model=answers.Update)
def move_corner(workspace: CurrentWorkspace, message: requests.Move) -> Any:
    """As `move-vertex`, where `line` is a polygon's number. Polygons that share the vertex move with it."""
    dragged, point = workspace.reporter.points([message.dragged, message.point])
    return workspace.act(
        message, lambda: VertexEdits(workspace.journal).move(message.line, dragged, point, message.reach)
    )


@routes.post("/remove-corner", response_model=answers.Update)
def remove_corner(workspace: CurrentWorkspace, message: requests.AtLine) -> Any:
    """As `remove-vertex`, where `line` is a polygon's number."""
    point = workspace.reporter.point(message.point)
    return workspace.act(message, lambda: VertexEdits(workspace.journal).remove(message.line, point, message.reach))


@routes.post("/hover-object", response_model=answers.Outlines)
def hover_object(workspace: CurrentWorkspace, message: requests.PickGesture) -> Any:
    """The outline that `pick-object` would give."""
    state, points = workspace.journal.state, workspace.reporter.points(message.points)
    with workspace.proposer_lock:
        pick = workspace.project.picking.preview(state, message.gesture, points, message.class_value)
    return answers.answer(workspace.reporter.outlines(state.revision, [pick.outline]))


@routes.post("/pick-object", response_model=answers.Update)
def pick_object(workspace: CurrentWorkspace, message: requests.Pick) -> Any:
    """Outline the object at a click or in a box, or add to the last one or take from it."""
    points = workspace.reporter.points(message.points)
    return workspace.act(message, lambda: workspace.project.picking.pick(message.gesture, points, message.class_value))


@routes.post("/similar-objects", response_model=answers.Outlines)
def similar_objects(workspace: CurrentWorkspace, message: requests.Similar) -> Any:
    """Outlines in a view that are like the user's latest polygons of a class."""
    state, (left, top, right, bottom) = workspace.journal.state, workspace.reporter.view(message).ravel().tolist()
    with workspace.proposer_lock:
        found = workspace.project.picking.similar(state, (left, top, right, bottom), message.class_value)
    return answers.answer(workspace.reporter.outlines(state.revision, found))


@routes.post("/accept-objects", response_model=answers.Update)
def accept_objects(workspace: CurrentWorkspace, message: requests.AcceptObjects) -> Any:
    """Make polygons of proposed outlines."""

    def action() -> None:
        outlines = []
        for parts in message.outlines:
            rings = [[workspace.reporter.points(ring) for ring in part] for part in parts]
            shape = shapely.MultiPolygon([(outline, holes) for outline, *holes in rings])
            outlines.append(shapely.make_valid(shape, method="structure", keep_collapsed=False))
        workspace.project.picking.accept([each for each in outlines if each.area], message.class_value)

    return workspace.act(message, action)


@routes.post("/hover-border", response_model=answers.Hover)
def hover_border(workspace: CurrentWorkspace, message: requests.Pointer) -> Any:
    """What `click-border` would do."""
    with workspace.lock:
        intent = workspace.project.borders.intent(workspace.reporter.pointer(message))
        return answers.answer(workspace.reporter.hover(workspace.journal.state.revision, intent, None))


@routes.post("/click-border", response_model=answers.Update)
def click_border(workspace: CurrentWorkspace, message: requests.BorderClick) -> Any:
    """Start a line along a border, extend it and run ahead, cut it back, or close it by a click on its start."""
    pointer = workspace.reporter.pointer(message)
    return workspace.act(message, lambda: workspace.project.borders.click(pointer, message.class_value))


@routes.post("/close-border", response_model=answers.Update)
def close_border(workspace: CurrentWorkspace, message: requests.CloseBorder) -> Any:
    """Make a polygon of the line: along the polygons or the image's edge that it ends on, or else straight."""
    side = workspace.reporter.pointer(message.side) if message.side else None
    return workspace.act(
        message, lambda: workspace.project.borders.finish(side, message.class_value, at_click=message.at_click)
    )


@routes.post("/give-up-border", response_model=answers.Update)
def give_up_border(workspace: CurrentWorkspace, message: requests.Action) -> Any:
    """Drop the line."""
    return workspace.act(message, lambda: workspace.project.borders.give_up())
