"""What is made sure of before any work: that each output can be written, and would destroy nothing that is read."""

import os
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from orthoscribe.errors import OutputError
from orthoscribe.files import check_free, with_sidecars, writing_to
from orthoscribe.geo.raster.masks.reading import MASK_SUFFIXES
from orthoscribe.geo.raster.mosaics.mosaic import IMAGE_SUFFIXES
from orthoscribe.geo.raster.writing import sidecars_of
from orthoscribe.geo.referred_files import referred_files
from orthoscribe.geo.vector import geopackage
from orthoscribe.geo.vector.formats import FORMATS, format_of, layer_name
from orthoscribe.geo.vector.paths import is_utf8
from orthoscribe.geo.vector.reading import VECTOR_SUFFIXES
from orthoscribe.jobs.run.locks import locked

_RASTER_SUFFIXES = IMAGE_SUFFIXES | MASK_SUFFIXES
_DATA_SUFFIXES = _RASTER_SUFFIXES | VECTOR_SUFFIXES | {".xml", ".csv", ".gdbtable", ".gdbtablx"}


@contextmanager
def reserve_outputs(outputs: Sequence[Path], inputs: Iterable[object], *, overwrite: bool) -> Iterator[None]:
    """Refuse outputs that may not or cannot be written, and keep other jobs from them until the block ends."""
    check_apart(outputs, inputs)
    for path in outputs:
        check_writable(path, overwrite=overwrite)
    with locked(outputs):
        for path in outputs:  # another job may have ended since
            check_writable(path, overwrite=overwrite)
        yield


def sidecars(path: Path) -> Sequence[str]:
    """Return the endings of the files that are replaced or removed with this output."""
    return format_of(path).sidecars if path.suffix.lower() in FORMATS else sidecars_of(path)


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse an output that is taken or protected, or a GeoPackage whose other contents could not be kept."""
    check_free(path, sidecars(path) if path.suffix.lower() in FORMATS else (), overwrite=overwrite)
    if path.suffix.lower() in {*FORMATS, *_RASTER_SUFFIXES} and not is_utf8(path.absolute()):
        raise OutputError(f"{path} could not be written: its name, or its folder's, is not in UTF-8.")
    if path.suffix.lower() == ".gpkg":
        with writing_to(path):
            geopackage.holds_more_than(path, layer_name(path.stem, path))


def check_apart(outputs: Sequence[Path], inputs: Iterable[object]) -> None:
    """Refuse outputs that fall on each other, on an input, or on a file that an input refers to, by whatever name.

    An input that is a folder stands for the rasters, vector files and labels in it. Any that is no `Path` is ignored.
    """
    for name, uses in Counter(path.name.lower() for path in outputs).most_common():
        if uses > 1:
            raise OutputError(f"Two results would both be named {name}. Rename the image of that name.")
    parts = [part for path in outputs if path.name for part in with_sidecars(path, sidecars(path))]
    replaced = {identity: part for part in parts if (identity := _identity(part))}
    if not replaced:
        return
    input_files = [file for path in inputs if isinstance(path, Path) for file in _files_of(path, _DATA_SUFFIXES)]
    for file, origin in referred_files(input_files):
        if part := replaced.get(_identity(file)):
            role = "an input" if file == origin else f"part of the input {origin}"
            raise OutputError(f"{part} is {role}, and the result would replace it. Choose another name.")


def images_of(*sources: object) -> list[Path]:
    """Return the local files of these images or masks, where a folder stands for the rasters in it."""
    return [file for path in sources if isinstance(path, Path) for file in _files_of(path, _RASTER_SUFFIXES)]


def _files_of(path: Path, suffixes: Collection[str]) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112
        return [path]
    return [file for file in path.rglob("*") if file.suffix.lower() in suffixes]


def _identity(path: Path) -> Hashable:
    """Return a value that is the same for all the names of a file, or None if the file does not exist."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return (
            (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())
        )  # some drives give 0
    return None
