"""The report on a model's teaching: one page of HTML that needs no other file."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from orthoscribe.jobs.pages import rendered
from orthoscribe.jobs.teach.suggestions import Suggestion
from orthoscribe.jobs.teach.teaching_set import TeachingSet
from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment import filters
from orthoscribe.segment.operator import Steps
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
    agreement: Agreement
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
        key=lambda row: -row.agreement.iou,
    )
    with_target = [row for row in rows if row.agreement.result or row.agreement.reference]
    count = min(_SHOWN, len(with_target) // 2)
    return rendered(
        "teaching.html",
        summary=summary,
        signature=teaching_set.signature,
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
    largest = max(members, key=lambda index: result.agreements[index].reference)
    example = result.examples[largest]
    source = teaching_set.labelled[example.image].source
    left, top = map(round, source.to_image @ example.cell[:2])
    name = source.image.path.name
    return _Row(
        name if by_image else f"{name}, from column {left} and row {top}",
        Agreement.total(result.agreements[index] for index in members),
        [steps for steps, _ in Counter(result.chosen.sequences[index] for index in members).most_common()],
        largest,
    )


def _overlay(result: TeachingResult, index: int) -> str:
    """Return an example's result as a JPEG in a data URL. What is right is only outlined, so that the picture shows."""
    example = result.examples[index]
    left, top, width, height = cv2.boundingRect(example.known.view(np.uint8))
    size = [max(round(side * _SIDE / max(width, height)), 1) for side in (width, height)]

    def to_thumbnail(values: np.ndarray) -> np.ndarray:
        return cv2.resize(
            values[top : top + height, left : left + width].astype(np.float32), size, interpolation=cv2.INTER_AREA
        )

    picture = to_thumbnail(cv2.merge(list(example.scene.picture[:3])))
    low, high = example.scene.tones[:3, 0].min(), example.scene.tones[:3, -1].max()
    picture = np.clip((picture - low) * 235 / max(high - low, 16) + 10, 0, 255)
    found = to_thumbnail(filters.resized(result.results[index].mask, example.known.shape)) > 0.5
    truth, known = to_thumbnail(example.objects > 0) > 0.5, to_thumbnail(example.known) > 0.5
    right = found & truth & known
    rim = right & (cv2.erode(right.view(np.uint8), filters.square(1)) == 0)
    for where, colour in ((found & ~truth, _EXTRA), (truth & ~found, _MISSED), (rim, _RIGHT), (~known, _UNLABELLED)):
        picture[where] += 0.6 * (colour - picture[where])
    _, data = cv2.imencode(".jpg", picture[..., ::-1].astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
