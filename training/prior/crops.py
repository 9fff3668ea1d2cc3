"""Random training crops of a road set, with their targets."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pyogrio.raw
import rasterio
import shapely
from network import STRIDE
from targets import ridges

SIZE = 160


@dataclass
class Tile:
    pixels: np.ndarray  # (rows, cols, 4): RGB and the mask
    segments: np.ndarray  # (N, 2, 2) in pixels
    trust: float = 1.0  # in its labels, which sets how often it is drawn


def load_tile(image: Path, labels: Path) -> Tile:
    with rasterio.open(image) as source:
        pixels = np.dstack([*source.read(), source.dataset_mask()])
        to_pixels = ~source.transform
    pixels[pixels[..., 3] == 0, :3] = 128
    lines = shapely.get_parts(shapely.from_wkb(pyogrio.raw.read(labels)[2]))
    lines = shapely.transform(lines, lambda xy: np.column_stack(to_pixels * tuple(xy.T)))
    vertices = [shapely.get_coordinates(line) for line in shapely.simplify(lines, 0.6)]
    return Tile(pixels, np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in vertices]))


def _retoned(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another camera on another day: grey or tinted, hazy or hard, blurred, noisy."""
    saturation = 0.0 if rng.random() < 0.2 else rng.uniform(0.5, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * rng.dirichlet([6, 8, 3])
    if saturation:
        mix *= np.exp(rng.normal(0, 0.06, (3, 1)))
    rgb = cv2.transform(rgb, mix)
    tones = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25))
    tones = (tones - 0.4) * np.exp(rng.normal(-0.05, 0.22)) + 0.4 + rng.normal(0, 0.06)
    toned = cv2.LUT(rgb, np.clip(tones * 255, 0, 255).astype(np.float32))
    if rng.random() < 0.25:
        toned = cv2.GaussianBlur(toned, (0, 0), rng.uniform(0.4, 1.3))
    if rng.random() < 0.2:
        toned += rng.uniform(0, 8) * rng.standard_normal((SIZE, SIZE, 1), np.float32)
    return toned


def _resurfaced(rgb: np.ndarray, segments: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    """Fresh asphalt on the roads of one side of the crop: the training imagery has little of it."""
    side = (segments.mean(axis=1) - SIZE / 2) @ rng.normal(size=2) > rng.uniform(-60, 0)
    cover = np.zeros((SIZE, SIZE), np.uint8)
    cv2.polylines(cover, list(np.rint((segments[side] - 0.5) * 8).astype(np.int32)), False, 255, round(width), shift=3)
    shade = cv2.GaussianBlur(cover / np.float32(255), (0, 0), 0.8)[..., None]
    return (rgb * (1 - shade) + (0.25 * rgb + rng.uniform(10, 50)) * shade).astype(np.uint8)


def random_crop(
    tiles: list[Tile], rng: np.random.Generator, *, dark_roads: float = 0.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return RGB (SIZE, SIZE, 3), its targets (1 + DIRECTIONS, SIZE/2, SIZE/2) and where they count."""
    counts = np.array([len(tile.segments) for tile in tiles]) ** 0.7 * [tile.trust for tile in tiles]
    tile = tiles[rng.choice(len(tiles), p=counts / counts.sum())]
    while True:
        if rng.random() < 0.75:
            start, end = tile.segments[rng.integers(len(tile.segments))]
            centre = start + rng.random() * (end - start) + rng.uniform(-60, 60, 2)
        else:
            centre = rng.uniform(0, tile.pixels.shape[1::-1])
        col, row = centre.astype(int)
        if 0 <= row < tile.pixels.shape[0] and 0 <= col < tile.pixels.shape[1] and tile.pixels[row, col, 3]:
            break
    zoom = np.exp(rng.uniform(np.log(0.55), np.log(1.7)) if rng.random() < 0.35 else rng.normal(0, 0.08))
    angle = rng.uniform(0, 2 * np.pi)
    linear = (
        zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [rng.choice([-1, 1]), 1]
    )
    shift = SIZE / 2 - linear @ centre
    # OpenCV puts whole numbers at the centres of pixels; the labels put them at the corners.
    warp = np.column_stack([linear, shift + linear @ [0.5, 0.5] - 0.5])
    crop = cv2.warpAffine(tile.pixels, warp, (SIZE, SIZE), flags=cv2.INTER_CUBIC, borderValue=(128, 128, 128, 0))
    valid = crop[..., 3] > 127
    segments = tile.segments @ linear.T + shift
    segments = segments[((segments.max(axis=1) > -10) & (segments.min(axis=1) < SIZE + 10)).all(axis=1)]
    rgb = np.ascontiguousarray(crop[..., :3])
    if dark_roads and rng.random() < dark_roads:
        rgb = _resurfaced(rgb, segments, zoom * rng.uniform(6, 11), rng)
    rgb = _retoned(rgb, rng)
    rgb[~valid] = 128
    return rgb, ridges(segments / STRIDE, SIZE // STRIDE), valid[::STRIDE, ::STRIDE]
