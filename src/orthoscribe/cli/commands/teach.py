"""The command `orthoscribe teach`."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orthoscribe.cli.options import Area, AreaLayer, Bands, Effort, Height, Json, Layer, Overwrite, band_names
from orthoscribe.cli.output import format_count, note, progress_bar, show_road_model
from orthoscribe.errors import OutputError
from orthoscribe.files import drafted

if TYPE_CHECKING:
    from orthoscribe.jobs.roads.model import RoadModel
    from orthoscribe.jobs.segment.model import Model


def teach(
    images: Annotated[str, typer.Argument(help="An image, its URL, or a folder of images.")],
    labels: Annotated[
        Path, typer.Argument(help="A mask or a vector file, or a folder of them with the images' stems.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model. Its report is written beside it.")],
    area: Area = None,
    class_field: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The field that has each polygon's class. For COCO or labelme: label."),
    ] = None,
    classes: Annotated[
        Path | None, typer.Option(help='A JSON file that names the values of a mask: {"1": "building", "2": "road"}.')
    ] = None,
    one_target: Annotated[
        bool, typer.Option("--one-target", help="All that is labelled is one target, whatever classes it has.")
    ] = False,
    background: Annotated[
        bool | None,
        typer.Option(
            help="Whether ground with no label is of no class, or is left out. By default, the images decide.",
            show_default=False,
        ),
    ] = None,
    height: Height = None,
    effort: Annotated[
        Effort, typer.Option(help="Higher is more accurate, and slower to teach and to run.")
    ] = Effort.NORMAL,
    depth: Annotated[int, typer.Option(min=2, help="The most operators in a sequence.")] = 12,
    seed: Annotated[int, typer.Option(min=0, help="The same seed and inputs give the same model.")] = 0,
    layer: Layer = None,
    area_layer: AreaLayer = None,
    bands: Bands = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Learn to find what the labels mark: tree crowns, roofs or anything else, or roads if they are lines."""
    from orthoscribe.geo.locations import location_of
    from orthoscribe.jobs.run.outputs import reserve_outputs
    from orthoscribe.jobs.teach.roads.layer import are_lines

    report = None if are_lines(labels, layer) else output.parent / f"{output.stem}-report.html"
    outputs = [output, report] if report else [output]
    with reserve_outputs(outputs, [location_of(images), labels, area, height, classes], overwrite=overwrite):
        with progress_bar("Starting") as advance:
            from orthoscribe.jobs.teach import teaching

            model = teaching.teach(
                images,
                labels,
                area=area,
                class_field=class_field,
                classes=classes,
                one_target=one_target,
                background=background,
                height=height,
                layer=layer,
                area_layer=area_layer,
                bands=band_names(bands),
                effort=effort.value,
                depth=depth,
                seed=seed,
                progress=lambda stage, share: advance(share, stage),
            )
        _save(model, output, report)
    summary = model.summary
    if report is None:
        show_road_model(summary, output, as_json=as_json)
        return
    for text in summary["notes"]:
        note(text)
    text = (
        f"Taught on {format_count(summary['images'], 'image')}. Cross-validated IoU {summary['iou']:.3f}, "
        f"object F1 {summary['object_f1']:.2f}; policy: {summary['policy']}.\nWrote {output} and {report}"
    )
    typer.echo(json.dumps({"model": str(output), "report": str(report), **summary}) if as_json else text)


def _save(model: "Model | RoadModel", output: Path, report: Path | None) -> None:
    """Write the model and its report, or neither. Teaching is slow, so if that fails they are saved elsewhere."""
    try:
        _write(model, output, report)
    except OutputError:
        with suppress(OSError, OutputError):
            spare = Path(tempfile.mkdtemp(prefix="orthoscribe-"), output.name)
            model.save(spare)
            note(f"The taught model is not lost: it is in {spare}. Move it from there.")
            _write(model, spare, report and spare.with_name(report.name))
        raise


def _write(model: "Model | RoadModel", output: Path, report: Path | None) -> None:
    from orthoscribe.jobs.roads.model import RoadModel

    if report is None or isinstance(model, RoadModel):
        model.save(output)
        return
    with drafted(report) as draft:
        draft.write_text(model.report, "utf-8")
        model.save(output)
