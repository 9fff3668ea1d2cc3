"""A project that revises a road layer: loading the layer, and exporting the lines with or without one."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orthoscribe.errors import ProjectError, UsageError, VectorError
from orthoscribe.geo.frame import Frame
from orthoscribe.jobs.roads.export import ExportResult, export_lines
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.journal import Journal, State

if TYPE_CHECKING:
    from orthoscribe.jobs.roads.revision import Revision

LAYER, LAYER_FACTS = "layer.arrow", "layer.json"


def load_layer(journal: Journal, path: Path, name: str | None = None) -> None:
    """Add a layer's lines to the project, with a copy of the layer, in one action. `name` picks a file's layer.

    A project revises one layer at most, and that must have a line on the image.
    """
    from orthoscribe.geo.vector.revising.layer import Layer  # Arrow is slow to import
    from orthoscribe.jobs.roads.revision import Revision

    if facts := layer_facts(journal.state):
        raise UsageError(f"This project revises {facts['file']} already. Begin another project for another layer.")
    layer = Layer.read(path, journal.frame.grid, name)
    sketch = journal.state.sketch
    strokes = Revision(layer, journal.frame).strokes
    if not strokes:
        raise VectorError(f"{path} has no line on this image, apart from any that are marked as deleted.")
    facts = {"file": path.name, "suffix": layer.suffix, "features": len(layer.shapes), "loaded": list(strokes)}
    facts["link"] = ImageLink.to(path, journal.path, None, journal.frame.grid).to_json()
    journal.record(
        "load layer",
        sketch.with_lines(dict(enumerate(strokes.values(), sketch.next_number))),
        files={LAYER: layer.to_bytes(), LAYER_FACTS: json.dumps(facts).encode()},
    )


def layer_facts(state: State) -> dict[str, Any] | None:
    """Return the loaded layer's file name, suffix, number of features and loaded rows, or None if there is no layer."""
    return json.loads(state.files[LAYER_FACTS]) if LAYER_FACTS in state.files else None


def export_roads(
    state: State, frame: Frame, path: Path, *, tolerance: float | None = None, overwrite: bool = False
) -> ExportResult:
    """Write the lines or, if a layer was loaded, that layer as it is revised. Return what was written.

    `tolerance` is how far simplifying may move a line, in the grid's unit. None chooses one from the pixel size.
    """
    if (facts := layer_facts(state)) is None:
        return export_lines(state.sketch, frame, path, tolerance=tolerance, overwrite=overwrite)
    return _revision(state, frame).export(
        state.sketch, path, tolerance=tolerance, overwrite=overwrite, loaded=set(facts["loaded"])
    )


def _revision(state: State, frame: Frame) -> "Revision":
    from orthoscribe.geo.vector.revising.layer import Layer
    from orthoscribe.jobs.roads.revision import Revision

    try:
        return Revision(Layer.from_bytes(state.files[LAYER]), frame)
    except (ValueError, LookupError, OSError) as error:
        raise ProjectError(f"The project's copy of its layer is damaged: {error}. Restore it from a copy.") from error
