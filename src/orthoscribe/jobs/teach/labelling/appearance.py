"""Quick judgements of what labelled ground looks like, from the colour and texture of a sample of its pixels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold, cross_val_predict

from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.jobs.labels.labels import ImageLabels
from orthoscribe.labels import Labels

FOLDS = 3
_BLURS = (1, 3)
_WINDOW = 512  # pixels a side
_MOST_WINDOWS = 16
_PIXELS_OF_A_CLASS = 3000  # sampled from all the windows
_BLOCK = 48  # pixels a side of the squares that are held out together
_LEAST_KAPPA, _SURE_KAPPA = 0.35, 0.9  # agreement beyond chance, among many objects and among few

Window = tuple[int, int, int, int]


class LabelledWindow(NamedTuple):
    """A part of an image. Only its imagery is `valid` in its labels."""

    bands: np.ndarray
    labels: Labels


class PixelSample(NamedTuple):
    """About as many random pixels of each class. All arrays have a row for each."""

    features: np.ndarray
    classes: np.ndarray
    objects: np.ndarray  # a number that pixels of one object share
    blocks: np.ndarray  # a number that near pixels share


def windows_over(plots: shapely.Geometry, side: int) -> list[Window]:
    """Return the left, top, width and height of the squares of a grid that reach the plots, cut to their bounds."""
    if plots.is_empty:
        return []
    left, top = np.floor(plots.bounds[:2]).astype(int).tolist()
    right, bottom = np.ceil(plots.bounds[2:]).astype(int).tolist()
    lefts, tops = (each.ravel() for each in np.meshgrid(np.arange(left, right, side), np.arange(top, bottom, side)))
    rights, bottoms = np.minimum(lefts + side, right), np.minimum(tops + side, bottom)
    shapely.prepare(plots)
    reached = shapely.intersects(plots, shapely.box(lefts, tops, rights, bottoms))
    return list(map(tuple, np.column_stack([lefts, tops, rights - lefts, bottoms - tops])[reached].tolist()))


def some_windows(images: Sequence[tuple[ModelInput, ImageLabels, shapely.Geometry]]) -> Iterator[LabelledWindow]:
    """Read a few random windows of images with their labels, from those that reach the shape beside each."""
    windows = [(image, labels, window) for image, labels, where in images for window in windows_over(where, _WINDOW)]
    for number in np.sort(np.random.default_rng(0).permutation(len(windows))[:_MOST_WINDOWS]):
        image, labels, window = windows[number]
        bands, valid = image.read(*window)
        found = labels.read(*window)
        yield LabelledWindow(bands, found._replace(valid=found.valid & valid))


def sample_pixels(windows: Sequence[LabelledWindow]) -> PixelSample:
    """Sample the valid pixels of one or more windows."""
    random = np.random.default_rng(0)
    totals = np.sum([np.bincount(labels.classes[labels.valid], minlength=256) for _, labels in windows], axis=0)
    chances = _PIXELS_OF_A_CLASS / np.maximum(totals, 1)
    parts = []
    for number, (bands, (classes, instances, valid)) in enumerate(windows):
        rows, cols = np.nonzero(valid & (random.random(valid.shape) < chances[classes]))
        first = number * _WINDOW**2
        blocks = rows // _BLOCK * _WINDOW + cols // _BLOCK
        features = pixel_features(bands, 1)[rows, cols]
        parts.append(PixelSample(features, classes[rows, cols], first + instances[rows, cols], first + blocks))
    return PixelSample(*map(np.concatenate, zip(*parts, strict=True)))


def look_different(windows: Sequence[LabelledWindow], *, in_parts: bool = False) -> bool:
    """Tell whether the classes can be told apart in objects that were held out, or `in_parts` of them."""
    if not windows:
        return False
    sample = sample_pixels([LabelledWindow(bands, _without_background(labels)) for bands, labels in windows])
    groups = sample.blocks if in_parts else sample.objects
    numbers, count = np.unique(sample.classes), len(np.unique(groups))
    if len(numbers) < 2 or count < FOLDS:
        return False
    wanted = sample.classes[:, None] == numbers
    right = numbers[held_out_scores(sample.features, wanted, groups).argmax(axis=1)] == sample.classes
    chance = 1 / len(numbers)
    kappa = (np.mean([right[is_class].mean() for is_class in wanted.T]) - chance) / (1 - chance)
    by_luck = 3 / np.sqrt(count * (len(numbers) - 1))  # three standard errors
    return bool(kappa >= np.clip(by_luck, _LEAST_KAPPA, _SURE_KAPPA))


def _without_background(labels: Labels) -> Labels:
    return labels._replace(valid=labels.valid & (labels.classes > 0))


def pixel_features(bands: np.ndarray, step: float) -> np.ndarray:
    """Return (rows, cols, features) in pixels `step` times as large: tone, colour and roughness, at two scales."""
    _, height, width = bands.shape
    size = np.ceil(np.array([width, height]) / step).astype(int).tolist()
    tone = bands.mean(axis=0, dtype=np.float32)
    planes = [tone, np.abs(cv2.Laplacian(tone, cv2.CV_32F)), *(band / (tone + 8) for band in bands)]
    small = [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes]
    small.append(np.abs(cv2.Laplacian(small[0], cv2.CV_32F)))
    return np.dstack([cv2.GaussianBlur(plane, (0, 0), blur) for blur in _BLURS for plane in small])


def held_out_scores(features: np.ndarray, wanted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Predict `wanted`, which is (N,) or (N, classes) booleans, with a forest that has not seen each pixel's group."""
    forest = ExtraTreesRegressor(20, min_samples_leaf=20, max_features=0.5, random_state=0)
    return np.asarray(cross_val_predict(forest, features, wanted, groups=groups, cv=GroupKFold(FOLDS)))
