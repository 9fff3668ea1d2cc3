"""What the map tools have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import shapely

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.geo.vector.reading import single_parts

Step = TypeVar("Step")
Box = tuple[float, float, float, float]  # left, bottom, right and top, on the map


class Gesture(NamedTuple):
    """Where the mouse is on the image's map, and what is asked of it. Each tool ignores the other's fields."""

    point: tuple[float, float]
    reach: float = 0.0  # in map units: how near to a line counts as on it
    straight: bool = False  # a plain segment, with no tracking
    inside: bool = True  # whether the point belongs to the object
    dragged_from: tuple[float, float] | None = None  # the opposite corner of a box around the object
    square: bool = False  # straight walls, as a building has


class MapTool(ABC, Generic[Step]):
    """Makes one shape at a time, click by click. Use it from one thread at a time.

    Shapes are in the image's map coordinates, and are empty where there is nothing to show.
    """

    def __init__(self, plane: Plane) -> None:
        self.plane = plane
        self._frame = plane.frame
        self._steps: list[Step] = []  # the unfinished shape after each click

    @property
    def clicks(self) -> int:
        """How many clicks the unfinished shape has had."""
        return len(self._steps)

    @property
    @abstractmethod
    def draft(self) -> shapely.Geometry:
        """The unfinished shape."""

    @abstractmethod
    def hover(self, gesture: Gesture) -> shapely.Geometry:
        """Return the shape as a click would leave it, though a line does not run ahead. It changes nothing."""

    @abstractmethod
    def click(self, gesture: Gesture) -> None:
        """Begin a shape, or change the unfinished one. Beginning outside the image is a `UsageError`."""

    @abstractmethod
    def finish(self) -> shapely.Geometry:
        """Return the finished shape, and learn from it for as long as `see_layer` finds it in the layer."""

    def see_layer(self, box: Box, shapes: Sequence[shapely.Geometry]) -> None:
        """Take note of all that the user's layer now has in a box. While a shape is unfinished, this does nothing."""
        if self._steps:
            return
        parts, _ = single_parts(shapely.force_2d(np.array(shapes, object)))
        self._see(self._in_frame(shapely.box(*box)), self._in_frame(parts))

    @abstractmethod
    def _see(self, region: shapely.Geometry, shapes: np.ndarray) -> None:
        """Both are in the frame's pixels, and the shapes are single parts."""

    def back(self) -> None:
        """Take back the last click, if there is one."""
        del self._steps[-1:]

    def cancel(self) -> None:
        """Drop the unfinished shape."""
        self._steps.clear()

    def close(self) -> None:
        """Free the image."""
        self.plane.image.close()

    def _in_frame(self, shapes: shapely.Geometry | np.ndarray) -> np.ndarray:
        return shapely.transform(shapes, self._frame.from_map)  # type: ignore[no-any-return]
