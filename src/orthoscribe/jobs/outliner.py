"""Outlining objects from Python, in an image's map coordinates."""

from collections.abc import Sequence
from os import PathLike
from typing import Self

import shapely
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.locations import location_of
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.places import pixel_at, pixel_bounds
from orthoscribe.outline.clicking.finder import OutlineFinder
from orthoscribe.outline.clicking.prompt import Click, Prompt


class Outliner:
    """Outlines objects on an image, or on a folder of tiles, and learns from those that are accepted.

    Points are (x, y) and boxes are (left, bottom, right, top), in the image's map coordinates. One outside the image is
    refused. The same clicks give the same outlines. `bands` names each of the image's bands in order, where its own
    tags are wrong.
    """

    def __init__(self, image: str | PathLike[str], *, bands: Sequence[str] | None = None) -> None:
        self._plane = Plane(open_image(location_of(image), bands))
        self._frame = self._plane.frame
        self._finder = OutlineFinder(self._plane)
        self._accepted: dict[Outline, shapely.Geometry] = {}  # in the frame's pixels

    def start(self, point: ArrayLike | None = None, *, box: ArrayLike | None = None) -> "Outline":
        """Outline the object under a point, the one that a box holds, or the one under the point within the box."""
        if point is None and box is None:
            raise UsageError("Give a point on the object, or a box around it.")
        prompt = Prompt(box=None if box is None else pixel_bounds(self._frame, box))
        prompt = prompt if point is None else prompt.with_click(self._click(point))
        return Outline(self, prompt, self._find(prompt))

    def preview(self, point: ArrayLike) -> shapely.Geometry:
        """Return the polygon that `start` would give for a point. It changes nothing."""
        return self.start(point).polygon

    def find_similar(self, box: ArrayLike | None = None) -> list["Outline"]:
        """Propose more objects like the accepted ones, in a box or in the whole image. The likeliest comes first.

        None of them is accepted yet, and each can be corrected. It is a `UsageError` if nothing has been accepted, or
        if the box is more than about sixty such objects a side.
        """
        bounds = pixel_bounds(self._frame, self._frame.grid.bounds if box is None else box)
        return [Outline(self, *each) for each in self._finder.similar(list(self._accepted.values()), bounds)]

    @property
    def outlines(self) -> list["Outline"]:
        """The accepted outlines, in the order of their acceptance."""
        return list(self._accepted)

    def close(self) -> None:
        """Free the image."""
        self._plane.image.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _click(self, point: ArrayLike, *, inside: bool = True) -> Click:
        x, y = pixel_at(self._frame, point).tolist()
        return Click(x, y, inside)

    def _find(self, prompt: Prompt, without: "Outline | None" = None) -> shapely.Geometry:
        accepted = [shape for outline, shape in self._accepted.items() if outline is not without]
        return self._finder.outline(accepted, prompt)


def polygon_on_map(frame: Frame, shape: shapely.Geometry) -> shapely.Geometry:
    """Move an outline from a frame's pixels to its map, where it is valid too."""
    moved = shapely.transform(shape, frame.to_map)
    # Rounding can make a ring touch itself where it was cut along a neighbour.
    return moved if moved.is_valid else shapely.make_valid(moved, method="structure", keep_collapsed=False)


class Outline:
    """One object of an `Outliner`. Changing it after it was accepted takes the acceptance back."""

    def __init__(self, outliner: Outliner, prompt: Prompt, shape: shapely.Geometry) -> None:
        self._outliner = outliner
        self._prompt = prompt
        self._shape = shape

    @property
    def polygon(self) -> shapely.Geometry:
        """The valid Shapely polygon on the map, which is empty on nodata.

        It is a multipolygon only if there are clicks on pieces that lie apart.
        """
        return polygon_on_map(self._outliner._frame, self._shape)

    def add(self, point: ArrayLike) -> None:
        """Say that a point belongs to the object."""
        self._change(self._prompt.with_click(self._outliner._click(point)))

    def remove(self, point: ArrayLike) -> None:
        """Say that a point does not belong to the object."""
        self._change(self._prompt.with_click(self._outliner._click(point, inside=False)))

    def narrow(self, box: ArrayLike) -> None:
        """Say that the object lies within a box. That replaces an earlier box, and drops the clicks beyond it."""
        self._change(self._prompt.with_box(pixel_bounds(self._outliner._frame, box)))

    def preview(self, point: ArrayLike, *, inside: bool = True) -> shapely.Geometry:
        """Return the polygon as `add` would leave it or, if not `inside`, as `remove` would. It changes nothing."""
        outliner = self._outliner
        prompt = self._prompt.with_click(outliner._click(point, inside=inside))
        return polygon_on_map(outliner._frame, outliner._find(prompt, without=self))

    def accept(self) -> None:
        """Keep the outline, and learn from it for the next ones. An empty one is a `UsageError`."""
        if self._shape.is_empty:
            raise UsageError("The outline is empty, so there is nothing to accept. Click where the image has data.")
        accepted = self._outliner._accepted
        accepted[self] = self._shape
        self._outliner._finder.lesson(list(accepted.values()))

    def discard(self) -> None:
        """Take the acceptance back, with all that was learnt from it."""
        self._outliner._accepted.pop(self, None)

    def _change(self, prompt: Prompt) -> None:
        self._shape = self._outliner._find(prompt, without=self)
        self._prompt = prompt
        self.discard()
