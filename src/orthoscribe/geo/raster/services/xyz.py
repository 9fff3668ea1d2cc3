"""XYZ tiles: a pyramid in Web Mercator, which does not say how deep it is or how large its tiles are."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import PIL.Image

from orthoscribe.errors import ImageError, UsageError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.locations import Url
from orthoscribe.geo.raster.services.levels import LONGEST_SIDE, Level, ground_size, tile_server
from orthoscribe.geo.raster.services.requests import fetch

_MERCATOR = "EPSG:3857"
_HALF_WORLD = math.pi * 6378137  # metres
_USUAL_SIDE = 256
_DEEPEST = 22
_SOUGHT = 8  # zoom levels, from the wanted one upward


def levels(url: Url, places: np.ndarray, metres: float) -> list[Level]:
    """Return the zoom levels, the finest first, from the last that has a tile at one of (N, 2) places in degrees.

    None is sought that is far finer than `metres` a pixel.
    """
    template = _template(url)
    points = reprojection("EPSG:4326", _MERCATOR)(places)
    wanted = round(math.log2(ground_size(_grid(0, _USUAL_SIDE), points[0]) / metres))
    deepest = max(min(wanted, int(float(url.settings.get("max_zoom", _DEEPEST))), _DEEPEST), 0)
    for zoom in range(deepest, -1, -1)[:_SOUGHT]:
        for side in _tile_sides(url, template, zoom, points):
            zooms = [each for each in range(zoom, -1, -1) if side * 2**each <= LONGEST_SIDE]
            return [_level(url, template, each, side) for each in zooms]
    return []


def _template(url: Url) -> str:
    """The address with only {z}, {x} and {y} or {-y} left to fill in."""
    address = re.sub(r"\$?(?:\{|%7B)([\w:,-]+)(?:\}|%7D)", lambda name: f"{{{name[1].lower()}}}", url.whole, flags=re.I)
    # One of several equal hosts will do, and so will tiles of the plain size.
    address = re.sub(r"\{(?:switch:(\w+)[\w,]*|(\w)-\w)\}", r"\1\2", address)
    address = address.replace("{s}", "a").replace("{r}", "").replace("{zoom}", "{z}")
    if set(re.findall(r"\{[^{}]*\}|[{}]", address)) not in ({"{z}", "{x}", "{y}"}, {"{z}", "{x}", "{-y}"}):
        raise UsageError(
            f"The address of {url} must have {{z}}, {{x}} and {{y}} or {{-y}}, and nothing else in braces. "
            "For a WMTS, give the address of its capabilities."
        )
    return address


def _grid(zoom: int, side: int) -> Grid:
    pixels = side * 2**zoom
    size = 2 * _HALF_WORLD / pixels
    return Grid(pixels, pixels, (size, 0.0, -_HALF_WORLD, 0.0, -size, _HALF_WORLD), _MERCATOR)


def _level(url: Url, template: str, zoom: int, side: int) -> Level:
    address = template.replace("{z}", str(zoom)).replace("{-y}", "{y}")
    return Level(_grid(zoom, side), (side, side), tile_server(address, url.login), "{-y}" in template)


def _tile_sides(url: Url, template: str, zoom: int, points: np.ndarray) -> Iterator[int]:
    """Yield the width of each tile that there is at these points."""
    for col, row in dict.fromkeys(map(tuple, _grid(zoom, 1).to_pixels(points).astype(int).tolist())):
        request = template.format_map({"z": zoom, "x": col, "y": row, "-y": 2**zoom - 1 - row})
        if content := fetch(url, request, may_lack=True):
            side = None
            with suppress(OSError, PIL.Image.DecompressionBombError), PIL.Image.open(io.BytesIO(content)) as picture:
                side = picture.width
            if side is None:
                raise ImageError(f"{url} answers with something other than a picture. Check the address and its key.")
            yield side
