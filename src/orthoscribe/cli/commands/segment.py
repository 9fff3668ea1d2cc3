"""The command `orthoscribe segment`."""

import json
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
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
from orthoscribe.cli.output import format_count, note, run_batch

if TYPE_CHECKING:
    from orthoscribe.jobs.assess.zone_figures import ZoneResult
    from orthoscribe.jobs.segment.results import ImageResult, SegmentResult

_LISTED = 40  # images, zones and notes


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
            shape=shape.value if shape else None,
            probability=probability,
            zones=zones,
            layer=layer,
            zone_name=zone_name,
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
    for text in result.notes[:_LISTED]:
        note(text)
    if len(result.notes) > _LISTED:
        note(f"There are {len(result.notes) - _LISTED} more such notes; --json has them all.")
    if as_json:
        parts = {
            "images": [each._asdict() for each in result.images],
            "zones": [each._asdict() for each in result.zones],
        }
        typer.echo(json.dumps(asdict(result) | parts, default=str))
        return
    several = len(result.class_areas) > 1
    if 1 < len(result.images) <= _LISTED and not result.zones:
        for image in result.images:
            figures = _shares(image) if several else f"{image.cover:.1%}{_objects_suffix(image.objects)}"
            typer.echo(f"{image.image.name}: {figures}")
    if len(result.zones) <= _LISTED:
        for zone in result.zones:
            typer.echo(_zone_line(zone, several=several))
    unit = {"m": "m²", "px": "px"}.get(result.unit, f"square {result.unit}")
    for name, area in result.class_areas.items():
        label, objects = _printable(name) if several else "Cover", result.class_objects.get(name)
        areas = f"{area:,.0f} of {result.imaged_area:,.0f} {unit}"
        typer.echo(f"{label} {result.class_shares[name]:.1%}: {areas}{_objects_suffix(objects)}")
    if output.is_dir():
        typer.echo(f"Wrote {format_count(len(result.files), 'file')} to {output}")
    else:
        typer.echo(f"Wrote {', '.join(map(str, result.files))}")


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def _shares(result: "ImageResult | ZoneResult") -> str:
    imaged = result.imaged_area or 1
    return ", ".join(f"{_printable(name)} {area / imaged:.1%}" for name, area in result.class_areas.items())


def _zone_line(zone: "ZoneResult", *, several: bool) -> str:
    name = _printable(zone.name)
    if zone.cover is None:
        return f"{name}: not imaged"
    line = f"{name}: {_shares(zone)}" if several else f"{name}: {zone.cover:.1%}{_objects_suffix(zone.objects)}"
    if zone.imaged_share < 0.995:
        line += f" ({zone.imaged_share:.0%} imaged)"
    return line


def _objects_suffix(objects: int | None) -> str:
    return "" if objects is None else f", {format_count(objects, 'object')}"
