"""Outputs that replace nothing unasked, and appear only once they are whole."""

import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from orthoscribe.errors import OutputError

CUT_SHORT = "it was cut short. Check that the disk has room."


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Report a fault of the file system as an `OutputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path} could not be written: {error.strerror or error}") from error


def with_sidecars(path: Path, sidecars: Sequence[str]) -> list[Path]:
    """Return a file and those that belong to it. `sidecars` are the endings that they have in place of its suffix."""
    return [path, *(path.with_name(path.stem + ending) for ending in sidecars)]


def check_free(path: Path, sidecars: Sequence[str] = (), *, overwrite: bool) -> None:
    """Refuse a path that is a folder, lies below a file or is read-only; and without `overwrite`, one that is taken."""
    with writing_to(path):
        taken = [part for part in with_sidecars(path, sidecars) if part.exists()]
        nearest = next((folder for folder in path.parents if folder.exists()), Path())
    if folders := [part for part in taken if part.is_dir()]:
        raise OutputError(f"{folders[0]} could not be written: it is a folder.")
    if not nearest.is_dir():
        raise OutputError(f"{path} could not be written: {nearest} is a file.")
    if taken and not overwrite:
        raise OutputError(f"{taken[0]} exists already. Choose another name, or replace it with --overwrite.")
    if protected := [part for part in taken if not os.access(part, os.W_OK)]:
        raise OutputError(f"{protected[0]} could not be written: it is read-only.")


@contextmanager
def temporary_file(path: Path) -> Iterator[Path]:
    """Make the folder for a draft at `path`, and afterwards remove the draft if it has not been moved away."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    finally:
        with suppress(OSError):
            path.unlink()


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Give the path of a hidden file beside `path`, which takes its place if the block ends without an error."""
    with writing_to(path), temporary_file(path.with_name(f".orthoscribe-{secrets.token_hex(8)}.part")) as draft:
        yield draft
        draft.replace(path)


@contextmanager
def drafted_with_sidecars(path: Path, sidecars: Sequence[str]) -> Iterator[Path]:
    """Work as `drafted` does, for a format that needs its suffix and may have sidecars. Use it within `writing_to`.

    The draft lies in a hidden folder of its own, and is moved by `put_in_place`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".orthoscribe-") as folder:
        draft = Path(folder, f"draft{path.suffix.lower()}")
        yield draft
        put_in_place(draft, path, sidecars)


def put_in_place(draft: Path, path: Path, sidecars: Sequence[str]) -> None:
    """Flush a draft and its sidecars to the disk, and move them to `path`.

    The main file is moved last. Any sidecar that the draft lacks would describe an older file, and is removed.
    """
    moves = list(zip(with_sidecars(draft, sidecars), with_sidecars(path, sidecars), strict=True))
    for new, _ in moves:
        with suppress(FileNotFoundError), new.open("r+b") as file:
            os.fsync(file.fileno())  # a network drive may say only now that it is full
    for new, old in moves[1:]:
        if new.exists():
            new.replace(old)
        else:
            old.unlink(missing_ok=True)
    draft.replace(path)
