"""Deleting, splitting, merging and exporting a project's polygons. All geometry is on the map."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
import shapely.ops

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.vector.styles import Style
from orthoscribe.jobs.tables import ObjectTable
from orthoscribe.legend import Legend
from orthoscribe.project.areas.polygons.layer import Layer, pixel_side, polygons_in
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
    if kind == "delete":
        delete(journal, _of_first_class(touched, points[0]))
        return
    layer = Layer(journal)
    if kind == "split":
        pieces = split(crowns, path, pixel_side(grid) ** 2, hidden)
        layer.reshape({number: shapely.GeometryCollection(parts) for number, parts in pieces.items()})
    else:
        chosen = _of_first_class(touched, points[0])
        whole = merge(crowns, chosen, layer.is_thing)
        layer.remove(chosen)
        layer.add(whole, close_gaps=False)
    layer.record(f"{kind} crowns")


def _of_first_class(touched: dict[int, Area], start: np.ndarray) -> dict[int, Area]:
    first = min(touched.values(), key=lambda crown: crown.shape.distance(shapely.Point(start)), default=None)
    return {number: crown for number, crown in touched.items() if first and crown.class_value == first.class_value}


def delete(journal: Journal, touched: Collection[int]) -> None:
    """Delete the polygons with these numbers, in one action. Raise `UsageError` if there is none."""
    if not touched:
        raise UsageError("There is no polygon there.")
    layer = Layer(journal)
    layer.remove(touched, "deleted")
    layer.record("delete crowns")


def split(
    crowns: Areas, cut: shapely.Geometry, pixel_area: float, hidden: Collection[int] = ()
) -> dict[int, list[shapely.Geometry]]:
    """Return the pieces of each polygon that the line crosses from side to side. A sliver stays with its neighbour.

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
        raise UsageError("To split a polygon, drag right across it, from outside to outside and not along its edge.")
    return pieces


def _without_slivers(pieces: list[shapely.Geometry], least_area: float) -> list[shapely.Geometry]:
    while len(pieces) > 1 and shapely.area(pieces).min() < least_area:
        sliver = pieces.pop(int(shapely.area(pieces).argmin()))
        neighbour = int(shapely.length(shapely.intersection(sliver, pieces)).argmax())
        pieces[neighbour] |= sliver
    return pieces


def merge(crowns: Areas, touched: dict[int, Area], is_thing: Callable[[Area], bool]) -> Area:
    """Return the touched polygons, which have one class, as one. The gaps between them are closed, up to other things.

    A patch's outlying pieces stay as they are. The new confidence is the mean, weighted by area. Fewer than two
    polygons, or ones too far apart, raise `UsageError`.
    """
    if len(touched) < 2:
        raise UsageError("To merge polygons, drag from one into the other.")
    shapes = np.array([crown.shape for crown in touched.values()], object)
    width = np.sqrt(shapely.area(shapes).min())
    whole = shapely.union_all(shapes)
    pieces, owners = shapely.get_parts(shapes, return_index=True)
    for gap in width * np.array([0.1, 0.25, _WIDEST_GAP]):
        free = whole.buffer(gap).buffer(-gap) - whole - _others(crowns, touched, whole.buffer(gap), is_thing)
        between = [part for part in polygons_in(free) if shapely.dwithin(shapes, part, gap / 100).sum() > 1]
        closed = shapely.union_all([whole, *shapely.buffer(between, gap / 1e6)])
        for body in polygons_in(closed):
            joined = shapely.intersects(body, shapely.point_on_surface(pieces))
            if len(set(owners[joined])) == len(shapes):
                return _as_one(list(touched.values()), shapely.MultiPolygon([body, *pieces[~joined]]))
    raise UsageError("Those polygons are too far apart to be one.")


def _as_one(parts: list[Area], shape: shapely.Geometry) -> Area:
    found = [each for each in parts if each.confidence is not None]
    areas = [each.shape.area for each in found]
    confidence = round(float(np.average([each.confidence or 0 for each in found], weights=areas)), 2) if found else None
    name = next((each.name for each in parts if each.name), "")
    return Area(shape, "corrected" if found else "object", confidence, parts[0].class_value, name)


def _others(
    crowns: Areas, touched: dict[int, Area], around: shapely.Geometry, is_thing: Callable[[Area], bool]
) -> shapely.Geometry:
    near = crowns.near(around).items()
    return shapely.union_all([each.shape for number, each in near if number not in touched and is_thing(each)])


def export_crowns(
    crowns: Areas, legend: Legend, grid: Grid, path: Path, heights: Heights | None = None, *, overwrite: bool = False
) -> int:
    """Write the polygons with the fields that `segment --objects` gives and any names, and return their number."""
    polygons = list(crowns.values())
    shapes, owners = shapely.get_parts(np.array([each.shape for each in polygons], object), return_index=True)
    fields = {
        "class": np.array([legend.values.index(each.class_value) + 1 for each in polygons], int),
        "confidence": np.array([each.confidence for each in polygons], float),
    }
    if any(each.name for each in polygons):
        fields["name"] = np.array([each.name for each in polygons], object)
    fields = {name: values[owners] for name, values in fields.items()}
    tallest = {"height": heights.over(grid).tallest(shapes, grid)} if heights else {}
    table = ObjectTable(grid, shapes, fields | tallest).with_class_names(legend)
    table.write(path, overwrite=overwrite, style=Style.of_objects(legend))
    return len(shapes)
