"""The command `orthoscribe change`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orthoscribe.cli import options, reports
from orthoscribe.cli.output import format_count, note, progress_bar
from orthoscribe.errors import printable

if TYPE_CHECKING:
    from orthoscribe.jobs.change.figures import ZoneChange
    from orthoscribe.jobs.change.reporting import ChangeResult


def change(
    before: Annotated[Path, typer.Argument(help="The earlier mask, polygons or photo, or a folder of them.")],
    after: Annotated[Path, typer.Argument(help="The later one.")],
    output: options.ReportFolder,
    zones: options.Zones = None,
    layer: options.ZoneLayer = None,
    zone_name: options.ZoneName = None,
    class_name: options.ClassName = None,
    class_field: options.ClassField = None,
    polygon_layer: options.PolygonLayer = None,
    points: options.Points = None,
    model: Annotated[
        Path | None, typer.Option(show_default="trees", help="What maps the years that are photos.")
    ] = None,
    before_image: options.Photos = None,
    before_date: options.Date = None,
    after_image: options.Photos = None,
    after_date: options.Date = None,
    min_width: Annotated[float | None, typer.Option(show_default="1.5", help="Of a change, in metres.")] = None,
    min_area: Annotated[float | None, typer.Option(show_default="4.5", help="Of a change, in square metres.")] = None,
    max_shift: Annotated[float | None, typer.Option(show_default="5", help="Between the years, in metres.")] = None,
    title: options.Title = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Map what was gained and lost between two years, and report it for the whole or by zone."""
    from orthoscribe.jobs.change import change as job

    with progress_bar("Comparing") as advance:
        result = job.change(
            before,
            after,
            output,
            zones=zones,
            layer=layer,
            zone_name=zone_name,
            class_name=class_name,
            class_field=class_field,
            polygon_layer=polygon_layer,
            points=points,
            model=model,
            before_image=before_image,
            after_image=after_image,
            before_date=before_date,
            after_date=after_date,
            min_width=min_width,
            min_area=min_area,
            max_shift=max_shift,
            title=title,
            workers=workers,
            overwrite=overwrite,
            progress=advance,
        )
    for text in result.notes:
        note(text)
    if not result.checked:
        note("The changes were not checked against photos. If you have them, give --before-image and --after-image.")
    wrote = f"Wrote {format_count(len(result.files), 'file')} to {output}. The report is {result.files[-1].name}."
    typer.echo(reports.as_json(result) if as_json else "\n".join([*_lines(result), wrote]))


def _lines(result: "ChangeResult") -> list[str]:
    unit, whole = reports.area_unit(result.unit), result.whole
    several = len(whole.classes) > 1
    lines = [_zone_line(zone, unit) for zone in result.zones] if len(result.zones) <= reports.LISTED else []
    for name, own in whole.classes.items():
        cover = f"{own.before / whole.imaged_area:.1%} to {own.after / whole.imaged_area:.1%}"
        objects = "" if own.lost_objects is None else f"; {own.lost_objects:,} lost and {own.new_objects:,} new objects"
        label = printable(name) if several else "Cover"
        lines.append(f"{label} {cover}: loss {own.loss:,.0f} {unit}, gain {own.gain:,.0f} {unit}{objects}")
    return lines + reports.estimate_lines(result.estimates)


def _zone_line(zone: "ZoneChange", unit: str) -> str:
    figures = f"loss {zone.loss_area:,.0f} {unit}, gain {zone.gain_area:,.0f} {unit}"
    return f"{printable(zone.name)}: {figures if zone.imaged_area else 'not in both years'}"
