"""Judging whether the ground between labels of several classes is background, or was merely not labelled."""

from collections.abc import Sequence

import cv2
import numpy as np

from orthoscribe.jobs.teach.labelling.appearance import FOLDS, LabelledWindow, held_out_scores, sample_pixels
from orthoscribe.legend import Legend, customary_colours

_SLIVER = 5  # pixels: a gap that is narrower is a flaw of the drawing
_BESIDE = (3, 16)  # pixels from the labels: beyond a careless edge, and near enough to have been looked at
_NONE, _LITTLE = 0.001, 0.02  # shares of the ground
_LEAST_EDGE_STRENGTH = 1.25
# How much of the ground beside the labels may look like the classes; and the same where open ground is a class.
_MOST_ALIKE, _MOST_ALIKE_IN_LAND_COVER = 0.3, 0.05
_OPEN_GROUND = set(customary_colours("grass, soil and crops"))


def is_background(windows: Sequence[LabelledWindow], legend: Legend, notes: list[str], *, in_area: bool) -> bool:
    """Judge the ground of class 0, and say in `notes` what was assumed. `in_area` is whether the user drew plots."""
    share, wide_share = _unlabelled_shares(windows)
    if share < _NONE:
        return False
    if wide_share < _LITTLE:
        background, why = False, "it is only small gaps"
    elif in_area:
        background, why = True, "it lies within --area"
    elif _edge_strength(windows) < _LEAST_EDGE_STRENGTH:
        background, why = False, "the labels look like samples that lie amid more of the same"
    elif all(each.things for each in legend.classes):
        background, why = True, "the classes are objects that do not fill the ground"
    else:
        is_land_cover = any(_OPEN_GROUND & set(customary_colours(name)) for name in legend.names)
        background = _share_like_classes(windows) <= (_MOST_ALIKE_IN_LAND_COVER if is_land_cover else _MOST_ALIKE)
        why = "it looks unlike the classes" if background else "some of it looks like the classes"
    notes.append(
        f"Ground with no label was taught as background, since {why}. If it is only not labelled, and all ground is of "
        "some class, give --no-background."
        if background
        else f"Ground with no label was left out, since {why}. So the model gives all ground one of the classes. If "
        "that ground is of none of them, give --background."
    )
    return background


def _unlabelled_shares(windows: Sequence[LabelledWindow]) -> tuple[float, float]:
    """Return the share of the valid ground that has no class, and the same without its slivers."""
    square = np.ones((_SLIVER, _SLIVER), np.uint8)
    rests = [(labels.valid & (labels.classes == 0)).view(np.uint8) for _, labels in windows]
    ground = max(sum(int(labels.valid.sum()) for _, labels in windows), 1)
    wide = [cv2.morphologyEx(rest, cv2.MORPH_OPEN, square, borderValue=0) for rest in rests]
    return sum(map(np.count_nonzero, rests)) / ground, sum(map(np.count_nonzero, wide)) / ground


def _share_like_classes(windows: Sequence[LabelledWindow]) -> float:
    """Estimate the share of the ground beside the labels that is of one of their classes, though it has no label.

    Samples of land cover lie amid more of the same, while outlines of all the trees and roofs end where those do. A
    forest learns each class against that ground. What of it is of the class looks the same, so half of that scores
    above the class's median, while true background seldom does.
    """
    sample = sample_pixels([_near_labels(each) for each in windows])
    rest = sample.classes == 0
    numbers = np.unique(sample.classes[~rest])
    if not len(numbers) or len(np.unique(sample.blocks[rest])) < FOLDS:
        return 1.0
    wanted = sample.classes[:, None] == [0, *numbers]
    scores = held_out_scores(sample.features, wanted, sample.blocks)
    scores, wanted = scores[:, 1:], wanted[:, 1:]
    medians = np.array([np.median(own[is_class]) for own, is_class in zip(scores.T, wanted.T, strict=True)])
    learned = medians > wanted.mean(axis=0)  # which a class is not, if all of it was held out at once
    alike = np.asarray((scores >= medians)[:, learned].any(axis=1))
    return float(alike[rest].mean() / alike[wanted[:, learned].any(axis=1)].mean()) if learned.any() else 0.0


def _near_labels(window: LabelledWindow) -> LabelledWindow:
    classes, _, valid = labels = window.labels
    distances = cv2.distanceTransform((classes == 0).view(np.uint8), cv2.DIST_L2, 3)
    beside = (distances > _BESIDE[0]) & (distances <= _BESIDE[1])
    return window._replace(labels=labels._replace(valid=valid & (beside | (classes > 0))))


def _edge_strength(windows: Sequence[LabelledWindow]) -> float:
    """Return how many times more the image changes across the labels' outer edges than along them, in the median class.

    It is about 1 for samples that were drawn within a cover, and more for outlines that follow something.
    """
    across, along = np.zeros((2, 256))
    square = np.ones((3, 3), np.uint8)
    for bands, (classes, _, valid) in windows:
        beside = cv2.dilate(classes, square)
        edge = (classes == 0) & (beside > 0) & (cv2.erode(valid.view(np.uint8), square) > 0)
        normal = _slopes(classes > 0)[:, edge]
        normal /= np.hypot(*normal) + 1e-9
        for band in bands:
            right, down = _slopes(band)[:, edge]
            across += np.bincount(beside[edge], np.abs(right * normal[0] + down * normal[1]), len(across))
            along += np.bincount(beside[edge], np.abs(down * normal[0] - right * normal[1]), len(along))
    seen = across + along > 0
    return float(np.median(across[seen] / (along[seen] + 1e-9))) if seen.any() else 1.0


def _slopes(plane: np.ndarray) -> np.ndarray:
    """Return the (2, rows, cols) change of a blurred plane to the right and downward."""
    blurred = cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 2)
    return np.array([cv2.Sobel(blurred, cv2.CV_32F, *order) for order in ((1, 0), (0, 1))])
