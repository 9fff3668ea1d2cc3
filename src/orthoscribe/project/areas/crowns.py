"""Correcting the crowns that a model found. All geometry is on the map."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
import shapely.ops

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import Area, Areas

_WIDEST_GAP = 0.5  # that merging closes, in widths of the crowns
_LEAST_SHARE, _LEAST_PIXELS = 0.1, 10  # a piece with less of a crown's area, or fewer pixels, is a sliver


def correct(journal: Journal, kind: Literal["delete", "split", "merge"], pixels: Sequence[tuple[float, float]]) -> None:
    """Delete, split or merge the crowns along a path of the image's pixels, in one action."""
    grid, crowns = journal.frame.grid, journal.state.crowns
    points = grid.to_map(np.array(list(dict.fromkeys(pixels))))
    path = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
    if kind == "split":
        crowns = split(crowns, path, shapely.Polygon(grid.outline).area / (grid.width * grid.height))
    else:
        crowns = without(crowns, path) if kind == "delete" else merged(crowns, path)
    journal.record(f"{kind} crowns", crowns=crowns)


def without(crowns: Areas, path: shapely.Geometry) -> Areas:
    """Without those that a point or a line touches."""
    if not (touched := crowns.near(path)):
        raise UsageError("There is no crown there.")
    return crowns.changed(dict.fromkeys(touched))


def split(crowns: Areas, cut: shapely.Geometry, pixel_area: float) -> Areas:
    """Split each crown that the line crosses from side to side. A sliver stays with the piece that it borders.

    A sliver is judged against the crown or the median crown, whichever is smaller, so that one tree can be cut from a
    whole wood. `pixel_area` is in the map's units.
    """
    touched, pieces = crowns.near(cut) if cut.length else {}, {}
    usual = np.median(shapely.area([crown.shape for crown in crowns.values()])) if touched else 0
    for number, crown in touched.items():
        least = max(_LEAST_SHARE * min(crown.shape.area, usual), _LEAST_PIXELS * pixel_area)
        if len(parts := _without_slivers(list(shapely.ops.split(crown.shape, cut).geoms), least)) > 1:
            pieces[number] = parts
    if not pieces:
        raise UsageError("To split a crown, drag right across it, from outside to outside and not along its edge.")
    new = [replace(crowns[number], shape=part) for number, parts in pieces.items() for part in parts]
    return crowns.changed({**dict.fromkeys(pieces), **dict(enumerate(new, crowns.next_number))})


def _without_slivers(pieces: list[shapely.Geometry], least_area: float) -> list[shapely.Geometry]:
    while len(pieces) > 1 and shapely.area(pieces).min() < least_area:
        sliver = pieces.pop(int(shapely.area(pieces).argmin()))
        neighbour = int(shapely.length(shapely.intersection(sliver, pieces)).argmax())
        pieces[neighbour] |= sliver
    return pieces


def merged(crowns: Areas, path: shapely.Geometry) -> Areas:
    """All that the line touches as one, with the gaps between them closed."""
    touched = crowns.near(path)
    if len(touched) < 2:
        raise UsageError("To merge crowns, drag from one into the other.")
    shapes = np.array([crown.shape for crown in touched.values()], object)
    width, whole = np.sqrt(shapely.area(shapes).min()), shapely.union_all(shapes)
    for gap in width * np.array([0.1, 0.25, _WIDEST_GAP]):
        closed = whole | (whole.buffer(gap).buffer(-gap) - _others(crowns, touched, whole, gap))
        body = max(shapely.get_parts(closed), key=shapely.area)
        if all(body.intersects(shape.point_on_surface()) for shape in shapes):
            confidence = np.average(
                [crown.confidence or 0.0 for crown in touched.values()], weights=shapely.area(shapes)
            )
            return crowns.changed({**dict.fromkeys(touched), min(touched): Area(body, "crown", round(confidence, 2))})
    raise UsageError("Those crowns are too far apart to be one.")


def _others(crowns: Areas, touched: dict[int, Area], whole: shapely.Geometry, gap: float) -> shapely.Geometry:
    return shapely.union_all([crown.shape for n, crown in crowns.near(whole, gap).items() if n not in touched])


def export_crowns(crowns: Areas, grid: Grid, path: Path, heights: Heights | None = None) -> None:
    """With the fields that `segment --objects` gives."""
    shapes = np.array([crown.shape for crown in crowns.values()], object)
    confidences = np.array([crown.confidence for crown in crowns.values()], float)
    tallest = {"height": heights.over(grid).tallest(shapes, grid)} if heights else {}
    ObjectTable(grid, shapes, {"confidence": confidences, **tallest}).write(path, overwrite=False)
