"""Held-out masks at full resolution: the level at which to cut them, and how well they then agree with the labels."""

from collections.abc import Sequence

import numpy as np

from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment import filters
from orthoscribe.segment.score_maps import ScoreMaps, leads, winners
from orthoscribe.segment.teaching.examples.example import Example

_LEVELS = 100
_SACRIFICE = 0.004  # of IoU, for the right cover: the mask that overlaps best is a little too large
_ROUNDS = 3  # for several classes, since what one gains the others lose


def fit_shifts(examples: Sequence[Example], results: Sequence[ScoreMaps]) -> np.ndarray:
    """Return what to add to each class's mask, so that its cover is right."""
    legend = examples[0].legend
    shifts = np.zeros(len(legend.classes))
    for _ in range(_ROUNDS if legend.several else 1):
        pairs = zip(examples, results, strict=True)
        above = np.array([_pixels_above(example, shifted(maps, shifts)) for example, maps in pairs])
        shifts += [_best_shift(examples, above[:, index]) for index in range(len(shifts))]
    return shifts


def shifted(maps: ScoreMaps, shifts: np.ndarray) -> ScoreMaps:
    """Return the maps with a number added to each class's mask."""
    return maps._replace(mask=np.clip(maps.mask + shifts.astype(np.float32)[:, None, None], 0, 1))


def _pixels_above(example: Example, maps: ScoreMaps) -> np.ndarray:
    """Count the labelled pixels at each level of each class's mask or higher: (classes, other or own, levels)."""
    classes, _, valid = example.labels
    counts = []
    for number, mask in enumerate(leads(maps.mask, background=example.legend.background), 1):
        levels = (filters.resized(mask, valid.shape) * _LEVELS).astype(np.uint8)
        levels += (classes == number) * np.uint8(_LEVELS + 1)
        counts.append(np.bincount(levels[valid], minlength=2 * (_LEVELS + 1)).reshape(2, -1))
    return np.asarray(np.array(counts)[..., ::-1].cumsum(axis=-1)[..., ::-1])


def _best_shift(examples: Sequence[Example], above: np.ndarray) -> float:
    def iou(level: int) -> float:
        return class_iou(examples, [Agreement(own[level], own[level] + other[level], own[0]) for other, own in above])

    def bias(level: int) -> float:
        return tempered_bias(above[..., level].sum(axis=1), above[:, 1, 0])

    ious = {level: iou(level) for level in range(40, 61)}
    good = [level for level, iou in ious.items() if iou >= max(ious.values()) - _SACRIFICE]
    return 0.5 - min(good, key=lambda level: (round(abs(bias(level)), 3), abs(level - 50))) / _LEVELS


def found_classes(example: Example, maps: ScoreMaps) -> np.ndarray:
    """Return the class that the maps give each pixel of an example, as its labels number them."""
    shape = example.labels.valid.shape
    return winners((filters.resized(mask, shape) for mask in maps.mask), background=example.legend.background)


def confusion(example: Example, maps: ScoreMaps) -> np.ndarray:
    """Count an example's labelled pixels by their true class (rows) and the found one. The background comes first."""
    (classes, _, valid), side = example.labels, len(example.legend.classes) + 1
    pairs = classes[valid].astype(np.uint16) * side + found_classes(example, maps)[valid]
    return np.bincount(pairs, minlength=side**2).reshape(side, side)


def agreements_in(matrix: np.ndarray) -> list[Agreement]:
    """List the agreement of each class in a `confusion` matrix, without the background."""
    amounts = np.column_stack([np.diagonal(matrix), matrix.sum(axis=0), matrix.sum(axis=1)])
    return [Agreement(*each) for each in amounts[1:].tolist()]


def tempered_bias(found: np.ndarray, true: np.ndarray) -> float:
    """Return the relative error of the total over the examples. One that fails outright counts only so far."""
    return float(np.minimum(found, 1.5 * true + true.mean() / 4).sum() / true.sum() - 1)


def class_iou(examples: Sequence[Example], agreements: Sequence[Agreement]) -> float:
    """Return one class's IoU from its agreement in each example.

    A lone target has the mean over images, as a new survey would be scored. One of several classes has the IoU of all
    the images together, since most of them may lack it.
    """
    parts: dict[int, list[Agreement]] = {}
    for example, agreement in zip(examples, agreements, strict=True):
        parts.setdefault(0 if example.legend.several else example.image, []).append(agreement)
    return float(np.mean([Agreement.total(found).iou for _, found in sorted(parts.items())]))


def class_ious(examples: Sequence[Example], confusions: Sequence[np.ndarray]) -> list[float]:
    """List each class's IoU, from the `confusion` matrix of each example."""
    return [class_iou(examples, each) for each in zip(*map(agreements_in, confusions), strict=True)]
