"""Squaring outlines whose true footprints are known."""

import numpy as np
import pyproj
import pytest
import shapely
from shapely.affinity import rotate, scale, translate

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid, local_metres, reprojection
from orthoscribe.outline.squaring.footprints import square

GRID = Grid(2000, 2000, (0.2, 0, -200, 0, -0.2, 200))
HOUSE = shapely.box(0, 0, 14, 9)
WING = rotate(shapely.box(10, 0, 32, 9), 35, origin=(10, 0))
PLANS = {
    "house": (HOUSE, 4),
    "shed": (shapely.box(0, 0, 3, 2.5), 4),
    "L": (HOUSE | shapely.box(0, 0, 6, 17), 6),
    "U": (shapely.box(0, 0, 24, 16) - shapely.box(7, 7, 17, 16), 8),
    "courtyard": (shapely.box(0, 0, 30, 24) - shapely.box(9, 8, 21, 16), 4),
    "cut corner": (shapely.Polygon([(0, 0), (20, 0), (20, 7), (13, 14), (0, 14)]), 3),
    "trapezium": (shapely.Polygon([(0, 0), (22, 0), (16, 12), (0, 12)]), 2),
    "wing": (shapely.box(-14, 0, 10, 9) | WING, 4),
}


def blob(plan, seed=0):
    """The plan as a network would draw it: with round corners and wavy walls."""
    phases = np.random.default_rng(seed).uniform(0, 6, 2)
    rounded = plan.buffer(-0.8).buffer(1.4).buffer(-0.6).segmentize(0.3)
    return shapely.transform(rounded, lambda points: points + 0.15 * np.sin(points[:, ::-1] * 1.3 + phases))


def right_angles(polygon, within=1e-3):
    sides = np.diff(shapely.get_coordinates(polygon.exterior), axis=0) @ [1, 1j]
    return int((np.abs(np.abs(np.angle(sides / np.roll(sides, 1), deg=True)) - 90) < within).sum())


def iou(first, second):
    return (first & second).area / (first | second).area


@pytest.mark.parametrize("name", PLANS)
@pytest.mark.parametrize("turn", [0, 27, 71])
def test_a_blob_becomes_its_plan(name, turn):
    plan, square_corners = PLANS[name]
    plan = rotate(plan, turn)
    (found,) = square([blob(plan)], GRID, tolerance=0.5)
    assert iou(found, plan) > (0.85 if name == "shed" else 0.95)
    assert shapely.get_num_coordinates(found) == shapely.get_num_coordinates(plan.simplify(0.01))
    assert right_angles(found) == square_corners


@pytest.mark.parametrize("stretch", [1, 1.4])
def test_a_round_building_stays_round(stretch):
    tank = scale(shapely.Point(5, 5).buffer(7), stretch)
    (found,) = square([blob(tank)], GRID, tolerance=0.5)
    assert iou(found, tank) > 0.97


def test_four_rough_clicks_become_a_rectangle_that_then_stays():
    (found,) = square([shapely.Polygon([(0, 0), (14, 0.5), (14.3, 9), (-0.3, 9.2)])], GRID)
    assert right_angles(found) == len(found.exterior.coords) - 1 == 4
    assert square([found], GRID)[0].hausdorff_distance(found) < 0.03


def test_terraced_houses_share_their_walls_vertex_for_vertex():
    plans = [rotate(shapely.box(7 * k, 0, 7 * k + 7, 11 + 4 * (k % 2)), 20, origin=(0, 0)) for k in range(5)]
    row = blob(shapely.union_all(shapely.buffer(plans, 0.01)))
    strips = [rotate(shapely.box(7 * k, -5, 7 * k + 7, 20), 20, origin=(0, 0)) for k in range(5)]
    outlines = [max(shapely.get_parts(row & strip), key=shapely.area).buffer(-0.03) for strip in strips]
    found = square(outlines, GRID, tolerance=0.5)
    assert shapely.coverage_is_valid(found)
    assert all(iou(each, plan) > 0.9 and right_angles(each, 1.5) == 4 for each, plan in zip(found, plans, strict=True))
    assert all((found[k] & found[k + 1]).length > 10 for k in range(4))
    assert square(outlines[::-1], GRID, tolerance=0.5) == found[::-1]


@pytest.mark.parametrize("neighbour", [shapely.box(14, -3, 20, 7), shapely.Point(24, 4).buffer(11.5)])
def test_a_fixed_neighbour_is_followed(neighbour):
    (found,) = square([blob(shapely.box(0, 0, 15, 9)) - neighbour], GRID, fixed=[neighbour], tolerance=0.5)
    assert (found & neighbour).area < 1e-9
    assert (found.exterior & neighbour.buffer(1e-6)).length > 6.5
    assert right_angles(found, 0.01) >= 2


def test_a_building_that_the_image_cuts_keeps_its_own_axis():
    plan = translate(rotate(shapely.box(0, 0, 20, 10), 20), 188, 0)
    extent = shapely.Polygon(GRID.outline)
    (found,) = square([blob(plan) & extent], GRID, tolerance=0.5)
    assert extent.covers(found)
    assert iou(found, plan & extent) > 0.95
    assert right_angles(found) == 2


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:3035", "ESRI:54008", "EPSG:2263"])
def test_angles_are_right_on_the_ground(crs):
    place = np.array([-74.0, 40.7] if crs == "EPSG:2263" else [25.0, 65.0])
    ground = local_metres("EPSG:4326", place)
    to_map, back = reprojection(ground, crs), reprojection(crs, ground)
    left, bottom, right, top = shapely.transform(shapely.box(-99, -99, 99, 99), to_map).bounds
    transform = ((right - left) / 999, 0, left, 0, (bottom - top) / 999, top)
    plan = rotate(HOUSE, 33)
    (found,) = square([shapely.transform(blob(plan), to_map)], Grid(999, 999, transform, pyproj.CRS(crs).to_wkt()))
    assert right_angles(shapely.transform(found, back), 0.01) == 4
    assert iou(shapely.transform(found, back), plan) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_any_crowd_of_shapes_stays_valid_and_apart(seed):
    random = np.random.default_rng(seed)
    taken, outlines = shapely.Polygon(), []
    for x, y, radius in random.uniform((0, 0, 0.4), (40, 40, 5), (40, 3)):
        shape = shapely.LineString(random.normal((x, y), 3, (3, 2))).buffer(radius) - taken
        outlines += [part for part in shapely.get_parts(shape) if part.area > 0.2]
        taken |= shape
    found = square(outlines, GRID, tolerance=0.5)
    assert all(each.is_valid and each.geom_type == "Polygon" for each in found)
    assert sum(shapely.area(found)) == pytest.approx(shapely.union_all(found).area, abs=1e-6)
    assert shapely.coverage_is_valid(found)


@pytest.mark.parametrize("outlines", [[shapely.Polygon([(0, 0), (5, 5), (5, 0), (0, 5)])], [HOUSE, HOUSE], [None]])
def test_what_cannot_be_squared_is_refused(outlines):
    with pytest.raises(UsageError):
        square(outlines, GRID)
