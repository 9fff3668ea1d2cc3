"""The command `orthoscribe export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Json, Overwrite
from orthoscribe.cli.output import format_count, format_length, note, progress_bar, show_road_model


def export(
    project: Annotated[Path, typer.Argument(help="A project file. Its image is needed only for a road model.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .gpkg, .geojson, .shp or .fgb file; for lines, also .osm, .kml, .dxf or .model."
        ),
    ],
    tolerance: Annotated[
        float | None, typer.Option(show_default="half a pixel", help="Simplify the lines by up to this many metres.")
    ] = None,
    points: Annotated[bool, typer.Option("--points", help="Write the sample's points with their answers.")] = False,
    polygons: Annotated[bool, typer.Option("--polygons", help="Write the polygons, as they are corrected.")] = False,
    image: Annotated[
        str | None, typer.Option(help="For a road model: the address of the project's image, or where it has moved.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a project's lines as map data: with their lengths and widths, or as the layer that they revise.

    An output that ends in .model is a road model, which is taught from the lines.
    """
    from orthoscribe.jobs.model_archive import SUFFIX
    from orthoscribe.jobs.roads.export import georeferencing_note
    from orthoscribe.jobs.run.outputs import reserve_outputs
    from orthoscribe.project.areas.classes import legend_of
    from orthoscribe.project.areas.crowns import export_crowns
    from orthoscribe.project.checking import export_points
    from orthoscribe.project.roads.revising import export_roads
    from orthoscribe.project.sources import sources_of
    from orthoscribe.project.storage.journal import Journal

    with Journal(project) as journal, reserve_outputs([output], sources_of(journal, output), overwrite=overwrite):
        if points:
            answered = export_points(journal.state, journal.frame.grid, output, overwrite=overwrite)
            text = f"Wrote the points, with {format_count(answered, 'answer')}, to {output}"
            typer.echo(json.dumps({"output": str(output), "answered": answered}) if as_json else text)
            return
        if polygons:
            state = journal.state
            count = export_crowns(state.crowns, legend_of(state), journal.frame.grid, output, overwrite=overwrite)
            text = f"Wrote {format_count(count, 'polygon')} to {output}"
            typer.echo(json.dumps({"output": str(output), "polygons": count}) if as_json else text)
            return
        if output.suffix.lower() == SUFFIX:
            _export_model(project, image, output, as_json=as_json)
            return
        result = export_roads(journal.state, journal.frame, output, tolerance=tolerance, overwrite=overwrite)
    note(georeferencing_note(journal.frame.grid))
    text = (
        f"Wrote {format_count(result.lines, 'line')}, {format_length(result.length, result.unit)} in all, to {output}"
    )
    if result.changes:
        text = f"Wrote {output}: {', '.join(f'{count:,} {change}' for change, count in result.changes.items())}"
    figures = {name: value for name, value in result._asdict().items() if value is not None}
    typer.echo(json.dumps({"output": str(output), **figures}) if as_json else text)


def _export_model(path: Path, image: str | None, output: Path, *, as_json: bool) -> None:
    from orthoscribe.geo.locations import location_of
    from orthoscribe.project.project import Project
    from orthoscribe.project.roads.models import lines_to_teach, teach_from_lines

    with Project(location_of(image), path) if image else Project(path) as project, progress_bar("Starting") as advance:
        lines, bands = lines_to_teach(project.journal.state), project.journal.link.bands
        model = teach_from_lines(project.image_path, bands, lines, "normal", lambda stage, share: advance(share, stage))
    model.save(output)
    show_road_model(model.summary, output, as_json=as_json)
