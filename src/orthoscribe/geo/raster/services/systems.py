"""Coordinate systems as services name them, and choosing among those on offer."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyproj

_OLD_MERCATORS = ("900913", "102100", "102113", "3785")
_CONSIDERED = 40  # some servers offer every system that there is


def system_named(name: str) -> pyproj.CRS:
    """Return the system of a name such as EPSG:25832, CRS:84 or an OGC URN. An unknown one raises `CRSError`."""
    if re.search(r"CRS:?84$", name, re.IGNORECASE):
        return pyproj.CRS("OGC:CRS84")
    if code := re.fullmatch(r".*EPSG.*?(\d+)", name.strip(), re.IGNORECASE):
        return pyproj.CRS.from_epsg(3857 if code[1] in _OLD_MERCATORS else code[1])
    return pyproj.CRS(name)


def is_northing_first(system: pyproj.CRS) -> bool:
    """Return whether the system's own order of axes is latitude or northing first."""
    return [axis.direction for axis in system.axis_info[:2]] == ["north", "east"]


def best_system(names: Sequence[str], place: np.ndarray) -> str | None:
    """Return the first projection that is meant for the region of a place in degrees, which is likely the imagery's.

    Failing that, it is Web Mercator, or else any. It is None if no name is known.
    """
    ranks = {}
    for name in (*names[:_CONSIDERED], *(each for each in names if each.endswith((":3857", ":4326")))):
        with suppress(pyproj.exceptions.CRSError):
            system = system_named(name)
            west, south, east, north = system.area_of_use.bounds if system.area_of_use else (-180, -90, 180, 90)
            is_local = east - west < 90 and west - 3 <= place[0] <= east + 3 and south <= place[1] <= north
            is_global = east - west >= 360
            ranks[name] = (not (is_local and system.is_projected), not is_global, not system.is_projected)
    return min(ranks, key=ranks.__getitem__, default=None)
