"""Held-out masks at full resolution: the level at which to cut them, and how well they then agree with the labels."""

from collections.abc import Sequence

import numpy as np

from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment import filters
from orthoscribe.segment.score_maps import ScoreMaps
from orthoscribe.segment.teaching.examples import Example

_LEVELS = 100
_SACRIFICE = 0.004  # of IoU, for the right cover: the mask that overlaps best is a little too large


def calibrated(
    examples: Sequence[Example], results: Sequence[ScoreMaps], *, shift: bool
) -> tuple[float, list[Agreement]]:
    """Return the shift to add to the masks so that the cover is right, and each example's agreement with it."""
    above = np.empty((len(examples), 2, _LEVELS + 1))  # pixels at each level or higher: of background, and of target
    for index, (example, fields) in enumerate(zip(examples, results, strict=True)):
        levels = (filters.resized(fields.mask, example.known.shape) * _LEVELS).astype(np.uint8)
        levels += (example.objects > 0) * np.uint8(_LEVELS + 1)
        counts = np.bincount(levels[example.known], minlength=2 * (_LEVELS + 1)).reshape(2, -1)
        above[index] = counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    def agreements(level: int) -> list[Agreement]:
        return [Agreement(target[level], target[level] + other[level], target[0]) for other, target in above.tolist()]

    def bias(level: int) -> float:
        return tempered_bias(above[..., level].sum(axis=1), above[:, 1, 0])

    ious = {level: mean_iou(examples, agreements(level)) for level in (range(40, 61) if shift else [50])}
    good = [level for level, iou in ious.items() if iou >= max(ious.values()) - _SACRIFICE]
    level = min(good, key=lambda level: (round(abs(bias(level)), 3), abs(level - 50)))
    return 0.5 - level / _LEVELS, agreements(level)


def tempered_bias(found: np.ndarray, true: np.ndarray) -> float:
    """Return the relative error of the total over the examples. One that fails outright counts only so far."""
    return float(np.minimum(found, 1.5 * true + true.mean() / 4).sum() / true.sum() - 1)


def by_image(examples: Sequence[Example], agreements: Sequence[Agreement]) -> dict[int, Agreement]:
    """Add up the agreements of the examples of each image."""
    parts: dict[int, list[Agreement]] = {}
    for example, agreement in zip(examples, agreements, strict=True):
        parts.setdefault(example.image, []).append(agreement)
    return {image: Agreement.total(found) for image, found in sorted(parts.items())}


def mean_iou(examples: Sequence[Example], agreements: Sequence[Agreement]) -> float:
    """Return the mean IoU over images, as a new survey would be scored."""
    return float(np.mean([agreement.iou for agreement in by_image(examples, agreements).values()]))
