"""The actions that change a project's model or least height, or take in the result of a run."""

import json
from collections.abc import Iterable, Mapping

from orthoscribe.errors import UsageError
from orthoscribe.project import linked_rasters
from orthoscribe.project.areas import models
from orthoscribe.project.areas.outdating import EARLIER, record_outdating
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Area, Areas

_HEIGHTS = linked_rasters.file_of("heights")


def load_model(journal: Journal, content: bytes, name: str) -> None:
    """Make the content of a model file the project's model. It has learned none of the project's labels."""
    files = models.model_files(content, name, Areas())
    _record(journal, "load model", {**files, models.REPORT: None, models.LOADED: content})


def take_model(journal: Journal, content: bytes, labels: Areas, report: bytes | None) -> None:
    """Make a model that was taught from these labels the project's model."""
    _record(journal, "teach", {**models.model_files(content, "Taught here", labels), models.REPORT: report})


def drop_model(journal: Journal) -> None:
    """Go on from the labels alone. Without a model, nothing is recorded."""
    if models.MODEL in journal.state.files:
        _record(journal, "drop model", dict.fromkeys((models.MODEL, models.FACTS, models.REPORT, models.LOADED)))


def drop_heights(journal: Journal) -> None:
    """Go on without heights, and so without a least height. Without heights, nothing is recorded."""
    if _HEIGHTS in journal.state.files:
        _record(journal, "drop heights", {_HEIGHTS: None, models.LEAST_HEIGHT: None})


def set_least_height(journal: Journal, metres: float | None) -> None:
    """Leave all that is lower out of the overlay and of later runs. None or 0 leaves out nothing."""
    if metres and _HEIGHTS not in journal.state.files:
        raise UsageError("A least height needs a canopy height model. Load the heights first.")
    if (metres or None) != models.least_height(journal.state):
        _record(journal, "set least height", _least_height_file(metres))


def take_run(
    journal: Journal,
    started_from: State,
    least_height: float | None,
    masks: Mapping[str, bytes | None],
    new_crowns: Iterable[Area],
) -> None:
    """Replace the mask and the crowns by those of a run, unless what it began with has changed since."""
    state = journal.state
    if any(
        state.files.get(name) != started_from.files.get(name) for name in (models.MODEL, models.LEAST_HEIGHT, _HEIGHTS)
    ):
        raise UsageError("The model or the heights have changed since this run began. Undo that, or cancel it.")
    crowns = state.crowns.changed({**dict.fromkeys(state.crowns), **dict(enumerate(new_crowns, 1))})
    journal.record("run", files={**masks, **_least_height_file(least_height), EARLIER: None}, crowns=crowns)


def _least_height_file(metres: float | None) -> dict[str, bytes | None]:
    return {models.LEAST_HEIGHT: json.dumps(metres).encode() if metres else None}


def _record(journal: Journal, kind: str, files: dict[str, bytes | None]) -> None:
    state = journal.state
    if any(name in files and files[name] != state.files.get(name) for name in (models.MODEL, models.LEAST_HEIGHT)):
        record_outdating(journal, kind, files)
    else:
        journal.record(kind, files=files)
