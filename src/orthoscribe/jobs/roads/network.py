"""Whole road networks, from images to files, with no user."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import OutputError, UsageError
from orthoscribe.geo.frame import FINEST_PIXEL
from orthoscribe.geo.vector.formats import FORMATS, format_of
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.jobs.roads.group import RoadOrder, group_roads
from orthoscribe.jobs.run.batch import Batch
from orthoscribe.jobs.run.earlier_results import EarlierResult, mark_drafts, written_by_roads
from orthoscribe.jobs.tables import LineTable

_SECONDS_A_PIXEL = 3e-7  # roughly


class RoadsFound(NamedTuple):
    roads: int
    length: float
    unit: str
    flagged: int  # stretches of the existing layer
    files: list[Path]
    notes: list[str]


def roads(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    existing: str | PathLike[str] | None = None,
    layer: str | None = None,
    tolerance: float = 5.0,
    pixel_size: float | None = None,
    bands: Sequence[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> RoadsFound:
    """Write the noded road network of an image to a file, or those of a folder's images to a folder.

    Roads within `tolerance` metres of a line in `existing` are left out, and its stretches that lie on no road go to
    a second file, NAME-flagged. `pixel_size`, in metres, is for images that do not state theirs, or state it wrongly.
    `progress` is told each share of the work as it is done. After an interruption, the same call resumes it.
    """
    if not 0.01 <= tolerance < np.inf or not FINEST_PIXEL <= (1 if pixel_size is None else pixel_size) < np.inf:
        raise UsageError(
            f"The tolerance must be 0.01 m or more and a pixel {FINEST_PIXEL} m or more, "
            f"not {tolerance} and {pixel_size}."
        )
    batch = Batch(source, output, bands, workers, scheduler)
    output, work, grids = batch.output, batch.work, [file.grid for file in batch.files]
    if not batch.is_folder:
        format_of(output)
    elif output.suffix.lower() in FORMATS or output.is_file():
        raise OutputError(f"{source} is a folder, so its output is a folder too. Give one in place of {output}.")
    clipped = {file.place: output / f"{batch.stems[file.place]}.gpkg" for file in batch.files if batch.is_folder}
    whole = output / "merged.gpkg" if clipped else output
    flagged = whole.with_stem(f"{whole.stem}-flagged")
    mergeable = not clipped or all(grid.crs for grid in grids)
    if existing and not mergeable:
        raise UsageError(f"Some images in {source} have no coordinate system, so {existing} cannot be laid over them.")
    joint = [whole] * mergeable + [flagged] * bool(existing)
    inputs = [*batch.inputs, Path(existing)] if existing else batch.inputs
    planned, earlier = [*clipped.values(), *joint], EarlierResult(output, written_by_roads, inputs)
    work.check(planned, inputs, overwrite=overwrite)
    earlier.check(planned, overwrite=overwrite)
    mapped = read_features(Path(existing), grids, "line", layer=layer) if existing else None

    order = RoadOrder(work, pixel_size, mapped, tolerance, {place: work.draft(path) for place, path in clipped.items()})
    with batch.running(sum(file.pixels for file in batch.files) * _SECONDS_A_PIXEL, progress) as pool:
        networks, flags = zip(*batch.each_group(pool, group_roads, order).values(), strict=True)
        for path, tables in {whole: networks, flagged: flags}.items():
            if path in joint:
                LineTable.joined(tables).write(work.draft(path), overwrite=True)
        files = [clipped[file.place] for file in batch.files if clipped] + joint
        count, astray = (sum(len(table.shapes) for table in tables) for tables in (networks, flags))
        length = sum(float(table.lengths.sum()) for table in networks)
        unit, notes = networks[0].grid.unit, batch.notes
        if batch.is_folder:
            mark_drafts(list(map(work.draft, files)), len(batch.files))
            notes += earlier.set_aside(files)
        if unit != "m":
            assumed = "" if pixel_size else " Its pixels were taken to be 1 m; if they are not, give --pixel-size."
            notes.append(f"The image has no coordinate system, so lengths are in {unit}.{assumed}")
        return batch.finish(files, RoadsFound(count, length, unit, astray, files, notes))
