"""The road model that a project holds: loading one, dropping it, and teaching one from the project's lines."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.roads.model import RoadModel
from orthoscribe.project.roads.revising import LAYER
from orthoscribe.project.storage.journal import Journal, State

# Names among the project's files.
MODEL = "roads.model"
FACTS = "road model.json"
_WORTH_TEACHING = 2000  # metres of line, or pixels where their size is not known


def model_in(content: bytes) -> RoadModel:
    """Return the road model that a project's file holds."""
    return RoadModel.read(Path("The project's road model"), content)


def model_name(state: State) -> str | None:
    """Return what the road model is called, or None if the project has none."""
    return str(json.loads(state.files[FACTS])["name"]) if FACTS in state.files else None


def load_model(journal: Journal, path: Path) -> None:
    """Make a copy of a road model's file the project's, unless it is that already."""
    content = RoadModel.read(path).to_bytes()
    if content != journal.state.files.get(MODEL):
        _record(journal, "load road model", content, path.name)


def take_model(journal: Journal, content: bytes, taught_from: State) -> None:
    """Make a model that was taught from the lines of that state the project's, unless their layer has gone since."""
    if LAYER in taught_from.files and taught_from.files[LAYER] != journal.state.files.get(LAYER):
        raise UsageError("The layer that this road model was taught from is no longer loaded. Cancel it, or redo.")
    _record(journal, "teach roads", content, f"Taught here, on {model_in(content).summary['length_km']:g} km")


def drop_model(journal: Journal) -> None:
    """Go on with the network that ships. Without a road model, it does nothing."""
    if MODEL in journal.state.files:
        _record(journal, "drop road model", None, None)


def _record(journal: Journal, kind: str, content: bytes | None, name: str | None) -> None:
    """What the tracker has learned made up for the faults of another network, so it begins anew."""
    files = {MODEL: content, FACTS: content and json.dumps({"name": name}).encode()}
    journal.record(kind, replace(journal.state.sketch, sessions=()), files=files)


def lines_to_teach(state: State) -> np.ndarray:
    """Return the finished lines as Shapely's, in the frame's pixels, or raise `UsageError` if there is none."""
    lines = [line.shape for line in state.sketch.drawn.values() if line.finished]
    if not lines:
        raise UsageError("There are no lines to teach from. Trace some roads, or load a road layer.")
    return np.array(lines, object)


def wants_teaching(state: State, frame: Frame) -> bool:
    """Tell whether to teach unasked: the project has no road model, and enough line for one to help."""
    length = sum(line.shape.length for line in state.sketch.drawn.values()) * (frame.metres_per_pixel or 1.0)
    return MODEL not in state.files and length >= _WORTH_TEACHING


def teach_from_lines(
    image: Location, bands: Sequence[str] | None, lines: np.ndarray, effort: str, progress: Callable[[str, float], None]
) -> RoadModel:
    """Teach a road model from `lines_to_teach` on the project's image, as `teach` would from their file."""
    from orthoscribe.jobs.teach.roads.layer import MappedImage  # which brings all that teaches areas
    from orthoscribe.jobs.teach.roads.teaching import fit_road_model

    with open_image(image, bands) as opened:
        return fit_road_model([MappedImage(Plane(opened), lines)], effort, 0, progress)
