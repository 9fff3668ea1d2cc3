"""From labelled images to a model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from orthoscribe.jobs.roads.model import RoadModel
from orthoscribe.jobs.segment.model import Model
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.jobs.teach.report import teaching_report
from orthoscribe.jobs.teach.roads.layer import are_lines
from orthoscribe.jobs.teach.service_ground import on_labelled_ground
from orthoscribe.jobs.teach.suggestions import suggest_places
from orthoscribe.jobs.teach.teaching_set import TeachingSet, read_teaching_set
from orthoscribe.legend import Legend
from orthoscribe.segment import OPERATORS, Operator
from orthoscribe.segment.operators import deep
from orthoscribe.segment.teaching.calibration import agreements_in, class_ious
from orthoscribe.segment.teaching.effort import effort_named
from orthoscribe.segment.teaching.teacher import DEPTH, StageProgress, TeachingResult, learn

_POOR_IOU = 0.3


def teach(
    images: Any,
    labels: Any,
    *,
    area: str | PathLike[str] | None = None,
    layer: str | None = None,
    area_layer: str | None = None,
    class_field: str | None = None,
    classes: str | PathLike[str] | Mapping[Any, Any] | Legend | None = None,
    one_target: bool = False,
    background: bool | None = None,
    height: Any = None,
    bands: Sequence[str] | None = None,
    effort: str = "normal",
    depth: int = DEPTH,
    operators: Sequence[Operator] = OPERATORS,
    prune: bool = True,
    seed: int = 0,
    progress: StageProgress = lambda *_: None,
) -> Model | RoadModel:
    """Learn to find what the labels mark, and return the model. The same inputs and `seed` give the same model.

    `images` is a file, a folder, a (bands, rows, cols) array, or a list of files or arrays. `labels` is a mask or a
    vector file, a folder of them with the images' stems, a file or folder from a labelling tool (labelme, COCO, Pascal
    VOC or DeepForest), or a (rows, cols) array or a list to match the images.

    Labels that are lines give a `RoadModel`. They may lie a few metres off, lack roads, and cover only a part.

    For several classes, `class_field` is the field that has each polygon's class, and `classes` names a mask's values:
    it is the path of a JSON file, a mapping such as `{1: "building", 2: "road"}`, or a `Legend`. Labels that look like
    classes are refused without either, unless `one_target` merges them. `background` says whether ground with no label
    is of none of the classes, or is left out. By default that is judged from the images.

    `area` is a vector file of the plots in which every object is labelled. `height` is a canopy height model, or arrays
    of metres like the labels. `depth` is the most operators in a sequence. `progress` is told the name of the stage and
    each share of the work as it is done.
    """
    options = TeachOptions(
        area=area,
        layer=layer,
        area_layer=area_layer,
        class_field=class_field,
        classes=classes,
        one_target=one_target,
        background=background,
        height=height,
        bands=bands,
        effort=effort,
        depth=depth,
        operators=operators,
        prune=prune,
        seed=seed,
    )
    progress("Opening the images", 0)
    lines = are_lines(labels, layer)
    images = on_labelled_ground(images, labels, options, lines=lines)
    if lines:
        from orthoscribe.jobs.teach.roads.teaching import teach_roads  # which brings Numba

        return teach_roads(images, labels, options, progress)
    return _fit_model(read_teaching_set(images, labels, options), options, progress)


def _fit_model(teaching_set: TeachingSet, options: TeachOptions, progress: StageProgress) -> Model:
    operators = options.operators
    wants_deep = deep.probe in operators and deep.probe.cost <= effort_named(options.effort).dearest
    if wants_deep and not deep.installed():
        operators = [each for each in operators if each is not deep.probe]
        teaching_set.notes.append(
            'High effort can also use DINOv2. To let it, install the extra: pip install ".[deep]"'
        )
    with threadpool_limits(1, "blas"):  # on matrices this small, more threads only spin
        result = learn(
            teaching_set.labelled,
            operators,
            legend=teaching_set.legend,
            effort=options.effort,
            depth=options.depth,
            prune=options.prune,
            seed=options.seed,
            progress=progress,
        )
        progress("Writing the report", 0.05)
        summary = _summary(result, teaching_set)
        suggestions = suggest_places(result, teaching_set)
    return Model(
        result.recipe.trimmed(),
        teaching_set.signature,
        summary,
        teaching_report(result, teaching_set, summary, suggestions),
    )


def _summary(result: TeachingResult, teaching_set: TeachingSet) -> dict[str, Any]:
    """Return the figures and notes that are saved with the model. They name no file, since models are passed around."""
    notes = list(teaching_set.notes)
    legend, ious = result.recipe.legend, class_ious(result.examples, result.confusions)
    for name, iou in zip(legend.names, ious, strict=True):
        if iou < _POOR_IOU:
            subject = f"'{name}'" if legend.several else "the target"
            notes.append(f"The model finds little of {subject}. Check that the labels fill each object, and lie on it.")
    confusion = np.sum(result.confusions, axis=0)
    worst_bias = max((each.bias for each in agreements_in(confusion)), key=abs)
    counted = slice(0 if legend.background else 1, None)
    by_class = {
        "class_ious": {name: round(iou, 3) for name, iou in zip(legend.names, ious, strict=True)},
        "confusion": confusion[counted, counted].tolist(),
    }
    if result.strokes:
        notes.append(
            "The labels are strokes, which do not show where objects end. So the IoU flatters the model, and its count "
            "of objects is not to be trusted. For better, outline every object in a few plots."
        )
    if result.share < 1:
        notes.append(f"There were more labels than this effort needs, so {result.share:.0%} of them were used.")
    return {
        "effort": result.recipe.effort,
        "images": len({example.image for example in result.examples}),
        "cells": len(result.examples),
        "iou": round(float(np.mean(ious)), 3),
        **(by_class if legend.several else {}),
        "cover_bias": round(worst_bias, 3) + 0.0,  # never minus zero
        "object_f1": round(result.objects.f1, 3),
        **({"strokes": True} if result.strokes else {}),
        "policy": result.chosen.name,
        "policies": {
            name: {measure: round(value, 4) for measure, value in standing._asdict().items()}
            for name, standing in result.chosen.standings.items()
        },
        "notes": notes,
    }
