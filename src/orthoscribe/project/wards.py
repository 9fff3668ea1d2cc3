"""The polygons by which a project's report is divided. The project keeps only where their file is."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from orthoscribe.errors import MissingImageError, ProjectError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.journal import Journal, State

if TYPE_CHECKING:
    from orthoscribe.jobs.assess.zones import Zones

_WARDS = "wards.json"  # among the project's files


def load_wards(journal: Journal, path: Path, layer: str | None) -> None:
    """Report by the polygons of this file from now on."""
    grid = journal.frame.grid
    zones = _read(path, layer, grid)
    link = ImageLink.to(path, journal.path, None, grid).to_json()
    facts = {"file": path.name, "link": link, "layer": layer, "count": len(zones.names)}
    journal.record("load wards", files={_WARDS: json.dumps(facts).encode()})


def drop_wards(journal: Journal) -> None:
    """Report on the whole image from now on. Without wards, nothing is recorded."""
    if _WARDS in journal.state.files:
        journal.record("drop wards", files={_WARDS: None})


def ward_facts(state: State) -> dict[str, Any] | None:
    """Return the name of the wards' `file`, its `layer` and their `count`, or None if there are none."""
    return json.loads(state.files[_WARDS]) if _WARDS in state.files else None


def ward_outlines(journal: Journal, state: State) -> tuple[list[str], np.ndarray]:
    """Return the wards' names, and their (N,) shapes on the image's map."""
    if not (given := zone_options(journal, state)):
        return [], np.empty(0, object)
    grid = journal.frame.grid
    zones = _read(given["zones"], given["layer"], grid)
    return zones.names, shapely.transform(zones.shapes, reprojection(zones.crs, grid.crs))


def zone_options(journal: Journal, state: State) -> dict[str, Any]:
    """Return the keywords that give the wards to a report. Raise `ProjectError` if their file has moved."""
    if (facts := ward_facts(state)) is None:
        return {}
    try:
        return {"zones": ImageLink.from_json(facts["link"]).find(journal.path), "layer": facts["layer"]}
    except MissingImageError as error:
        raise ProjectError(f"{facts['file']} has moved. Load the wards again.") from error


def _read(path: Path, layer: str | None, grid: Grid) -> "Zones":
    from orthoscribe.jobs.assess.zones import Zones  # which an export does without

    return Zones.read(path, [grid], layer, None)
