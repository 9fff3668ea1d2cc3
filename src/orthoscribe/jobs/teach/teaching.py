"""From labelled images to a model."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from orthoscribe.errors import UsageError
from orthoscribe.jobs.segment.model import Model
from orthoscribe.jobs.teach.report import report_of
from orthoscribe.jobs.teach.suggestions import worth_labelling
from orthoscribe.jobs.teach.teaching_set import TeachingSet, teaching_set
from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment import OPERATORS, Operator
from orthoscribe.segment.operators import deep
from orthoscribe.segment.teaching.calibration import mean_iou
from orthoscribe.segment.teaching.effort import effort_named
from orthoscribe.segment.teaching.teacher import DEPTH, StageProgress, TeachingResult, learn

_POOR = 0.3  # IoU


def teach(
    images: Any,
    labels: Any,
    *,
    area: str | PathLike[str] | None = None,
    layer: str | None = None,
    area_layer: str | None = None,
    height: Any = None,
    bands: Sequence[str] | None = None,
    effort: str = "normal",
    depth: int = DEPTH,
    operators: Sequence[Operator] = OPERATORS,
    prune: bool = True,
    seed: int = 0,
    progress: StageProgress = lambda *_: None,
) -> Model:
    """Learn to find what the labels mark.

    `images` is a file, a folder, a (bands, rows, cols) array, or a list of files or arrays. `labels` is a mask or a
    vector file, a folder of them with the images' stems, a file or folder from a labelling tool (labelme, COCO, Pascal
    VOC or DeepForest), or an array or list to match the images. `area` is a vector file of the plots in which every
    object is labelled. `height` is a canopy height model, or arrays of metres like the labels. `depth` is the most
    operators in a sequence.
    """
    settings = effort_named(effort)
    if depth < 2 or seed < 0:
        raise UsageError(f"The depth must be 2 or more and the seed 0 or more, not {depth} and {seed}.")
    progress("Opening the images", 0)
    given = teaching_set(
        images, labels, Path(area) if area else None, layer=layer, area_layer=area_layer, bands=bands, height=height
    )
    if deep.probe in operators and deep.probe.cost <= settings.dearest and not deep.installed():
        operators = [each for each in operators if each is not deep.probe]
        given.notes.append('High effort can also use DINOv2. To let it, install the extra: pip install ".[deep]"')
    with threadpool_limits(1, "blas"):  # on matrices this small, more threads only spin
        lesson = learn(
            given.labelled,
            operators,
            effort=effort,
            depth=depth,
            prune=prune,
            seed=seed,
            on_map=given.signature.metres_per_pixel is not None,
            progress=progress,
        )
        progress("Writing the report", 0.05)
        summary = _summary(lesson, given)
        suggestions = worth_labelling(lesson, given)
    return Model(lesson.recipe.trimmed(), given.signature, summary, report_of(lesson, given, summary, suggestions))


def _summary(lesson: TeachingResult, given: TeachingSet) -> dict[str, Any]:
    """It names no file, since models are passed around."""
    notes, iou = list(given.notes), mean_iou(lesson.examples, lesson.agreements)
    if iou < _POOR:
        notes.append("The model finds little of the target. Check that the labels fill each object, and lie on it.")
    if lesson.strokes:
        notes.append(
            "The labels are strokes, which do not show where objects end. So the IoU flatters the model, and its count "
            "of objects is not to be trusted. For better, outline every object in a few plots."
        )
    if lesson.share < 1:
        notes.append(f"There were more labels than this effort needs, so {lesson.share:.0%} of them were used.")
    return {
        "effort": lesson.recipe.effort,
        "images": len({example.image for example in lesson.examples}),
        "cells": len(lesson.examples),
        "iou": round(iou, 3),
        "cover_bias": round(Agreement.total(lesson.agreements).bias, 3) + 0.0,  # never minus zero
        "object_f1": round(lesson.objects.f1, 3),
        **({"strokes": True} if lesson.strokes else {}),
        "policy": lesson.chosen.name,
        "policies": {
            name: {measure: round(value, 4) for measure, value in standing._asdict().items()}
            for name, standing in lesson.chosen.standings.items()
        },
        "notes": notes,
    }
