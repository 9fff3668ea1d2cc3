"""The actions that change a project's model or least height, or take in the result of a run; and that result."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack
from zipfile import ZIP_DEFLATED, ZipFile

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.masks.attribute_tables import SIDECAR, class_table, sidecar_with
from orthoscribe.geo.raster.masks.legends import change_legend
from orthoscribe.legend import Legend
from orthoscribe.project import linked_rasters
from orthoscribe.project.areas import class_changes, classes, models
from orthoscribe.project.areas.outdating import EARLIER, lasting_polygons, record_outdating
from orthoscribe.project.areas.polygons.layer import Layer
from orthoscribe.project.areas.teaching_labels import taught_legend
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Area, Areas, ChangedAreas, is_own

_HEIGHTS = linked_rasters.file_of("heights")


def load_model(journal: Journal, content: bytes, name: str) -> None:
    """Make the content of a model file the project's model. It has learned none of the project's labels."""
    loaded = models.model_in(content)
    legend, areas = class_changes.with_model(journal, loaded)
    files = {**models.model_files(content, name, []), **classes.legend_file(legend)}
    before, now = (model and model.summary.get("ready_made") for model in (models.loaded_model(journal.state), loaded))
    if before and now and before != now and not legend.several:
        areas |= _without_corrections(areas.get("crowns", journal.state.crowns))
    _record(journal, "load model", {**files, models.REPORT: None, models.LOADED: content}, **areas)


def _without_corrections(crowns: Areas) -> ChangedAreas:
    """Corrected trees must not outlast a run for buildings. They stay until then, as that earlier run's."""
    own = crowns.where(is_own).items()
    found = {number: replace(each, kind="crown") for number, each in own if each.kind == "corrected"}
    return {"crowns": crowns.changed(found), "replaced": Areas()}


def take_model(journal: Journal, content: bytes, taught_from: State, report: bytes | None) -> None:
    """Make a model that was taught from the labels of that state the project's model, if its classes still hold."""
    state = journal.state
    legend, then = classes.legend_of(state), classes.legend_of(taught_from)
    other_model = state.files.get(models.LOADED) != taught_from.files.get(models.LOADED)
    if not set(legend.values) >= set(then.values) or (other_model and legend != then):
        raise UsageError("The classes have changed since this teaching began. Undo that, or cancel it.")
    if not (taught := taught_legend(taught_from)).several:  # the mask of one class numbers objects, and names nothing
        content = models.with_legend(content, taught)
    files = models.model_files(content, "Taught here", classes.labels_in_use(taught_from))
    _record(journal, "teach", {**files, models.REPORT: report})


def drop_model(journal: Journal) -> None:
    """Go on from the labels alone. Without a model, nothing is recorded."""
    if models.MODEL in journal.state.files:
        files = dict.fromkeys((models.MODEL, models.FACTS, models.REPORT, models.LOADED))
        _record(journal, "drop model", files | classes.legend_file(class_changes.without_model(journal)))


def drop_heights(journal: Journal) -> None:
    """Go on without heights, and so without a least height. Without heights, nothing is recorded."""
    if _HEIGHTS in journal.state.files:
        _record(journal, "drop heights", {_HEIGHTS: None, models.LEAST_HEIGHT: None})


def set_least_height(journal: Journal, metres: float | None) -> None:
    """Leave all that is lower out of the overlay and of later runs. None or 0 leaves out nothing."""
    if metres and _HEIGHTS not in journal.state.files:
        raise UsageError("A least height needs a canopy height model. Load the heights first.")
    if metres and classes.legend_of(journal.state).several:
        raise UsageError("A least height is for a map of one class, and this one has several.")
    if (metres or None) != models.least_height(journal.state):
        _record(journal, "set least height", _least_height_file(metres))


def take_run(
    journal: Journal,
    started_from: State,
    least_height: float | None,
    files: Mapping[str, bytes | None],
    new_crowns: Iterable[Area],
) -> None:
    """Replace the mask, the figures and the crowns by those of a run, unless what it began with has changed since.

    The polygons that the user made or corrected stay, and the run's give way to them.
    """
    state = journal.state
    if any(
        state.files.get(name) != started_from.files.get(name) for name in (models.MODEL, models.LEAST_HEIGHT, _HEIGHTS)
    ):
        raise UsageError("The model or the heights have changed since this run began. Undo that, or cancel it.")
    if not models.fits_classes(state):
        raise UsageError("The classes have changed since this run began. Undo that, or cancel it.")
    if least_height != models.least_height(state):
        files = {**files, **_least_height_file(least_height)}
    layer = Layer(journal)
    layer.take_run(new_crowns, lasting_polygons(journal))
    layer.record("run", {**files, EARLIER: None})


def write_masks(state: State, name: str, path: Path) -> None:
    """Write the last run's `MASK`, or its zip of `MASKS`, with the names and colours that the classes have now."""
    legend = classes.legend_of(state)
    if name == models.MASK:
        _write_named_mask(state.files[name], legend, path)
        return
    with ZipFile(io.BytesIO(state.files[name])) as stored, ZipFile(path, "w", ZIP_DEFLATED) as named:
        for entry in stored.infolist():
            content = stored.read(entry)
            if entry.filename.endswith(".tif"):
                own = _write_named_mask(content, legend, mask := path.with_suffix(".tif"))
                content = mask.read_bytes()
                named.writestr(entry.filename + SIDECAR, sidecar_with(class_table(own)))
            if not entry.filename.endswith(SIDECAR):
                named.writestr(entry, content)


def _write_named_mask(content: bytes, legend: Legend, path: Path) -> Legend:
    path.write_bytes(content)
    return change_legend(path, lambda own: classes.named_as(own, legend))


def _least_height_file(metres: float | None) -> dict[str, bytes | None]:
    return {models.LEAST_HEIGHT: json.dumps(metres).encode() if metres else None}


def _record(journal: Journal, kind: str, files: dict[str, bytes | None], **areas: Unpack[ChangedAreas]) -> None:
    state = journal.state
    changed = {name for name, content in files.items() if content != state.files.get(name)}
    if changed & {models.MODEL, models.LEAST_HEIGHT} or (_HEIGHTS in changed and models.heights_matter(state)):
        record_outdating(journal, kind, files, **areas)
    else:
        journal.record(kind, files=files, **areas)
