"""A stretch of countryside, seen from above at about 0.7 m a pixel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from shapely.ops import substring

from orthoscribe.scenes.canvas import Canvas
from orthoscribe.scenes.land_cover import outlines, paint_fields, paint_houses, paint_trees, plant_trees

METRES_PER_PIXEL = 0.7
_WORN_ASPHALT, _FRESH_ASPHALT = (158, 157, 158), (58, 60, 66)


@dataclass(frozen=True, eq=False)
class Road:
    """A road to paint. Its width and distances are in pixels."""

    axis: np.ndarray  # (N, 2) in pixels
    width: float = 10.0
    resurfaced_from: float | None = None  # the distance along it at which it turns from light to dark, or back
    trees_at: tuple[float, ...] = ()  # the distances at which a crown hides it
    houses: bool = False

    @staticmethod
    def through(points: ArrayLike) -> np.ndarray:
        """Return a smooth (N, 2) axis through two or more points, with a vertex every pixel or two."""
        knots = np.asarray(points, float)
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(knots, axis=0), axis=1))]
        spline = make_interp_spline(along, knots, k=min(3, len(knots) - 1))
        return np.asarray(spline(np.linspace(0, along[-1], int(along[-1] / 2) + 2)))


@dataclass(frozen=True, eq=False)
class Scene:
    """A generated photograph, with the true roads, trees and houses in its pixels."""

    rgb: np.ndarray  # (3, rows, cols) uint8
    roads: tuple[Road, ...]
    canopy: np.ndarray  # (rows, cols) bool
    crowns: np.ndarray  # (N, 3): x, y, radius
    houses: tuple[shapely.Polygon, ...]


def countryside_roads(size: int, seed: int = 0) -> list[Road]:
    """Return a winding main road from edge to edge, a lane that crosses it, a village street and a dead end."""
    random = np.random.default_rng(seed)

    def axis(*points: ArrayLike) -> np.ndarray:
        knots = np.array(points, float)
        knots[1:-1] += random.normal(0, 0.012, knots[1:-1].shape)
        return Road.through(knots * size)

    main = axis((0, 0.62), (0.18, 0.53), (0.38, 0.58), (0.58, 0.47), (0.78, 0.33), (1, 0.36))
    lane = axis((0.6, 0), (0.64, 0.2), (0.69, 0.45), (0.8, 0.72), (0.77, 1))
    street = axis(main[int(0.3 * len(main))] / size, (0.28, 0.7), (0.34, 0.85), (0.31, 1))
    dead_end = axis(main[int(0.42 * len(main))] / size, (0.38, 0.42), (0.27, 0.28), (0.2, 0.14))
    return [
        Road(main, 12, resurfaced_from=0.6 * size, trees_at=(0.2 * size,)),
        Road(lane, 9, trees_at=(0.8 * size,)),
        Road(street, 9, houses=True),
        Road(dead_end, 8, houses=True),
    ]


def countryside(size: int = 1280, seed: int = 0, *, roads: Sequence[Road] | None = None, dry: bool = False) -> Scene:
    """Generate `size` pixels square of light roads in green fields or, if `dry`, dark roads in pale ones.

    A seed always gives the same scene. Without `roads`, it has those of `countryside_roads`.
    """
    roads = countryside_roads(size, seed) if roads is None else roads
    canvas = Canvas(size, seed)
    axes = [shapely.LineString(road.axis) for road in roads]
    paved = shapely.union_all([axis.buffer(road.width / 2) for axis, road in zip(axes, roads, strict=True)])
    fields = paint_fields(canvas, shapely.union_all(axes), dry=dry)
    verges = canvas.mask(outlines([axis.buffer(road.width / 2 + 4) for axis, road in zip(axes, roads, strict=True)]))
    canvas.paint(verges, (178, 170, 124) if dry else (92, 112, 68), 0.06 * canvas.noise(2, 9))
    houses = [
        house
        for axis, road in zip(axes, roads, strict=True)
        if road.houses
        for house in paint_houses(canvas, axis, paved)
    ]
    for road in reversed(roads):
        _paint_road(canvas, road, dark=dry)
    over_roads = [
        [*axis.interpolate(distance).coords[0], 0.75 * road.width]
        for axis, road in zip(axes, roads, strict=True)
        for distance in road.trees_at
    ]
    crowns = np.vstack([plant_trees(canvas, fields, shapely.union_all([paved, *houses])), *over_roads])
    canopy = paint_trees(canvas, crowns)
    return Scene(canvas.photograph(), tuple(roads), canopy, crowns, tuple(houses))


def _paint_road(canvas: Canvas, road: Road, *, dark: bool) -> None:
    axis = shapely.LineString(road.axis)
    surface, other = (_FRESH_ASPHALT, _WORN_ASPHALT) if dark else (_WORN_ASPHALT, _FRESH_ASPHALT)
    wear = 0.03 * canvas.noise(2, 10, 60)
    canvas.paint(canvas.mask(outlines([axis.buffer(road.width / 2)])), surface, wear)
    if road.resurfaced_from is not None:
        rest = substring(axis, road.resurfaced_from, axis.length + road.width)
        canvas.paint(canvas.mask(outlines([rest.buffer(road.width / 2, cap_style="flat")])), other, wear)
    if road.width > 10:
        dashes = [substring(axis, start, start + 6).buffer(0.2) for start in np.arange(0, axis.length - 6, 16)]
        canvas.paint(0.3 * canvas.mask(outlines(dashes)), (235, 235, 230))
