"""The command `orthoscribe sample`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Json, Later, Overwrite
from orthoscribe.cli.output import format_count, note


def sample(
    mask: Annotated[Path, typer.Argument(help="A mask, or a folder of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .gpkg, .geojson, .shp or .fgb file.")],
    later: Later = None,
    precision: Annotated[
        float | None, typer.Option(show_default="2", help="Percentage points either way, at 95% confidence.")
    ] = None,
    points: Annotated[int | None, typer.Option(help="How many, in place of a precision.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed and masks give the same points.")] = 0,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Draw random points to check by eye, for cover, classes' areas or change with a confidence interval."""
    from orthoscribe.jobs.assess.samples import sampling

    result = sampling.sample(
        mask, output, later=later, precision=precision, points=points, seed=seed, overwrite=overwrite
    )
    text = f"Wrote {format_count(result.points, 'point')} to {output}"
    typer.echo(json.dumps(result._asdict(), default=str) if as_json else text)
    if list(result.strata) == ["background", "target"] and not result.strata["target"]:
        note(f"{mask} shows none of the target. If it should, its nodata value may be the target's.")
    fields = "'before' and 'after'" if later else "'reference'"
    note(f"Answer them with `orthoscribe open IMAGE --points {output}`, or fill in {fields} in a GIS. Then score them.")
