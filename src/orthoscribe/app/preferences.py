"""What the app remembers between starts: recent projects, and the hints that have been read."""

import threading
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from orthoscribe.errors import OutputError
from orthoscribe.files import drafted

_MOST = {"recent": 10, "hints_seen": 50}


class Remembered(BaseModel):
    recent: list[str] = []
    hints_seen: list[str] = []


class Preferences:
    """None of it is work, so a file that cannot be read or written is done without. With no path, there is none."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._held, self._lock = path, Remembered(), threading.Lock()

    def read(self) -> Remembered:
        with suppress(OSError, ValidationError):
            self._held = Remembered.model_validate_json(self._path.read_bytes()) if self._path else self._held
        return self._held

    def add(self, name: str, value: str) -> None:
        """To the front of that list."""
        with self._lock:
            values = list(dict.fromkeys([value, *getattr(self.read(), name)]))[: _MOST[name]]
            self._held = self._held.model_copy(update={name: values})
            if self._path:
                with suppress(OutputError, ValueError), drafted(self._path) as draft:
                    draft.write_text(self._held.model_dump_json(), "utf-8")
