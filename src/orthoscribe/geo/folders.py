"""The files in a folder and its subfolders."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from orthoscribe.errors import ImageError

EARLIER_RESULTS = "orthoscribe.earlier"
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_SKIPPED_ENDINGS = (".unfinished", EARLIER_RESULTS, *_SYSTEM_FOLDERS)


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files with these lower-case suffixes, by name: the folder's own first, and then each subfolder's.

    Hidden files and folders are passed over, as are the system's and orthoscribe's own working folders. Links are
    followed, each folder once. A folder that has one of the suffixes, as a File Geodatabase has, counts as a file.
    """
    found = []
    waiting = [folder]
    seen = set()
    while waiting:
        current = waiting.pop()
        real = current.resolve()
        if real in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(current) as entries:
                is_folder = {current / entry.name: entry.is_dir() for entry in entries if entry.name[0] != "."}
        except OSError as error:
            raise ImageError(f"{current} cannot be listed: {error.strerror}.") from error
        subfolders = []
        for path in sorted(is_folder):
            if path.suffix.lower() in suffixes and (not is_folder[path] or path.suffix.lower() == ".gdb"):
                found.append(path)
            elif is_folder[path] and not path.name.endswith(_SKIPPED_ENDINGS):
                subfolders.append(path)
        waiting += reversed(subfolders)
    return found


def distinct_stems(folder: Path, files: Sequence[Path]) -> dict[Path, str]:
    """Give each file its stem. Where several folders have the same one, `north/1.tif` gets `north-1`."""
    uses = Counter(stem for _, stem in {(file.parent, file.stem.casefold()) for file in files})
    stems = {}
    for file in files:
        prefixes = file.parent.relative_to(folder).parts if uses[file.stem.casefold()] > 1 else ()
        stems[file] = "-".join([*prefixes, file.stem])
    return stems
