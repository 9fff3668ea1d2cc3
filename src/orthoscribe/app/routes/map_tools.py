"""Tracing and outlining in map coordinates, for a program that keeps the shapes itself. No project is made."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from fastapi import APIRouter

from orthoscribe.app.messages.map_tools import MapGesture, MapLayer, MapOpen, MapSession, MapShape
from orthoscribe.app.workspaces import OpenWorkspaces
from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import location_of
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.roads.model import road_model_of
from orthoscribe.project.map_tools.objects import ObjectTool
from orthoscribe.project.map_tools.roads import RoadTool
from orthoscribe.project.map_tools.tool import Gesture, MapTool

routes = APIRouter(prefix="/map")
_FARTHEST = 1e9  # as for any coordinate in a request


def _answer(tool: MapTool[Any], shape: shapely.Geometry) -> MapShape:
    return {"shape": shape.wkb_hex, "clicks": tool.clicks}


@routes.post("/open")
def map_open(workspaces: OpenWorkspaces, message: MapOpen) -> MapSession:
    """Open an image for one tool, and give the number of that session."""
    with ExitStack() as opened:
        plane = Plane(opened.enter_context(open_image(location_of(message.image), message.bands)))
        model = road_model_of(Path(message.model)) if message.model else None
        session = workspaces.map_sessions.add(RoadTool(plane, model) if message.tool == "trace" else ObjectTool(plane))
        opened.pop_all()
    grid = plane.frame.grid
    return {"session": session, "wkt": grid.wkt, "georeferenced": grid.georeferenced, "bounds": grid.bounds}


@routes.post("/{session}/layer", status_code=204)
def map_layer(workspaces: OpenWorkspaces, session: int, message: MapLayer) -> None:
    """Say what the layer now has in a box. Runs stop at its lines, and shapes that have gone are unlearned."""
    try:
        shapes = shapely.from_wkb(np.array(message.shapes, object))
    except (shapely.errors.ShapelyError, NotImplementedError, ValueError) as error:
        raise UsageError("A shape is not well-known binary in hexadecimal, or has curves.") from error
    if not (np.abs(shapely.get_coordinates(shapes)) <= _FARTHEST).all():
        raise UsageError("A shape has a coordinate that is on no map.")
    with workspaces.map_sessions.using(session) as tool:
        tool.see_layer(message.box, list(shapes))


@routes.post("/{session}/hover")
def map_hover(workspaces: OpenWorkspaces, session: int, message: MapGesture) -> MapShape:
    """The shape as a click would leave it, before any running ahead."""
    with workspaces.map_sessions.using(session) as tool:
        return _answer(tool, tool.hover(Gesture(**dict(message))))


@routes.post("/{session}/click")
def map_click(workspaces: OpenWorkspaces, session: int, message: MapGesture) -> MapShape:
    """Begin a shape, or change the unfinished one."""
    with workspaces.map_sessions.using(session) as tool:
        tool.click(Gesture(**dict(message)))
        return _answer(tool, tool.draft)


@routes.post("/{session}/back")
def map_back(workspaces: OpenWorkspaces, session: int) -> MapShape:
    """Take back the last click."""
    with workspaces.map_sessions.using(session) as tool:
        tool.back()
        return _answer(tool, tool.draft)


@routes.post("/{session}/cancel")
def map_cancel(workspaces: OpenWorkspaces, session: int) -> MapShape:
    """Drop the unfinished shape."""
    with workspaces.map_sessions.using(session) as tool:
        tool.cancel()
        return _answer(tool, tool.draft)


@routes.post("/{session}/finish")
def map_finish(workspaces: OpenWorkspaces, session: int) -> MapShape:
    """End the shape, and give it. It is empty if there was none, or if a line was only one point."""
    with workspaces.map_sessions.using(session) as tool:
        return _answer(tool, tool.finish())


@routes.post("/{session}/close", status_code=204)
def map_close(workspaces: OpenWorkspaces, session: int) -> None:
    """Free the image, and forget what was learned."""
    workspaces.map_sessions.close(session)
