"""The tasks of finding the roads of one image or mosaic. A worker needs no more than this imports."""

from typing import Any

import numpy as np
import shapely

from orthoscribe.geo.area import clip
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.roads.model import RoadModel, network_of
from orthoscribe.jobs.roads.stored import StoredLines
from orthoscribe.jobs.run.batch import ImageGroup
from orthoscribe.jobs.run.checkpoints import WorkFolder
from orthoscribe.jobs.tables import LineTable
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.network import graph
from orthoscribe.trace.network.blocks import search
from orthoscribe.trace.network.settings import NetworkSettings
from orthoscribe.trace.road_width import RoadMeasurer

_NEIGHBOURHOOD = 384  # cells a side, of the ground whose roads are measured together
_AREA_BOX = 256  # cells a side, of the boxes that stand for an area
_MEASURED, _STATIONS = 18, 9  # cells on each side of a road's middle, and points along that stretch


def _boxes_within(boxes: np.ndarray, area: shapely.Geometry, side: float) -> np.ndarray:
    """Return (N, 4) boxes, of at most this side, around the ground that lies both in the area and in any of `boxes`."""
    ground = area & shapely.union_all(shapely.box(*boxes.T))
    left, top, right, bottom = ground.bounds
    xs, ys = np.meshgrid(np.arange(left, right, side), np.arange(top, bottom, side))
    squares = shapely.box(xs, ys, xs + side, ys + side).ravel()
    touched = squares[shapely.STRtree(squares).query(ground, "intersects")]
    return np.asarray(np.minimum(shapely.bounds(touched), (right, bottom, right, bottom)))


class RoadTasks:
    """The tasks for one group of files. Unpickling it opens the files anew, so any process can do them."""

    def __init__(self, work: WorkFolder, pixel_size: float | None, model: RoadModel | None, group: ImageGroup) -> None:
        self._arguments = (work, pixel_size, model, group)
        self._model = model
        image = group.open()
        self.plane = Plane(image, pixel_size)
        self.checkpoints = group.checkpoints(work, image, "roads", pixel_size, model and model.fingerprint)
        self.view = PriorView.usual(self.plane)
        corners = self.plane.frame.from_map([file.grid.outline for file in group.files])
        self.boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])  # of the files, in the plane's pixels
        self._area = None
        if group.area:
            grid, frame = image.grid, self.plane.frame
            self._area = shapely.transform(group.area.in_pixels(grid), frame.from_pixels)
            self.boxes = _boxes_within(self.boxes, self._area, _AREA_BOX * self.view.cell)

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadTasks, self._arguments

    def block(self, corner: tuple[int, int]) -> np.ndarray:
        """Return the roads of the block at this corner, as lines in cells, from its checkpoint if it has one."""

        def find() -> dict[str, np.ndarray]:
            self.plane.image.forget()
            settings, network = NetworkSettings(), network_of(self._model)
            return {"roads": search.roads_in_block(self.plane, self.view, corner, self.boxes, settings, network)}

        return self.checkpoints("block {} {}".format(*corner), find)["roads"]

    def store_block(self, corner: tuple[int, int]) -> None:
        """Find a block's roads and leave them in its checkpoint, so that they need not be sent back."""
        self.block(corner)

    def within_area(self, roads: np.ndarray) -> np.ndarray:
        """Cut roads, in the plane's pixels, at the border of the job's area."""
        return roads if self._area is None else clip(roads, self._area)[0]

    def describe(self, name: str) -> StoredLines:
        """Put the roads that are stored under this name on the map, with their widths and confidences."""
        roads, frame = self.checkpoints[name]["roads"], self.plane.frame
        widths = self._widths(roads)
        fields = {"width": widths * frame.pixel_size(), "confidence": graph.confidences(roads).round(2)}
        table = LineTable(frame.grid, shapely.transform(roads, frame.to_map), fields)
        return StoredLines.of(table, self.checkpoints, f"{name} on the map")

    def _widths(self, roads: np.ndarray) -> np.ndarray:
        """Measure each road around its middle. Roads and widths are in the plane's pixels."""
        cell, measurer, widths = self.view.cell, RoadMeasurer(self.plane), np.empty(len(roads))
        halves = shapely.length(roads)[:, None] / 2
        distances = halves + np.minimum(halves, _MEASURED * cell) * np.linspace(-1, 1, _STATIONS)
        points = shapely.line_interpolate_point(roads[:, None], distances)
        stretches = shapely.get_coordinates(points).reshape(-1, _STATIONS, 2)
        for near in graph.by_square(points[:, _STATIONS // 2], _NEIGHBOURHOOD * cell):
            widths[near] = measurer.centred_widths(stretches[near])
        self.plane.image.forget()
        return widths
