"""The command `orthoscribe roads`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import (
    AreaLayer,
    Bands,
    JobArea,
    Json,
    Overwrite,
    PixelSize,
    Scheduler,
    Source,
    Workers,
    band_names,
)
from orthoscribe.cli.output import format_count, format_length, note, run_batch


def roads(
    source: Source,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .gpkg, .geojson, .shp, .fgb, .osm, .kml or .dxf; for a folder, a folder."
        ),
    ],
    model: Annotated[Path | None, typer.Option(help="A road model, as `teach` makes from lines.")] = None,
    area: JobArea = None,
    area_layer: AreaLayer = None,
    existing: Annotated[Path | None, typer.Option(help="Roads that are mapped already: left out, and checked.")] = None,
    layer: Annotated[str | None, typer.Option(help="Which layer of --existing, if it has several.")] = None,
    tolerance: Annotated[float, typer.Option(help="Metres within which a road counts as mapped.")] = 5.0,
    pixel_size: PixelSize = None,
    bands: Bands = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Extract the whole road network, unattended."""
    from orthoscribe.jobs.roads import network

    def run(advance: Callable[[float], None]) -> network.RoadsResult:
        return network.roads(
            source,
            output,
            model=model,
            area=area,
            area_layer=area_layer,
            existing=existing,
            layer=layer,
            tolerance=tolerance,
            pixel_size=pixel_size,
            bands=band_names(bands),
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=advance,
        )

    def show(result: network.RoadsResult) -> None:
        for text in result.notes:
            note(text)
        length = format_length(result.length, result.unit)
        text = f"Wrote {format_count(result.roads, 'road')}, {length} in all, to {output}"
        if existing:
            text += f"\nFlagged {format_count(result.flagged, 'part')} of the existing lines, in {result.files[-1]}"
        typer.echo(json.dumps(result._asdict(), default=str) if as_json else text)

    run_batch("Finding roads", output, run, show)
