"""Generated plots of trees with their truth, and writing them as users' files."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from affine import Affine
from scenery import UTM, write_image

from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.scenes.canvas import Canvas
from orthoscribe.scenes.land_cover import paint_trees

METRES = 0.25


class Orchard(NamedTuple):
    rgb: np.ndarray
    numbers: np.ndarray
    crowns: np.ndarray  # x, y, radius

    @property
    def mask(self):
        return self.numbers > 0

    def outlines(self, transform):
        circles = shapely.buffer(shapely.points(self.crowns[:, :2]), self.crowns[:, 2])
        return shapely.transform(circles, lambda xy: np.column_stack(transform @ tuple(xy.T)))


def place(seed=0, left=0, top=0):
    return Affine(METRES, 0, 500_000 + 1000 * seed + METRES * left, 0, -METRES, 6_650_000 - METRES * top)


@cache
def orchard(seed, size=256):
    canvas = Canvas(size, seed)
    random = canvas.random
    canvas.rgb[:] = np.array([104, 126, 72]) * (1 + 0.05 * canvas.noise(3, 40)[..., None])
    canvas.paint((canvas.noise(50, 90) > 0.7).astype(np.float32), (170, 150, 120))
    grid = np.stack(np.meshgrid(*[np.arange(6.0, size, 29)] * 2), axis=-1).reshape(-1, 2)
    grid = grid[random.random(len(grid)) < 0.45]
    crowns = np.column_stack([grid + random.uniform(-3, 3, grid.shape), random.uniform(12, 16, len(grid))])
    canopy, numbers = paint_trees(canvas, crowns), np.zeros((size, size), np.int32)
    nearest = shapely.STRtree(shapely.points(crowns[:, :2])).nearest(shapely.points(np.argwhere(canopy)[:, ::-1] + 0.5))
    numbers[canopy] = nearest + 1
    return Orchard(canvas.photograph(), numbers, crowns)


def write_plots(folder, seeds):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for seed in seeds:
        plot = orchard(seed)
        write_image(folder / "images" / f"{seed}.tif", plot.rgb, transform=place(seed))
        write_image(folder / "labels" / f"{seed}.tif", plot.numbers[None], transform=place(seed))
    return folder / "images", folder / "labels"


def write_polygons(path, polygons, crs=UTM):
    write_shapes(path, np.array(polygons, object), "Polygon", {}, crs)
    return path


def read_band(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def read_objects(path):
    meta, _, shapes, values = pyogrio.raw.read(path, layer=0)
    return shapely.from_wkb(shapes), dict(zip(meta["fields"], values, strict=True))


def iou(first, second):
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


@cache
def park(seed, size=256):
    """Crowns that touch, and shrubs, on a lawn of just their colour. Also the heights, in metres."""
    random, plot = np.random.default_rng(seed), orchard(seed, size)
    rgb = np.clip(np.reshape([70, 110, 60], (3, 1, 1)) + random.normal(0, 9, (size, size)), 0, 255).astype(np.uint8)
    x, y, radii = plot.crowns.T[..., None, None]
    rows, cols = np.indices((size, size)) + 0.5
    inward = 1 - ((cols - x) ** 2 + (rows - y) ** 2) / radii**2
    tops = random.choice([2.5, 12, 16, 20], len(radii))[:, None, None]
    domes = np.where(inward > 0, tops * (0.5 + 0.5 * np.sqrt(inward.clip(0))), 0)
    heights = domes.max(axis=0) + np.abs(random.normal(0, 0.1, (size, size)))
    numbers = (domes.argmax(axis=0) + 1) * domes.any(axis=0)
    return Orchard(rgb, numbers.astype(np.int32), plot.crowns), heights.astype(np.float32), tops.ravel()
