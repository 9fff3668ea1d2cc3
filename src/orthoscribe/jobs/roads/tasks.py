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
    def __init__(self, work: WorkFolder, pixel_size: float | None, group: ImageGroup) -> None:
        self._made_of, image = (work, pixel_size, group), group.open()
        self.plane, self._kept = Plane(image, pixel_size), group.kept(work, image, "roads", pixel_size)
        self.view = PriorView.usual(self.plane)
        corners = self.plane.frame.from_map([file.grid.outline for file in group.files])
        self.boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])  # of the files, in the plane's pixels

    def __reduce__(self) -> tuple[Any, ...]:
        return RoadTasks, self._made_of

    def block(self, corner: tuple[int, int]) -> np.ndarray:
        def found() -> dict[str, np.ndarray]:
            self.plane.image.forget()
            return {"roads": assembly.roads_in_block(self.plane, self.view, corner, self.boxes, NetworkSettings())}

        return self._kept("block {} {}".format(*corner), found)["roads"]

    def keep_block(self, corner: tuple[int, int]) -> None:
        self.block(corner)

    def widths(self, roads: np.ndarray) -> list[float]:
        self.plane.image.forget()
        survey = RoadMeasurer(self.plane)
        return [
            survey.centred_width(shapely.get_coordinates(road))
            for road in shapely.segmentize(roads, self.view.cell * 1.2)
        ]
