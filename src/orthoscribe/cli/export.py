import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Json, Overwrite, counted, measured, note


def export(
    project: Annotated[Path, typer.Argument(help="A project file. Its image is not needed.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .gpkg, .geojson, .shp or .fgb file.")],
    tolerance: Annotated[
        float | None, typer.Option(show_default="half a pixel", help="Simplify the lines by up to this many metres.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a project's lines as map data, with their lengths and widths."""
    from orthoscribe.jobs.export import export_lines, georeferencing_note
    from orthoscribe.project.journal import Journal

    with Journal(project) as journal:
        result = export_lines(journal.state.sketch, journal.frame, output, tolerance=tolerance, overwrite=overwrite)
    note(georeferencing_note(journal.frame.grid))
    text = f"Wrote {counted(result.lines, 'line')}, {measured(result.length, result.unit)} in all, to {output}"
    typer.echo(json.dumps({"output": str(output), **result._asdict()}) if as_json else text)
