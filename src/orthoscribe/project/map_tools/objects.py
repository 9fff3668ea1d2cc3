"""Outlining objects into another program's layer."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.outliner import polygon_on_map
from orthoscribe.jobs.places import pixel_at, pixel_bounds
from orthoscribe.outline.clicking.finder import OutlineFinder
from orthoscribe.outline.clicking.prompt import Click, Prompt
from orthoscribe.outline.squaring.footprints import square
from orthoscribe.project.map_tools.tool import Gesture, MapTool

_SAME_OBJECT = 0.5  # the IoU above which a polygon of the layer is one of ours, as the user has edited it


class _Outlined(NamedTuple):
    prompt: Prompt
    polygon: shapely.Geometry  # on the map


class ObjectTool(MapTool[_Outlined]):
    """Outlines an object from clicks and a box. It learns from its earlier outlines as the layer now has them."""

    def __init__(self, plane: Plane) -> None:
        super().__init__(plane)
        self._finder = OutlineFinder(plane)
        # In the frame's pixels: each finished outline, and what it now is in the layer, or None if it has gone.
        self._finished: dict[shapely.Geometry, shapely.Geometry | None] = {}

    @property
    def _accepted(self) -> list[shapely.Geometry]:
        return [shape for shape in self._finished.values() if shape is not None]

    @property
    def draft(self) -> shapely.Geometry:
        return self._steps[-1].polygon if self._steps else shapely.Polygon()

    def hover(self, gesture: Gesture) -> shapely.Geometry:
        with suppress(UsageError):  # outside the image
            return self._outlined(gesture).polygon
        return self.draft

    def click(self, gesture: Gesture) -> None:
        self._steps.append(self._outlined(gesture))

    def finish(self) -> shapely.Geometry:
        polygon = self.draft
        self.cancel()
        if not polygon.is_empty:
            shape = shapely.make_valid(self._in_frame(polygon), method="structure")
            self._finished[shape] = shape
        return polygon

    def _see(self, region: shapely.Geometry, shapes: np.ndarray) -> None:
        tree = shapely.STRtree(shapely.make_valid(shapes[shapely.get_dimensions(shapes) == 2], method="structure"))
        for outline in filter(region.intersects, self._finished):
            near = tree.geometries[tree.query(outline)]
            ious = shapely.area(shapely.intersection(near, outline)) / shapely.area(shapely.union(near, outline))
            self._finished[outline] = near[ious.argmax()] if ious.max(initial=0) > _SAME_OBJECT else None
        self._finder.lesson(self._accepted)  # now, so that the next hover is quick

    def _outlined(self, gesture: Gesture) -> _Outlined:
        prompt = self._steps[-1].prompt if self._steps else Prompt()
        if gesture.dragged_from:
            prompt = prompt.with_box(pixel_bounds(self._frame, [*gesture.dragged_from, *gesture.point]))
        else:
            x, y = pixel_at(self._frame, gesture.point).tolist()
            prompt = prompt.with_click(Click(x, y, gesture.inside))
        polygon = polygon_on_map(self._frame, self._finder.outline(self._accepted, prompt))
        return _Outlined(prompt, self._squared(polygon) if gesture.square and not polygon.is_empty else polygon)

    def _squared(self, polygon: shapely.Geometry) -> shapely.Geometry:
        """It shares walls with the earlier outlines beside it, but not with one that it is drawn over."""
        around = self._in_frame(polygon)
        beside = [
            polygon_on_map(self._frame, each)
            for each in self._accepted
            if shapely.dwithin(each, around, np.sqrt(each.area)) and not each.contains(shapely.point_on_surface(around))
        ]
        parts = list(shapely.get_parts(polygon))
        return shapely.union_all(square(parts, self._frame.grid, fixed=beside, image=self.plane.image))
