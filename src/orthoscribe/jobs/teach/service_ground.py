"""The part of a web service that is taught on."""

from os import PathLike
from pathlib import Path
from typing import Any

import shapely

from orthoscribe.geo.area import Area
from orthoscribe.geo.locations import Url, location_of
from orthoscribe.geo.raster.services.service import bounded
from orthoscribe.geo.vector.reading import VECTOR_SUFFIXES, read_features
from orthoscribe.jobs.roads.options import SERVICE_RESOLUTION
from orthoscribe.jobs.teach.options import TeachOptions

_MARGIN = 2e-4  # degrees around the labels, which is some 20 m


def on_labelled_ground(images: Any, labels: Any, options: TeachOptions, *, lines: bool) -> Any:
    """Return `images`, but for the address of a service, its imagery of the labelled ground.

    That is the bbox of the address, or else the box around the plots, or else around the labels of one vector file.
    """
    if not (isinstance(images, str) and isinstance(url := location_of(images), Url) and url.service):
        return images
    features = ground = None
    if "bbox" in url.settings:
        pass
    elif options.area:
        features = read_features(Path(options.area), [], "polygon", layer=options.area_layer, option="--area-layer")
    elif isinstance(labels, str | PathLike) and Path(labels).suffix.lower() in VECTOR_SUFFIXES:
        features = read_features(Path(labels), [], "line" if lines else "polygon", layer=options.layer)
    if features and features.crs and len(features.shapes):
        box = Area(shapely.box(*shapely.total_bounds(features.shapes)), features.crs).on_map("EPSG:4326")
        ground = Area(box.buffer(_MARGIN, join_style="mitre"), "EPSG:4326")
    return bounded(url, ground, SERVICE_RESOLUTION if lines else None, overviews=False)
