"""The command `orthoscribe cover`."""

from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli import options, reports
from orthoscribe.cli.output import note, progress_bar


def cover(
    source: Annotated[Path, typer.Argument(metavar="MASKS|POLYGONS", help="A mask, polygons, or a folder of them.")],
    output: options.ReportFolder,
    zones: options.Zones = None,
    layer: options.ZoneLayer = None,
    zone_name: options.ZoneName = None,
    class_name: options.ClassName = None,
    class_field: options.ClassField = None,
    polygon_layer: options.PolygonLayer = None,
    points: options.Points = None,
    sampled_mask: Annotated[
        Path | None, typer.Option(help="The mask that --points were drawn from, if it is another.")
    ] = None,
    image: options.Photos = None,
    date: options.Date = None,
    title: options.Title = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Report the cover of masks or polygons, as they stand, for the whole or by zone."""
    from orthoscribe.jobs.report import cover as job

    with progress_bar("Measuring") as advance:
        result = job.cover(
            source,
            output,
            zones=zones,
            layer=layer,
            zone_name=zone_name,
            class_name=class_name,
            class_field=class_field,
            polygon_layer=polygon_layer,
            points=points,
            sampled_mask=sampled_mask,
            image=image,
            date=date,
            title=title,
            overwrite=overwrite,
            progress=advance,
        )
    for text in result.notes:
        note(text)
    lines = reports.cover_lines(result.whole, result.zones, result.unit) + reports.estimate_lines(result.estimates)
    lines.append(f"Wrote {', '.join(map(str, result.files))}")
    typer.echo(reports.as_json(result) if as_json else "\n".join(lines))
