"""The command `orthoscribe segment`."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orthoscribe.cli import reports
from orthoscribe.cli.options import (
    AreaLayer,
    Bands,
    Date,
    Effort,
    Height,
    JobArea,
    Json,
    Overwrite,
    PixelSize,
    Scheduler,
    Source,
    Title,
    Workers,
    ZoneLayer,
    ZoneName,
    Zones,
    band_names,
)
from orthoscribe.cli.output import format_count, note, run_batch

if TYPE_CHECKING:
    from orthoscribe.jobs.segment.results import SegmentResult


class Shape(StrEnum):
    """The outlines that --shape takes."""

    SMOOTH = "smooth"
    SQUARE = "square"


def segment(
    model: Annotated[Path, typer.Argument(help="`trees`, `buildings`, `landcover`, or a file made by `teach`.")],
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .tif; for a folder, a folder.")],
    objects: Annotated[bool, typer.Option("--objects", help="Also write each object as a polygon.")] = False,
    shape: Annotated[
        Shape | None,
        typer.Option(show_default="square for `buildings`", help="The polygons' outlines. It implies --objects."),
    ] = None,
    probability: Annotated[bool, typer.Option("--probability", help="Also write each pixel's probability.")] = False,
    area: JobArea = None,
    area_layer: AreaLayer = None,
    zones: Zones = None,
    layer: ZoneLayer = None,
    zone_name: ZoneName = None,
    title: Title = None,
    date: Date = None,
    height: Height = None,
    min_height: Annotated[float | None, typer.Option(help="Leave out what is lower, in metres.")] = None,
    effort: Annotated[Effort | None, typer.Option(show_default="as taught", help="Lower is quicker.")] = None,
    pixel_size: PixelSize = None,
    bands: Bands = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write the mask of what a model finds, and report its cover."""
    from orthoscribe.jobs.segment.model import load_model

    def run(advance: Callable[[float], None]) -> "SegmentResult":
        return load_model(model).segment(
            source,
            output,
            objects=objects,
            shape=shape.value if shape else None,
            probability=probability,
            area=area,
            area_layer=area_layer,
            zones=zones,
            layer=layer,
            zone_name=zone_name,
            title=title,
            date=date,
            height=height,
            min_height=min_height,
            effort=effort.value if effort else None,
            pixel_size=pixel_size,
            bands=band_names(bands),
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=advance,
        )

    run_batch("Segmenting", output, run, lambda result: _show(result, output, as_json=as_json))


def _show(result: "SegmentResult", output: Path, *, as_json: bool) -> None:
    for text in result.notes[: reports.LISTED]:
        note(text)
    if len(result.notes) > reports.LISTED:
        note(f"There are {len(result.notes) - reports.LISTED} more such notes; --json has them all.")
    if as_json:
        typer.echo(reports.as_json(result))
        return
    several = len(result.class_areas) > 1
    if 1 < len(result.images) <= reports.LISTED and not result.zones:
        for image in result.images:
            figures = (
                reports.class_shares(image) if several else f"{image.cover:.1%}{reports.objects_suffix(image.objects)}"
            )
            typer.echo(f"{image.image.name}: {figures}")
    typer.echo("\n".join(reports.cover_lines(result, result.zones, result.unit)))
    if output.is_dir():
        typer.echo(f"Wrote {format_count(len(result.files), 'file')} to {output}")
    else:
        typer.echo(f"Wrote {', '.join(map(str, result.files))}")
