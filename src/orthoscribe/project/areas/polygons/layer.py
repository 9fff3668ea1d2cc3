"""A project's polygons as one layer, in which none overlaps another. All geometry is on the map.

The user's own polygons stand as they are, and those of a run give way to them. What a run found before it gave way is
kept in the state's `replaced`, so that it comes back when the user's polygon shrinks or goes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.project.areas.classes import legend_of
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import Area, Areas, PolygonKind, is_own

LAST_PROMPT = "last outline.json"  # among the project's files
_GAP = 1.0  # pixels. A new polygon that comes within twice this of another shares its border
_SAME_PLACE = 1e-6  # pixels
_LEAST_PIXELS = 1.0


def pixel_side(grid: Grid) -> float:
    """Return the side of a square as large as one of the grid's pixels, in the map's units."""
    return float(np.sqrt(shapely.Polygon(grid.outline).area / (grid.width * grid.height)))


def polygons_in(shape: shapely.Geometry, least_area: float = 0.0) -> list[shapely.Polygon]:
    """List the parts of any geometry that are polygons with more than this area."""
    return [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area > least_area]


class Layer:
    """The polygons during one action. `record` ends it."""

    def __init__(self, journal: Journal) -> None:
        state = journal.state
        self._journal, self._legend = journal, legend_of(state)
        self._pixel = pixel_side(journal.frame.grid)
        self.polygons, self.replaced = state.crowns, state.replaced
        self._touched: list[shapely.Geometry] = []

    def __getitem__(self, number: int) -> Area:
        if number not in self.polygons:
            raise UsageError(f"There is no polygon {number}.")
        return self.polygons[number]

    def is_thing(self, polygon: Area) -> bool:
        """Tell whether a polygon is an object, and not a patch of ground such as grass."""
        return not self._legend.several or self._legend.values.index(polygon.class_value) + 1 in self._legend.things

    def add(self, polygon: Area, *, close_gaps: bool = True) -> list[int]:
        """Add a polygon of the user's, and list the numbers of its parts. If nothing is left, raise `UsageError`.

        It stops at the user's other objects. One that holds most of it gets a hole instead, or is replaced.
        """
        shape = polygon.shape & shapely.Polygon(self._journal.frame.grid.outline)
        for number, other in self._own_near(shape).items():
            shared = (other.shape & shape).area
            if shared > other.shape.area / 2 and shared > shape.area / 2:
                self.remove([number])
            elif shared and (shared > shape.area / 2 or not self.is_thing(other)):
                self.reshape({number: other.shape - shape})
        if close_gaps:
            shape = self._closing_gaps(shape)
        if not (numbers := self._put(None, replace(polygon, shape=shape))):
            raise UsageError("That lies outside the image, or encloses less than a pixel.")
        return numbers

    def reshape(self, shapes: Mapping[int, shapely.Geometry]) -> None:
        """Give some polygons other shapes, which stop at the user's other polygons. One in pieces becomes several."""
        before = {number: self[number] for number in shapes}
        self.remove(shapes)
        for number, polygon in before.items():
            kind: PolygonKind = "object" if polygon.kind == "object" else "corrected"
            self._put(number, replace(polygon, shape=shapes[number], kind=kind))

    def describe(self, number: int, name: str | None, class_value: int | None) -> None:
        """Change a polygon's name or class. None leaves one as it is."""
        self.reshape({number: self[number].shape})
        polygon = self[number]
        name, class_value = (
            polygon.name if name is None else name,
            polygon.class_value if class_value is None else class_value,
        )
        self.polygons = self.polygons.changed({number: replace(polygon, name=name, class_value=class_value)})

    def remove(self, numbers: Iterable[int], why: PolygonKind = "corrected") -> None:
        """Take polygons away. With `why` "deleted", a later run does not bring back what a run had found there."""
        for number in list(numbers):
            polygon = self[number]
            if polygon.kind != "object":
                found = self.replaced.get(number, polygon)
                self.replaced = self.replaced.changed({number: replace(found, kind=why)})
            self.polygons = self.polygons.changed({number: None})
            self._touched.append(polygon.shape)

    def take_run(self, found: Iterable[Area], own: Iterable[Area]) -> None:
        """Begin anew from a run's polygons, without those that the user had deleted, and with the user's `own`."""
        deleted = [each for each in self.replaced.values() if each.kind in ("deleted", "deleted earlier")]
        self.polygons, self.replaced = Areas(dict(enumerate(found, 1))), Areas()
        for gone in deleted:
            near = self.polygons.near(gone.shape)
            again = [number for number, each in near.items() if _is_much_the_same(each, gone)]
            self.remove(again, "deleted")
            if not again:
                self.replaced = self.replaced.changed({self._next_number: replace(gone, kind="deleted earlier")})
        kept = dict(enumerate(own, self._next_number))
        self.polygons = self.polygons.changed(kept)
        self._touched += [each.shape for each in kept.values()]

    def record(self, kind: str, files: Mapping[str, bytes | None] | None = None) -> None:
        """Let the run's polygons give way or come back wherever something changed, and record it all as one action."""
        self._settle()
        forgotten = {LAST_PROMPT: None} if LAST_PROMPT in self._journal.state.files else {}
        self._journal.record(kind, files={**forgotten, **(files or {})}, crowns=self.polygons, replaced=self.replaced)

    @property
    def _next_number(self) -> int:
        return max(self.polygons.next_number, self.replaced.next_number)

    def _own_near(self, shape: shapely.Geometry, distance: float = 0.0) -> dict[int, Area]:
        return {number: each for number, each in self.polygons.near(shape, distance).items() if is_own(each)}

    def _closing_gaps(self, shape: shapely.Geometry) -> shapely.Geometry:
        gap = _GAP * self._pixel
        for other in self._own_near(shape, 2 * gap).values():
            both = shape | (other.shape & shape.envelope.buffer(8 * gap, join_style="mitre"))
            closed = both.buffer(gap, join_style="mitre").buffer(-gap, join_style="mitre")
            near = _SAME_PLACE * self._pixel
            slivers = polygons_in(closed - both, gap**2 / 100)
            between = [each for each in slivers if each.dwithin(shape, near) and each.dwithin(other.shape, near)]
            shape = shapely.union_all([shape, *shapely.buffer(between, near / 2, join_style="mitre")])
        return shape

    def _put(self, number: int | None, polygon: Area) -> list[int]:
        """The largest part has the number, if one is given. Neighbours gain its vertices, to share borders exactly."""
        near = _SAME_PLACE * self._pixel
        others = self._own_near(polygon.shape, near)
        taken = shapely.union_all([each.shape for each in others.values()])
        rest = shapely.GeometryCollection([part - taken for part in polygons_in(polygon.shape)])
        numbers: list[int] = []
        for part in sorted(polygons_in(rest, _LEAST_PIXELS * self._pixel**2), key=shapely.area, reverse=True):
            numbers.append(self._next_number if numbers or number is None else number)
            self.polygons = self.polygons.changed({numbers[-1]: replace(polygon, shape=part)})
            self._touched.append(part)
        for key, other in others.items():
            noded = shapely.snap(other.shape, rest, near)
            if noded.is_valid and not noded.equals_exact(other.shape):
                self.polygons = self.polygons.changed({key: replace(other, shape=noded)})
        return numbers

    def _settle(self) -> None:
        found: dict[int, Area] = {}
        for shape in self._touched:
            found |= {number: each for number, each in self.polygons.near(shape).items() if not is_own(each)}
        for shape in self._touched:
            found |= {number: each for number, each in self.replaced.near(shape).items() if each.kind == "crown"}
        found = {number: self.replaced.get(number, each) for number, each in found.items()}
        freed = list(self._touched)
        for number in sorted(found, key=lambda number: not self.is_thing(found[number])):
            if not self._give_way(number, found[number]):
                freed.append(found[number].shape)
        if not self._legend.background and freed:
            self._fill(shapely.union_all(freed))
        self._touched = []

    def _give_way(self, number: int, found: Area) -> bool:
        """Cut what a run found back to the free ground, and tell whether it all still has a polygon.

        An object that loses most of itself has been drawn anew, and goes altogether.
        """
        is_thing = self.is_thing(found)
        near = self.polygons.near(found.shape).items()
        above = [each.shape for key, each in near if key != number and (is_own(each) or not is_thing)]
        covered = shapely.union_all(above) & found.shape
        if covered.area < self._pixel**2 / 1000:
            shape = found.shape
        else:
            parts = polygons_in(found.shape - covered, self._pixel**2 / 1000)
            shape = max(parts, key=shapely.area, default=shapely.Polygon()) if is_thing else shapely.MultiPolygon(parts)
        if shape.is_empty or (is_thing and shape.area < found.shape.area / 2):
            standing = None
        else:
            standing = found if shape is found.shape else replace(found, shape=shape)
        self.polygons = self.polygons.changed({number: standing})
        self.replaced = self.replaced.changed({number: None if standing is found else found})
        return standing is found or not is_thing

    def _fill(self, ground: shapely.Geometry) -> None:
        """Where all ground has a class, what is left bare goes to the patch with which it has the longest border."""
        bare = ground - shapely.union_all([each.shape for each in self.polygons.near(ground).values()])
        for gap in polygons_in(bare, self._pixel**2 / 1000):
            rim = gap.buffer(self._pixel / 100)
            near = self.polygons.near(rim)
            if not near:
                continue
            number = max(near, key=lambda key: (not self.is_thing(near[key]), (near[key].shape & rim).area))
            patch = near[number]
            self.polygons = self.polygons.changed({number: replace(patch, shape=patch.shape | gap)})
            if not is_own(patch):
                found = self.replaced.get(number, patch)
                self.replaced = self.replaced.changed({number: replace(found, shape=found.shape | gap)})


def _is_much_the_same(first: Area, second: Area) -> bool:
    shared = (first.shape & second.shape).area
    return first.class_value == second.class_value and bool(shared > max(first.shape.area, second.shape.area) / 2)
