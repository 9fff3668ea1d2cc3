"""Random crops of the corpus, at any angle and at a range of scales, with their targets."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from distillation.corpus import CLASSES, TASKS, CorpusError, LabelledSet, Tile
from distillation.targets import peaks
from orthoscribe.pretrained.road_tuning import ridges

SIZE = 448
METRES = {"roads": (0.33, 0.72), "cover": (0.15, 0.55)}  # the range of the size of a crop's pixels
STEM_SIGMA = 1.3  # metres


class Crop(NamedTuple):
    """One example, or with a leading axis a batch of them. Images are uint8, which is quick to pass around."""

    rgb: Tensor  # (3, SIZE, SIZE)
    classes: Tensor  # (SIZE/2, SIZE/2), in the bits of `Tile.classes`
    ridges: Tensor  # (1 + DIRECTIONS, SIZE/4, SIZE/4) in 0..255
    roads_known: Tensor  # (1, SIZE/4, SIZE/4) bool
    has_outlines: Tensor  # (1, 1, 1) bool
    stems: Tensor  # (SIZE/2, SIZE/2): 0 where they are unknown, and 1 to 255 elsewhere


def _draw(weights: list[float], rng: np.random.Generator) -> int:
    return int(rng.choice(len(weights), p=np.divide(weights, sum(weights))))


def _tile_weight(tile: Tile, favour_labels: bool) -> float:
    classes = tile.classes[::4, ::4]
    area = np.count_nonzero(classes)
    if not favour_labels:
        return area
    certain = np.isin(classes, 1 << np.arange(len(CLASSES)))
    return np.count_nonzero(certain) + 0.03 * area


def _placement(tile: Tile, metres: float, task: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix and the shift that take the tile's pixels to those of a random crop."""
    crop_metres = np.exp(rng.uniform(*np.log(METRES[task])))
    extent = np.array(tile.classes.shape[::-1], float)
    zoom = min(metres / crop_metres, rng.uniform(2.0, 3.0))
    zoom = max(zoom, 0.45 * SIZE / extent.min())
    inset = np.minimum(0.42 * SIZE / zoom, extent / 2)
    centre = rng.uniform(inset, extent - inset + 1e-6)
    if task == "roads" and tile.roads is not None and len(tile.roads) and rng.random() < 0.6:
        on_road = tile.roads[rng.integers(len(tile.roads)), 0]
        centre = np.clip(on_road + rng.uniform(-120, 120, 2) / zoom, inset, extent - inset)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(4) * np.pi / 2
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    mirror = np.diag([rng.choice([-1, 1]), 1])
    linear = zoom * rotation @ mirror
    return linear, SIZE / 2 - linear @ centre


def _warp(image: np.ndarray, linear: np.ndarray, shift: np.ndarray, stride: int, **options: int) -> np.ndarray:
    # OpenCV puts whole numbers at the centres of pixels; the labels put them at the corners.
    matrix = np.column_stack([linear / stride, (shift + linear @ [0.5, 0.5]) / stride - 0.5])
    return cv2.warpAffine(image, matrix, (SIZE // stride, SIZE // stride), **options)


def cut_crop(source: LabelledSet, tile: Tile, linear: np.ndarray, shift: np.ndarray) -> Crop:
    """Return the crop in which a point of the tile lies at `linear @ point + shift`.

    Beyond the tile's edges, the photo and its classes are mirrored, and roads and stems are unknown.
    """
    rgb = _warp(tile.rgb, linear, shift, 1, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    classes = _warp(tile.classes, linear, shift, 2, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    inside = _warp(tile.classes, linear, shift, 2, flags=cv2.INTER_NEAREST) > 0

    segments = np.zeros((0, 2, 2)) if tile.roads is None else tile.roads @ linear.T + shift
    nearby = ((segments.max(axis=1) > -20) & (segments.min(axis=1) < SIZE + 20)).all(axis=1)
    centrelines = (ridges(segments[nearby] / 4, SIZE // 4) * 255 + 0.5).astype(np.uint8)
    roads_known = inside[None, ::2, ::2] & (tile.roads is not None)

    stems = np.zeros(classes.shape, np.uint8)
    if tile.trees is not None:
        crop_metres = source.metres / np.linalg.norm(linear[0])
        heights = peaks((tile.trees @ linear.T + shift) / 2, SIZE // 2, STEM_SIGMA / crop_metres / 2)
        stems[inside] = heights[inside] * 254 + 1.5

    arrays = rgb.transpose(2, 0, 1), classes, centrelines, roads_known, np.full((1, 1, 1), source.has_outlines), stems
    return Crop(*map(torch.from_numpy, arrays))


class Crops(torch.utils.data.IterableDataset):
    """An endless stream of crops for the stage "teacher", "roads" or "cover".

    The teacher's crops are for both tasks, and favour the tiles with certain labels. A student learns from the
    teacher everywhere. The stream is fixed by the seed and the number of the loader's workers.
    """

    def __init__(self, corpus: list[LabelledSet], stage: str, seed: int) -> None:
        self.corpus = corpus
        self.seed = seed
        self.tasks = TASKS if stage == "teacher" else (stage,)
        self.set_weights: dict[str, list[float]] = {}
        self.tile_weights: dict[str, list[list[float]]] = {}
        for task in self.tasks:
            weights = [source.teacher_weights if stage == "teacher" else source.student_weights for source in corpus]
            self.set_weights[task] = [by_task[task] for by_task in weights]
            if not any(self.set_weights[task]):
                raise CorpusError(f'No set of the corpus has a weight for "{task}" in its set.json.')
            favour_labels = stage == "teacher" and task == "cover"
            self.tile_weights[task] = [[_tile_weight(tile, favour_labels) for tile in each.tiles] for each in corpus]

    def __iter__(self) -> Iterator[Crop]:
        worker = torch.utils.data.get_worker_info()
        if worker:
            cv2.setNumThreads(0)
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        while True:
            task = self.tasks[rng.integers(len(self.tasks))]
            index = _draw(self.set_weights[task], rng)
            source = self.corpus[index]
            tile = source.tiles[_draw(self.tile_weights[task][index], rng)]
            yield cut_crop(source, tile, *_placement(tile, source.metres, task, rng))
