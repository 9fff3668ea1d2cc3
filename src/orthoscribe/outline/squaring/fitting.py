"""One building's footprint among what already stands beside it. Lengths are in tolerances, around its centroid."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import shapely
from shapely.affinity import scale

from orthoscribe.outline.squaring.evidence import NO_EDGES, Edges
from orthoscribe.outline.squaring.walls import (
    Clues,
    Steps,
    Wall,
    common_axis,
    corners,
    fit_walls,
    heading,
    main_axis,
    skew,
    with_square_wings,
    without_small_steps,
)

REACH = 4.0  # no footprint goes farther than this beyond its outline
_TOUCHING, _ON_THE_EDGE = 0.5, 0.05
_SAME_AXIS, _SAME_WALL = np.radians(12), np.radians(25)
_PARTY_WALL_REACH, _FACADE_REACH = 2.5, 0.7
_SMALLEST_RADIUS, _ROUND_SIDES = 4.0, 32
_ROUND_ERROR = 0.035  # a share of the radius, up to half a tolerance
_LEAST_OVERLAP, _THINNEST_WALL = 0.5, 0.2
_BENEFIT_OF_DOUBT = 1.3  # how much worse than the ring's own axis the image's may fit
_JOG, _JOG_SKEW = 0.5, np.radians(1.5)
_MITRE = {"join_style": "mitre", "mitre_limit": 2}


class Neighbour(NamedTuple):
    """Something that a footprint must give way to."""

    outline: shapely.Geometry  # as it was drawn, which tells whether the two touch
    footprint: shapely.Geometry


class _Sides(NamedTuple):
    """The straight sides of other shapes, each directed as a wall that stands against it would be."""

    starts: np.ndarray  # (N, 2)
    ends: np.ndarray

    @classmethod
    def of(cls, shapes: Sequence[shapely.Geometry], *, from_inside: bool = False) -> "_Sides":
        parts = shapely.get_parts(shapely.orient_polygons(np.array(shapes, object), exterior_cw=not from_inside))
        points, rings = shapely.get_coordinates(shapely.get_rings(shapely.simplify(parts, 1e-3)), return_index=True)
        within = rings[1:] == rings[:-1]
        return cls(points[:-1][within], points[1:][within])

    @property
    def angles(self) -> np.ndarray:
        return np.asarray(np.arctan2(*(self.ends - self.starts).T[::-1]))

    def beside(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Return (sides, points) booleans: whether each point lies abreast of each side, and within reach of it."""
        along = (self.ends - self.starts) @ [1, 1j]
        places = (points @ [1, 1j] - (self.starts @ [1, 1j])[:, None]) * (along.conj() / np.abs(along))[:, None]
        return np.asarray((places.real >= 0) & (places.real <= np.abs(along)[:, None]) & (np.abs(places.imag) < reach))


def fit_footprint(
    outline: shapely.Polygon,
    neighbours: Sequence[Neighbour] = (),
    extent: shapely.Polygon | None = None,
    edges: Edges = NO_EDGES,
) -> shapely.Polygon:
    """Return a valid footprint for an outline. It may overlap the neighbours, and overhang the image's `extent`.

    Walls that touch a neighbour, or that the extent has cut, are put on that line.
    """
    rings = [Steps.of(shapely.get_coordinates(ring)) for ring in shapely.get_rings(shapely.orient_polygons(outline))]
    edge = _Sides.of([] if extent is None else [extent], from_inside=True)
    sides = _Sides.of([each.footprint for each in neighbours])
    others = shapely.GeometryCollection([each.outline for each in neighbours])
    cuts = [np.asarray(edge.beside(ring.middles, _ON_THE_EDGE).any(axis=0)) for ring in rings]
    clues = [Clues(cut, edges.near(ring.middles)) for ring, cut in zip(rings, cuts, strict=True)]
    fits = [cache(partial(fit_walls, ring, clues=each)) for ring, each in zip(rings, clues, strict=True)]
    axis = _own_axis(rings[0], cuts[0], fits[0], edges.axis())
    axis = _shared_axis(axis, sides, rings[0].middles[_touching(rings[0], others)])
    shapes = []
    for ring, fit in zip(rings, fits, strict=True):
        points = _ellipse(ring)
        if points is None:
            walls = without_small_steps([edges.snapped(wall) for wall in with_square_wings(fit(axis)[0])])
            points = _without_jogs(corners([_on_edge(_against(wall, sides, others), edge) for wall in walls]), sides)
        shapes.append(_checked(points, ring))
    shell, *holes = shapes
    if not holes:
        return shell
    room = shell.buffer(-_THINNEST_WALL, **_MITRE)  # a courtyard must not break through
    return largest_part(shell - shapely.union_all([hole if room.covers(hole) else hole & room for hole in holes]))


def largest_part(shape: shapely.Geometry) -> shapely.Polygon:
    """Return the largest polygon in any geometry. It is empty if there is none."""
    parts = [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area > 0]
    return max(parts, key=shapely.area, default=shapely.Polygon())


def _touching(steps: Steps, others: shapely.Geometry) -> np.ndarray:
    return np.asarray(shapely.dwithin(others, shapely.points(steps.middles), _TOUCHING))


def _own_axis(
    ring: Steps, cut: np.ndarray, fit: Callable[[float], tuple[list[Wall], float]], seen: float | None
) -> float:
    """The axis that was `seen` in the image, unless the ring plainly has another."""
    axis = main_axis(ring.part(~cut))
    walls, cost = fit(axis)
    if seen is not None and fit(seen)[1] < _BENEFIT_OF_DOUBT * cost + 4:
        return seen
    cuts = np.split(cut, np.cumsum([len(wall.steps.moves) for wall in walls])[:-1])
    real = [wall for wall, its_cut in zip(walls, cuts, strict=True) if wall.on_axis and its_cut.mean() < 0.5]
    return common_axis(real, axis)


def _shared_axis(axis: float, sides: _Sides, touching: np.ndarray) -> float:
    """A building that is nearly square to its longest party wall is taken to be quite so."""
    support = sides.beside(touching, _PARTY_WALL_REACH).sum(axis=1) * (np.abs(skew(sides.angles, axis)) < _SAME_AXIS)
    return float(sides.angles[support.argmax()]) if support.max(initial=0) > max(len(touching) / 3, 3) else axis


def _against(wall: Wall, sides: _Sides, others: shapely.Geometry) -> Wall:
    """Move a party wall onto the neighbour's, and bring a front into line with one that it nearly continues."""
    if not len(sides.starts) or not (touching := _touching(wall.steps, others)).any():
        return wall
    beside = sides.beside(wall.steps.middles[touching], _PARTY_WALL_REACH)
    turns = np.abs(skew(sides.angles, wall.angle, 2 * np.pi))
    support = beside.sum(axis=1) * (turns < _SAME_WALL)
    best = int(support.argmax())
    offsets = (sides.starts - wall.point) @ wall.outward
    if support[best] > 0.6 * touching.sum() and (touching.mean() > 0.5 or (turns[best] < 1e-3 and support[best] > 3)):
        return wall._replace(angle=float(sides.angles[best]), point=sides.starts[best])
    if touching.mean() > 0.5:  # the neighbour is not straight here, so the wall is pushed in, to be cut off later
        reached = np.vstack([sides.starts[beside.any(axis=1)], sides.ends[beside.any(axis=1)]]) - wall.point
        depth = np.clip((reached @ wall.outward).max(initial=0) + 0.01, 0, _PARTY_WALL_REACH)
        return wall._replace(point=wall.point + depth * wall.outward)
    in_line = np.flatnonzero((turns > np.pi - 1e-3) & (np.abs(offsets) < _FACADE_REACH))
    if len(in_line):
        nearest = in_line[np.abs(offsets[in_line]).argmin()]
        return wall._replace(angle=float(sides.angles[nearest]) + np.pi, point=sides.starts[nearest])
    return wall


def _on_edge(wall: Wall, edge: _Sides) -> Wall:
    """Move a wall that is only where the image ends onto that edge."""
    support = edge.beside(wall.steps.middles, _ON_THE_EDGE).mean(axis=1)
    if support.max(initial=0) < 0.5:
        return wall
    return wall._replace(angle=float(edge.angles[support.argmax()]), point=edge.starts[support.argmax()])


def _without_jogs(points: np.ndarray, sides: _Sides) -> np.ndarray:
    """Move corners onto those of neighbours that they barely miss, where that hardly turns a wall."""
    if not len(sides.starts):
        return points
    gaps = np.linalg.norm(points[:, None] - sides.starts, axis=2)
    lengths = np.hypot(*(points - np.roll(points, 1, axis=0)).T)
    close = gaps.min(axis=1) < np.minimum(_JOG_SKEW * np.minimum(lengths, np.roll(lengths, -1)), _JOG)
    return np.where(close[:, None], sides.starts[gaps.argmin(axis=1)], points)


def _ellipse(ring: Steps) -> np.ndarray | None:
    """Return the vertices of the ellipse that a ring is, or None. Narrow blobs are round whatever they stand for."""
    centre = ring.middles.mean(axis=0)
    x, y = (ring.middles - centre).T
    terms = np.column_stack([x * x, 2 * x * y, y * y])
    xx, xy, yy = np.linalg.lstsq(terms, np.ones(len(x)))[0]
    values, vectors = np.linalg.eigh([[xx, xy], [xy, yy]])
    if values[0] <= 0 or values[1] > _SMALLEST_RADIUS**-2:
        return None
    if np.sqrt(terms @ [xx, xy, yy]).std() > min(_ROUND_ERROR * values[0] / values[1], 0.5 * np.sqrt(values[1])):
        return None
    circle = heading(np.arange(_ROUND_SIDES) * 2 * np.pi / _ROUND_SIDES).T
    return np.asarray(centre + circle @ (vectors / np.sqrt(values)) @ vectors.T)


def _checked(points: np.ndarray, ring: Steps) -> shapely.Polygon:
    """Return the polygon of these corners if it is like the ring, or else a rectangle, or else the simplified ring."""
    drawn = largest_part(shapely.make_valid(shapely.Polygon(ring.middles)))
    fitted = largest_part(shapely.make_valid(shapely.Polygon(points if len(points) > 2 else None)))
    box = shapely.oriented_envelope(drawn)
    shrunk = scale(box, *[np.sqrt(drawn.area / box.area)] * 2) if box.area else box
    for shape in (shapely.Polygon(fitted.exterior).simplify(1e-6), shrunk):
        if (shape & drawn).area > _LEAST_OVERLAP * (shape | drawn).area:
            near = drawn.dwithin(shapely.points(shapely.get_coordinates(shape.segmentize(1))), REACH - 0.5).all()
            return shape if near else largest_part(shape & drawn.simplify(1).buffer(1.5, **_MITRE))
    return drawn.simplify(0.5)
