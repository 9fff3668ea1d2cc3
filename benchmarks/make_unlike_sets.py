"""Road sets that look unlike the road network's training data, and for which the tracer has no tone of its own.

    python benchmarks/make_unlike_sets.py ROAD_SET OUT

Each is a folder in OUT that the referee can score. Make them from a training set to tune, and a test set to report.
"""

import argparse
import shutil
from pathlib import Path

import cv2
import numpy as np
import rasterio

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.scenes.canvas import Canvas


def rasterize(roads: np.ndarray, shape: tuple[int, ...], width: int) -> np.ndarray:
    mask = np.zeros(shape[:2], np.uint8)
    lines = [np.rint((np.array(road.coords) - 0.5) * 16).astype(np.int32) for road in roads]
    return cv2.polylines(mask, lines, False, 255, width, cv2.LINE_AA, 4).astype(np.float32) / 255


def false_colour(rgb: np.ndarray, roads: np.ndarray, canvas: Canvas) -> np.ndarray:
    """In the manner of colour infrared: plants are bright red, and pavement is a dull cyan."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    return np.dstack([70 + 0.25 * green + 5 * (green - blue).clip(0), 0.8 * red, 0.8 * green])


def paper_map(rgb: np.ndarray, roads: np.ndarray, canvas: Canvas) -> np.ndarray:
    """Thin red roads among brown contours, blue streams, a grid and lettering."""
    canvas.rgb[:] = np.array([240, 234, 216]) * (1 + 0.015 * canvas.noise(2, 60)[..., None])
    canvas.paint((canvas.noise(90, 250) > 0.4).astype(np.float32), (200, 222, 178))
    canvas.paint(rasterize(roads, rgb.shape, 2), (190, 50, 45))
    for height, colour in (
        (2.2 * canvas.noise(130, 300), (170, 115, 70)),
        (0.25 * canvas.noise(160, 400), (70, 130, 200)),
    ):
        distance = np.abs(height % 1 - 0.5) / (np.hypot(*np.gradient(height)) + 1e-6)
        canvas.paint(np.clip(1.3 - distance, 0, 0.9), colour)
    ink = np.zeros(rgb.shape[:2], np.uint8)
    ink[::250] = ink[:, ::250] = 200
    for x, y in canvas.random.integers(0, canvas.size, (120, 2)).tolist():
        cv2.putText(ink, f"Hill {x}", (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 1, cv2.LINE_AA)
    canvas.paint(ink / np.float32(255), (30, 30, 30))
    return canvas.photograph().transpose(1, 2, 0)


def rivers(rgb: np.ndarray, roads: np.ndarray, canvas: Canvas) -> np.ndarray:
    """Murky water of changing width along the lines, in the photo turned round, whose own roads now mislead."""
    canvas.rgb[:] = rgb[::-1, ::-1]
    water = cv2.GaussianBlur(rasterize(roads, rgb.shape, 7), (0, 0), 3) + 0.06 * canvas.noise(5, 30)
    canvas.paint(np.clip((water - 0.45) * 8, 0, 1) * (canvas.noise(9) < 1.7), (48, 66, 70), 0.1 * canvas.noise(2, 120))
    return canvas.rgb


def make(source: Path, output: Path, every: int) -> None:
    for restyle in (false_colour, paper_map, rivers):
        folder = output / restyle.__name__
        for part in ("images", "labels"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / "set.json", folder / "set.json")
        for seed, path in enumerate(sorted((source / "images").iterdir())[::every]):
            labels = next((source / "labels").glob(f"{path.stem}.*"))
            with rasterio.open(path) as image:
                rgb, grid = image.read().transpose(1, 2, 0).astype(np.float32), Grid.of(image)
            roads, _ = read_features(labels, [grid], "line").in_pixels(Frame(grid), 0)
            picture = restyle(rgb, roads, Canvas(grid.width, seed)).clip(0, 255).astype(np.uint8)
            write_geotiff(folder / "images" / path.name, picture.transpose(2, 0, 1), grid)
            shutil.copyfile(labels, folder / "labels" / labels.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--every", type=int, default=5, help="use one image in so many")
    options = parser.parse_args()
    make(options.source, options.output, options.every)
