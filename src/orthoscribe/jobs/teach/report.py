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

_SHOWN, _SIDE = 3, 520
_RIGHT, _EXTRA, _MISSED = (255, 255, 255), (230, 120, 0), (40, 140, 255)  # orange and blue survive colour blindness


class _Row(NamedTuple):
    name: str
    agreement: Agreement
    sequences: list[Steps]  # of its cells, the commonest first
    example: int  # its largest cell


def report_of(
    lesson: TeachingResult, given: TeachingSet, summary: dict[str, Any], suggestions: Sequence[Suggestion]
) -> str:
    groups = defaultdict(list)
    for index, example in enumerate(lesson.examples):
        groups[example.group].append(index)
    by_image = len(groups) == summary["images"]
    rows = sorted(
        (_row(lesson, given, members, by_image) for members in groups.values()), key=lambda row: -row.agreement.iou
    )
    telling = [row for row in rows if row.agreement.result or row.agreement.reference]
    count = min(_SHOWN, len(telling) // 2)
    return rendered(
        "teaching.html",
        summary=summary,
        signature=given.signature,
        unit="image" if by_image else "cell",
        folds=1 + max(example.fold for example in lesson.examples),
        rows=rows,
        galleries={"The best": telling[:count], "The worst": telling[::-1][:count]},
        overlay=lambda row: _overlay(lesson, row.example),
        suggestions=suggestions,
        tried=lesson.tried,
        kept=len(lesson.expansion.sequences),
        unused=[key for key in lesson.expansion.library if not any(key in way for way in lesson.expansion.sequences)],
    )


def _row(lesson: TeachingResult, given: TeachingSet, members: list[int], by_image: bool) -> _Row:
    largest = max(members, key=lambda index: lesson.agreements[index].reference)
    example = lesson.examples[largest]
    source = given.labelled[example.image].source
    left, top = map(round, source.to_image @ example.cell[:2])
    return _Row(
        source.image.path.name + ("" if by_image else f", from column {left} and row {top}"),
        Agreement.total(lesson.agreements[index] for index in members),
        [steps for steps, _ in Counter(lesson.chosen.sequences[index] for index in members).most_common()],
        largest,
    )


def _overlay(lesson: TeachingResult, index: int) -> str:
    """A JPEG as a data URL. What is right is only outlined, so that the picture shows."""
    example = lesson.examples[index]
    left, top, width, height = cv2.boundingRect(example.known.view(np.uint8))
    size = [max(round(side * _SIDE / max(width, height)), 1) for side in (width, height)]

    def fitted(values: np.ndarray) -> np.ndarray:
        return cv2.resize(
            values[top : top + height, left : left + width].astype(np.float32), size, interpolation=cv2.INTER_AREA
        )

    picture = fitted(cv2.merge(list(example.scene.picture[:3])))
    low, high = example.scene.tones[:3, 0].min(), example.scene.tones[:3, -1].max()
    picture = np.clip((picture - low) * 235 / max(high - low, 16) + 10, 0, 255)
    found = fitted(filters.resized(lesson.results[index].mask, example.known.shape)) > 0.5
    truth, known = fitted(example.objects > 0) > 0.5, fitted(example.known) > 0.5
    right = found & truth & known
    rim = right & (cv2.erode(right.view(np.uint8), filters.square(1)) == 0)
    for where, colour in ((found & ~truth, _EXTRA), (truth & ~found, _MISSED), (rim, _RIGHT), (~known, (90, 90, 90))):
        picture[where] += 0.6 * (colour - picture[where])
    _, data = cv2.imencode(".jpg", picture[..., ::-1].astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
