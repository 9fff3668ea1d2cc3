"""One job at a time for each output.

A job lists its outputs in a hidden file in their folder, and holds a lock on a second file while it runs. The system
lets go of a lock when its process dies, so a list whose lock is free is that of a killed job. One lock serves any
number of outputs, and jobs with other outputs can share the folder.
"""

import random
import secrets
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from orthoscribe.errors import OutputError
from orthoscribe.files import writing_to

_ATTEMPTS = 5
_LONGEST_PAUSE = 0.1  # seconds


class OutputInUseError(OutputError):
    """Another job is writing to the same output."""


@contextmanager
def locked(paths: Sequence[Path]) -> Iterator[None]:
    """Keep other jobs from these paths, or raise `OutputInUseError` if a running job has one of them.

    It also shows that their folders can be written to. Folders that it makes are removed again if they stay empty.
    """
    with ExitStack() as held:
        for folder in dict.fromkeys(path.parent for path in paths):
            own = [path for path in paths if path.parent == folder]
            with writing_to(own[0]):
                held.enter_context(_folder_made(folder))
                held.enter_context(_names_locked(folder, {_listed_name(path): path for path in own}))
        yield


@contextmanager
def _folder_made(folder: Path) -> Iterator[None]:
    absent = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for each in absent:
                each.rmdir()


@contextmanager
def _names_locked(folder: Path, paths: dict[bytes, Path]) -> Iterator[None]:
    """Each job lists its outputs before it looks at the others', so of two jobs at least one sees the other."""
    for _ in range(_ATTEMPTS):
        listing = folder.absolute() / f".orthoscribe-{secrets.token_hex(8)}.outputs"
        try:
            with _lock_of(listing):
                listing.write_bytes(b"".join(paths))
                others = [each for each in listing.parent.glob(".orthoscribe-*.outputs") if each != listing]
                taken = {name for other in others for name in _names_in_use(other)}
                if taken.isdisjoint(paths):
                    yield
                    return
        finally:
            _remove(listing)
        time.sleep(random.uniform(0, _LONGEST_PAUSE))  # jobs that began together have both stepped back
    contested = next(path for name, path in paths.items() if name in taken)
    raise OutputInUseError(f"Another job is writing to {contested}. Wait for it to end, or choose another output.")


def _names_in_use(listing: Path) -> list[bytes]:
    try:
        with _lock_of(listing):
            pass
    except (Timeout, PermissionError):
        with suppress(FileNotFoundError):
            return listing.read_bytes().splitlines(keepends=True)
    _remove(listing)
    return []


def _listed_name(path: Path) -> bytes:
    """Return a line that is the same for names that are one file on Windows or macOS."""
    return ascii(unicodedata.normalize("NFC", path.name).lower()).encode() + b"\n"


def _lock_of(listing: Path) -> FileLock:
    return FileLock(listing.with_suffix(".lock"), timeout=0, mode=0o666)  # another user may have to try it


def _remove(listing: Path) -> None:
    for path in (listing, listing.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()
