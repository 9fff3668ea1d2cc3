"""Fields, houses and trees."""

import cv2
import numpy as np
import shapely

from orthoscribe.scenes.canvas import Canvas

_SHADOW = np.array([0.6, -0.8])  # for each unit of height: the sun is in the south-west
_GREEN_CROPS = [(84, 112, 62), (98, 120, 66), (72, 100, 58), (112, 122, 74), (116, 104, 76), (104, 88, 68)]
_DRY_CROPS = [(196, 178, 134), (184, 168, 120), (204, 190, 152), (172, 168, 116), (190, 164, 126)]
_ROOFS = [(158, 84, 62), (136, 74, 58), (104, 102, 106), (176, 170, 162), (84, 78, 78)]


def paint_fields(canvas: Canvas, axes: shapely.Geometry, *, dry: bool) -> list[shapely.Polygon]:
    """Cover the ground with parcels that end at the roads, and return them."""
    random, size = canvas.random, canvas.size
    crops = _DRY_CROPS if dry else _GREEN_CROPS
    cell = 190
    steps = np.arange(-2 * cell, size + 2 * cell, cell)
    seeds = np.stack(np.meshgrid(steps, steps * 0.75), axis=-1).reshape(-1, 2)
    seeds = np.vstack([seeds, seeds + np.array([0, len(steps) * cell * 0.75])])
    seeds = (seeds + random.normal(0, 14, seeds.shape)) @ np.array([[0.97, 0.24], [-0.24, 0.97]])
    land = shapely.box(-8, -8, size + 8, size + 8).difference(axes.buffer(1))
    parts = shapely.get_parts(shapely.intersection(shapely.voronoi_polygons(shapely.multipoints(seeds)).geoms, land))
    fields = [part for part in parts if part.area > 200]

    labels = np.zeros((size, size), np.int32)
    for number, field in enumerate(fields, 1):
        cv2.fillPoly(labels, [shapely.get_coordinates(field.buffer(-1.5)).astype(np.int32).reshape(-1, 2)], number)
    count = len(fields) + 1
    colours = np.array(crops, np.float32)[random.integers(len(crops), size=count)] * random.uniform(
        0.92, 1.08, (count, 1)
    )
    colours[0] = np.mean(crops, axis=0) * [0.85, 0.92, 0.8]  # the grass between fields
    angles = 0.24 + random.integers(2, size=count) * np.pi / 2 + random.normal(0, 0.05, count)
    depths = random.choice([0, 0.025, 0.045], count)
    depths[0] = 0  # the grass has no furrows
    rows, cols = np.indices((size, size), np.float32)
    furrows = np.sin(
        (cols * np.cos(angles)[labels] + rows * np.sin(angles)[labels]) * random.uniform(1, 1.6, count)[labels]
    )
    texture = depths[labels] * furrows + 0.045 * canvas.noise(2, 6, 25, 90)
    canvas.rgb[:] = colours[labels] * (1 + texture[..., None])
    canvas.rgb[..., 0] *= 1 + 0.04 * canvas.noise(40, 120)
    return fields


def paint_houses(canvas: Canvas, street: shapely.LineString, paved: shapely.Geometry) -> list[shapely.Polygon]:
    """Line the first part of a street with houses, gardens and drives. Returns the houses."""
    random = canvas.random
    houses: list[shapely.Polygon] = []
    roofs, drives = [], []
    for distance in np.arange(45, min(street.length - 20, 340), 36):
        here, there = shapely.get_coordinates(street.interpolate([distance, distance + 1]))
        ahead = (there - here) / np.linalg.norm(there - here)
        for side in (1, -1):
            out = side * np.array([-ahead[1], ahead[0]])
            centre = here + out * random.uniform(26, 34) + ahead * random.uniform(-4, 4)
            along, deep = ahead * random.uniform(8, 12), out * random.uniform(5.5, 7.5)
            corners = np.array(
                [centre - along - deep, centre + along - deep, centre + along + deep, centre - along + deep]
            )
            house = shapely.Polygon(corners)
            if random.random() < 0.85 and house.distance(paved) > 9 and all(house.distance(h) > 5 for h in houses):
                houses.append(house)
                roofs.append((corners, centre - along, centre + along, out))
                drives.append(shapely.LineString([centre + 0.6 * along, here + 0.6 * along]).buffer(1.6))
    gardens = canvas.mask(outlines([house.buffer(13, join_style="mitre").difference(paved) for house in houses]))
    canvas.paint(gardens, (86, 116, 66), 0.07 * canvas.noise(3, 12))
    canvas.paint(canvas.mask(outlines([drive.difference(paved) for drive in drives])), (150, 144, 132))
    shadows = [shapely.multipoints(np.vstack([c, c + 8 * _SHADOW])).convex_hull for c, *_ in roofs]
    canvas.shade(canvas.mask(outlines(shadows)))
    tiles = 0.04 * canvas.noise(2)
    for corners, left, right, out in roofs:
        colour = np.array(_ROOFS[random.integers(len(_ROOFS))])
        light = 0.2 * float(out @ _SHADOW)
        canvas.paint(canvas.mask([corners]), colour * (1 + light), tiles)
        canvas.paint(canvas.mask([np.array([left, right, corners[2], corners[3]])]), colour * (1 - light), tiles)
    return houses


def plant_trees(canvas: Canvas, fields: list[shapely.Polygon], taken: shapely.Geometry) -> np.ndarray:
    """Return the (N, 3) x, y and radius of crowns in woods, hedges and the open, clear of what is `taken`."""
    random = canvas.random
    places = [random.uniform(0, canvas.size, (canvas.size**2 // 30_000, 2))]
    for field in fields:
        if (luck := random.random()) < 0.17:
            left, top, right, bottom = field.bounds
            grid = np.stack(np.meshgrid(np.arange(left, right, 10), np.arange(top, bottom, 10)), axis=-1).reshape(-1, 2)
            grid += random.normal(0, 2.6, grid.shape)
            places.append(grid[shapely.contains_xy(field, *grid.T)])
        elif luck < 0.5:
            hedge = random.uniform(0, field.length / 2) + np.cumsum(random.uniform(6, 16, int(field.length / 40)))
            places.append(shapely.get_coordinates(field.exterior.interpolate(hedge)))
    centres = np.vstack(places)
    crowns = np.column_stack([centres, random.uniform(4.5, 8.5, len(centres))])
    shapely.prepare(taken)
    return np.asarray(crowns[~shapely.dwithin(taken, shapely.points(centres), crowns[:, 2] + 4)])


def paint_trees(canvas: Canvas, crowns: np.ndarray) -> np.ndarray:
    """Paint crowns as lumpy, sunlit domes with their shadows. Returns the mask of the canopy."""
    heights, tints = np.zeros((2, canvas.size, canvas.size), np.float32)
    for x, y, radius in crowns:
        left, top = max(int(x - radius), 0), max(int(y - radius), 0)
        window = np.s_[top : max(int(y + radius) + 2, 0), left : max(int(x + radius) + 2, 0)]
        rows, cols = np.indices(heights[window].shape) + 0.5
        dome = np.sqrt(np.maximum(radius**2 - (cols + left - x) ** 2 - (rows + top - y) ** 2, 0))
        tints[window][dome > heights[window]] = canvas.random.normal(0, 0.13)
        np.maximum(heights[window], dome, out=heights[window])
    heights += (heights > 0) * 1.1 * canvas.noise(2.5, 4)
    canopy = np.clip(heights - 1.5, 0, 1)
    casts = [np.column_stack([np.eye(2), height * _SHADOW]) for height in (2, 5, 8)]
    canvas.shade(np.max([cv2.warpAffine(canopy, cast, canopy.shape) for cast in casts], axis=0))
    down, right = np.gradient(cv2.GaussianBlur(heights, (0, 0), 0.8))
    light = np.clip(0.3 * (right * _SHADOW[0] + down * _SHADOW[1]) + 0.05 * (heights - 5), -0.6, 0.5)
    canvas.paint(canopy, (56, 82, 44), light + tints + 0.08 * canvas.noise(1.5))
    return np.asarray(canopy > 0.5)


def outlines(shapes: list[shapely.Geometry]) -> list[np.ndarray]:
    """Return the (N, 2) outer ring of each polygon in the shapes. Holes and empty shapes are left out."""
    return [shapely.get_coordinates(part.exterior) for part in shapely.get_parts(shapes) if not part.is_empty]
