"""A run's work so far. It stays in a folder until the run has ended, so that the same command can resume it."""

import os
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from orthoscribe import __version__
from orthoscribe.errors import OutputError
from orthoscribe.files import drafted, put_in_place, writing_to
from orthoscribe.geo.vector.files import with_other_contents
from orthoscribe.jobs.run.locks import locked
from orthoscribe.jobs.run.outputs import check_apart, check_writable, sidecars

Arrays = Mapping[str, np.ndarray]
_WKB_PREFIX, _ENDS_PREFIX = "shapes of ", "ends of "


@dataclass(frozen=True)
class Checkpoints:
    """The results of one piece of work's tasks, each in a file that is whole or absent."""

    folder: Path

    def __call__(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        """Return the arrays that an earlier run saved under this name, or else make and save them.

        An array of objects must hold Shapely geometries.
        """
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):  # absent, or torn by a power cut
            return self._read(name)
        arrays = make()
        self.store(name, arrays)
        return arrays

    def __getitem__(self, name: str) -> Arrays:
        """Return the arrays saved under this name. If they have gone, an `OutputError` says so."""

        def lost() -> Arrays:
            raise OutputError(f"Some of the work in {self.folder} has gone. Run the command again.")

        return self(name, lost)

    def store(self, name: str, arrays: Arrays) -> None:
        """Save arrays under this name, in place of any that an earlier run saved."""
        stored = {}
        for key, values in arrays.items():
            if values.dtype == object:
                blobs = shapely.to_wkb(values).tolist()
                stored[_ENDS_PREFIX + key] = np.cumsum([0, *map(len, blobs)])
                stored[_WKB_PREFIX + key] = np.frombuffer(b"".join(blobs), np.uint8)
            else:
                stored[key] = values
        with drafted(self.folder / f"{name}.npz") as draft, draft.open("wb") as file:
            np.savez(file, **stored)  # type: ignore[arg-type]

    def _read(self, name: str) -> Arrays:
        with (self.folder / f"{name}.npz").open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        for key in [key.removeprefix(_WKB_PREFIX) for key in arrays if key.startswith(_WKB_PREFIX)]:
            blob, ends = arrays.pop(_WKB_PREFIX + key).tobytes(), arrays.pop(_ENDS_PREFIX + key).tolist()
            arrays[key] = shapely.from_wkb(np.array([blob[a:b] for a, b in pairwise(ends)], object))
        return arrays


@dataclass
class WorkFolder:
    """The folder that holds a run's checkpoints and the drafts of its outputs.

    A run calls `check`, and then works and calls `finish` inside `running`. Its workers get only the folder's path.
    """

    folder: Path

    def __post_init__(self) -> None:
        self._outputs: Sequence[Path] = ()
        self._overwrite = self._running = False

    def __reduce__(self) -> tuple[type["WorkFolder"], tuple[Path]]:
        return WorkFolder, (self.folder,)

    def __hash__(self) -> int:
        return hash(self.folder)

    @classmethod
    def of(cls, output: Path, *, is_folder: bool) -> "WorkFolder":
        """Return the work folder for an output.

        It is on the output's own disk, so that results can be moved into place.
        """
        return cls(output / "orthoscribe.unfinished" if is_folder else output.parent / f"{output.name}.unfinished")

    def checkpoints(self, *causes: object) -> Checkpoints:
        """Return the checkpoints of the work that depends on these `causes`, which are compared by their `repr`.

        After any change in them, or in orthoscribe's version, the work begins anew.
        """
        return Checkpoints(self.folder / sha256(repr((__version__, causes)).encode(errors="replace")).hexdigest()[:16])

    def draft(self, output: Path) -> Path:
        """Return the path at which an output waits until all are written."""
        return self.folder / "outputs" / output.name

    def check(self, outputs: Sequence[Path], inputs: Sequence[object], *, overwrite: bool) -> None:
        """Refuse outputs that could not be written, or that would replace an input or a file that it refers to."""
        self._outputs, self._overwrite = outputs, overwrite
        check_apart(outputs, inputs)
        self._check_writable()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep other jobs from the outputs and this folder. A run with no work worth keeping leaves nothing behind."""
        with locked([*self._outputs, self.folder]):
            self._check_writable()  # another job may have ended since
            with writing_to(self.folder):
                self.folder.mkdir(exist_ok=True)
            self._running = True
            try:
                yield
            finally:
                if not any(self.folder.glob("*/*.npz")):
                    self.discard()
                self._running = False

    def finish(self, outputs: Sequence[Path]) -> None:
        """Move the drafts into place. All that needs room on the disk is done before the first is moved."""
        ready = {}
        for path in outputs:
            with writing_to(path):
                ready[path] = with_other_contents(self.draft(path), path, self.folder / "merged" / path.name)
        for path, draft in ready.items():
            with writing_to(path):
                self._moved_markers.mkdir(exist_ok=True)
                (self._moved_markers / path.name).touch()
                put_in_place(draft, path, sidecars(path))
        self.discard()

    def discard(self) -> None:
        """Remove the work so far, unless another job is using it."""
        with suppress(OutputError), nullcontext() if self._running else locked([self.folder]):
            shutil.rmtree(self.folder, ignore_errors=True)

    def _check_writable(self) -> None:
        """Outputs that an interrupted run put in place are its to replace."""
        for path in self._outputs:
            check_writable(path, overwrite=self._overwrite or os.path.exists(self._moved_markers / path.name))  # noqa: PTH110

    @property
    def _moved_markers(self) -> Path:
        return self.folder / "moved"
