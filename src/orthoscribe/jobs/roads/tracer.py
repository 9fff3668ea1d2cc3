"""Tracing from Python, in an image's map coordinates."""

import logging
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import location_of
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.places import pixel_at
from orthoscribe.jobs.roads.export import export_lines, georeferencing_note
from orthoscribe.jobs.roads.model import RoadModelSource, network_of, road_model_of
from orthoscribe.jobs.run.outputs import images_of, reserve_outputs
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.methods import METHODS, Method, editor_for
from orthoscribe.trace.profile.settings import ProfileSettings
from orthoscribe.trace.sketch import Sketch
from orthoscribe.trace.stroke import Mark, StopReason, Stroke

_log = logging.getLogger("orthoscribe")


class Tracer:
    """Traces lines on an image, or on a folder of tiles, and learns from them. The same clicks give the same lines.

    `method` is "default", "paper" or "nearest". `features` weighs the profiles, as in {"intensity_across": 1}.
    `bands` names each of the image's bands in order, where its own tags are wrong. `model` is a road model or its
    file, as `teach` makes from lines, and is for the default method.
    """

    def __init__(
        self,
        image: str | PathLike[str],
        method: str | Method = "default",
        *,
        model: RoadModelSource = None,
        features: Mapping[str, float] | None = None,
        bands: Sequence[str] | None = None,
    ) -> None:
        taught = road_model_of(model)
        if taught and isinstance(METHODS.get(method) if isinstance(method, str) else method, ProfileSettings):
            raise UsageError("Only the default method takes a road model.")
        self._model_file = taught and taught.file
        self._open(image, bands, lambda plane: editor_for(plane, method, features, network_of(taught)))

    def _open(
        self, image: str | PathLike[str], bands: Sequence[str] | None, make_editor: Callable[[Plane], Editor]
    ) -> None:
        self._source = location_of(image).absolute()
        self._plane = Plane(open_image(location_of(image), bands))
        self._frame = self._plane.frame
        self._editor = make_editor(self._plane)
        self._sketch = Sketch()
        if note := georeferencing_note(self._frame.grid):
            _log.warning("%s: %s", self._plane.image.path, note)

    def start(self, point: ArrayLike) -> "Line":
        """Begin a line at (x, y). Near another line, it begins on that line."""
        number = self._sketch.next_number
        self._sketch = self._editor.start(self._sketch, self._pixel(point))
        return Line(self, number)

    @property
    def lines(self) -> list["Line"]:
        """All the lines, finished or not."""
        return [Line(self, number) for number in self._sketch.lines]

    def export(self, path: str | PathLike[str], *, tolerance: float | None = None, overwrite: bool = False) -> int:
        """Write the lines, finished or not, simplified to `tolerance` metres. Returns how many there were."""
        path = Path(path)
        with reserve_outputs([path], [*images_of(self._source), self._model_file], overwrite=overwrite):
            return export_lines(self._sketch, self._frame, path, tolerance=tolerance, overwrite=overwrite).lines

    def close(self) -> None:
        """Free the image, and end the background reading around the last point."""
        self._editor.close()
        self._plane.image.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pixel(self, point: ArrayLike) -> np.ndarray:
        return pixel_at(self._frame, point)


class Line:
    """A line of a `Tracer`. Points are (x, y) on the map; one outside the image is refused."""

    def __init__(self, tracer: Tracer, number: int) -> None:
        self._tracer = tracer
        self._editor = tracer._editor
        self._number = number
        self._last_seen = tracer._sketch.lines[number]

    @property
    def points(self) -> np.ndarray:
        """The whole line from the first click on, as (N, 2) on the map."""
        return self._tracer._frame.to_map(self._stroke.points)

    @property
    def tracked(self) -> np.ndarray:
        """Whether the tracker ran ahead to each of the points, as (N,) booleans."""
        return np.asarray(self._stroke.marks == Mark.RUN)

    @property
    def stop_reason(self) -> StopReason | None:
        """Why the last run stopped, as a string; None if the last action made no run."""
        return self._stroke.stop_reason

    @property
    def length(self) -> float:
        """The length in metres on the ground or, without a coordinate system, in the image's own units."""
        return self._tracer._frame.grid.length(self.points)

    @property
    def width(self) -> float | None:
        """The road's width in the unit of `length`, or None while the line is one point."""
        line = self._stroke
        return line.width and line.width * self._tracer._frame.pixel_size(line.points[0])

    def preview(self, point: ArrayLike, *, straight: bool = False) -> np.ndarray:
        """Return the whole line as a click at `point` would leave it, as (N, 2) on the map. It changes nothing."""
        tracer = self._tracer
        line, _ = self._editor.preview(tracer._sketch, self._number, tracer._pixel(point), straight=straight)
        return tracer._frame.to_map(line.points)

    def extend(self, point: ArrayLike, *, straight: bool = False) -> None:
        """Click at `point`: connect to it, learn, and run ahead. A `straight` click only adds one plain segment."""
        tracer = self._tracer
        tracer._sketch = self._editor.extend(tracer._sketch, self._number, tracer._pixel(point), straight=straight)

    def cut(self, point: ArrayLike) -> None:
        """Drop what lies after the nearest place on the line."""
        tracer = self._tracer
        tracer._sketch = self._editor.cut(tracer._sketch, self._number, tracer._pixel(point))

    def finish(self, point: ArrayLike | None = None) -> None:
        """End the line as it stands, or with a last click. A line of one point is dropped from the tracer."""
        sketch = self._tracer._sketch
        if point is not None:
            sketch = self._editor.extend(sketch, self._number, self._tracer._pixel(point), run=False)
        self._last_seen = self._stroke
        self._tracer._sketch = self._editor.finish(sketch, self._number)

    @property
    def _stroke(self) -> Stroke:
        return self._tracer._sketch.lines.get(self._number, self._last_seen)
