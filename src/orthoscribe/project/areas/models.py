"""The model that a project holds, and the settings that it is run with."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Areas

if TYPE_CHECKING:
    from orthoscribe.jobs.segment.model import Model

# Names among the project's files.
MODEL = "current.model"
FACTS = "model.json"
REPORT = "report.html"
LOADED = "loaded.model"  # the model that was loaded from a file, which stays when another is taught from it
MASK, MASKS = "mask.tif", "masks.zip"  # of one image, or of a folder's
LEAST_HEIGHT = "least height.json"


def _fingerprint(labels: Areas) -> str:
    return hashlib.sha256(b"".join(label.kind.encode() + label.shape.wkb for label in labels.values())).hexdigest()


def model_files(content: bytes, name: str, labels: Areas) -> dict[str, bytes | None]:
    """Return the files that make this the project's model, given the labels that it has learned."""
    summary = model_in(content).summary
    facts = {"name": name, "labels": _fingerprint(labels), "iou": None if "strokes" in summary else summary.get("iou")}
    return {MODEL: content, FACTS: json.dumps(facts).encode()}


def has_learned_labels(state: State) -> bool:
    """Return whether there is a model, and no label that it has not learned. A loaded one has learned none."""
    if (facts := model_facts(state)) is None:
        return False
    return not state.labels if _is_loaded(state) else bool(facts["labels"] == _fingerprint(state.labels))


def is_self_taught(state: State) -> bool:
    """Return whether the model was taught in part from a loaded model's results, so that no score of it is true."""
    return LOADED in state.files and not _is_loaded(state)


def _is_loaded(state: State) -> bool:
    return LOADED in state.files and state.files[LOADED] == state.files.get(MODEL)


def least_height(state: State) -> float | None:
    """Return the height in metres below which nothing counts as the target, or None if there is none."""
    return float(json.loads(state.files[LEAST_HEIGHT])) if LEAST_HEIGHT in state.files else None


def read_model_file(path: Path) -> bytes:
    """Return the content of a model file, after checking that it loads."""
    from orthoscribe.jobs.segment.model import load_model

    load_model(path)
    return path.read_bytes()


def ready_made_file(name: str) -> bytes:
    """Return the model "trees" or "buildings" as the content of a model file."""
    from orthoscribe.jobs.segment.model_file import model_bytes
    from orthoscribe.jobs.segment.ready_made import ready_made

    return model_bytes(*ready_made(name))


def model_facts(state: State) -> dict[str, Any] | None:
    """Return the model's name, its IoU and a hash of the labels that it learned, or None if there is no model."""
    return json.loads(state.files[FACTS]) if FACTS in state.files else None


@lru_cache(2)
def model_in(content: bytes) -> "Model":
    """Return the model that the content of a model file holds. The last two are cached."""
    from orthoscribe.jobs.segment.model import Model
    from orthoscribe.jobs.segment.model_file import read_model
    from orthoscribe.segment import OPERATORS

    return Model(*read_model(Path("The project's model"), OPERATORS, content))
