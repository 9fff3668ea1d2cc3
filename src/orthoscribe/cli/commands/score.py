"""The command `orthoscribe score`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from orthoscribe.cli.options import Area, AreaLayer, Json, Later, Layer
from orthoscribe.cli.output import format_count, note
from orthoscribe.cli.statement import format_matrix, format_statement
from orthoscribe.errors import printable


def score(
    result: Annotated[Path, typer.Argument(help="A mask, polygons or lines, or a folder of them.")],
    reference: Annotated[
        Path, typer.Argument(help="The truth: a file, a folder with the result's stems, or a sample's points.")
    ],
    later: Later = None,
    area: Area = None,
    layer: Layer = None,
    area_layer: AreaLayer = None,
    class_field: Annotated[
        str | None, typer.Option(metavar="NAME", help="The field that has the class of each polygon of the reference.")
    ] = None,
    classes: Annotated[
        Path | None,
        typer.Option(help='A JSON file that names the true values: {"1": "building", "2": "road"}.'),
    ] = None,
    tolerance: Annotated[float, typer.Option(help="Metres within which two lines agree.")] = 5.0,
    as_json: Json = False,
) -> None:
    """Measure how well masks, objects or lines agree with a reference; or from a sample, the true cover."""
    from orthoscribe.jobs.assess import scoring

    scores = scoring.score(
        result,
        reference,
        later=later,
        area=area,
        layer=layer,
        area_layer=area_layer,
        class_field=class_field,
        classes=classes,
        tolerance=tolerance,
    )
    if "statement" in scores:
        for text in scores["statement"]["notes"]:
            note(text)
        typer.echo(json.dumps(scores) if as_json else format_statement(scores["statement"]))
        return
    if scores["left_out"]:
        note(f"Left out, with no reference or no data: {', '.join(scores['left_out'])}")
    lines = [_format_figures(name, figures) for name, figures in scores.items() if name != "left_out"]
    typer.echo(json.dumps(scores) if as_json else "\n".join(lines))


def _format_figures(name: str, figures: dict[str, Any]) -> str:
    numbers = {key: value for key, value in figures.items() if key != "files" and isinstance(value, int | float)}
    listed = ", ".join(f"{key.replace('_', ' ')} {value:,}" for key, value in numbers.items())
    listed = listed.replace("iou", "IoU").replace("f1", "F1")
    lines = [f"{name.capitalize()} ({format_count(figures['files'], 'file')}): {listed}"]
    if "class_iou" in figures:
        ious = [_format_share(figures["class_iou"].get(each)) for each in figures["classes"]]
        lines += ["", format_matrix(figures["classes"], figures["confusion_matrix"], {"IoU": ious}), ""]
    lines += [f"  {printable(each)}: F1 {_format_share(f1)}" for each, f1 in figures.get("class_f1", {}).items()]
    return "\n".join(lines)


def _format_share(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"
