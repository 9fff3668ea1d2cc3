"""The roads of one image or mosaic, put together from its tasks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from orthoscribe.geo.locations import Location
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

_SIMPLIFY_TOLERANCE = 0.2  # cells
_SHORTEST_PART = 4  # cells, of a road that is cut where another group's ground begins
_NEIGHBOURHOOD = 384  # cells a side, of the ground whose roads are measured together


@dataclass(frozen=True)
class RoadPlan:
    """All that a worker needs to know of a job that finds roads. It is pickled, and holds no open file."""

    work: WorkFolder
    pixel_size: float | None  # in metres
    existing: Features | None
    tolerance: float  # in metres
    drafts: dict[Location, Path]  # where each file's own roads go; empty unless the source is a folder


def group_roads(plan: RoadPlan, group: ImageGroup, workers: Workers) -> tuple[LineTable, LineTable]:
    """Return the new roads, and the flagged stretches of the existing ones, where no earlier group shows the ground.

    Both are on the group's map. It also writes each file's own roads to its draft.
    """
    tasks = RoadTasks(plan.work, plan.pixel_size, group)
    plane, view, frame = tasks.plane, tasks.view, tasks.plane.frame
    with plane.image:
        corners = assembly.block_corners(plane, view, tasks.boxes)
        list(workers.with_share(0.8).map(RoadTasks.store_block, tasks, corners))
        blocks = map(tasks.block, corners)  # not held before, while the workers need the memory
        network = assembly.assemble_network(blocks, np.array([[0, 0], plane.size / view.cell]), view, NetworkSettings())
        flags, ids = [], np.empty(0, int)
        if plan.existing is not None:
            reach = max(plan.tolerance / (plane.metres_per_pixel or 1.0), 0.5)
            lines, ids = plan.existing.in_pixels(frame, margin=4 * reach)
            flags = comparison.flag_stretches(network, lines, reach, Coverage(plane))
            network = comparison.unmapped_roads(network, lines, reach)
        neighbourhoods = _neighbours(network, _NEIGHBOURHOOD * view.cell)
        widths = np.empty(len(network))
        measured = workers.with_share(0.2).map(
            RoadTasks.widths, tasks, [network[indices] for indices in neighbourhoods]
        )
        for indices, values in zip(neighbourhoods, measured, strict=True):
            widths[indices] = values

    def table(lines: list[shapely.LineString] | np.ndarray, fields: dict[str, np.ndarray]) -> LineTable:
        paths = graph.simplify_lines(lines, _SIMPLIFY_TOLERANCE * view.cell)
        return LineTable.of(frame.grid, [frame.to_map(points) for points in paths], fields)

    size = frame.pixel_size()
    roads = table(network, {"width": widths * size, "confidence": graph.confidences(network).round(2)})
    if plan.drafts:
        for file in group.files:
            roads.clipped(file.grid).write(plan.drafts[file.place], overwrite=True)
    flag_fields = {
        "feature": ids[[flag.line for flag in flags]],
        "status": np.array([flag.status for flag in flags], object),
        "offset": np.array([flag.offset * size for flag in flags]),
    }
    flagged = table([shapely.LineString(flag.points) for flag in flags], flag_fields)
    covered = group.covered_by_others()
    cell = float(np.linalg.norm(frame.to_map([view.cell, 0]) - frame.to_map([0, 0])))
    return _uncovered(roads, covered, cell), _uncovered(flagged, covered, cell)


def _uncovered(table: LineTable, covered: CoveredGround, cell: float) -> LineTable:
    """Cut away the stretches that lie on covered ground. `cell` is the side of one on the map."""
    if not covered.files or not len(table.shapes):
        return table
    points, owners = shapely.get_coordinates(shapely.segmentize(table.shapes, cell), return_index=True)
    free = ~covered.at(points, table.grid.crs)
    starts = np.flatnonzero(np.diff(owners)) + 1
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
    """Return the indices of the roads in each square, so that a worker reads each part of the image once."""
    middles = shapely.bounds(roads).reshape(-1, 2, 2).mean(axis=1)
    col, row = (middles // side).T
    by_square = np.lexsort([col, row])
    new_square = (np.diff(col[by_square]) != 0) | (np.diff(row[by_square]) != 0)
    return np.split(by_square, np.flatnonzero(new_square) + 1)
