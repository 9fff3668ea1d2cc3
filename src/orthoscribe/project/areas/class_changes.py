"""The actions that change a project's classes, and what becomes of the classes when a model comes or goes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Unpack

from orthoscribe.errors import UsageError
from orthoscribe.jobs.labels.class_names import as_text, folded
from orthoscribe.legend import TARGET, Legend, MapClass, colour_for
from orthoscribe.project.areas import models
from orthoscribe.project.areas.classes import class_of, class_with, legend_file, legend_of, values_of
from orthoscribe.project.areas.outdating import corrected_crowns, record_outdating
from orthoscribe.project.areas.polygons.layer import Layer
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Areas, ChangedAreas, is_own

if TYPE_CHECKING:
    from orthoscribe.jobs.segment.model import Model


def add_class(journal: Journal, name: str) -> None:
    """Add a class, whose colour is chosen by its name. The first takes the place of a target that was never used."""
    state = journal.state
    legend = legend_of(state)
    unused = legend == TARGET and 1 not in _values_in_use(journal) and models.MODEL not in state.files
    kept = () if unused else legend.classes
    name = _checked_name(name, kept)
    value = _free_value({each.value for each in kept} | models.known_values(state))
    (guessed,) = Legend.of({value: name}, background=True).classes
    new = guessed._replace(colour=colour_for(name, {each.colour for each in kept}))
    _record(journal, "add class", replace(legend, classes=(*kept, new)))


def change_class(
    journal: Journal, value: int, *, name: str | None = None, colour: str | None = None, things: bool | None = None
) -> None:
    """Change a class's name, its colour as #rrggbb, or whether it is split into objects. None leaves one as it is."""
    legend = legend_of(journal.state)
    old = class_with(legend, value)
    new = MapClass(
        value,
        old.name if name is None else _checked_name(name, [each for each in legend.classes if each != old]),
        old.colour if colour is None else colour.lower(),
        old.things if things is None else things,
    )
    _record(
        journal, "change class", replace(legend, classes=tuple(new if each == old else each for each in legend.classes))
    )


def remove_class(journal: Journal, value: int) -> None:
    """Remove a class with its labels and crowns, in one action. The last class cannot be removed."""
    legend = legend_of(journal.state)
    removed = class_with(legend, value)
    if not legend.several:
        raise UsageError("A map needs at least one class.")
    kept = [each for each in legend.classes if each != removed]
    layer = Layer(journal)
    layer.remove([number for number, each in layer.polygons.where(is_own).items() if each.class_value == value])
    layer.settle()  # what gave way to those comes back
    state = replace(journal.state, crowns=layer.polygons, replaced=layer.replaced)
    areas = _renumbered(state, {each.value: each.value for each in kept})
    _record(journal, "remove class", _legend(kept, background=legend.background), **areas)


def set_background(journal: Journal, *, allowed: bool) -> None:
    """Say whether ground may be of no class. While it may not, plots and paint of no class are kept but not used."""
    _record(journal, "set background", replace(legend_of(journal.state), background=allowed))


def with_model(journal: Journal, model: "Model") -> tuple[Legend, ChangedAreas]:
    """Return the project's classes once it has loaded this model, and its labels and crowns to match.

    The model's classes come first, with their own values. One of the project's is the same class if it has the same
    name, or had before it was renamed, or if each has only one.
    The others follow, with new values where theirs are taken.
    """
    theirs, ours = model.legend, _own_classes(journal)
    if not ours:
        return theirs, {}
    if not theirs.several and not legend_of(journal.state).several:
        (own,), (new,) = ours, theirs.classes
        only = own._replace(value=new.value) if theirs == TARGET and own.value in _values_in_use(journal) else new
        return Legend((only,), background=True), _renumbered(journal.state, {own.value: new.value})
    loaded = models.loaded_model(journal.state)
    ours = [_meant_by(each, loaded) for each in ours]
    first_names = dict(zip(loaded.legend.values, loaded.legend.names, strict=True)) if loaded else {}
    classes = [_meant_by(each, model) for each in theirs.classes]
    by_name = {_plain(each.name): each.value for each in classes}
    values = {}
    for own in ours:
        value = by_name.get(_plain(own.name), by_name.get(_plain(first_names.get(own.value, ""))))
        if value is None:
            taken, colours = {0, *(each.value for each in classes)}, {each.colour for each in classes}
            value = _free_value(taken) if own.value in taken else own.value
            colour = colour_for(own.name, colours) if own.colour in colours else own.colour
            classes.append(own._replace(value=value, colour=colour))
        values[own.value] = value
    return Legend(tuple(classes), theirs.background), _renumbered(journal.state, values)


def without_model(journal: Journal) -> Legend:
    """Return the project's classes once its model is dropped. Those that a loaded one brought stay only if used."""
    if models.LOADED not in journal.state.files:
        return legend_of(journal.state)
    kept = _own_classes(journal)
    return _legend(kept, background=all(each.value for each in kept)) if kept else TARGET


def _own_classes(journal: Journal) -> list[MapClass]:
    """The classes that the user made or has used: not the first target, nor those that only came with a model."""
    legend, loaded = legend_of(journal.state), models.loaded_model(journal.state)
    given = legend.values if legend == TARGET else loaded.legend.values if loaded else []
    unused = set(given) - _values_in_use(journal)
    return [each for each in legend.classes if each.value not in unused]


def _values_in_use(journal: Journal) -> set[int | None]:
    """Of the labels, and of the crowns that would outlast a change of model."""
    return values_of([*journal.state.labels.values(), *corrected_crowns(journal).values()])


def _legend(classes: Sequence[MapClass], *, background: bool) -> Legend:
    """A single class can only be told from ground of no class."""
    return Legend(tuple(classes), background or len(classes) == 1)


def _renumbered(state: State, values: Mapping[int, int]) -> ChangedAreas:
    """Give the labels and the crowns new values for their classes, and remove those of any other class."""

    def renumbered(areas: Areas) -> Areas:
        moved = {
            number: area for number, area in areas.items() if class_of(area) not in (None, values.get(area.class_value))
        }
        return areas.changed(
            {
                number: replace(area, class_value=values[area.class_value]) if area.class_value in values else None
                for number, area in moved.items()
            }
        )

    labels, crowns, replaced = map(renumbered, (state.labels, state.crowns, state.replaced))
    return {"labels": labels, "crowns": crowns, "replaced": replaced}


def _checked_name(name: str, others: Sequence[MapClass]) -> str:
    if not (name := as_text(name)):
        raise UsageError("A class needs a name.")
    if folded(name) in (folded(each.name) for each in others):
        raise UsageError(f"There is a class called '{name}' already.")
    return name


def _meant_by(own: MapClass, model: "Model | None") -> MapClass:
    """Among other classes, the target of the ready-made "trees" or "buildings" needs the name of what it is."""
    ready_made = model.summary.get("ready_made") if model and model.legend == TARGET else None
    if not ready_made or own != TARGET.classes[0]:
        return own
    return Legend.of({own.value: _plain(ready_made)}, background=True).classes[0]


def _plain(name: str) -> str:
    return folded(name).removesuffix("s") or name


def _free_value(taken: set[int]) -> int:
    return next(value for value in count(1) if value not in taken)


def _record(journal: Journal, kind: str, legend: Legend, **areas: Unpack[ChangedAreas]) -> None:
    """Record nothing if nothing changes. A change that the model cannot follow puts its last run away."""
    state = journal.state
    if legend == legend_of(state):
        return
    files = legend_file(legend)
    if not models.fits_classes(state, legend):
        record_outdating(journal, kind, files, **areas)
    else:
        journal.record(kind, files=files, **areas)
