"""A Web Map Service, which draws any box at any size. Its levels and their tiles are of our choosing."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pyproj

from orthoscribe.errors import ImageError, UsageError
from orthoscribe.geo.area import Area
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.locations import Url
from orthoscribe.geo.raster.services.levels import Level, choice_error, chosen, xml
from orthoscribe.geo.raster.services.requests import capabilities
from orthoscribe.geo.raster.services.systems import best_system, is_northing_first, system_named

_TILE = 512
_LEVELS = 12
_TRUE_SCALE = 0.02  # within which a projection's unit counts as true on the ground
_FORMATS = ("image/png", "image/png32", "image/png24", "image/jpeg", "image/tiff")  # without loss first


class _Offer(NamedTuple):
    version: str
    layers: str
    systems: list[str]  # the likeliest to be the imagery's own come first
    format: str


def levels(url: Url, area: Area, place: np.ndarray, metres: float) -> list[Level]:
    """Return levels that cover an area: one with pixels of `metres` at a place in degrees, and ever coarser ones."""
    offer = _offer(url)
    if not (name := best_system(offer.systems, place)):
        raise UsageError(f"{url} is in no coordinate system that is known here. Give one with CRS=EPSG:NUMBER.")
    system = system_named(name)
    crs, is_new = system.to_wkt(), offer.version >= "1.3"
    request = xml(
        ServerUrl=url.asking(),
        Version=offer.version,
        Layers=quote(offer.layers, safe=":,"),
        Styles=quote(url.parameters.get("styles", ""), safe=":,"),
        ImageFormat=quote(offer.format),
        Transparent="FALSE" if offer.format.endswith("/jpeg") else "TRUE",
        BBoxOrder="yxYX" if is_new and is_northing_first(system) else "xyXY",
        **{"CRS" if is_new else "SRS": name},
    )
    server = f'<Service name="WMS">{request}</Service>{xml(UserPwd=url.login)}'
    bounds = np.reshape(area.on_map(crs).bounds, (2, 2))
    if not np.isfinite(bounds).all():
        return []
    size = _pixel_size(system, place, metres)
    return [Level(_grid_around(bounds, size * 2**k, crs), (_TILE, _TILE), server) for k in range(_LEVELS)]


def _offer(url: Url) -> _Offer:
    given = url.parameters
    system = given.get("crs") or given.get("srs")
    version = given.get("version") or ("1.1.1" if "srs" in given else "1.3.0")
    if system and given.get("layers"):  # which is all that is needed
        return _Offer(version, given["layers"], [system], given.get("format") or _FORMATS[0])
    root = capabilities(url, url.asking(SERVICE="WMS", REQUEST="GetCapabilities", VERSION=version))
    named = {name: (layer, systems) for name, layer, systems in _layers(root.find("Capability"), [])}
    if names := given.get("layers"):
        if not named.keys() >= set(names.split(",")):
            raise choice_error(url, "LAYERS", list(named))
    else:  # a group of one layer leaves no choice
        names = chosen(url, "LAYERS", {name: name for name, (layer, _) in named.items() if layer.find("Layer") is None})
    formats = [(each.text or "").strip() for each in root.iterfind("Capability/Request/GetMap/Format")]
    usable = next((each for each in _FORMATS if each in formats), _FORMATS[0])
    systems = [system] if system else named[names.split(",")[0]][1]
    return _Offer(root.get("version", version), names, systems, given.get("format") or usable)


def _layers(
    parent: ElementTree.Element | None, inherited: list[str]
) -> Iterator[tuple[str, ElementTree.Element, list[str]]]:
    """Yield each layer that has a name, with its coordinate systems."""
    for layer in [] if parent is None else parent.iterfind("Layer"):
        boxed = [box.get("CRS") or box.get("SRS") or "" for box in layer.iterfind("BoundingBox")]
        own = [name for each in layer if each.tag in ("CRS", "SRS") for name in (each.text or "").split()]
        offered = {*own, *inherited}
        systems = list(dict.fromkeys(name for name in (*boxed, *own, *inherited) if name in offered))
        if name := (layer.findtext("Name") or "").strip():
            yield name, layer, systems
        yield from _layers(layer, systems)


def _pixel_size(system: pyproj.CRS, place: np.ndarray, metres: float) -> np.ndarray:
    """The width and height on the map. They are round where they can be, so that pixels fall on the imagery's own."""
    crs = system.to_wkt()
    (x, y), unit = reprojection("EPSG:4326", crs)(place[None])[0], system.axis_info[0].unit_conversion_factor
    step = 1e-5 if system.is_geographic else 1.0
    scales = np.divide(Grid(1, 1, (step, 0.0, x, 0.0, -step, y), crs).pixel_size(), step)
    if not (np.isfinite(scales).all() and scales.min() > 0):
        raise ImageError(f"The area has no place in {system.name}. Give another system with CRS=EPSG:NUMBER.")
    if np.abs(scales / unit - 1).max() < _TRUE_SCALE:
        scales[:] = unit
    elif np.ptp(scales) < _TRUE_SCALE * scales[0]:
        scales[:] = scales.mean()
    return np.array([float(f"{size:.4g}") for size in metres / scales])


def _grid_around(bounds: np.ndarray, size: np.ndarray, crs: str) -> Grid:
    """Its tiles lie at multiples of their size, so that other areas find them in the cache."""
    low, high = np.floor(bounds[0] / size / _TILE), np.ceil(bounds[1] / size / _TILE)
    (across, down), (width, height) = size.tolist(), ((high - low) * _TILE).astype(int).tolist()
    return Grid(
        width, height, (across, 0.0, float(low[0]) * _TILE * across, 0.0, -down, float(high[1]) * _TILE * down), crs
    )
