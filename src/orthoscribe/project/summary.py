"""Facts about a saved project."""

from pathlib import Path
from typing import Any

from orthoscribe.errors import MissingImageError
from orthoscribe.project.storage.journal import Journal


def describe_project(path: Path) -> dict[str, Any]:
    """Return what `orthoscribe info` shows of a project, by name. The image need not be there.

    `length` is that of all the lines, in the given `unit`.
    """
    with Journal(path) as journal:
        state = journal.state
        frame = journal.frame
        try:
            image, found = str(journal.link.find(path)), True
        except MissingImageError:
            image, found = journal.link.absolute, False
    lines = state.sketch.drawn.values()
    return {
        "project": str(path),
        "format_version": journal.version,
        "image": image,
        "image_found": found,
        "crs": frame.grid.crs_name,
        "lines": len(lines),
        "unfinished_lines": sum(not line.finished for line in lines),
        "length": sum(frame.grid.length(frame.to_map(line.points)) for line in lines),
        "unit": frame.grid.unit,
        "labels": len(state.labels),
        "crowns": len(state.crowns),
        "answers": len(state.answers),
        "files": sorted(state.files),
        "clicks": state.clicks,
        "actions_to_undo": state.position,
        "actions_to_redo": state.last - state.position,
    }
