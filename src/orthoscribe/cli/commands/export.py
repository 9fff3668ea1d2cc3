"""The command `orthoscribe export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orthoscribe.cli.options import Json, Overwrite
from orthoscribe.cli.output import format_count, format_length, note, progress_bar, show_road_model
from orthoscribe.errors import MissingImageError, ProjectError, UsageError

if TYPE_CHECKING:
    from orthoscribe.project.project import Project
    from orthoscribe.project.storage.journal import Journal


def export(
    project: Annotated[Path, typer.Argument(help="A project file. Only a road model cannot do without its image.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .gpkg, .geojson, .shp or .fgb file; for lines, also .osm, .kml, .dxf or .model."
        ),
    ],
    tolerance: Annotated[
        float | None, typer.Option(show_default="half a pixel", help="Simplify the lines by up to this many metres.")
    ] = None,
    network: Annotated[bool, typer.Option("--network", help="Split the lines at junctions, and add nodes.")] = False,
    points: Annotated[bool, typer.Option("--points", help="Write the sample's points with their answers.")] = False,
    polygons: Annotated[bool, typer.Option("--polygons", help="Write the polygons, as they are corrected.")] = False,
    image: Annotated[
        str | None,
        typer.Option(help="The address of the project's image, or where it has moved."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a project's lines as map data: with their lengths and widths, or as the layer that they revise.

    An output that ends in .model is a road model, which is taught from the lines.
    """
    from orthoscribe.geo.vector.lines.writing import network_files
    from orthoscribe.jobs.model_archive import SUFFIX
    from orthoscribe.jobs.roads.export import export_network, georeferencing_note
    from orthoscribe.jobs.run.outputs import reserve_outputs
    from orthoscribe.project.checking import export_points
    from orthoscribe.project.roads.revising import export_roads
    from orthoscribe.project.sources import sources_of
    from orthoscribe.project.storage.journal import Journal

    if network + points + polygons > 1:
        raise UsageError("Give only one of --network, --points and --polygons.")
    outputs = network_files(output) if network else [output]
    with Journal(project) as journal, reserve_outputs(outputs, sources_of(journal, output), overwrite=overwrite):
        if points:
            answered = export_points(journal.state, journal.frame.grid, output, overwrite=overwrite)
            text = f"Wrote the points, with {format_count(answered, 'answer')}, to {output}"
            typer.echo(json.dumps({"output": str(output), "answered": answered}) if as_json else text)
            return
        if polygons:
            count = _export_polygons(journal, image, output, overwrite=overwrite)
            text = f"Wrote {format_count(count, 'polygon')} to {output}"
            typer.echo(json.dumps({"output": str(output), "polygons": count}) if as_json else text)
            return
        if output.suffix.lower() == SUFFIX:
            _export_model(project, image, output, as_json=as_json)
            return
        state, frame = journal.state, journal.frame
        if network:
            result = export_network(state.sketch, frame, output, tolerance=tolerance, overwrite=overwrite)
        else:
            result = export_roads(state, frame, output, tolerance=tolerance, overwrite=overwrite)
    note(georeferencing_note(journal.frame.grid))
    text = (
        f"Wrote {format_count(result.lines, 'line')}, {format_length(result.length, result.unit)} in all, to {output}"
    )
    if result.changes:
        text = f"Wrote {output}: {', '.join(f'{count:,} {change}' for change, count in result.changes.items())}"
    figures = {name: value for name, value in result._asdict().items() if value is not None}
    typer.echo(json.dumps({"output": str(output), **figures}) if as_json else text)


def _opened(path: Path, image: str | None) -> "Project":
    from orthoscribe.geo.locations import location_of
    from orthoscribe.project.project import Project

    return Project(location_of(image), path) if image else Project(path)


def _export_polygons(journal: "Journal", image: str | None, output: Path, *, overwrite: bool) -> int:
    from orthoscribe.geo.raster.heights import Heights
    from orthoscribe.project import linked_rasters
    from orthoscribe.project.areas.classes import legend_of
    from orthoscribe.project.areas.crowns import export_crowns
    from orthoscribe.project.areas.polygons.imaged import on_imagery
    from orthoscribe.project.storage.shapes import is_own

    polygons = journal.state.crowns
    if polygons.where(is_own):
        try:
            with _opened(journal.path, image) as project:
                polygons = on_imagery(polygons, project.image)
        except MissingImageError:
            note("Without the image, your polygons keep any part that lies on its nodata. Give it with --image.")
    try:
        path = linked_rasters.path_of(journal, journal.state, "heights")
    except ProjectError as error:
        path = None
        note(f"The polygons get no height_m. {error}")
    heights = Heights(path) if path else None
    return export_crowns(polygons, legend_of(journal.state), journal.frame.grid, output, heights, overwrite=overwrite)


def _export_model(path: Path, image: str | None, output: Path, *, as_json: bool) -> None:
    from orthoscribe.project.roads.models import lines_to_teach, teach_from_lines

    with _opened(path, image) as project, progress_bar("Starting") as advance:
        lines, bands = lines_to_teach(project.journal.state), project.journal.link.bands
        model = teach_from_lines(project.image_path, bands, lines, "normal", lambda stage, share: advance(share, stage))
    model.save(output)
    show_road_model(model.summary, output, as_json=as_json)
