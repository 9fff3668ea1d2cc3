"""Correcting the crowns that a model found. All geometry is on the map."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
import shapely.ops

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.heights import Heights
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.project.areas import Area, Areas

_WIDEST_GAP = 0.5  # that merging closes, in widths of the crowns


def without(crowns: Areas, path: shapely.Geometry) -> Areas:
    """Without those that a point or a line touches."""
    if not (touched := crowns.near(path)):
        raise UsageError("There is no crown there.")
    return crowns.changed(dict.fromkeys(touched))


def split(crowns: Areas, cut: shapely.Geometry) -> Areas:
    """Each crown that the line crosses from side to side."""
    touched = crowns.near(cut) if cut.length else {}
    pieces = {n: parts for n, crown in touched.items() if len(parts := shapely.ops.split(crown.shape, cut).geoms) > 1}
    if not pieces:
        raise UsageError("To split a crown, drag right across it, from outside to outside.")
    new = [replace(crowns[number], shape=part) for number, parts in pieces.items() for part in parts]
    return crowns.changed({**dict.fromkeys(pieces), **dict(enumerate(new, crowns.next_number))})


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
