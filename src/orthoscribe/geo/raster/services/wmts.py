"""A Web Map Tile Service, whose capabilities say where its tiles lie and how to ask for them."""

import math
import re
from urllib.parse import quote, urljoin
from xml.etree.ElementTree import Element

import numpy as np
import pyproj

from orthoscribe.errors import ImageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Url, location_of
from orthoscribe.geo.raster.services.levels import LONGEST_SIDE, Level, chosen, tile_server
from orthoscribe.geo.raster.services.requests import capabilities
from orthoscribe.geo.raster.services.systems import best_system, is_northing_first, system_named

_STANDARD_PIXEL = 0.00028  # metres on a screen, by which a scale gives a resolution
_DEGREE = math.pi * 6378137 / 180  # metres, as the standard counts them


def levels(url: Url, place: np.ndarray) -> list[Level]:
    """Return the tile matrices of the layer, the finest first, in the set that best suits a place in degrees.

    GDAL's own WMTS driver does not say where tiles begin, and drops the keys of the address. The tiles go through the
    same WMS driver as they would there.
    """
    is_file = url.path.lower().endswith(".xml")
    root = capabilities(url, url.asking() if is_file else url.asking(SERVICE="WMTS", REQUEST="GetCapabilities"))
    layer = chosen(url, "LAYER", _by_identifier(root, "Contents/Layer"))
    links = {_text(link, "TileMatrixSet"): link for link in layer.iterfind("TileMatrixSetLink")}
    sets = {name: each for name, each in _by_identifier(root, "Contents/TileMatrixSet").items() if name in links}
    best = best_system([_text(each, "SupportedCRS") for each in sets.values()], place)
    if best and not url.parameters.get("tilematrixset"):
        matrices = next(each for each in sets.values() if _text(each, "SupportedCRS") == best)
    else:
        matrices = chosen(url, "TILEMATRIXSET", sets)
    name = _text(matrices, "Identifier")
    template, login = _template(url, root, layer, name)
    limits = {_text(each, "TileMatrix"): each for each in links[name].iterfind("*/TileMatrixLimits")}
    try:
        system = system_named(_text(matrices, "SupportedCRS"))
        found = [
            _level(matrix, system, tile_server(template.replace("{z}", quote(key, safe=":")), login), limits.get(key))
            for key, matrix in _by_identifier(matrices, "TileMatrix").items()
        ]
    except (ValueError, pyproj.exceptions.CRSError):
        raise ImageError(f"The tiles of {url} cannot be placed on a map. Try another TILEMATRIXSET.") from None
    return sorted((each for each in found if max(each.grid.size) <= LONGEST_SIDE), key=lambda each: each.grid.transform)


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _by_identifier(parent: Element, path: str) -> dict[str, Element]:
    return {_text(each, "Identifier"): each for each in parent.iterfind(path)}


def _template(url: Url, root: Element, layer: Element, matrix_set: str) -> tuple[str, str]:
    """Return the address of a tile, with {z}, {x} and {y}, and the login. Keys go to no host but the one given."""
    styles = sorted(layer.iterfind("Style"), key=lambda style: style.get("isDefault") != "true")
    formats = sorted(((each.text or "").strip() for each in layer.iterfind("Format")), key="image/png".__ne__)
    values = {
        "layer": _text(layer, "Identifier"),
        "style": url.parameters.get("style") or (_text(styles[0], "Identifier") if styles else "default"),
        "format": url.parameters.get("format") or next(iter(formats), "image/png"),
        "tilematrixset": matrix_set,
        "tilematrix": "{z}",
        "tilerow": "{y}",
        "tilecol": "{x}",
    }
    dimensions = {name.lower(): _text(each, "Default") for name, each in _by_identifier(layer, "Dimension").items()}
    resources = [each for each in layer.iterfind("ResourceURL") if each.get("resourceType") == "tile"]
    resource = min(resources, key=lambda each: each.get("format") != values["format"], default=None)
    if resource is None:
        values |= {name: value for name, value in dimensions.items() if name not in url.parameters}
        link = root.find("OperationsMetadata/Operation[@name='GetTile']//Get")
        stated = "" if link is None else next((value for name, value in link.items() if name.endswith("href")), "")
        # Behind a proxy, a server often states an address that only the proxy can reach.
        server = _beside(url, stated) if url.path.lower().endswith(".xml") else url
        upper = {name.upper(): value for name, value in values.items()}
        return server.asking(SERVICE="WMTS", REQUEST="GetTile", VERSION="1.0.0", **upper), server.login
    values |= {name: url.parameters.get(name, value) for name, value in dimensions.items()}
    filled = re.sub(
        r"\{(\w+)\}", lambda name: quote(values.get(name[1].lower(), ""), safe=":{}"), resource.get("template", "")
    )
    server = _beside(url, filled)
    return server.whole, server.login


def _beside(url: Url, stated: str) -> Url:
    """Return an address that the service states, with the keys of the given one if it is on the same host."""
    other = location_of(urljoin(url.scheme + url.host + url.path, stated))
    if not isinstance(other, Url):
        raise ImageError(f"{url} gives no web address for its tiles.")
    if re.sub(r":(80|443)$", "", other.host.lower()) != re.sub(r":(80|443)$", "", url.host.lower()):
        return other
    query = other.query + [pair for pair in url.own_query if pair.partition("=")[0].lower() not in other.parameters]
    login = quote(url.login, safe=":") + "@" if url.login else ""
    return Url(f"{url.scheme}{login}{url.host}{other.path}?{'&'.join(query)}")


def _level(matrix: Element, system: pyproj.CRS, server: str, limits: Element | None) -> Level:
    left, top = map(float, _text(matrix, "TopLeftCorner").split())
    if is_northing_first(system) and not (system.is_geographic and abs(left) > 90):  # some put longitude first anyway
        left, top = top, left
    unit = _DEGREE if system.is_geographic else system.axis_info[0].unit_conversion_factor
    size = float(f"{float(_text(matrix, 'ScaleDenominator')) * _STANDARD_PIXEL / unit:.13g}")
    width, height, cols, rows = (
        int(_text(matrix, name)) for name in ("TileWidth", "TileHeight", "MatrixWidth", "MatrixHeight")
    )
    if not (size > 0 and min(width, height, cols, rows) > 0):
        raise ValueError
    grid = Grid(width * cols, height * rows, (size, 0.0, left, 0.0, -size, top), system.to_wkt())
    if limits is None:
        return Level(grid, (width, height), server)
    across, down = (
        range(int(_text(limits, f"MinTile{axis}")), min(int(_text(limits, f"MaxTile{axis}")) + 1, count))
        for axis, count in (("Col", cols), ("Row", rows))
    )
    return Level(grid, (width, height), server, limits=(across, down))
