"""The files that a dataset is read from: its sidecars, a Shapefile's parts, and the members of a virtual mosaic."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import rasterio
from rasterio.errors import RasterioError

from orthoscribe.files import with_sidecars
from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.geo.raster.mosaics.members import local_file, names_in_xml, texts_in_index
from orthoscribe.geo.vector.formats import FORMATS


def referred_files(paths: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Give each of these files, and every local file that it refers to at any depth, with the one that led to it.

    A file that is absent, damaged or of an unknown format refers to nothing.
    """
    waiting = [(path, path) for path in paths]
    seen: set[str] = set()
    for path, origin in waiting:  # which grows
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            yield path, origin
            waiting += [(each, origin) for each in _referred_by(path)]


def _referred_by(path: Path) -> list[Path]:
    if path.suffix.lower() == ".shp":
        endings = FORMATS[".shp"].sidecars
        return with_sidecars(path, [*endings, *map(str.upper, endings)])
    names = []
    folder = Path(os.path.realpath(path)).parent
    with suppress(RasterioError, UnicodeError), ungeoreferenced_allowed(), rasterio.open(path.absolute()) as dataset:
        names += dataset.files
        if dataset.driver == "GTI":
            names += texts_in_index(path)
    if path.suffix.lower() in (".vrt", ".gti"):
        names += names_in_xml(path)
    return [file for name in names if (file := local_file(name, folder))]
