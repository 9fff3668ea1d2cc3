"""Settling which classes the labels have, and which ground they speak for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import shapely

from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.jobs.labels.class_key import ClassKey
from orthoscribe.jobs.labels.labels import ImageLabels
from orthoscribe.jobs.labels.sources import LabelSource
from orthoscribe.jobs.teach.labelling.legends import class_key, with_background
from orthoscribe.jobs.teach.labelling.outlined_ground import guess_plots
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.legend import Legend


class ImageWithLabels(NamedTuple):
    """An image and what its label file says."""

    image: ModelInput
    source: LabelSource
    area: shapely.Geometry | None  # the plots that the user gave, in its pixels
    has_own_file: bool

    def labels(self, key: ClassKey) -> ImageLabels | None:
        """Return its labels within the area, or None if there are none."""
        labels = self.source.labels(key)
        if self.area is not None:
            labels = labels.within(self.area)
        return labels if labels.plots.area else None


def settle_labels(
    images: Sequence[ImageWithLabels], options: TeachOptions, notes: list[str]
) -> tuple[Legend, list[ImageLabels | None]]:
    """Return the legend, and the labels of each image that has any. What was assumed is added to `notes`."""
    key = class_key([each.source for each in images], options, notes)
    if key.legend.several and not isinstance(options.classes, Legend):
        if options.background or "background" in (key.names or {}).values() or key.legend.background:
            key = replace(key, legend=with_background(key.legend, notes))
        else:
            key = replace(key, rest=UNLABELLED)
    all_labels = [each.labels(key) for each in images]
    if options.area:
        return key.legend, all_labels
    all_labels = [
        None if labels and _is_empty(labels) and not each.has_own_file else labels
        for each, labels in zip(images, all_labels, strict=True)
    ]
    guessed = {} if key.rest else _guess_plots([each.image for each in images], all_labels)
    if guessed:
        notes.append(
            f"In {len(guessed)} of the images the outlines cover only a part, so only the ground among them was "
            "taught as background. To teach other ground too, such as fields and roofs, draw the plots and "
            "give --area."
        )
    return key.legend, [
        labels.within(guessed[number]) if labels and number in guessed else labels
        for number, labels in enumerate(all_labels)
    ]


def _is_empty(labels: ImageLabels) -> bool:
    return labels.outlines is not None and not len(labels.outlines)


def _guess_plots(sources: Sequence[ModelInput], all_labels: list[ImageLabels | None]) -> dict[int, shapely.Geometry]:
    """Return the labelled ground of each image whose outlines cover only a part of it, by the image's number."""
    labelled = {number: each for number, each in enumerate(all_labels) if each and not _is_empty(each)}
    outlined = {number: (sources[number], each) for number, each in labelled.items() if each.outlines is not None}
    plots = guess_plots(list(outlined.values()), len(labelled))
    return {number: ground for number, ground in zip(outlined, plots, strict=True) if ground is not None}
