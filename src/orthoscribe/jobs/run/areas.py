"""The polygons that a job is limited to, and the part of a web service that they choose."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import shapely

from orthoscribe.errors import UsageError, VectorError
from orthoscribe.geo.area import Area
from orthoscribe.geo.footprints import require_georeferencing
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.services.service import within_box_of
from orthoscribe.geo.vector.reading import read_features


def area_in(path: str | PathLike[str], layer: str | None, grids: Sequence[Grid] = ()) -> Area:
    """Read all the polygons of a file as one area. It raises `VectorError` if there are none, or they miss `grids`."""
    require_georeferencing(grids, UsageError(f"{path} can limit several images only if all are georeferenced."))
    features = read_features(Path(path), grids, "polygon", layer=layer, option="--area-layer")
    if not len(features.shapes):
        raise VectorError(f"{path} holds no polygons, so there is no area to work on.")
    return Area(shapely.union_all(features.shapes), features.crs)


def around_area(image: Location, path: str | PathLike[str] | None, layer: str | None) -> Location:
    """Return a service's address with the box around a file's polygons as its bbox. With no file, nothing changes."""
    if path is None:
        return image
    if not (isinstance(image, Url) and image.service):
        raise UsageError(f"An area is only needed to open a web service, and {image} is none. Leave out --area.")
    return within_box_of(image, area_in(path, layer))
