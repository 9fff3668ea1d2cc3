"""Whole road networks, from images to files, with no user."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from orthoscribe.errors import OutputError, UsageError
from orthoscribe.geo.locations import Location
from orthoscribe.geo.vector.formats import FORMATS, check_line_format, is_exchange
from orthoscribe.geo.vector.lines.writing import network_files
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.geo.vector.styles import Style
from orthoscribe.geo.vector.writing import check_crs
from orthoscribe.jobs.roads.group import RoadPlan, group_roads
from orthoscribe.jobs.roads.model import RoadModelSource, road_model_of
from orthoscribe.jobs.roads.options import SERVICE_RESOLUTION, RoadOptions
from orthoscribe.jobs.roads.stored import write_whole
from orthoscribe.jobs.run.batch import Batch
from orthoscribe.jobs.run.earlier_results import EarlierResult, mark_drafts, written_by_roads
from orthoscribe.jobs.run.workers import Progress
from orthoscribe.jobs.tables import LineTable

_FLAG_STYLE = Style(colour_field="status", colours={"moved": "#00d0ff", "not seen": "#ff4040"})
_SECONDS_A_PIXEL = 3e-7  # roughly


class RoadsResult(NamedTuple):
    """How many roads were found, their whole length in the `unit`, and the files that were written."""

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
    model: RoadModelSource = None,
    area: str | PathLike[str] | None = None,
    area_layer: str | None = None,
    existing: str | PathLike[str] | None = None,
    layer: str | None = None,
    tolerance: float = 5.0,
    pixel_size: float | None = None,
    bands: Sequence[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> RoadsResult:
    """Write the noded road network of an image to a file, or those of a folder's images to a folder.

    Each road has the ids of the nodes that it leads `from` and `to`. The nodes are a second layer of a GeoPackage, and
    a second file, NAME-nodes, beside a Shapefile, GeoJSON or FlatGeobuf. OSM XML, KML and DXF can be written too.

    `model` is a road model or its file, as `teach` makes from lines. `area` is a vector file of polygons, such as a
    town's border, to which the work is limited. A web service needs one.

    Roads within `tolerance` metres of a line in `existing` are left out, and its stretches that lie on no road go to
    a second file, NAME-flagged. `pixel_size`, in metres, is for images that do not state theirs, or state it wrongly.
    `progress` is told each share of the work as it is done. After an interruption, the same call resumes it.
    """
    options = RoadOptions(
        model=road_model_of(model),
        area=area,
        area_layer=area_layer,
        existing=existing,
        layer=layer,
        tolerance=tolerance,
        pixel_size=pixel_size,
        bands=bands,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    return _find_roads(source, output, options, progress)


def _find_roads(
    source: str | PathLike[str], output: str | PathLike[str], options: RoadOptions, progress: Progress
) -> RoadsResult:
    batch = Batch(source, output, options, SERVICE_RESOLUTION)
    work = batch.work
    outputs = _output_paths(batch, source, options)
    inputs = [*batch.inputs, Path(options.existing)] if options.existing else batch.inputs
    if options.model and options.model.file:
        inputs = [*inputs, options.model.file]
    planned = outputs.files(batch)
    earlier = EarlierResult(batch.output, written_by_roads, inputs)
    work.check(planned, inputs, overwrite=options.overwrite)
    earlier.check(planned, overwrite=options.overwrite)
    existing = None
    if options.existing:
        existing = read_features(Path(options.existing), batch.grids, "line", layer=options.layer)

    drafts = {place: work.draft(path) for place, path in outputs.by_image.items()}
    plan = RoadPlan(work, options.pixel_size, existing, options.tolerance, drafts, options.model)
    with batch.running(sum(file.pixels for file in batch.files) * _SECONDS_A_PIXEL, progress) as workers:
        groups = batch.each_group(workers, group_roads, plan).values()
        parts = [part for group in groups for part in group.parts]
        flags = [group.flagged for group in groups if group.flagged]
        if outputs.network:
            write_whole(parts, work.draft(outputs.network))
        if outputs.flagged:
            LineTable.joined(flags).write(work.draft(outputs.flagged), overwrite=True, style=_FLAG_STYLE)
        files = outputs.files(batch)
        notes = batch.notes + batch.gaps_note()
        if batch.is_folder:
            mark_drafts([work.draft(path) for path in files], len(batch.files))
            notes += earlier.set_aside(files)
        unit = parts[0].grid.unit
        if unit != "m":
            note = f"The image has no coordinate system, so lengths are in {unit}."
            if not options.pixel_size:
                note += " Its pixels were taken to be 1 m; if they are not, give --pixel-size."
            notes.append(note)
        result = RoadsResult(
            roads=sum(part.rows for part in parts),
            length=sum(part.length for part in parts),
            unit=unit,
            flagged=sum(len(table.shapes) for table in flags),
            files=files,
            notes=notes,
        )
        return batch.finish(files, result)


class _OutputPaths(NamedTuple):
    by_image: dict[Location, Path]  # empty unless the source is a folder
    network: Path | None  # None for a folder whose images cannot be put on one map
    flagged: Path | None  # None without existing roads

    def files(self, batch: Batch) -> list[Path]:
        """Return all the outputs, leaving out those of the images that have failed so far."""
        files = [path for place, path in self.by_image.items() if place not in batch.failed]
        files += network_files(self.network) if self.network else []
        return [*files, self.flagged] if self.flagged else files


def _output_paths(batch: Batch, source: str | PathLike[str], options: RoadOptions) -> _OutputPaths:
    output = batch.output
    if batch.is_folder:
        if output.suffix.lower() in FORMATS or is_exchange(output) or output.is_file():
            raise OutputError(f"{source} is a folder, so its output is a folder too. Give one in place of {output}.")
        by_image = {file.place: output / f"{batch.stems[file.place]}.gpkg" for file in batch.files}
        network = output / "merged.gpkg" if all(grid.crs for grid in batch.grids) else None
    else:
        check_line_format(output)
        check_crs(output, batch.grids[0].crs)
        by_image, network = {}, output
    if not options.existing:
        return _OutputPaths(by_image, network, None)
    if network is None:
        raise UsageError(
            f"Some images in {source} have no coordinate system, so {options.existing} cannot be laid over them."
        )
    flagged = network.with_stem(f"{network.stem}-flagged")
    # In an OSM file, the flags would pass for new roads.
    return _OutputPaths(
        by_image, network, flagged.with_suffix(".geojson") if flagged.suffix.lower() == ".osm" else flagged
    )
