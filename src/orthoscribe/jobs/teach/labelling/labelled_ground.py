"""Settling which classes the labels have, and which ground they speak for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.jobs.labels.class_key import ClassKey
from orthoscribe.jobs.labels.labels import ImageLabels
from orthoscribe.jobs.labels.sources import LabelSource, MaskSource, OutlineSource
from orthoscribe.jobs.teach.labelling.appearance import some_windows, windows_over
from orthoscribe.jobs.teach.labelling.background import is_background
from orthoscribe.jobs.teach.labelling.hidden_classes import check_one_target
from orthoscribe.jobs.teach.labelling.legends import class_key, with_background, without_classes
from orthoscribe.jobs.teach.labelling.outlined_ground import guess_plots
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.legend import Legend

_WINDOW = 1024  # pixels a side
_LOOKED_AT = 16  # pixels around the labels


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
        elif isinstance(self.source, OutlineSource) and not len(self.source.outlines) and not self.has_own_file:
            return None  # the one file for all has nothing here, which does not say that there is nothing
        return labels if labels.plots.area else None


def settle_labels(
    images: Sequence[ImageWithLabels], options: TeachOptions, notes: list[str]
) -> tuple[Legend, list[ImageLabels | None]]:
    """Return the legend, and the labels of each image that has any. What was assumed is added to `notes`."""
    key = class_key([each.source for each in images], options, notes)
    if key.merges and options.classes is None and not options.one_target:
        check_one_target([(each.image, each.source) for each in images], notes)
    if not isinstance(options.classes, Legend):
        key = _with_ground_settled(images, key, options, notes)
    if not key.merges:
        notes += _outline_notes([each.source for each in images], key)
    all_labels = [each.labels(key) for each in images]
    if key.rest == UNLABELLED or options.area or options.background:
        return key.legend, all_labels
    return key.legend, _within_guessed_plots([each.image for each in images], all_labels, notes)


def _with_ground_settled(
    images: Sequence[ImageWithLabels], key: ClassKey, options: TeachOptions, notes: list[str]
) -> ClassKey:
    """Return the key without the classes that have no pixels, and with what the ground that has no label is."""
    has_background = False  # whether some ground is labelled as that by name
    if not key.merges:
        drawn = set().union(*(each.source.numbers(replace(key, rest=UNLABELLED)) for each in images))
        has_background = 0 in drawn
        present = _classes_with_pixels(images, key, drawn - {0, UNLABELLED})
        if absent := [name for number, name in enumerate(key.legend.names, 1) if number not in present]:
            key = without_classes(key, absent, notes)
    rest_is_background = options.background
    if rest_is_background is None:
        rest_is_background = _rest_is_background(images, key, notes, has_background=has_background)
    if rest_is_background or has_background:
        return replace(key, legend=with_background(key.legend, notes), rest=0 if rest_is_background else UNLABELLED)
    if not key.legend.several:
        raise LabelError(
            f"The only class is '{key.legend.names[0]}', so it needs a background to be told from. Leave out "
            "--no-background, or label some ground as another class."
        )
    return replace(key, legend=replace(key.legend, background=False), rest=UNLABELLED)


def _classes_with_pixels(images: Sequence[ImageWithLabels], key: ClassKey, drawn: set[int]) -> set[int]:
    """Return those of the `drawn` classes that have a pixel on the images, and within any area."""
    missing, sparse = set(drawn), replace(key, rest=UNLABELLED)
    for each in images:
        wanted = missing & each.source.numbers(sparse)
        if wanted and (labels := each.labels(sparse)):
            for window in windows_over(labels.plots, _WINDOW):
                classes, _, valid = labels.read(*window)
                missing -= set(np.flatnonzero(np.bincount(classes[valid])).tolist())
                if not wanted & missing:
                    break
    return drawn - missing


def _rest_is_background(
    images: Sequence[ImageWithLabels], key: ClassKey, notes: list[str], *, has_background: bool
) -> bool:
    in_area = images[0].area is not None if images else False
    if has_background and not in_area:
        return False  # whoever labels background has said where it is
    if key.legend.background:  # as one class has, and a legend that came with the mask may
        return True
    unsure = []
    for each in images:
        if isinstance(each.source, MaskSource) and not each.source.mask.blank_pixels(key):
            continue
        if labels := each.labels(key):
            drawn = None if in_area else each.labels(replace(key, rest=UNLABELLED))
            if in_area or drawn:
                near = labels.plots & drawn.plots.buffer(_LOOKED_AT, quad_segs=1) if drawn else labels.plots
                unsure.append((each.image, labels, near))
    windows = list(some_windows(unsure))
    return bool(windows) and is_background(windows, key.legend, notes, in_area=in_area)


def _outline_notes(sources: Sequence[LabelSource], key: ClassKey) -> list[str]:
    """Return notes on polygons that have no class, and on those of different classes that overlap."""
    outlined = [each for each in sources if isinstance(each, OutlineSource)]
    notes = []
    if blank := sum(not any(mark) for each in outlined for mark in each.marks(each.field_for(key))):
        notes.append(f"Polygons with no class were left unlabelled: {blank} of them.")
    if overlaps := sum(each.overlaps(key) for each in outlined):
        notes.append(
            f"Polygons that lie on a larger one of another class were taught on top of it: {overlaps} of them."
        )
    return notes


def _within_guessed_plots(
    sources: Sequence[ModelInput], all_labels: list[ImageLabels | None], notes: list[str]
) -> list[ImageLabels | None]:
    """Return the labels, cut to their plots in each image whose outlines cover only a part of it."""
    labelled = {
        number: each for number, each in enumerate(all_labels) if each and (each.outlines is None or len(each.outlines))
    }
    outlined = {number: (sources[number], each) for number, each in labelled.items() if each.outlines is not None}
    plots = zip(outlined, guess_plots(list(outlined.values()), len(labelled)), strict=True)
    cut = {number: labelled[number].within(ground) for number, ground in plots if ground is not None}
    if cut:
        notes.append(
            f"In {len(cut)} of the images the outlines cover only a part, so only the ground among them was "
            "taught as background. To teach other ground too, such as fields and roofs, draw the plots and "
            "give --area."
        )
    return [cut.get(number, labels) for number, labels in enumerate(all_labels)]
