"""Outputs that replace nothing unasked, and appear only once they are whole."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from orthoscribe.errors import OutputError


def check_free(path: Path, sidecars: Sequence[str] = (), *, overwrite: bool) -> None:
    """`sidecars` are the endings of the files that belong to it."""
    try:
        taken = [part for part in (path, *(path.with_name(path.stem + ending) for ending in sidecars)) if part.exists()]
        blocked = next((folder for folder in path.parents if folder.exists()), Path())
    except OSError as error:
        raise OutputError(f"{path} could not be written: {error.strerror}") from error
    if path.is_dir() or not blocked.is_dir():
        raise OutputError(
            f"{path} could not be written: {'it is a folder' if path.is_dir() else f'{blocked} is a file'}."
        )
    if taken and not overwrite:
        raise OutputError(f"{taken[0]} exists already. Choose another name, or replace it with --overwrite.")


def check_apart(outputs: Sequence[Path], inputs: Iterable[object]) -> None:
    """No output may fall on another, or on an input."""
    name, uses = Counter(path.name.lower() for path in outputs).most_common(1)[0]
    if uses > 1:
        raise OutputError(f"Two results would both be named {name}. Rename the image of that name.")
    read = {path.resolve() for path in inputs if isinstance(path, Path)}
    for path in outputs:
        if path.resolve() in read:
            raise OutputError(f"{path} is an input, and the result would replace it. Choose another name.")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A hidden file beside it, which takes its place if all goes well."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise OutputError(f"{path} could not be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def put_in_place(draft: Path, path: Path, sidecars: Sequence[str]) -> None:
    """The file comes last, after its sidecars. Any that the draft lacks would describe an older file, and go."""
    for ending in sidecars:
        new, old = (each.with_name(each.stem + ending) for each in (draft, path))
        if new.exists():
            new.replace(old)
        else:
            old.unlink(missing_ok=True)
    draft.replace(path)
