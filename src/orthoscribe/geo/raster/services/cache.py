"""The folder in which GDAL keeps the tiles that it has fetched, and holding that to its size."""

import os
import sys
import threading
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from orthoscribe.errors import UsageError
from orthoscribe.files import writing_to

LIFETIME = 7 * 24 * 3600  # seconds, after which a tile is fetched anew
_SYSTEM_CACHES = {"win32": ("LOCALAPPDATA", "~/AppData/Local"), "darwin": ("XDG_CACHE_HOME", "~/Library/Caches")}
_USUAL_MEGABYTES = 2000
_SLACK = 1 / 16  # of the limit: so much is read between two trimmings
_TRIMMING = threading.Lock()
_read_since_trimming = 0


def cache_folder(part: str) -> Path:
    """Return a folder within the user's cache, which is made if need be. Only that user can look into it."""
    variable, usual = _SYSTEM_CACHES.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    of_system = os.environ.get(variable) or os.path.expanduser(usual)  # noqa: PTH111
    folder = Path(os.environ.get("ORTHOSCRIBE_CACHE") or Path(of_system, "orthoscribe"), part)
    with writing_to(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder.absolute()


def file_for(*causes: object) -> Path:
    """Return a path among the tiles for what depends on these `causes`, of which it gives away nothing."""
    name = sha256(repr(causes).encode(errors="replace")).hexdigest()[:32]
    return cache_folder("tiles") / name[0] / name[1] / name


def _limit() -> float:
    """In bytes."""
    megabytes = os.environ.get("ORTHOSCRIBE_CACHE_MB") or str(_USUAL_MEGABYTES)
    if not megabytes.isdecimal():
        raise UsageError(f"ORTHOSCRIBE_CACHE_MB must be a whole number of megabytes, not '{megabytes}'.")
    return int(megabytes) * 1e6


def trim_cache() -> None:
    """Delete the tiles that have expired, and then the oldest until the rest fit. GDAL deletes only the former."""
    files = []
    for path in cache_folder("tiles").glob("?/?/" + "[0-9a-f]" * 32):  # as GDAL names them
        with suppress(OSError):
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    room = _limit() * (1 - _SLACK)
    for written, size, path in sorted(files, reverse=True):
        room -= size
        if room < 0 or written < time.time() - LIFETIME:
            with suppress(OSError):  # another process is reading it, or has deleted it
                path.unlink()


def count_read(size: int) -> None:
    """Note that a tile of at most so many bytes may have been added, and trim the cache when that is due."""
    global _read_since_trimming
    with _TRIMMING:
        _read_since_trimming += size
        if _read_since_trimming > _limit() * _SLACK:
            _read_since_trimming = 0
            trim_cache()
