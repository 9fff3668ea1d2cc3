"""The map tools that other programs have open."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, Any

from orthoscribe.errors import UsageError

if TYPE_CHECKING:
    from orthoscribe.project.map_tools.tool import MapTool

_MOST_OPEN = 4


class MapSessions:
    """Open map tools by number. No number is used twice, and the oldest tool makes room for a new one."""

    def __init__(self) -> None:
        self._tools: dict[int, MapTool[Any]] = {}
        self._numbers = count(1)
        self._lock = threading.Lock()  # one for all, since a user has one mouse

    def add(self, tool: "MapTool[Any]") -> int:
        """Keep a tool until it is closed, and return its number."""
        with self._lock:
            if len(self._tools) == _MOST_OPEN:
                self._tools.pop(min(self._tools)).close()
            self._tools[number := next(self._numbers)] = tool
            return number

    @contextmanager
    def using(self, number: int) -> Iterator["MapTool[Any]"]:
        """Lend a tool to one thread at a time, or raise `UsageError` if it is not open."""
        with self._lock:
            if number not in self._tools:
                raise UsageError("This session is not open. Open the image again.")
            yield self._tools[number]

    def close(self, number: int | None = None) -> None:
        """Close a tool, if it is open, or with no number all of them."""
        with self._lock:
            for each in [each for each in self._tools if number in (None, each)]:
                self._tools.pop(each).close()
