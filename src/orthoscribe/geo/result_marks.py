"""How the files that `segment` and `roads` wrote to a folder are told from the user's own, and from copies."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import pyogrio
import rasterio
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.errors import RasterioError

from orthoscribe.errors import ImageError, OutputError
from orthoscribe.geo.raster.datasets import open_dataset, ungeoreferenced_allowed
from orthoscribe.geo.vector.formats import layer_name
from orthoscribe.geo.vector.paths import for_reading

_NAME_TAG = "ORTHOSCRIBE_NAME"
_MASKS_TAG = "ORTHOSCRIBE_MASKS"
_DESCRIPTION = "Found by orthoscribe in a folder of images"


def mark(path: Path, masks: int) -> None:
    """Record in a GeoTIFF that it is, under its present name, a part of a result with so many masks."""
    with (
        suppress(RasterioError),
        ungeoreferenced_allowed(),
        rasterio.open(path.absolute(), "r+", georef_sources="NONE") as dataset,
    ):
        dataset.update_tags(**{_NAME_TAG: path.name, _MASKS_TAG: masks})
    if marked_masks(path) != masks:  # GDAL does not report a full disk when it closes a file
        raise OutputError(f"{path} could not be written. Check that its disk has room.")


def marked_masks(path: Path) -> int | None:
    """Return the number that `mark` recorded. It is None for any other file, and for one that was renamed."""
    with suppress(ImageError, ValueError), open_dataset(path, placed=False) as dataset:
        tags = dataset.tags()
        if tags.get(_NAME_TAG) == path.name.lstrip():  # as GDAL reads it back
            return int(tags.get(_MASKS_TAG, ""))
    return None


def mark_layer(path: Path) -> None:
    """Describe the layers of a GeoPackage as a part of a folder's result."""
    try:
        with closing(sqlite3.connect(path)) as package, package:
            package.execute("UPDATE gpkg_contents SET description = ? WHERE data_type = 'features'", [_DESCRIPTION])
    except sqlite3.Error as error:
        raise OutputError(f"{path} could not be written: {error}") from error


def has_layer(path: Path, fields: Sequence[str], *, marked: bool) -> bool:
    """Tell whether a GeoPackage has a layer of its own name, with a field that begins with each of these words.

    If it must be `marked`, that is by `mark_layer`.
    """
    with suppress(DataSourceError, DataLayerError):
        layer = pyogrio.read_info(for_reading(path), layer=layer_name(path.stem, path))
        has_fields = all(any(name.startswith(word) for name in layer["fields"]) for word in fields)
        return has_fields and (not marked or (layer["layer_metadata"] or {}).get("DESCRIPTION") == _DESCRIPTION)
    return False
