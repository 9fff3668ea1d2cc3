"""A run's work so far. It stays in a folder until the run has ended, so that the same command can resume it."""

import os
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from orthoscribe import __version__
from orthoscribe.errors import OutputError
from orthoscribe.files import check_apart, check_free, drafted, put_in_place
from orthoscribe.geo.raster_writing import sidecars_of
from orthoscribe.geo.vector_formats import FORMATS, check_output, format_of

Arrays = Mapping[str, np.ndarray]
_SHAPES, _ENDS = "shapes of ", "ends of "


@dataclass(frozen=True)
class Kept:
    """The results of one piece of work's tasks, each in a file that is whole or absent."""

    folder: Path

    def __call__(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        """What `make` gives, now or in an earlier run. Arrays of objects hold shapes."""
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):  # absent, or torn by a power cut
            return self._read(name)
        arrays, stored = make(), {}
        for key, values in arrays.items():
            if values.dtype == object:
                blobs = shapely.to_wkb(values).tolist()
                stored[_ENDS + key] = np.cumsum([0, *map(len, blobs)])
                key, values = _SHAPES + key, np.frombuffer(b"".join(blobs), np.uint8)
            stored[key] = values
        with drafted(self.folder / f"{name}.npz") as draft, draft.open("wb") as file:
            np.savez(file, **stored)  # type: ignore[arg-type]
        return arrays

    def __getitem__(self, name: str) -> Arrays:
        def lost() -> Arrays:
            raise OutputError(f"Some of the work in {self.folder} has gone. Run the command again.")

        return self(name, lost)

    def _read(self, name: str) -> Arrays:
        with (self.folder / f"{name}.npz").open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        for key in [key.removeprefix(_SHAPES) for key in arrays if key.startswith(_SHAPES)]:
            blob, ends = arrays.pop(_SHAPES + key).tobytes(), arrays.pop(_ENDS + key).tolist()
            arrays[key] = shapely.from_wkb(np.array([blob[a:b] for a, b in pairwise(ends)], object))
        return arrays


@dataclass(frozen=True)
class Unfinished:
    folder: Path

    @classmethod
    def of(cls, output: Path, *, is_folder: bool) -> "Unfinished":
        """On the output's own disk, so that results can be moved into place."""
        return cls(output / "orthoscribe.unfinished" if is_folder else output.parent / f"{output.name}.unfinished")

    def kept(self, *causes: object) -> Kept:
        """`causes` are all that the results depend on. After any change in them, the work begins anew."""
        return Kept(self.folder / sha256(repr((__version__, causes)).encode(errors="replace")).hexdigest()[:16])

    def draft(self, output: Path) -> Path:
        """Where an output waits until all are written."""
        return self.folder / "outputs" / output.name

    def check(self, outputs: Sequence[Path], inputs: Sequence[object], *, overwrite: bool) -> None:
        """Refuse outputs that could not be written. Those that an interrupted run put in place are its to replace."""
        check_apart(outputs, inputs)
        for path in outputs:
            check = check_output if path.suffix.lower() in FORMATS else check_free
            check(path, overwrite=overwrite or os.path.exists(self._moving / path.name))  # noqa: PTH110

    @contextmanager
    def begun(self) -> Iterator[None]:
        """A run that ends with no work worth keeping leaves nothing behind."""
        made = [folder for folder in self.folder.parents if not folder.exists()]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{self.folder.parent} could not be written to: {error.strerror}") from error
        try:
            yield
        finally:
            if not any(self.folder.glob("*/*.npz")):
                self.discard()
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()

    def finish(self, outputs: Sequence[Path]) -> None:
        """Move the drafts into place."""
        for path in outputs:
            try:
                self._moving.mkdir(exist_ok=True)
                (self._moving / path.name).touch()
                sidecars = format_of(path).sidecars if path.suffix.lower() in FORMATS else sidecars_of(path)
                put_in_place(self.draft(path), path, sidecars)
            except OSError as error:
                raise OutputError(f"{path} could not be written: {error.strerror}") from error
        self.discard()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def _moving(self) -> Path:
        return self.folder / "moved"
