"""OSM XML, as JOSM and routing engines read it."""

import shutil
import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import TextIO

import numpy as np

from orthoscribe.geo.vector.lines.nodes import node_table
from orthoscribe.geo.vector.lines.records import LineRecord, xml_text

# OpenStreetMap's own limits
_DECIMALS, _MOST_NODES, _LONGEST_TEXT = 7, 2000, 255
_NO_TAGS = {"class", "length_m", "width_m", "confidence", "from", "to", "change"}
_MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_HIGHWAYS = {
    *_MAIN_ROADS,
    *(f"{kind}_link" for kind in _MAIN_ROADS),
    *("unclassified", "residential", "living_street", "service", "pedestrian", "track", "busway", "raceway", "road"),
    *("footway", "bridleway", "steps", "path", "cycleway", "construction"),
}


def write_osm(file: TextIO, lines: Iterable[LineRecord]) -> None:
    """Write lines in longitude and latitude as ways. Where they have a vertex in common, they share a node.

    The ids are negative, which marks objects as new, and JOSM is told to warn before it uploads them.
    """
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<osm version="0.6" generator="orthoscribe" upload="false">\n')
    way_ids = count(1)
    # All nodes must come before the first way, so the ways wait on the output's disk.
    with node_table() as nodes, tempfile.TemporaryFile("w+", encoding="utf-8", dir=Path(file.name).parent) as ways:
        for line in lines:
            ids = nodes.add(line.points.round(_DECIMALS))
            ids = ids[np.diff(ids, prepend=0) != 0].tolist()
            tags = "".join(f'  <tag k="{_short(key)}" v="{_short(value)}"/>\n' for key, value in _tags(line).items())
            for start in range(0, len(ids) - 1, _MOST_NODES - 1):
                members = "".join(f'  <nd ref="-{node}"/>\n' for node in ids[start : start + _MOST_NODES])
                ways.write(f' <way id="-{next(way_ids)}">\n{members}{tags} </way>\n')
        for batch in nodes.batches():
            for node, (x, y) in zip(batch.ids.tolist(), batch.points.tolist(), strict=True):
                file.write(f' <node id="-{node}" lat="{y:.{_DECIMALS}f}" lon="{x:.{_DECIMALS}f}"/>\n')
        ways.seek(0)
        shutil.copyfileobj(ways, file)
    file.write("</osm>\n")


def _tags(line: LineRecord) -> dict[str, object]:
    """A class that OpenStreetMap does not know becomes a note, on a road of unknown kind."""
    tags: dict[str, object] = {"highway": "road"}
    if "highway" not in line.fields and (kind := line.fields.get("class")):
        spelt = str(kind).strip().lower().replace(" ", "_")
        tags |= {"highway": spelt} if spelt in _HIGHWAYS else {"note": kind}
    if width := line.fields.get("width_m"):
        tags["est_width"] = width
    return tags | {name: value for name, value in line.fields.items() if name not in _NO_TAGS}


def _short(value: object) -> str:
    return xml_text(str(value)[:_LONGEST_TEXT])
