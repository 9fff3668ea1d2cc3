"""What the labels' shapes say before anything is learned: how finely to work, and which classes are things."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.labels import Labels
from orthoscribe.legend import Legend
from orthoscribe.scores.objects import SMALLEST_OBJECT
from orthoscribe.segment.filters import square

_STEPS_ACROSS, _COARSEST = 6, 16  # an object is at least so many steps across
_COARSEST_COVER = 1.25  # metres, for a map of several classes: some of them are as narrow as a path
_BORDER, _SHOWN = 8, 0.2  # labels are strokes if less than that share of their rims is so near to other labels
_FEWEST_THINGS, _COMPACT, _SHARE_OF_THINGS = 12, 0.45, 0.7


class Measures(NamedTuple):
    """What the labels' shapes say."""

    step: int  # fine enough for the objects of the images in which they are smaller
    strokes: bool  # whether the labels are dabs that hardly ever show where a class ends
    legend: Legend  # in which a class is also one of things if it is drawn like them


def step_for_strokes(area_over_perimeter: float) -> int:
    """Return the step for labels of this area over perimeter, in pixels. A brush is chosen to suit the objects."""
    return 1 << int(np.log2(np.clip(1.3 * area_over_perimeter, 1, _COARSEST)))


def measure(windows: Iterable[Labels], legend: Legend, narrowest: float, metres: float | None) -> Measures:
    """Measure some windows of labels. `narrowest` is the shorter side of a usual image, in pixels of `metres`."""
    widths: list[list[float]] = [[] for _ in legend.classes]
    totals = np.zeros((len(legend.classes), 5))
    for labels in windows:
        for index in range(len(legend.classes)):
            own = labels.valid & (labels.classes == index + 1)
            areas = np.bincount(labels.instances[own])[1:]
            if (areas >= SMALLEST_OBJECT).any():
                widths[index].append(np.sqrt(np.median(areas[areas >= SMALLEST_OBJECT])))
            if own.any():
                totals[index] += [
                    areas.sum(),
                    *_rim(own, labels.valid),
                    *_compact_objects(np.where(own, labels.instances, 0)),
                ]
    area, rim, shown, compact, compact_area = totals.T
    strokes = bool(shown.sum() < _SHOWN * rim.sum())
    if strokes:
        step: float = step_for_strokes(1.25 * area.sum() / rim.sum())
    else:
        step = min((np.quantile(each, 0.25) for each in widths if each), default=1) / _STEPS_ACROSS
    if legend.several and metres:
        step = min(step, _COARSEST_COVER / metres)
    # Sample polygons are compact too, whatever they lie on.
    like_things = (compact >= _FEWEST_THINGS) & (compact_area > _SHARE_OF_THINGS * area) & (not strokes)
    classes = [
        each._replace(things=each.things or bool(like) or not legend.several)
        for each, like in zip(legend.classes, like_things, strict=True)
    ]
    step = 1 << max(int(np.log2(min(step, narrowest / 32, _COARSEST))), 0)
    return Measures(step, strokes, replace(legend, classes=tuple(classes)))


def _rim(own: np.ndarray, valid: np.ndarray) -> tuple[int, int]:
    """Count the pixels on the rim of a class, and those of them that lie near other labels."""
    edge: np.ndarray = own.view(np.uint8) - cv2.erode(own.view(np.uint8), square(1))
    others: np.ndarray = cv2.dilate((valid & ~own).view(np.uint8), square(_BORDER))
    return cv2.countNonZero(edge), cv2.countNonZero(edge & others)


def _compact_objects(instances: np.ndarray) -> tuple[int, int]:
    """Count the objects that are neither sprawling nor large beside the window, and their pixels."""
    rows, cols = np.nonzero(instances)
    owners = instances[rows, cols]
    areas = np.bincount(owners)
    counted = np.maximum(areas, 1)
    variances = [np.bincount(owners, x * x) / counted - (np.bincount(owners, x) / counted) ** 2 for x in (rows, cols)]
    spread: np.ndarray = np.add(*variances)
    # A disc's area is 2 pi times its spread, and that of any other shape is less.
    is_round = np.greater(areas, _COMPACT * 2 * np.pi * spread)
    compact = is_round & (areas >= SMALLEST_OBJECT) & (areas < instances.size / 20)
    return int(compact.sum()), int(areas[compact].sum())
