"""Correcting the crowns that a model found. All geometry is on the map."""

from collections.abc import Collection, Sequence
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
from orthoscribe.legend import Legend
from orthoscribe.project.storage.journal import Journal
from orthoscribe.project.storage.shapes import Area, Areas

_WIDEST_GAP = 0.5  # that merging closes, in widths of the crowns
# A piece with less of a crown's area, or with fewer pixels, is a sliver.
_LEAST_SHARE = 0.1
_LEAST_PIXELS = 10


def correct(
    journal: Journal,
    kind: Literal["delete", "split", "merge"],
    pixels: Sequence[tuple[float, float]],
    hidden: Collection[int] = (),
) -> None:
    """Delete, split or merge the crowns along a path of the image's pixels, in one action.

    Those whose class has a `hidden` value are left alone. Deleting and merging keep to the class that the path meets
    first, so that it may cross the lawn between two trees.
    """
    grid = journal.frame.grid
    crowns = journal.state.crowns
    points = grid.to_map(np.array(list(dict.fromkeys(pixels))))
    path = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
    touched = {number: crown for number, crown in crowns.near(path).items() if crown.class_value not in hidden}
    if kind == "split":
        crowns = split(crowns, path, shapely.Polygon(grid.outline).area / (grid.width * grid.height), hidden)
    elif kind == "delete":
        crowns = delete(crowns, _of_first_class(touched, points[0]))
    else:
        crowns = merge(crowns, _of_first_class(touched, points[0]))
    journal.record(f"{kind} crowns", crowns=crowns)


def _of_first_class(touched: dict[int, Area], start: np.ndarray) -> dict[int, Area]:
    first = min(touched.values(), key=lambda crown: crown.shape.distance(shapely.Point(start)), default=None)
    return {number: crown for number, crown in touched.items() if first and crown.class_value == first.class_value}


def delete(crowns: Areas, touched: dict[int, Area]) -> Areas:
    """Return the crowns without those that are touched. Raise `UsageError` if none is."""
    if not touched:
        raise UsageError("There is no crown there.")
    return crowns.changed(dict.fromkeys(touched))


def split(crowns: Areas, cut: shapely.Geometry, pixel_area: float, hidden: Collection[int] = ()) -> Areas:
    """Split each crown that the line crosses from side to side. A sliver stays with the piece that it borders.

    A sliver is judged against the crown or the median crown, whichever is smaller, so that one tree can be cut from a
    whole wood. `pixel_area` is in the map's units. Crowns whose class has a `hidden` value are left alone.
    """
    crossed = crowns.near(cut) if cut.length else {}
    touched = {number: crown for number, crown in crossed.items() if crown.class_value not in hidden}
    pieces = {}
    median_area = np.median(shapely.area([crown.shape for crown in crowns.values()])) if touched else 0
    for number, crown in touched.items():
        least = max(_LEAST_SHARE * min(crown.shape.area, median_area), _LEAST_PIXELS * pixel_area)
        parts = _without_slivers(list(shapely.ops.split(crown.shape, cut).geoms), least)
        if len(parts) > 1:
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


def merge(crowns: Areas, touched: dict[int, Area]) -> Areas:
    """Return the crowns with the touched ones, which have one class, made one, and the gaps between those closed.

    The new confidence is their mean, weighted by area. Fewer than two, or crowns too far apart, raise `UsageError`.
    """
    if len(touched) < 2:
        raise UsageError("To merge crowns, drag from one into the other.")
    shapes = np.array([crown.shape for crown in touched.values()], object)
    width = np.sqrt(shapely.area(shapes).min())
    whole = shapely.union_all(shapes)
    for gap in width * np.array([0.1, 0.25, _WIDEST_GAP]):
        closed = whole | (whole.buffer(gap).buffer(-gap) - _others(crowns, touched, whole, gap))
        body = max(shapely.get_parts(closed), key=shapely.area)
        if all(body.intersects(shape.point_on_surface()) for shape in shapes):
            confidence = np.average(
                [crown.confidence or 0.0 for crown in touched.values()], weights=shapely.area(shapes)
            )
            merged = replace(touched[min(touched)], shape=body, confidence=round(confidence, 2))
            return crowns.changed({**dict.fromkeys(touched), min(touched): merged})
    raise UsageError("Those crowns are too far apart to be one.")


def _others(crowns: Areas, touched: dict[int, Area], whole: shapely.Geometry, gap: float) -> shapely.Geometry:
    return shapely.union_all([crown.shape for n, crown in crowns.near(whole, gap).items() if n not in touched])


def export_crowns(crowns: Areas, legend: Legend, grid: Grid, path: Path, heights: Heights | None = None) -> None:
    """Write the crowns to a new vector file, with the fields that `segment --objects` gives."""
    shapes = np.array([crown.shape for crown in crowns.values()], object)
    confidences = np.array([crown.confidence for crown in crowns.values()], float)
    tallest = {"height": heights.over(grid).tallest(shapes, grid)} if heights else {}
    numbers = np.array([legend.values.index(crown.class_value) + 1 for crown in crowns.values()], int)
    table = ObjectTable(grid, shapes, {"confidence": confidences, "class": numbers, **tallest})
    table.with_class_names(legend).write(path, overwrite=False)
