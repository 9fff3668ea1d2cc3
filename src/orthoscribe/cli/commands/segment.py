import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orthoscribe.cli.options import (
    Bands,
    Effort,
    Height,
    Json,
    Layer,
    Overwrite,
    PixelSize,
    Scheduler,
    Source,
    Workers,
    band_names,
)
from orthoscribe.cli.output import counted, note, unattended

if TYPE_CHECKING:
    from orthoscribe.jobs.segment.results import SegmentResult

_LISTED = 40  # images, zones and notes


def segment(
    model: Annotated[Path, typer.Argument(help="Made by `orthoscribe teach`.")],
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .tif; for a folder, a folder.")],
    objects: Annotated[bool, typer.Option("--objects", help="Also write each object as a polygon.")] = False,
    probability: Annotated[bool, typer.Option("--probability", help="Also write each pixel's probability.")] = False,
    zones: Annotated[Path | None, typer.Option(help="Polygons, such as wards: report on each.")] = None,
    layer: Layer = None,
    zone_name: Annotated[str | None, typer.Option(help="The field that names the zones.")] = None,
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
            probability=probability,
            zones=zones,
            layer=layer,
            zone_name=zone_name,
            height=height,
            min_height=min_height,
            effort=effort and effort.value,
            pixel_size=pixel_size,
            bands=band_names(bands),
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=advance,
        )

    unattended("Segmenting", output, run, lambda done: _show(done, output, as_json=as_json))


def _show(done: "SegmentResult", output: Path, *, as_json: bool) -> None:
    for text in done.notes[:_LISTED]:
        note(text)
    note(f"There are {len(done.notes) - _LISTED} more such notes; --json has them all." * (len(done.notes) > _LISTED))
    if as_json:
        parts = {"images": [each._asdict() for each in done.images], "zones": [each._asdict() for each in done.zones]}
        typer.echo(json.dumps(asdict(done) | parts, default=str))
        return
    for each in done.images if 1 < len(done.images) <= _LISTED and not done.zones else ():
        typer.echo(f"{each.image.name}: {each.cover:.1%}{_count(each.objects)}")
    for zone in done.zones if len(done.zones) <= _LISTED else ():
        partly = f" ({zone.imaged_share:.0%} imaged)" * (zone.imaged_share < 0.995)
        figures = "not imaged" if zone.cover is None else f"{zone.cover:.1%}{_count(zone.objects)}{partly}"
        typer.echo(f"{''.join(filter(str.isprintable, zone.name))}: {figures}")
    unit = {"m": "m²", "px": "px"}.get(done.unit, f"square {done.unit}")
    typer.echo(
        f"Cover {done.cover:.1%}: {done.target_area:,.0f} of {done.imaged_area:,.0f} {unit}{_count(done.objects)}"
    )
    typer.echo(
        f"Wrote {counted(len(done.files), 'file')} to {output}"
        if output.is_dir()
        else f"Wrote {', '.join(map(str, done.files))}"
    )


def _count(objects: int | None) -> str:
    return "" if objects is None else f", {counted(objects, 'object')}"
