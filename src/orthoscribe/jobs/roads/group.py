"""The roads of one image or mosaic, put together from its tasks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from orthoscribe.geo.places import Location
from orthoscribe.geo.raster.mosaics.overlaps import CoveredGround
from orthoscribe.geo.vector.reading import Features
from orthoscribe.jobs.roads.tasks import RoadTasks
from orthoscribe.jobs.run.batch import ImageGroup
from orthoscribe.jobs.run.checkpoints import WorkFolder
from orthoscribe.jobs.run.workers import Workers
from orthoscribe.jobs.tables import LineTable
from orthoscribe.trace.coverage import Coverage
from orthoscribe.trace.network import assembly, comparison, graph
from orthoscribe.trace.network.block import NetworkSettings

_SIMPLIFIED = 0.2  # cells
_SHORTEST_PART = 4  # cells, of a road that is cut where another group's ground begins
_NEIGHBOURHOOD = 384  # cells a side, of the ground whose roads are measured together


@dataclass(frozen=True)
class RoadOrder:
    work: WorkFolder
    pixel_size: float | None
    mapped: Features | None
    tolerance: float
    clipped: dict[Location, Path]  # where each file's own roads go


def group_roads(order: RoadOrder, group: ImageGroup, workers: Workers) -> tuple[LineTable, LineTable]:
    """The new roads, and the flagged stretches of the mapped ones, on the ground that no earlier group shows."""
    finding = RoadTasks(order.work, order.pixel_size, group)
    plane, view, frame = finding.plane, finding.view, finding.plane.frame
    with plane.image:
        corners = assembly.block_corners(plane, view, finding.boxes)
        list(workers.given(0.8).map(RoadTasks.keep_block, finding, corners))
        blocks = map(finding.block, corners)  # not held before, while the workers need the memory
        network = assembly.assembled(blocks, np.array([[0, 0], plane.size / view.cell]), view, NetworkSettings())
        flags, ids = [], np.empty(0, int)
        if order.mapped is not None:
            reach = max(order.tolerance / (plane.metres_per_pixel or 1.0), 0.5)
            lines, ids = order.mapped.in_pixels(frame, margin=4 * reach)
            flags = comparison.flags(network, lines, reach, Coverage(plane))
            network = comparison.unmapped(network, lines, reach)
        near, widths = _neighbours(network, _NEIGHBOURHOOD * view.cell), np.empty(len(network))
        measured = workers.given(0.2).map(RoadTasks.widths, finding, [network[each] for each in near])
        for each, values in zip(near, measured, strict=True):
            widths[each] = values

    def table(lines: list[shapely.LineString] | np.ndarray, fields: dict[str, np.ndarray]) -> LineTable:
        paths = graph.simplified(lines, _SIMPLIFIED * view.cell)
        return LineTable.of(frame.grid, [frame.to_map(points) for points in paths], fields)

    size = frame.pixel_size()
    roads = table(network, {"width": widths * size, "confidence": graph.confidences(network).round(2)})
    for file in group.files if order.clipped else ():
        roads.clipped(file.grid).write(order.clipped[file.place], overwrite=True)
    flag_fields = {
        "feature": ids[[flag.line for flag in flags]],
        "status": np.array([flag.status for flag in flags], object),
        "offset": np.array([flag.offset * size for flag in flags]),
    }
    flagged, claims = table([shapely.LineString(flag.points) for flag in flags], flag_fields), group.claims_of_others()
    cell = float(np.linalg.norm(frame.to_map([view.cell, 0]) - frame.to_map([0, 0])))
    return _unclaimed(roads, claims, cell), _unclaimed(flagged, claims, cell)


def _unclaimed(table: LineTable, claims: CoveredGround, cell: float) -> LineTable:
    """Cut away the stretches that lie on claimed ground. `cell` is the side of one on the map."""
    if not claims.files or not len(table.shapes):
        return table
    points, owners = shapely.get_coordinates(shapely.segmentize(table.shapes, cell), return_index=True)
    free, starts = ~claims.at(points, table.grid.crs), np.flatnonzero(np.diff(owners)) + 1
    parts, origins = [], []
    for number, (line, own) in enumerate(zip(np.split(points, starts), np.split(free, starts), strict=True)):
        if own.all():
            pieces = [table.shapes[number]]
        else:
            runs = [line[run] for (run,) in ndimage.find_objects(ndimage.label(own)[0])]
            pieces = [shapely.LineString(run).simplify(cell / 1000) for run in runs if len(run) > _SHORTEST_PART]
        parts += pieces
        origins += [number] * len(pieces)
    return replace(table.only(np.array(origins, int)), shapes=np.array(parts, object))


def _neighbours(roads: np.ndarray, side: float) -> list[np.ndarray]:
    """The indices of the roads in each square, so that a worker reads each part of the image once."""
    squares = shapely.bounds(roads).reshape(-1, 2, 2).mean(axis=1) // side @ [1, 2**20]
    order = np.argsort(squares, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(squares[order])) + 1)
