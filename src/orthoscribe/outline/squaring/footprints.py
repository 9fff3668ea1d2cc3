"""Squaring outlines on the map, so that they share their party walls and never overlap.

Larger buildings are placed first, and smaller ones give way to them. So a footprint depends only on outlines near it,
and any part of a survey can be squared by itself with the same result.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import shapely
from affine import Affine

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid, transform_points
from orthoscribe.geo.raster.image import Image
from orthoscribe.outline.squaring.evidence import NO_EDGES, Edges
from orthoscribe.outline.squaring.fitting import REACH, Neighbour, fit_footprint, largest_part

_TOLERANCE = 0.05  # of the side of a square of the outline's area, unless one is given
_MOST_TOLERANCE = 0.1  # in the same measure: a shed is not to be lost in the tolerance
_SAME_PLACE = 1e-4  # pixels
_SWALLOWED = 0.4  # of a smaller outline's area

Search = Callable[[shapely.Geometry], Sequence[shapely.Polygon]]


def square(
    outlines: Sequence[shapely.Polygon],
    grid: Grid,
    *,
    fixed: Sequence[shapely.Geometry] = (),
    tolerance: float | None = None,
    image: Image | None = None,
) -> list[shapely.Polygon]:
    """Return a footprint with straight walls for each outline. All shapes are on the map of the image's `grid`.

    Corners that are nearly right angles become so on the ground, in any coordinate system. Other angles, round
    buildings and holes are kept. Each footprint is one valid polygon, and overlaps neither another nor any of the
    `fixed` polygons. Outlines that touched share their party wall vertex for vertex. A fixed polygon is followed as
    closely, but does not gain the vertex at which a footprint leaves its side. An outline within the image stays so.

    `tolerance` is about how far the outlines stray from the true walls, in the grid's unit, which is metres wherever
    the coordinate system is known. By default it is a twentieth of each outline's width. With the `image` of the
    grid, its edges settle each building's axis, and walls move onto those within the tolerance or so. An outline that
    is invalid, or that lies wholly under others, raises `UsageError`.
    """
    if not all(isinstance(each, shapely.Polygon) and each.is_valid and each.area > 0 for each in outlines):
        raise UsageError("Only valid polygons can be squared.")
    if not len(outlines):
        return []
    widest = float(np.sqrt(grid.areas(np.array(outlines, object)).max()))
    squaring = Squaring(
        search_among(outlines),
        grid,
        _TOLERANCE * widest if tolerance is None else tolerance,
        share=_TOLERANCE if tolerance is None else _MOST_TOLERANCE,
        image=image,
        fixed=search_among(shapely.get_parts(shapely.make_valid(np.array(fixed, object), method="structure"))),
    )
    footprints = [squaring.footprint(each) for each in outlines]
    if len(set(outlines)) < len(outlines) or any(each.is_empty for each in footprints):
        raise UsageError("A polygon lies under another, so squaring would leave nothing of it.")
    return footprints


def search_among(shapes: Sequence[shapely.Polygon] | np.ndarray) -> Search:
    """Return a function that lists those of the polygons whose bounds meet the bounds of a given shape."""
    tree = shapely.STRtree(shapes)
    return lambda region: list(tree.geometries[tree.query(region)])


class Squaring:
    """Squares any of the outlines that a `search` finds, as `square` does, and looks only at those that it needs.

    An outline's tolerance is `tolerance`, or the `share` of its width if that is less.
    """

    def __init__(
        self,
        search: Search,
        grid: Grid,
        tolerance: float,
        *,
        share: float = _MOST_TOLERANCE,
        fixed: Search = lambda _: (),
        image: Image | None = None,
    ) -> None:
        self._search, self._fixed, self._grid, self._image = search, fixed, grid, image
        self._tolerance, self._share = tolerance, share
        self._extent = shapely.Polygon(grid.outline)
        self._same_place = _SAME_PLACE * np.sqrt(self._extent.area / grid.width / grid.height)
        on_ground = np.linalg.svd(grid.ground_axes(grid.outline.mean(axis=0)), compute_uv=False)
        self._reach = 1.1 * REACH * tolerance / on_ground.min()  # on the map
        self._placed: dict[shapely.Polygon, shapely.Polygon] = {}
        self._finished: dict[shapely.Polygon, shapely.Polygon] = {}

    def __len__(self) -> int:
        """The number of footprints that it has fitted, and remembers."""
        return len(self._placed)

    def footprint(self, outline: shapely.Polygon) -> shapely.Polygon:
        """Return an outline's footprint. It is empty only if the outline lies wholly under others."""
        if outline not in self._finished:
            footprint = self._place(outline)
            for other in self._near(outline, self._search):
                if _rank(other) > _rank(outline):  # it has its corners on this one's walls, which must have them too
                    footprint = self._snapped(footprint, self._place(other))
            self._finished[outline] = footprint
        return self._finished[outline]

    def footprints_near(self, shape: shapely.Geometry) -> list[shapely.Polygon]:
        """List the footprints of all the outlines from which one could reach into a shape's bounds."""
        return [self.footprint(each) for each in sorted(self._search(_grown_box(shape, self._reach)), key=_rank)]

    def _near(self, outline: shapely.Polygon, search: Search) -> list[shapely.Polygon]:
        """List the other shapes that a footprint could come up against, the largest first."""
        region = _grown_box(outline, 2 * self._reach)
        near = [each for each in search(region) if each != outline and outline.dwithin(each, 2 * self._reach)]
        return sorted(near, key=_rank)

    def _place(self, outline: shapely.Polygon) -> shapely.Polygon:
        waiting = [outline]  # a row of houses may be longer than Python lets a recursion be
        while outline not in self._placed:
            last = waiting[-1]
            near = self._near(last, self._search)
            larger = [each for each in near if _rank(each) < _rank(last)]
            if missing := [each for each in larger if each not in self._placed]:
                waiting.append(missing[0])
                continue
            neighbours = [Neighbour(each, each) for each in self._near(last, self._fixed)]
            neighbours += [Neighbour(each, self._placed[each]) for each in larger]
            self._placed[waiting.pop()] = self._among(last, neighbours, near[len(larger) :])
        return self._placed[outline]

    def _among(
        self, outline: shapely.Polygon, neighbours: list[Neighbour], smaller: list[shapely.Polygon]
    ) -> shapely.Polygon:
        """Fit an outline, and cut off what belongs to larger neighbours, or would leave too little of a smaller one."""
        footprint = self._fitted(outline, neighbours)
        taken = [each.footprint for each in neighbours]
        spared = [self._fitted(each, []) for each in smaller if (each & footprint).area > _SWALLOWED * each.area]
        for shape, others in ((footprint, taken + spared), (outline, taken)):
            for other in others:
                if shape.dwithin(other, self._same_place):
                    other = self._snapped(other, shape)
                    shape = largest_part(self._snapped(shape, other) - other)
            if shape.area > 0.3 * outline.area:
                break
        return shape

    def _fitted(self, outline: shapely.Polygon, neighbours: list[Neighbour]) -> shapely.Polygon:
        centre = shapely.get_coordinates(outline.centroid)[0]
        axes = self._grid.ground_axes(centre)
        tolerance = min(self._tolerance, self._share * np.sqrt(outline.area * abs(np.linalg.det(axes))))
        to_local = Affine(*np.column_stack([axes / tolerance, (0, 0)]).ravel().tolist())

        def local_points(points: np.ndarray) -> np.ndarray:
            return transform_points(to_local, points - centre)

        local = partial(shapely.transform, transformation=local_points)
        in_image = (outline - self._extent).area < 1e-3 * outline.area
        fitted = fit_footprint(
            local(outline),
            [Neighbour(*local(each)) for each in neighbours],
            local(self._extent) if in_image else None,
            Edges.around(outline, self._image, local_points) if self._image else NO_EDGES,
        )
        fitted = shapely.transform(fitted, lambda points: transform_points(~to_local, points) + centre)
        fitted = fitted if fitted.is_valid else outline
        return largest_part(fitted & self._extent) if in_image and not self._extent.covers(fitted) else fitted

    def _snapped(self, shape: shapely.Polygon, onto: shapely.Polygon) -> shapely.Polygon:
        """Give a shape the vertices of another that lie on its outline but for rounding."""
        snapped = shapely.snap(shape, onto, self._same_place)
        return snapped if snapped.is_valid else shape


def _grown_box(shape: shapely.Geometry, margin: float) -> shapely.Polygon:
    return shapely.box(*(shape.bounds + margin * np.array([-1, -1, 1, 1])))


def _rank(outline: shapely.Polygon) -> tuple[float, ...]:
    return -outline.area, *outline.bounds
