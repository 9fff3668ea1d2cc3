"""The report on a model's teaching: one page of HTML that needs no other file."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from orthoscribe.jobs.pages import data_url, rendered
from orthoscribe.jobs.teach.suggestions import Suggestion
from orthoscribe.jobs.teach.teaching_set import TeachingSet
from orthoscribe.legend import Legend
from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment import filters
from orthoscribe.segment.operator import Steps
from orthoscribe.segment.teaching.calibration import agreements_in, found_classes
from orthoscribe.segment.teaching.teacher import TeachingResult

_SHOWN = 3  # of the best results, and of the worst
_SIDE = 520  # pixels, of each picture
# Orange and blue survive colour blindness.
_RIGHT = (255, 255, 255)
_EXTRA = (230, 120, 0)
_MISSED = (40, 140, 255)
_UNLABELLED = (90, 90, 90)


class _Row(NamedTuple):
    name: str
    iou: float  # the mean over the classes that it has, or is found to have
    agreement: Agreement  # of all the classes together
    sequences: list[Steps]  # of its cells, the commonest first
    example: int  # its largest cell


def teaching_report(
    result: TeachingResult, teaching_set: TeachingSet, summary: dict[str, Any], suggestions: Sequence[Suggestion]
) -> str:
    """Return a page of HTML with the cross-validated figures, the best and worst results, and what to label next."""
    groups = defaultdict(list)
    for index, example in enumerate(result.examples):
        groups[example.group].append(index)
    by_image = len(groups) == summary["images"]
    rows = sorted(
        (_row(result, teaching_set, members, by_image) for members in groups.values()),
        key=lambda row: -row.iou,
    )
    with_target = [row for row in rows if row.agreement.result or row.agreement.reference]
    count = min(_SHOWN, len(with_target) // 2)
    return rendered(
        "teaching.html",
        summary=summary,
        signature=teaching_set.signature,
        legend=result.recipe.legend,
        agreements=agreements_in(np.sum(result.confusions, axis=0)),
        unit="image" if by_image else "cell",
        folds=1 + max(example.fold for example in result.examples),
        rows=rows,
        galleries={"The best": with_target[:count], "The worst": with_target[::-1][:count]},
        overlay=lambda row: _overlay(result, row.example),
        suggestions=suggestions,
        tried=result.tried,
        kept=len(result.expansion.sequences),
        unused=[
            key for key in result.expansion.library if not any(key in steps for steps in result.expansion.sequences)
        ],
    )


def _row(result: TeachingResult, teaching_set: TeachingSet, members: list[int], by_image: bool) -> _Row:
    largest = max(members, key=lambda index: result.examples[index].areas.sum())
    example = result.examples[largest]
    source = teaching_set.labelled[example.image].source
    left, top = map(round, source.to_image @ example.cell[:2])
    name = source.image.path.name
    agreements = agreements_in(np.sum([result.confusions[index] for index in members], axis=0))
    ious = [each.iou for each in agreements if each.result or each.reference]
    return _Row(
        name if by_image else f"{name}, from column {left} and row {top}",
        float(np.mean(ious or [1])),
        Agreement.total(agreements),
        [steps for steps, _ in Counter(result.chosen.sequences[index] for index in members).most_common()],
        largest,
    )


def _overlay(result: TeachingResult, index: int) -> str:
    """Return an example's result as a JPEG in a data URL. What is right is only outlined, so that the picture shows."""
    example = result.examples[index]
    left, top, width, height = cv2.boundingRect(example.labels.valid.view(np.uint8))
    size = [max(round(side * _SIDE / max(width, height)), 1) for side in (width, height)]
    part = np.s_[top : top + height, left : left + width]
    rgb = cv2.merge([band[part] for band in example.scene.picture[:3]])
    picture = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    low, high = example.scene.tones[:3, 0].min(), example.scene.tones[:3, -1].max()
    picture = np.clip((picture - low) * 235 / max(high - low, 16) + 10, 0, 255)
    found, truth, known = (
        cv2.resize(each[part].view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        for each in (found_classes(example, result.results[index]), example.labels.classes, example.labels.valid)
    )
    for where, colour in (*_marks(found, truth, example.legend), (known == 0, _UNLABELLED)):
        picture[where] += 0.6 * (colour - picture[where])
    return data_url(picture)


def _marks(found: np.ndarray, truth: np.ndarray, legend: Legend) -> list[tuple[np.ndarray, tuple[int, ...]]]:
    """Where to tint the picture, and how. Among several classes, wrong ground has the colour of the found one."""
    right = found == truth
    rim = right & (found > 0) & (cv2.morphologyEx(found * right, cv2.MORPH_GRADIENT, filters.square(1)) > 0)
    colours = [each.rgb for each in legend.classes] if legend.several else [_EXTRA]
    wrong = [(~right & (found == number), colour) for number, colour in enumerate([_MISSED, *colours])]
    return [*wrong, (rim, _RIGHT)]
