"""Noticing that labels which are about to be taught as one target are really several classes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import LabelError, VectorError
from orthoscribe.geo.raster.masks.codes import code_of
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.jobs.labels.class_fields import holds_kinds_of_thing, is_class_field, words_of
from orthoscribe.jobs.labels.class_names import folded, listing
from orthoscribe.jobs.labels.labels import labels_of_outlines
from orthoscribe.jobs.labels.sources import LabelSource, MaskSource, OutlineSource
from orthoscribe.jobs.teach.labelling.appearance import LabelledWindow, look_different, some_windows
from orthoscribe.legend import MOST_CLASSES, customary_colours

_MOST_IMAGES = 40  # that are looked at
_MOST_TRIED = 3  # fields whose polygons are compared in the images
_FILLED = 0.8  # the share of the polygons that must have a value in a field whose name says nothing
_REPEATS = 1.5  # polygons or patches for each value, up to which the values are ids
_FEW_VALUES = 8
_WIDE, _FULL = 0.5, 0.95  # shares of a mask that are not 0
_SPECK = 9  # pixels
_VAGUE_WORDS = {"type", "kind", "code", "gridcode", "dn", "value"}
# Fields that say where, when, by whom or how large, and never what.
_OTHER_WORDS = {
    *("plot", "site", "tile", "image", "file", "path", "source", "zone", "ward", "district", "block", "stand", "addr"),
    *("address", "street", "date", "year", "time", "author", "user", "height", "area", "levels", "floors", "age"),
    *("confidence", "score", "colour", "color", "osm"),
}


class _Field(NamedTuple):
    """A field that has a few different values."""

    name: str
    values: list[str]  # folded, and without a running number: "tree" for "Tree_12"
    filled: int  # how many polygons have one

    @property
    def words(self) -> set[str]:
        return words_of(self.name)

    @property
    def is_of_one_thing(self) -> bool:
        return holds_kinds_of_thing(self.name)

    @property
    def repeats(self) -> bool:
        return self.filled > _REPEATS * len(self.values)

    def covers(self) -> set[str]:
        """The kinds of land cover that its values name, if at least half of them name one."""
        short = [value for value in self.values if len(value.split()) <= (3 if self.repeats else 1)]
        named = [colours[0] for colours in map(customary_colours, short) if colours]
        return set(named) if 2 * len(named) >= len(self.values) else set()


def check_one_target(images: Sequence[tuple[ModelInput, LabelSource]], notes: list[str]) -> None:
    """Raise `LabelError` if the labels look like classes, or add a note if they are kinds of one thing."""
    outlined = [(image, each) for image, each in images if isinstance(each, OutlineSource) and len(each.outlines)]
    masked = [(image, each) for image, each in images if isinstance(each, MaskSource)]
    with suppress(VectorError):  # fields that cannot be read do not keep the shapes from being taught
        _check_outlines(outlined[:: len(outlined) // _MOST_IMAGES + 1], notes)
    _check_masks(masked, notes)


def _check_outlines(images: Sequence[tuple[ModelInput, OutlineSource]], notes: list[str]) -> None:
    count = sum(len(each.outlines) for _, each in images)
    values: dict[str, list[str]] = defaultdict(list)
    for _, each in images:
        for name in each.field_names():
            values[name] += filter(None, _values_in(each, name))
    fields = [_Field(name, sorted(set(found)), len(found)) for name, found in values.items()]
    fields = [
        each
        for each in fields
        if (is_class_field(each.name) or (each.filled >= _FILLED * count and not each.words & _OTHER_WORDS))
        and not any(re.fullmatch(r"-?\d+\.\d+(e.*)?", value) for value in each.values)
    ]
    of_one_thing = any(each.is_of_one_thing for each in fields)
    fields = [each for each in fields if 2 <= len(each.values) <= MOST_CLASSES]
    fields.sort(key=lambda each: (not is_class_field(each.name), not each.words & _VAGUE_WORDS, len(each.words)))
    classes = next(filter(_names_classes, fields), None)
    if not classes and not of_one_thing:
        unclear = [each for each in fields if each.repeats and not each.covers()][:_MOST_TRIED]
        classes = next((each for each in unclear if _polygons_look_different(images, each)), None)
    if classes:
        raise LabelError(
            f"The labels look like {len(classes.values)} classes: '{classes.name}' has {listing(classes.values)}. To "
            f"teach each as a class, give {_option(classes)}. If they are all one target, give --one-target."
        )
    kinds = [each for each in fields if each.is_of_one_thing or each.covers() or each.words & _VAGUE_WORDS]
    if kind := next((each for each in kinds if each.repeats or each.covers()), None):
        notes.append(
            f"'{kind.name}' has {listing(kind.values)}, which were all taught as one target. To teach each as a "
            f"class, give {_option(kind)}."
        )


def _values_in(source: OutlineSource, field: str) -> list[str]:
    marks = source.marks(field)
    tidy = {mark: re.sub(r"(?<=[^\W\d]{3})[ #-]*\d+$", "", folded(mark.name or mark.code)) for mark in set(marks)}
    # "class 1" and "class 2" are not numbered objects.
    return [folded(mark.name or mark.code) if is_class_field(tidy[mark]) else tidy[mark] for mark in marks]


def _option(field: _Field) -> str:
    return f'--class-field "{field.name}"' if " " in field.name else f"--class-field {field.name}"


def _names_classes(field: _Field) -> bool:
    """Whether the field's name or its values say that it has classes."""
    if field.is_of_one_thing:
        return False
    if covers := field.covers():
        return len(covers) > 1 or (is_class_field(field.name) and not all(map(customary_colours, field.values)))
    are_ids = not field.repeats and (len(field.values) > _FEW_VALUES or field.words <= {"label"})
    return is_class_field(field.name) and not (are_ids and all(value.isdecimal() for value in field.values))


def _polygons_look_different(images: Sequence[tuple[ModelInput, OutlineSource]], field: _Field) -> bool:
    """Only images with several of the values count, since images differ in their light."""
    numbers = {value: number for number, value in enumerate(field.values, 1)}
    mixed = []
    for image, each in images:
        values = _values_in(each, field.name) if field.name in each.field_names() else []
        if len(set(filter(None, values))) > 1:
            own = np.array([numbers.get(value, UNLABELLED) for value in values])
            labels = labels_of_outlines(each.outlines, own, UNLABELLED, each.grid)
            mixed.append((image, labels, labels.plots))
    return look_different(list(some_windows(mixed)))


def _check_masks(images: Sequence[tuple[ModelInput, MaskSource]], notes: list[str]) -> None:
    mixed = [(image, each) for image, each in images if len(each.mask.of_target.levels) > 1]
    levels = np.unique([level for _, each in mixed for level in each.mask.of_target.levels])
    if not 2 <= len(levels) <= MOST_CLASSES:
        return
    by_value = [(image, each.labels_by_level(levels)) for image, each in mixed[:: len(mixed) // _MOST_IMAGES + 1]]
    windows = list(some_windows([(image, labels, labels.plots) for image, labels in by_value]))
    values = listing([code_of(level) for level in levels])
    numbered = _are_numbered_objects(windows)
    if numbered and len(levels) > _FEW_VALUES:
        return
    labelled = sum(np.count_nonzero(labels.classes[labels.valid]) for _, labels in windows)
    cover = labelled / max(sum(np.count_nonzero(labels.valid) for _, labels in windows), 1)
    is_full = cover > _FULL and len(levels) <= _FEW_VALUES  # as one target, it would have no background
    # A class that is a few wide patches cannot be held out whole.
    if is_full or look_different(windows) or (cover > _WIDE and look_different(windows, in_parts=True)):
        raise LabelError(
            f"The masks look like classes, with the values {values}. To teach each as a class, name them in a file "
            f'such as {{"{code_of(levels[0])}": "building", "{code_of(levels[1])}": "tree"}}, and give it with '
            "--classes. If they are all one target, give --one-target."
        )
    if not numbered:
        notes.append(
            f"The masks have the values {values}, which were all taught as one target. To teach each as a class, name "
            "them with --classes."
        )


def _are_numbered_objects(windows: Sequence[LabelledWindow]) -> bool:
    """Whether each value is about one patch."""
    patches = sum(np.count_nonzero(np.bincount(labels.instances.ravel())[1:] > _SPECK) for _, labels in windows)
    values = sum(np.count_nonzero(np.bincount(labels.classes.ravel())[1:]) for _, labels in windows)
    return bool(patches <= _REPEATS * values)
