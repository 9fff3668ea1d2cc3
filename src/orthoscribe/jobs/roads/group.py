"""The roads of one image or mosaic, put together from its tasks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.mosaics.overlaps import CoveredGround
from orthoscribe.geo.vector.reading import Features
from orthoscribe.jobs.roads.existing import ExistingRoads
from orthoscribe.jobs.roads.model import RoadModel, network_of
from orthoscribe.jobs.roads.stored import StoredLines, write_clipped
from orthoscribe.jobs.roads.tasks import RoadTasks
from orthoscribe.jobs.run.batch import ImageGroup
from orthoscribe.jobs.run.checkpoints import WorkFolder
from orthoscribe.jobs.run.workers import Workers
from orthoscribe.jobs.tables import LineTable
from orthoscribe.trace.network import assembly
from orthoscribe.trace.network.blocks import search
from orthoscribe.trace.network.settings import NetworkSettings

_SHORTEST_PART = 4  # cells, of a road that is cut where another group's ground begins
_SHARE_OF_SEARCH = 0.8  # in the work; the rest is measuring widths


@dataclass(frozen=True)
class RoadPlan:
    """All that a worker needs to know of a job that finds roads. It is pickled, and holds no open file."""

    work: WorkFolder
    pixel_size: float | None  # in metres
    existing: Features | None
    tolerance: float  # in metres
    drafts: dict[Location, Path]  # where each file's own roads go; empty unless the source is a folder
    model: RoadModel | None


class GroupRoads(NamedTuple):
    """What was found on a group's map, where no earlier group shows the ground."""

    parts: list[StoredLines]  # of the new roads; there is at least one
    flagged: LineTable | None  # the stretches of the existing ones that lie on no road


def group_roads(plan: RoadPlan, group: ImageGroup, workers: Workers) -> GroupRoads:
    """Find a group's roads, holding one region's at a time, and write each file's own to its draft."""
    tasks = RoadTasks(plan.work, plan.pixel_size, plan.model, group)
    plane, checkpoints, cell = tasks.plane, tasks.checkpoints, tasks.view.cell
    with plane.image:
        existing = plan.existing and ExistingRoads(plan.existing, plane, plan.tolerance, network_of(plan.model))
        names, extents = [], []
        for number, part in enumerate(_network_parts(tasks, workers.with_share(_SHARE_OF_SEARCH))):
            names.append(f"new roads {number}")
            checkpoints.store(
                names[-1], {"roads": tasks.within_area(existing.unmapped(part) if existing else part.roads)}
            )
            if existing:
                checkpoints.store(f"all roads {number}", {"roads": part.roads})
                extents.append(shapely.envelope(shapely.geometrycollections(part.roads)) if len(part.roads) else None)
        parts = list(workers.with_share(1 - _SHARE_OF_SEARCH).map(RoadTasks.describe, tasks, names))
        flagged = None
        if existing:
            side = assembly.REGION * cell
            flagged = existing.flagged(extents, lambda number: checkpoints[f"all roads {number}"]["roads"], side)
    if plan.drafts:
        write_clipped(parts, {plan.drafts[file.place]: file.grid for file in group.files})
    covered = group.covered_by_others()
    if not covered.files:
        return GroupRoads(parts, flagged)
    step = float(np.linalg.norm(plane.frame.to_map([cell, 0]) - plane.frame.to_map([0, 0])))
    parts = [StoredLines.of(_uncovered(part.table(), covered, step), checkpoints, part.name) for part in parts]
    return GroupRoads(parts, flagged and _uncovered(flagged, covered, step))


def _network_parts(tasks: RoadTasks, workers: Workers) -> Iterator[assembly.NetworkPart]:
    """The workers go on to the next blocks while a region is assembled."""
    plane, view = tasks.plane, tasks.view
    corners = assembly.in_region_order(search.block_corners(plane, view, tasks.boxes))
    done = zip(workers.map(RoadTasks.store_block, tasks, corners), corners, strict=True)
    blocks = (tasks.block(corner) for _, corner in done)
    bounds = np.array([[0, 0], plane.size / view.cell])
    return assembly.stream_network(corners, blocks, bounds, view, NetworkSettings())


def _uncovered(table: LineTable, covered: CoveredGround, cell: float) -> LineTable:
    """Cut away the stretches that lie on covered ground. `cell` is the side of one on the map."""
    if not len(table.shapes):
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
