"""The model that a project holds, and what came of running it."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orthoscribe.project.areas import Areas
from orthoscribe.project.journal import State

if TYPE_CHECKING:
    from orthoscribe.jobs.model import Model

MODEL, FACTS, REPORT, LOADED = "current.model", "model.json", "report.html", "loaded.model"
MASK, MASKS = "mask.tif", "masks.zip"  # of one image, or of a folder's


def fingerprint(labels: Areas) -> str:
    return hashlib.sha256(b"".join(label.kind.encode() + label.shape.wkb for label in labels.values())).hexdigest()


def model_files(content: bytes, name: str, labels: Areas, report: bytes | None) -> dict[str, bytes | None]:
    """The changes of files that make this the project's model. One without a report was loaded, not taught here."""
    summary = model_in(content).summary
    facts = {"name": name, "labels": fingerprint(labels), "iou": None if "strokes" in summary else summary.get("iou")}
    return {MODEL: content, FACTS: json.dumps(facts).encode(), REPORT: report} | ({} if report else {LOADED: content})


def read_model_file(path: Path) -> bytes:
    """Its content, once that is known to be a sound model."""
    from orthoscribe.jobs.model import load_model

    load_model(path)
    return path.read_bytes()


def model_facts(state: State) -> dict[str, Any] | None:
    return json.loads(state.files[FACTS]) if FACTS in state.files else None


@lru_cache(2)
def model_in(content: bytes) -> "Model":
    from orthoscribe.jobs.model import Model
    from orthoscribe.jobs.model_file import read_model
    from orthoscribe.segment import OPERATORS

    return Model(*read_model(Path("The project's model"), OPERATORS, content))
