"""A river, a pond and a wood among fields, with their true outlines."""

from typing import NamedTuple

import numpy as np
import shapely
from shapely.affinity import rotate, translate

from orthoscribe.scenes.canvas import Canvas
from orthoscribe.scenes.countryside import Road
from orthoscribe.scenes.land_cover import outlines, paint_fields, paint_trees

_SIZE = 640
_WATERS = [(52, 72, 78), (92, 104, 88), (40, 56, 60)]


class Wetland(NamedTuple):
    """A generated photograph at about 0.7 m a pixel. Its shapes are in pixels."""

    rgb: np.ndarray  # (3, rows, cols) uint8
    banks: tuple[np.ndarray, np.ndarray]  # of the river, each (N, 2) from the left edge to the right
    pond: shapely.Polygon
    wood: shapely.Polygon  # around its crowns, without their shadows
    barn: shapely.Polygon


def wetland(seed: int = 0) -> Wetland:
    """Generate a scene of 640 pixels square. The river is narrow and winding, so its far bank is often a short cut."""
    canvas = Canvas(_SIZE, seed)
    random = canvas.random
    paint_fields(canvas, shapely.LineString(), dry=seed % 2 == 1)
    ys = 130 + np.resize([45, -45], 12) + random.normal(0, 9, 12)
    axis = shapely.LineString(Road.through(np.column_stack([np.linspace(-90, _SIZE + 90, 12), ys])))
    river, pond = axis.buffer(7), _blob(random, (160, 440), 75)
    water = canvas.mask(outlines([river, pond]))
    canvas.paint(water, _WATERS[seed % len(_WATERS)], 0.02 * canvas.noise(2, 40))

    places = np.mgrid[300:_SIZE:8, 300:_SIZE:8].reshape(2, -1).T + random.normal(0, 1.5, (43 * 43, 2))
    places = places[shapely.contains_xy(_blob(random, (470, 450), 90), *places.T)]
    paint_trees(canvas, np.column_stack([places, random.uniform(6.5, 8.5, len(places))]))
    wood = shapely.union_all(shapely.buffer(shapely.points(places), 12)).buffer(-5)

    barn = rotate(shapely.box(280, 270, 340, 304), random.uniform(0, 180))
    canvas.shade(canvas.mask(outlines([(barn | translate(barn, 4, -5)).convex_hull])))
    canvas.paint(canvas.mask(outlines([barn])), (158, 84, 62), 0.04 * canvas.noise(2))
    extent = shapely.box(1, 1, _SIZE - 1, _SIZE - 1)
    near, far = (shapely.get_coordinates(axis.offset_curve(side) & extent) for side in (7, -7))
    return Wetland(canvas.photograph(), (near, far), pond, shapely.Polygon(wood.exterior), barn)


def _blob(random: np.random.Generator, centre: tuple[float, float], radius: float) -> shapely.Polygon:
    angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    radii = radius * (1 + sum(0.3 / k * np.sin(k * angles + random.uniform(0, 7)) for k in range(2, 7)))
    return shapely.Polygon(np.add(centre, np.column_stack([np.cos(angles), np.sin(angles)]) * np.c_[radii]))
