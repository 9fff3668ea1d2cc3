"""The model that a project holds, and the settings that it is run with."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orthoscribe.legend import TARGET, Legend
from orthoscribe.project.areas import classes
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Area

if TYPE_CHECKING:
    from orthoscribe.jobs.segment.model import Model

# Names among the project's files.
MODEL = "current.model"
FACTS = "model.json"
REPORT = "report.html"
LOADED = "loaded.model"  # the model that was loaded from a file, which stays when another is taught from it
MASK, MASKS = "mask.tif", "masks.zip"  # of one image, or of a folder's
FIGURES = "figures.json"  # of the last run
LATER = "later masks.zip"  # what the model found on the later image
LEAST_HEIGHT = "least height.json"


def _fingerprint(labels: Iterable[Area]) -> str:
    """The value 1 adds nothing, so that it is the same as in projects from before there were classes."""
    parts = (
        label.kind.encode() + label.shape.wkb + (b"" if label.class_value == 1 else bytes([label.class_value]))
        for label in labels
    )
    return hashlib.sha256(b"".join(parts)).hexdigest()


def model_files(content: bytes, name: str, labels: Iterable[Area]) -> dict[str, bytes | None]:
    """Return the files that make this the project's model, given the labels that it has learned."""
    model = model_in(content)
    facts = {
        "name": name,
        "labels": _fingerprint(labels),
        "iou": None if "strokes" in model.summary else model.summary.get("iou"),
        "legend": classes.legend_to_json(model.legend),
    }
    return {MODEL: content, FACTS: json.dumps(facts).encode()}


def model_legend(state: State) -> Legend | None:
    """Return the classes of the project's model as it was made, or None if there is no model."""
    if (facts := model_facts(state)) is None:
        return None
    return classes.legend_from_json(facts["legend"]) if "legend" in facts else TARGET


def loaded_model(state: State) -> "Model | None":
    """Return the last model that was loaded, or None if none was."""
    return model_in(state.files[LOADED]) if LOADED in state.files else None


def known_values(state: State) -> set[int]:
    """Return the values of all the classes that the project's models know, even those that it has removed."""
    legend, loaded = model_legend(state), loaded_model(state)
    return {*(legend.values if legend else ()), *(loaded.legend.values if loaded else ())}


def fits_classes(state: State, legend: Legend | None = None) -> bool:
    """Return whether any model's results can be told in the project's classes, or in those of `legend`.

    They cannot once one of its classes is removed, or is to be split into objects otherwise.
    """
    if (theirs := model_legend(state)) is None:
        return True
    ours = legend or classes.legend_of(state)
    things = {each.value: each.things for each in ours.classes}
    if not things.keys() >= set(theirs.values) or (theirs.background and not ours.background):
        return False
    return not theirs.several or all(things[each.value] == each.things for each in theirs.classes)


def has_learned_labels(state: State) -> bool:
    """Return whether there is a model that fits the classes, and no label that it has not learned.

    A loaded one has learned none.
    """
    if (facts := model_facts(state)) is None or not fits_classes(state):
        return False
    labels = classes.labels_in_use(state)
    return not labels if _is_loaded(state) else bool(facts["labels"] == _fingerprint(labels))


def can_teach(state: State) -> bool:
    """Return whether there is anything to teach: labels, or a change to the classes of a loaded model."""
    return bool(classes.all_labels(state)) or (LOADED in state.files and not fits_classes(state))


def is_self_taught(state: State) -> bool:
    """Return whether the model was taught in part from a loaded model's results, so that no score of it is true."""
    return LOADED in state.files and not _is_loaded(state)


def _is_loaded(state: State) -> bool:
    return LOADED in state.files and state.files[LOADED] == state.files.get(MODEL)


def least_height(state: State) -> float | None:
    """Return the height in metres below which nothing counts as the target, or None if there is none.

    It is set aside while there are several classes.
    """
    in_force = LEAST_HEIGHT in state.files and not classes.legend_of(state).several
    return float(json.loads(state.files[LEAST_HEIGHT])) if in_force else None


def heights_matter(state: State) -> bool:
    """Tell whether the model's result would depend on any heights, by its nature or through a least height."""
    if MODEL not in state.files:
        return False
    signature = model_in(state.files[MODEL]).signature
    return bool(least_height(state) or signature.heights or signature.optional_heights)


def read_model_file(path: Path) -> tuple[bytes, str]:
    """Return the content of a model file that loads, or of the ready-made model of that name, and what to call it."""
    from orthoscribe.jobs.segment.model import load_model

    load_model(path)
    return (path.read_bytes(), path.name) if path.is_file() else (ready_made_file(str(path)), f"Ready-made: {path}")


def ready_made_file(name: str) -> bytes:
    """Return the model "trees", "buildings" or "landcover" as the content of a model file."""
    from orthoscribe.jobs.segment.model_file import model_bytes
    from orthoscribe.jobs.segment.ready_made import ready_made

    return model_bytes(*ready_made(name))


def model_facts(state: State) -> dict[str, Any] | None:
    """Return the model's name, IoU and legend and a hash of the labels that it learned, or None without a model."""
    return json.loads(state.files[FACTS]) if FACTS in state.files else None


def with_legend(content: bytes, legend: Legend) -> bytes:
    """Return the content of a model file with other names, colours or values for its classes."""
    from orthoscribe.jobs.segment.model_file import model_bytes

    model = model_in(content)
    if legend == model.legend:
        return content
    return model_bytes(replace(model.recipe, legend=legend), model.signature, model.summary)


def named_model(state: State) -> bytes:
    """Return the content of the project's model file, with the names and colours that its classes have now."""
    content = state.files[MODEL]
    return with_legend(content, classes.named_as(model_in(content).legend, classes.legend_of(state)))


@lru_cache(2)
def model_in(content: bytes) -> "Model":
    """Return the model that the content of a model file holds. The last two are cached."""
    from orthoscribe.jobs.segment.model import Model
    from orthoscribe.jobs.segment.model_file import read_model
    from orthoscribe.segment import OPERATORS

    return Model(*read_model(Path("The project's model"), OPERATORS, content))
