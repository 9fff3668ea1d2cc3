import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Bands, Effort, Json, Overwrite, PixelSize, band_names, counted, note, progress_bar

_LISTED = 40  # images, and notes


def segment(
    model: Annotated[Path, typer.Argument(help="Made by `orthoscribe teach`.")],
    source: Annotated[Path, typer.Argument(metavar="IMAGE|FOLDER")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .tif; for a folder, a folder.")],
    objects: Annotated[bool, typer.Option("--objects", help="Also write each object as a polygon.")] = False,
    probability: Annotated[bool, typer.Option("--probability", help="Also write each pixel's probability.")] = False,
    effort: Annotated[Effort | None, typer.Option(show_default="as taught", help="Lower is quicker.")] = None,
    pixel_size: PixelSize = None,
    bands: Bands = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write the mask of what a model finds, and report its cover."""
    from orthoscribe.jobs.model import load_model

    with progress_bar("Segmenting") as advance:
        done = load_model(model).segment(
            source,
            output,
            objects=objects,
            probability=probability,
            effort=effort and effort.value,
            pixel_size=pixel_size,
            bands=band_names(bands),
            overwrite=overwrite,
            progress=advance,
        )
    for text in done.notes[:_LISTED]:
        note(text)
    note(f"There are {len(done.notes) - _LISTED} more such notes; --json has them all." * (len(done.notes) > _LISTED))
    if as_json:
        typer.echo(json.dumps({**asdict(done), "images": [each._asdict() for each in done.images]}, default=str))
        return
    for each in done.images if 1 < len(done.images) <= _LISTED else ():
        typer.echo(f"{each.image.name}: {each.cover:.1%}{_count(each.objects)}")
    unit = {"m": "m²", "px": "px"}.get(done.unit, f"square {done.unit}")
    typer.echo(
        f"Cover {done.cover:.1%}: {done.target_area:,.0f} of {done.imaged_area:,.0f} {unit}{_count(done.objects)}"
    )
    typer.echo(
        f"Wrote {counted(len(done.files), 'file')} to {output}"
        if source.is_dir()
        else f"Wrote {', '.join(map(str, done.files))}"
    )


def _count(objects: int | None) -> str:
    return "" if objects is None else f", {counted(objects, 'object')}"
