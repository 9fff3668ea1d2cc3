"""Harder forms of a canopy set: three images to learn from, 0.6 m pixels, and tiles under different light.

    python benchmarks/make_canopy_sets.py CANOPY OUT

CANOPY holds train/ and test/, each with images/ and labels/. So does each folder in OUT.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import rasterio

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff

COARSER = 6
# Gains of red, green, blue and infrared, then gamma, haze and blur.
LIGHTS = {
    "noon": ((1, 1, 1, 1), 1, 0, 0),
    "dusk": ((0.62, 0.52, 0.42, 0.6), 1.1, 0, 0),
    "haze": ((0.55, 0.58, 0.62, 0.7), 1, 85, 1.0),
    "glare": ((1.25, 1.3, 1.2, 1.1), 0.8, 0, 0),
}


def relit(bands: np.ndarray, number: int) -> np.ndarray:
    gains, gamma, haze, blur = list(LIGHTS.values())[number % len(LIGHTS)]
    random = np.random.default_rng(number)
    gains = np.array(gains) * np.exp(random.normal(0, 0.08) + random.normal(0, 0.02, 4))
    lit = 255 * gains[:, None, None] * (bands / 255) ** gamma + haze
    lit = np.stack([cv2.GaussianBlur(band, (0, 0), blur) for band in lit]) if blur else lit
    return np.clip(np.rint(lit), 0, 255).astype(np.uint8)


def coarsened(bands: np.ndarray, labels: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray, Grid]:
    rows, cols = grid.height // COARSER, grid.width // COARSER
    blocks = bands[:, : rows * COARSER, : cols * COARSER].reshape(-1, rows, COARSER, cols, COARSER)
    middles = labels[:, COARSER // 2 :: COARSER, COARSER // 2 :: COARSER][:, :rows, :cols]
    return np.rint(blocks.mean(axis=(2, 4))).astype(np.uint8), middles, grid.window(0, 0, cols, rows, COARSER)


def make(source: Path, output: Path) -> None:
    paths = [path for part in ("train", "test") for path in sorted((source / part / "images").iterdir())]
    for number, path in enumerate(paths):
        part = path.parent.parent
        with rasterio.open(path) as image, rasterio.open(part / "labels" / path.name) as mask:
            bands, labels, grid = image.read(), mask.read(), Grid.of(image)
        forms = {"coarse": coarsened(bands, labels, grid), "lights": (relit(bands, number), labels, grid)}
        if number < 3 or part.name == "test":
            forms["three"] = bands, labels, grid
        for name, (*arrays, place) in forms.items():
            for folder, values in zip(("images", "labels"), arrays, strict=True):
                write_geotiff(output / name / part.name / folder / path.name, values, place)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    make(options.source, options.output)
