"""The files that a dataset is read from: its sidecars, a Shapefile's parts, and the members of a virtual mosaic."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pyogrio
import rasterio
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.errors import RasterioError

from orthoscribe.files import with_sidecars
from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.geo.vector.formats import FORMATS
from orthoscribe.geo.vector.paths import for_reading

# What GDAL puts before and after a path: /vsizip/a.zip/b.tif, vrt://a.tif?bands=1, GPKG:a.gpkg:photo, NETCDF:"a.nc":z
_WRAPPED = (
    re.compile(r"(?:/vsi(?:zip|tar|gzip|7z|rar)/)+\{?([^}]*).*"),
    re.compile(r"vrt://([^?]*).*"),
    re.compile(r'\w+:"(.*)".*'),
    re.compile(r"GTI:(.*)|GTIFF_DIR:\d+:(.*)|GPKG:(.*):[^:]*"),
)
_NAMING_TAGS = ("SourceFilename", "SourceDataset", "SrcDataSource", "IndexDataset", "Dataset")


def referred_files(paths: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Give each of these files, and every local file that it refers to at any depth, with the one that led to it.

    A file that is absent, damaged or of an unknown format refers to nothing.
    """
    waiting, seen = [(path, path) for path in paths], set[str]()
    for path, origin in waiting:  # which grows
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            yield path, origin
            waiting += [(each, origin) for each in _referred_by(path)]


def _referred_by(path: Path) -> list[Path]:
    if path.suffix.lower() == ".shp":
        endings = FORMATS[".shp"].sidecars
        return with_sidecars(path, [*endings, *map(str.upper, endings)])
    names, folder = [], Path(os.path.realpath(path)).parent
    with suppress(RasterioError, UnicodeError), ungeoreferenced_allowed(), rasterio.open(path.absolute()) as dataset:
        names += dataset.files
        if dataset.driver == "GTI":
            names += _indexed(path)
    if path.suffix.lower() in (".vrt", ".gti"):
        names += _named_in_xml(path)
    return [file for name in names if (file := _local_file(name, folder))]


def _named_in_xml(path: Path) -> list[str]:
    """GDAL does not list a tile index, a subdataset's file, or the sources of a VRT of vectors."""
    try:
        elements = [each for each in ElementTree.parse(path).iter() if each.tag in _NAMING_TAGS and each.text]
    except (OSError, ElementTree.ParseError):
        return []
    names = [(each.text or "").strip() for each in elements]
    for element, name in zip(elements, names.copy(), strict=True):
        if (element.tag == "IndexDataset" or name.startswith("GTI:")) and (index := _local_file(name, path.parent)):
            names += _indexed(index)
    return names


def _indexed(index: Path) -> list[str]:
    """All the text of a tile index, since any field may be the one that has the tiles' paths."""
    texts = []
    with suppress(DataSourceError, DataLayerError):
        for layer, _ in pyogrio.list_layers(for_reading(index)):
            columns = pyogrio.raw.read(for_reading(index), layer=layer, read_geometry=False)[3]
            texts += [value for column in columns for value in column.tolist() if isinstance(value, str)]
    return texts


def _local_file(name: str, folder: Path) -> Path | None:
    """The file that a name leads to, as seen from `folder` or else from the working folder."""
    if wrapped := next(filter(None, (pattern.fullmatch(name) for pattern in _WRAPPED)), None):
        name = next(filter(None, wrapped.groups()), "")
    places = [place for start in (folder / name, Path(name)) for place in (start, *start.parents)]  # or its archive
    return next(filter(os.path.isfile, places), None)
