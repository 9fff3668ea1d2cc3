import json
from pathlib import Path
from typing import Annotated

import typer

from orthoscribe.cli.options import Area, AreaLayer, Bands, Effort, Height, Json, Layer, Overwrite, band_names
from orthoscribe.cli.output import counted, note, progress_bar


def teach(
    images: Annotated[str, typer.Argument(help="An image, its URL, or a folder of images.")],
    labels: Annotated[
        Path, typer.Argument(help="A mask or a vector file, or a folder of them with the images' stems.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model. Its report is written beside it.")],
    area: Area = None,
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
    """Learn to find what the labels mark: tree crowns, roofs, or anything else."""
    from orthoscribe.files import check_apart, check_free, drafted

    check_free(output, overwrite=overwrite)
    report = output.with_name(f"{output.stem}-report.html")
    check_free(report, overwrite=overwrite)
    check_apart([output, report], [Path(images), labels, area, height])
    with progress_bar("Starting") as advance:
        from orthoscribe.jobs import teaching

        model = teaching.teach(
            images,
            labels,
            area=area,
            height=height,
            layer=layer,
            area_layer=area_layer,
            bands=band_names(bands),
            effort=effort.value,
            depth=depth,
            seed=seed,
            progress=lambda stage, share: advance(share, stage),
        )
    model.save(output)
    with drafted(report) as draft:
        draft.write_text(model.report, "utf-8")
    summary = model.summary
    for text in summary["notes"]:
        note(text)
    text = (
        f"Taught on {counted(summary['images'], 'image')}. Cross-validated IoU {summary['iou']:.3f}, "
        f"object F1 {summary['object_f1']:.2f}; policy: {summary['policy']}.\nWrote {output} and {report}"
    )
    typer.echo(json.dumps({"model": str(output), "report": str(report), **summary}) if as_json else text)
