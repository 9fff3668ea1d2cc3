"""The files that a VRT or one of GDAL's tile indexes names."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

VIRTUAL_DRIVERS = ("VRT", "GTI")
# What GDAL puts before and after a path: /vsizip/a.zip/b.tif, vrt://a.tif?bands=1, GPKG:a.gpkg:photo, NETCDF:"a.nc":z
_WRAPPED = (
    re.compile(r"(?:/vsi(?:zip|tar|gzip|7z|rar)/)+\{?([^}]*).*"),
    re.compile(r"vrt://([^?]*).*"),
    re.compile(r'\w+:"(.*)".*'),
    re.compile(r"GTI:(.*)|GTIFF_DIR:\d+:(.*)|GPKG:(.*):[^:]*"),
)
_NAMING_TAGS = ("SourceFilename", "SourceDataset", "SrcDataSource", "IndexDataset", "Dataset")


class TileIndex(NamedTuple):
    """The tiles that GDAL reads for a tile index."""

    names: list[str]
    footprints: np.ndarray  # WKB
    crs: str | None  # of the footprints


def read_tile_index(path: Path) -> TileIndex:
    """Read a tile index, which is either a vector file or a `.gti` file of XML that names one."""
    import pyogrio  # slow to import, and few images need it

    from orthoscribe.geo.vector.paths import for_reading

    index = path
    layer = field = None
    if path.suffix.lower() == ".gti":
        settings = ElementTree.parse(path)
        layer, field = settings.findtext("IndexLayer"), settings.findtext("LocationField")
        index = Path(_beside(path.parent, settings.findtext("IndexDataset", "")))
    metadata = pyogrio.read_info(for_reading(index), layer=layer)["layer_metadata"] or {}
    field = field or metadata.get("LOCATION_FIELD", "location")
    meta, _, footprints, (locations,) = pyogrio.raw.read(for_reading(index), layer=layer, columns=[field])
    return TileIndex([_beside(path.parent, name) for name in locations if name], footprints, meta["crs"])


def texts_in_index(index: Path) -> list[str]:
    """Return all the text in a vector file, any of which may be a tile's path. An unreadable file has none."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    from orthoscribe.geo.vector.paths import for_reading

    texts = []
    with suppress(DataSourceError, DataLayerError):
        for layer, _ in pyogrio.list_layers(for_reading(index)):
            *_, columns = pyogrio.raw.read(for_reading(index), layer=layer, read_geometry=False)
            texts += [value for column in columns for value in column.tolist() if isinstance(value, str)]
    return texts


def names_in_xml(path: Path) -> list[str]:
    """Return the datasets that a `.vrt` or `.gti` file names, and the texts of any tile index among them.

    GDAL's own list lacks a tile index, a subdataset's file, and the sources of a VRT of vectors.
    """
    try:
        elements = [each for each in ElementTree.parse(path).iter() if each.tag in _NAMING_TAGS and each.text]
    except (OSError, ElementTree.ParseError):
        return []
    names, indexed = [], []
    for element in elements:
        name = (element.text or "").strip()
        names.append(name)
        is_index = element.tag == "IndexDataset" or name.startswith("GTI:")
        if is_index and (index := local_file(name, path.parent)):
            indexed += texts_in_index(index)
    return names + indexed


def local_file(name: str, folder: Path) -> Path | None:
    """Return the file that a dataset's name leads to from `folder` or else the working folder, if there is one.

    For a file within an archive, that is the archive.
    """
    for pattern in _WRAPPED:
        if match := pattern.fullmatch(name):
            name = next(filter(None, match.groups()), "")
            break
    candidates = [path for start in (folder / name, Path(name)) for path in (start, *start.parents)]
    return next(filter(os.path.isfile, candidates), None)


def is_plain_path(name: str) -> bool:
    """Return False for a URL, a file in an archive, or a part of a file such as NETCDF:a.nc:band."""
    return not name.startswith("/vsi") and (Path(name).is_absolute() or ":" not in name)


def _beside(folder: Path, name: str) -> str:
    """GDAL looks for a relative name beside the index, and then in the working folder."""
    return str(folder / name) if is_plain_path(name) and (folder / name).exists() else name
