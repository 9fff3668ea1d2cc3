"""Writing a learner or a session: one .npz of plain arrays and a JSON description, with no pickle."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orthoscribe.files import drafted
from orthoscribe.online.settings import settings_of

FORMAT, VERSION = "orthoscribe online", 1


class SavedState(NamedTuple):
    """What a file holds of a learner or a session."""

    learner: Any
    session: dict[str, Any]  # its settings, or none for a lone learner
    arrays: dict[str, Any]


def write(path: str | PathLike[str], saved: SavedState) -> None:
    """Write the state to a file, which appears only once it is whole."""
    description = {"format": FORMAT, "version": VERSION, "learner": type(saved.learner).__name__}
    text = json.dumps(
        description | {"settings": settings_of(saved.learner), "session": saved.session}, default=np.generic.item
    )
    with drafted(Path(path)) as draft, draft.open("wb") as file:
        np.savez(file, description=text, **saved.arrays)
