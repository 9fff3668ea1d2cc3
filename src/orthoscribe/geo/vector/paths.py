"""The one way by which a local path reaches pyogrio.

pyogrio takes every path for a URL: it reads `new!roads.gpkg` as `roads.gpkg` in an archive, and drops what follows a
`;`. So never give it a `Path`:

    pyogrio.list_layers(for_reading(path))
    pyogrio.raw.read(for_reading(path), layer=name)
    with folder_for_writing(path.parent) as folder:
        pyogrio.write_arrow(table, folder / "draft.gpkg")  # and then move the file to `path`
"""

import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from pyogrio.errors import DataSourceError
from pyogrio.util import vsi_path

from orthoscribe.errors import OutputError

_ZIPS_THAT_GDAL_OPENS = (".shp.zip", ".gpkg.zip")


class _Verbatim(str):
    """A path that claims to be one of GDAL's virtual paths, which are the only ones that pyogrio does not parse.

    A true virtual path, such as /vsisubfile/, would hide the latest edits of a GeoPackage that is open in QGIS.
    """

    __slots__ = ()

    def __str__(self) -> str:
        return self

    def startswith(self, prefix: Any, *span: Any) -> bool:
        return prefix == "/vsi" or super().startswith(prefix, *span)


def for_reading(path: Path) -> str:
    """Return what pyogrio must be given to read a local file or folder, or to list its layers.

    Any character may be in the path. A zip is opened at the folder that holds its Shapefiles, if there is just one.
    Pass the result on as it is: text that is made from it is parsed again.
    """
    # pyogrio says this of any layer with measures, though its Arrow reader keeps them. The filter stays: filters
    # belong to the process, so putting them back would undo another thread's.
    warnings.filterwarnings("ignore", r"Measured \(M\) geometry types are not supported", UserWarning)
    path = path.absolute()
    if not is_utf8(path):
        raise DataSourceError("its name is not in UTF-8, so it cannot be opened. Rename it.")
    if path.suffix.lower() == ".zip" and not path.is_dir():
        if len(folders := _shapefile_folders(path)) == 1:
            return f"/vsizip/{path.as_posix()}/{folders.pop()}".removesuffix("/.")
        if not path.name.lower().endswith(_ZIPS_THAT_GDAL_OPENS):
            return f"/vsizip/{path.as_posix()}"
    return str(path) if _survives_parsing(path) else _Verbatim(path)


@contextmanager
def folder_for_writing(near: Path) -> Iterator[Path]:
    """Give an empty folder in which pyogrio can write files with plain names. It is removed afterwards.

    It is hidden inside the folder `near`, so that files can be moved from it at once. If pyogrio would misread that
    path, it is among the system's temporary files, and so may be on another disk.
    """
    places = [near.absolute(), near.resolve(), Path(tempfile.gettempdir())]
    usable = [place for place in places if _survives_parsing(place / "draft")]
    if not usable:
        raise OutputError(f"{near} cannot be written to while the temporary folder has a '!' too. Set TMPDIR.")
    with tempfile.TemporaryDirectory(dir=usable[0], prefix=".orthoscribe-") as folder:
        yield Path(folder)


def is_utf8(path: Path) -> bool:
    """Return whether GDAL can be given this path. On Linux, a name may hold bytes that are no text."""
    return not any("\ud800" <= letter <= "\udfff" for letter in str(path))


def _survives_parsing(path: Path) -> bool:
    return bool(vsi_path(str(path)) == str(path))


def _shapefile_folders(path: Path) -> set[PurePosixPath]:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = [PurePosixPath(name) for name in archive.namelist() if not name.startswith("__MACOSX")]
        return {name.parent for name in names if name.suffix.lower() == ".shp"}
    return set()
