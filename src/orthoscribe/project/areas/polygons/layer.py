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
_PRECISION = 2**-13  # pixels. Borders that all but coincide are overlaid reliably only on a fixed grid
_LEAST_PIXELS, _LEAST_GAP = 1.0, 0.01  # the areas in pixels below which a polygon is dropped, and a gap is left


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
        self._precision = _PRECISION * 2 ** np.floor(np.log2(self._pixel))
        self.polygons, self.replaced = state.crowns, state.replaced
        self._touched: list[shapely.Geometry] = []

    def __getitem__(self, number: int) -> Area:
        if number not in self.polygons:
            raise UsageError(f"There is no polygon {number}.")
        return self.polygons[number]

    def is_thing(self, polygon: Area) -> bool:
        """Tell whether a polygon is an object, and not a patch of ground such as grass."""
        return not self._legend.several or self._legend.values.index(polygon.class_value) + 1 in self._legend.things

    def cut(self, number: int, hole: shapely.Geometry) -> None:
        """Take a shape out of a polygon."""
        self.reshape({number: self._without(self[number].shape, [hole])})

    def add(self, polygon: Area, *, close_gaps: bool = True) -> list[int]:
        """Add a polygon of the user's, and list the numbers of its parts. If nothing is left, raise `UsageError`.

        It stops at the user's other objects. One that holds most of it gets a hole instead, or is replaced.
        """
        shape = self._shared(polygon.shape, shapely.Polygon(self._journal.frame.grid.outline))
        for number, other in self._own_near(shape).items():
            shared = self._shared(other.shape, shape).area
            if shared > other.shape.area / 2 and shared > shape.area / 2:
                self.remove([number])
            elif shared and (shared > shape.area / 2 or not self.is_thing(other)):
                self.cut(number, shape)
        if close_gaps:
            shape = self._closing_gaps(shape)
        if not (numbers := self._put(None, replace(polygon, shape=shape))):
            raise UsageError("That lies outside the image, or encloses less than a pixel.")
        return numbers

    def reshape(self, shapes: Mapping[int, shapely.Geometry]) -> None:
        """Give some polygons other shapes, which stop at the user's other polygons. One in pieces becomes several."""
        self._correct({number: replace(self[number], shape=shape) for number, shape in shapes.items()})

    def describe(self, number: int, name: str | None, class_value: int | None) -> None:
        """Change a polygon's name or class, in all its pieces. None leaves one as it is."""
        polygon = self[number]
        name = polygon.name if name is None else name
        class_value = polygon.class_value if class_value is None else class_value
        self._correct({number: replace(polygon, name=name, class_value=class_value)})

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
        """Begin anew from a run's polygons and the user's `own`, without those that were deleted or corrected.

        One that was corrected would otherwise fill what the user cut away from it.
        """
        deleted = [*self.replaced.where(is_own).values(), *self._journal.state.replaced_in_format_2]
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
        self.settle()
        forgotten = {LAST_PROMPT: None} if LAST_PROMPT in self._journal.state.files else {}
        self._journal.record(kind, files={**forgotten, **(files or {})}, crowns=self.polygons, replaced=self.replaced)

    @property
    def _next_number(self) -> int:
        return max(self.polygons.next_number, self.replaced.next_number)

    def _correct(self, polygons: Mapping[int, Area]) -> None:
        self.remove(polygons)
        for number, polygon in polygons.items():
            self._put(number, replace(polygon, kind="object" if polygon.kind == "object" else "corrected"))

    def _own_near(self, shape: shapely.Geometry, distance: float = 0.0) -> dict[int, Area]:
        return {number: each for number, each in self.polygons.near(shape, distance).items() if is_own(each)}

    def _joined(self, shapes: Iterable[shapely.Geometry]) -> shapely.Geometry:
        return _surface(shapely.union_all(list(shapes), grid_size=self._precision))

    def _shared(self, first: shapely.Geometry, second: shapely.Geometry) -> shapely.Geometry:
        return _surface(shapely.intersection(first, second, grid_size=self._precision))

    def _without(self, shape: shapely.Geometry, others: Iterable[shapely.Geometry]) -> shapely.Geometry:
        return _surface(shapely.difference(shape, self._joined(others), grid_size=self._precision))

    def _closing_gaps(self, shape: shapely.Geometry) -> shapely.Geometry:
        gap, near = _GAP * self._pixel, 2 * self._precision
        for other in self._own_near(shape, 2 * gap).values():
            nearby = self._shared(other.shape, shape.envelope.buffer(8 * gap, join_style="mitre"))
            both = self._joined([shape, nearby])
            closed = both.buffer(gap, join_style="mitre").buffer(-gap, join_style="mitre")
            slivers = polygons_in(self._without(shapely.make_valid(closed, method="structure"), [both]), gap**2 / 100)
            between = [each for each in slivers if each.dwithin(shape, near) and each.dwithin(other.shape, near)]
            shape = self._joined([shape, *between])
        return shape

    def _put(self, number: int | None, polygon: Area) -> list[int]:
        """The largest part has the number, if one is given. Neighbours gain its vertices, to share borders exactly."""
        others = self._own_near(polygon.shape, self._precision)
        taken = [each.shape for each in others.values()]
        rest = [self._without(part, taken) for part in polygons_in(polygon.shape)]
        parts = [part for each in rest for part in polygons_in(each, _LEAST_PIXELS * self._pixel**2)]
        numbers: list[int] = []
        for part in sorted(parts, key=shapely.area, reverse=True):
            numbers.append(self._next_number if numbers or number is None else number)
            self.polygons = self.polygons.changed({numbers[-1]: replace(polygon, shape=part)})
            self._touched.append(part)
        for key, other in others.items():
            noded = shapely.snap(other.shape, shapely.GeometryCollection(parts), self._precision)
            if noded.is_valid and not noded.equals_exact(other.shape):
                self.polygons = self.polygons.changed({key: replace(other, shape=noded)})
        return numbers

    def settle(self) -> None:
        """Let the run's polygons give way or come back. Objects come first, since patches give way to them too."""
        things = {number: each for number, each in self._found_near(self._touched).items() if self.is_thing(each)}
        changed = [*self._touched, *(each.shape for each in things.values())]
        for number, found in things.items():
            self._give_way(number, found)
        for number, found in self._found_near(changed).items():
            if not self.is_thing(found):
                self._give_way(number, found)
        if not self._legend.background:
            for ground in changed:
                self._fill(ground)
        self._touched = []

    def _found_near(self, shapes: Iterable[shapely.Geometry]) -> dict[int, Area]:
        """The run's polygons that the user has left alone, as they were found, whether they stand or not."""
        found = {}
        for shape in shapes:
            for number, each in (self.polygons.near(shape) | self.replaced.near(shape)).items():
                if not is_own(each) and each.class_value in self._legend.values:
                    found[number] = self.replaced.get(number, each)
        return found

    def _give_way(self, number: int, found: Area) -> None:
        """Cut what a run found back to the free ground. An object that loses most of itself has been drawn anew."""
        is_thing = self.is_thing(found)
        near = [each for key, each in self.polygons.near(found.shape).items() if key != number]
        above = [each for each in near if is_own(each) or not is_thing or self._may_have_grown(each)]
        rest = self._without(found.shape, [each.shape for each in above])
        parts = polygons_in(rest, _LEAST_GAP * self._pixel**2)
        shape = max(parts, key=shapely.area, default=shapely.Polygon()) if is_thing else shapely.MultiPolygon(parts)
        standing: Area | None = replace(found, shape=shape)
        if found.shape.area - rest.area < found.shape.length * self._precision:
            standing = found
        elif shape.is_empty or (is_thing and shape.area < found.shape.area / 2):
            standing = None
        self.polygons = self.polygons.changed({number: standing})
        self.replaced = self.replaced.changed({number: None if standing is found else found})

    def _may_have_grown(self, polygon: Area) -> bool:
        """An object takes bare ground that no patch borders on."""
        return not self._legend.background and self.is_thing(polygon)

    def _fill(self, ground: shapely.Geometry) -> None:
        """Where all ground has a class, what is left bare goes to the patch with which it has the longest border."""
        bare = self._without(ground, [each.shape for each in self.polygons.near(ground).values()])
        for gap in polygons_in(bare, _LEAST_GAP * self._pixel**2):
            rim = gap.buffer(self._pixel / 100)
            if not (near := self.polygons.near(rim)):
                continue
            number = max(near, key=lambda key: (not self.is_thing(near[key]), self._shared(near[key].shape, rim).area))
            patch = near[number]
            self.polygons = self.polygons.changed({number: replace(patch, shape=self._joined([patch.shape, gap]))})
            if not is_own(patch):
                found = self.replaced.get(number, patch)
                self.replaced = self.replaced.changed({number: replace(found, shape=self._joined([found.shape, gap]))})


def _surface(shape: shapely.Geometry) -> shapely.Geometry:
    """Without any lines and points that an overlay left, and with no precision of its own."""
    parts = shapely.set_precision(polygons_in(shape), 0)
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))


def _is_much_the_same(first: Area, second: Area) -> bool:
    shared = (first.shape & second.shape).area
    return first.class_value == second.class_value and bool(shared > max(first.shape.area, second.shape.area) / 2)
