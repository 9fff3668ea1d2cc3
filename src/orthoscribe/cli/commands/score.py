"""The command `orthoscribe score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Area, AreaLayer, Json, Later, Layer
from orthoscribe.cli.output import format_count, note
from orthoscribe.cli.statement import format_statement


def score(
    result: Annotated[Path, typer.Argument(help="A mask, polygons or lines, or a folder of them.")],
    reference: Annotated[
        Path, typer.Argument(help="The truth: a file, a folder with the result's stems, or a sample's points.")
    ],
    later: Later = None,
    area: Area = None,
    layer: Layer = None,
    area_layer: AreaLayer = None,
    tolerance: Annotated[float, typer.Option(help="Metres within which two lines agree.")] = 5.0,
    as_json: Json = False,
) -> None:
    """Measure how well masks, objects or lines agree with a reference; or from a sample, the true cover."""
    from orthoscribe.jobs.assess import scoring

    scores = scoring.score(
        result, reference, later=later, area=area, layer=layer, area_layer=area_layer, tolerance=tolerance
    )
    if "statement" in scores:
        for text in scores["statement"]["notes"]:
            note(text)
        typer.echo(json.dumps(scores) if as_json else format_statement(scores["statement"]))
        return
    if scores["left_out"]:
        note(f"Left out, with no reference or no data: {', '.join(scores['left_out'])}")
    lines = []
    for name, figures in scores.items():
        if name != "left_out":
            listed = ", ".join(f"{key.replace('_', ' ')} {value:,}" for key, value in figures.items() if key != "files")
            lines.append(f"{name.capitalize()} ({format_count(figures['files'], 'file')}): {listed}")
    typer.echo(json.dumps(scores) if as_json else "\n".join(lines).replace("iou", "IoU").replace(" f1", " F1"))
