"""What the app remembers between starts: recent projects, and the hints that have been read."""

import threading
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from orthoscribe.errors import OutputError
from orthoscribe.files import drafted

_MOST = {"recent": 10, "hints_seen": 50}


class SavedPreferences(BaseModel):
    """The paths of recent projects, and the tools whose hints were read. The newest come first."""

    recent: list[str] = []
    hints_seen: list[str] = []


class Preferences:
    """The preferences file. It holds no work, so one that cannot be read or written is done without.

    With no path, preferences last only as long as this object.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._values = SavedPreferences()
        self._lock = threading.Lock()

    def read(self) -> SavedPreferences:
        """Return what the file holds now or, if it cannot be read, what was last known."""
        if self._path:
            with suppress(OSError, ValidationError):
                self._values = SavedPreferences.model_validate_json(self._path.read_bytes())
        return self._values

    def add(self, name: str, value: str) -> None:
        """Put a value at the front of `recent` or `hints_seen`, and drop the oldest if that list is full."""
        with self._lock:
            values = list(dict.fromkeys([value, *getattr(self.read(), name)]))[: _MOST[name]]
            self._values = self._values.model_copy(update={name: values})
            if self._path:
                with suppress(OutputError, ValueError), drafted(self._path) as draft:
                    draft.write_text(self._values.model_dump_json(), "utf-8")
