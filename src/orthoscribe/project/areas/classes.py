"""The classes that a project's labels, model and crowns belong to. A new project has one, the target."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from orthoscribe.errors import UsageError
from orthoscribe.legend import TARGET, Legend, MapClass
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Area, Areas, is_own

CLASSES = "classes.json"  # among the project's files
_FIRST_POLYGON = 2**40  # among the labels' numbers


def legend_of(state: State) -> Legend:
    """Return the project's classes. Its `background` says whether ground may be labelled as of no class."""
    return legend_from_json(json.loads(state.files[CLASSES])) if CLASSES in state.files else TARGET


def legend_file(legend: Legend) -> dict[str, bytes | None]:
    """Return the change of files that makes these the project's classes."""
    return {CLASSES: json.dumps(legend_to_json(legend)).encode()}


def legend_to_json(legend: Legend) -> dict[str, Any]:
    """Return a legend as plain values."""
    return {"classes": [each._asdict() for each in legend.classes], "background": legend.background}


def legend_from_json(saved: Mapping[str, Any]) -> Legend:
    """Return the legend whose plain values `legend_to_json` gave."""
    return Legend(tuple(MapClass(**each) for each in saved["classes"]), saved["background"])


def class_with(legend: Legend, value: int) -> MapClass:
    """Return the class that has this value, or raise `UsageError`."""
    if value not in legend.values:
        raise UsageError(f"No class has the value {value}.")
    return legend.classes[legend.values.index(value)]


def class_of(area: Area) -> int | None:
    """Return the value of a label's or a crown's class, or None for a plot or for paint on ground of no class."""
    return None if area.kind in ("background", "plot") else area.class_value


def chosen_value(state: State, value: int | None) -> int:
    """Return the value of a class, or for None that of the first. An unknown one raises `UsageError`."""
    legend = legend_of(state)
    return legend.values[0] if value is None else class_with(legend, value).value


def all_labels(state: State) -> Areas:
    """Return the labels with the polygons that the user made, which teach as outlined objects do."""
    own = state.crowns.where(is_own).items()
    return state.labels.changed({_FIRST_POLYGON + number: each for number, each in own if each.kind == "object"})


def labels_in_use(state: State) -> tuple[Area, ...]:
    """Return the labels, oldest first. While all ground must have a class, those that say otherwise are set aside."""
    background = legend_of(state).background
    return tuple(label for label in all_labels(state).values() if background or class_of(label) is not None)


def values_of(areas: Iterable[Area]) -> set[int | None]:
    """Return the classes that some labels or crowns show, with None for ground of no class."""
    return set(map(class_of, areas))


def leaves_ground(model: Legend, project: Legend) -> bool:
    """Return whether a model's results, told in a project's classes, have ground of no class.

    Where the project allows such ground, that of a removed class becomes it.
    """
    return project.background and (model.background or not set(project.values) >= set(model.values))


def named_as(legend: Legend, names: Legend) -> Legend:
    """Return a legend with the names and colours that another gives its values, or unchanged if that lacks one."""
    by_value = {each.value: each for each in names.classes}
    if not by_value.keys() >= set(legend.values):
        return legend
    renamed = [
        each._replace(name=by_value[each.value].name, colour=by_value[each.value].colour) for each in legend.classes
    ]
    return replace(legend, classes=tuple(renamed))
