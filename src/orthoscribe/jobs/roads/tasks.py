"""The tasks of finding the roads of one image or mosaic. A worker needs no more than this imports."""

from typing import Any

import numpy as np
import shapely

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.run.batch import ImageGroup
from orthoscribe.jobs.run.checkpoints import WorkFolder
from orthoscribe.trace.guided.prior import PriorView
from orthoscribe.trace.network import assembly
from orthoscribe.trace.network.block import NetworkSettings
from orthoscribe.trace.road_width import RoadMeasurer


class RoadTasks:
    """The tasks for one group of files. Unpickling it opens the files anew, so any process can do them."""

    def __init__(self, work: WorkFolder, pixel_size: float | None, group: ImageGroup) -> None:
        self._arguments = (work, pixel_size, group)
        image = group.open()
        self.plane = Plane(image, pixel_size)
        self._checkpoints = group.checkpoints(work, image, "roads", pixel_size)
        self.view = PriorView.usual(self.plane)
        corners = self.plane.frame.from_map([file.grid.outline for file in group.files])
        self.boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])  # of the files, in the plane's pixels

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadTasks, self._arguments

    def block(self, corner: tuple[int, int]) -> np.ndarray:
        """Return the roads of the block at this corner, as lines in the plane's pixels, from its checkpoint if it has
        one.
        """

        def find() -> dict[str, np.ndarray]:
            self.plane.image.forget()
            return {"roads": assembly.roads_in_block(self.plane, self.view, corner, self.boxes, NetworkSettings())}

        return self._checkpoints("block {} {}".format(*corner), find)["roads"]

    def store_block(self, corner: tuple[int, int]) -> None:
        """Find a block's roads and leave them in its checkpoint, so that they need not be sent back."""
        self.block(corner)

    def widths(self, roads: np.ndarray) -> list[float]:
        """Return the width of each of these (N,) lines. Lines and widths are in the plane's pixels."""
        self.plane.image.forget()
        measurer = RoadMeasurer(self.plane)
        return [
            measurer.centred_width(shapely.get_coordinates(road))
            for road in shapely.segmentize(roads, self.view.cell * 1.2)
        ]
