"""The page of a report by zone: a map for each class, and the table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.grid import local_metres, reprojection
from orthoscribe.jobs.assess.zone_figures import ZoneResult
from orthoscribe.jobs.assess.zones import Zones
from orthoscribe.jobs.pages import rendered
from orthoscribe.legend import Legend, MapClass

_MAP_SIDE = 1000
_GREENS = ("#f2f7d9", "#c8e3a4", "#8cc47f", "#479a5b", "#14613c")  # they differ in lightness, for any colour vision
_STEPS = (1, 2, 4, 5, 8, 10, 15, 20)  # percentage points that one shade may stand for


class _ClassMap(NamedTuple):
    """How the zones are shaded by their shares of one class."""

    name: str
    colour: str
    shades: Sequence[str]  # from light to dark
    step: int  # percentage points for each shade


def zone_page(zones: Zones, results: Sequence[ZoneResult], legend: Legend, unit: str, notes: Sequence[str]) -> str:
    """Return the page as HTML. `results` has each zone's figures, then those outside them all, and the whole's."""
    *of_zones, outside, whole = results
    maps = []
    for each in legend.classes:
        top = max(zone.class_shares[each.name] or 0 for zone in of_zones)
        step = next((step for step in _STEPS if step * len(_GREENS) >= 100 * top), _STEPS[-1])
        maps.append(_ClassMap(each.name, each.colour, _shades(each) if legend.several else _GREENS, step))
    outlines, size = _svg_outlines(zones)
    return rendered(
        "zones.html",
        zones=of_zones,
        outside=outside,
        whole=whole,
        several=legend.several,
        maps=maps,
        outlines=outlines,
        size=size,
        unit=unit,
        notes=notes,
    )


def _shades(of: MapClass) -> list[str]:
    """Return five shades that lead from near white, through the class's colour, to a dark one."""
    colour = np.array(of.rgb)
    shades = [255 + (colour - 255) * strength for strength in (0.12, 0.4, 0.7, 1)] + [0.6 * colour]
    return ["#" + bytes(np.rint(shade).astype(np.uint8)).hex() for shade in shades]


def _svg_outlines(zones: Zones) -> tuple[list[tuple[str, float, float, float]], np.ndarray]:
    """Return each zone's SVG path with the x, y and radius of the room for its name, and the size of the map."""
    shapes = zones.shapes
    if zones.crs:
        middle = shapely.total_bounds(shapes).reshape(2, 2).mean(axis=0)
        to_ground = reprojection(zones.crs, local_metres(zones.crs, middle))
        shapes = shapely.transform(shapes, lambda points: to_ground(points) * (1, -1))
    low, high = shapely.total_bounds(shapes).reshape(2, 2)
    scale = _MAP_SIDE / (high - low).max()
    outlines = []
    for shape in shapely.simplify(shapely.transform(shapes, lambda points: (points - low) * scale), 0.3):
        rings = [shapely.get_coordinates(ring).ravel() for ring in shapely.get_rings(shapely.get_parts(shape))]
        path = "".join("M" + " ".join(f"{value:.1f}" for value in ring) + "Z" for ring in rings)
        radius = shapely.maximum_inscribed_circle(shape, 1.0)
        x, y = radius.coords[0]
        outlines.append((path, x, y, radius.length))
    return outlines, (high - low) * scale
