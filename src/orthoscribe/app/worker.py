"""The process in which the app teaches or segments, with the same jobs as the command line.

It reads its settings as one line of JSON, and writes a line of JSON for each step of progress.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import shapely

import orthoscribe
from orthoscribe.app import job_files
from orthoscribe.errors import PartlyDoneError
from orthoscribe.geo.locations import location_of
from orthoscribe.jobs.run.watchdog import exit_with_parent
from orthoscribe.jobs.segment.model import Model, load_model
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.jobs.segment.segmenting import SegmentJob

_SCORES = ("iou", "class_ious", "confusion", "cover_bias", "object_f1", "policies")
_UNSCORED = "It was taught in part from an earlier model's results, so its accuracy is not known. Check a sample."


def _send(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def _teach(settings: dict[str, Any]) -> list[str]:
    """Write the model and its report to the job's folder, and return notes for the user."""
    folder = Path(settings["folder"])
    model = orthoscribe.teach(
        settings["image"],
        folder / job_files.LABELS,
        height=settings["height"],
        bands=settings["bands"],
        effort=settings["effort"],
        progress=lambda stage, share: _send(stage=stage, share=share),
    )
    assert isinstance(model, Model)
    unknown = [name for name in settings["classes"] if name not in model.legend.names] if model.legend.several else []
    left_out = [f"It had no examples of {', '.join(unknown)}, and will find none."] if unknown else []
    if settings["self_taught"]:  # its scores, and the report, would measure agreement with the earlier model
        model.summary = {name: value for name, value in model.summary.items() if name not in _SCORES}
        model.summary["notes"] = [_UNSCORED]
        model.save(folder / job_files.MODEL)
        return [_UNSCORED, *left_out]
    model.save(folder / job_files.MODEL)
    (folder / job_files.REPORT).write_text(model.report, "utf-8")
    return [
        f"Cross-validated IoU on the labelled ground: {model.summary['iou']:.2f}.",
        *model.summary["notes"],
        *left_out,
    ]


def _segment(settings: dict[str, Any]) -> list[str]:
    """Write the masks, the figures and the crowns to the job's folder, and return notes for the user."""
    folder = Path(settings["folder"])
    image = location_of(settings["image"])
    output = folder / (Path(job_files.MASKS).stem if image.is_dir() else job_files.MASK)
    model = load_model(folder / job_files.MODEL)
    options = SegmentOptions(height=settings["height"], min_height=settings["min_height"], bands=settings["bands"])
    job = SegmentJob(model.recipe, model.signature, image, output, options)
    try:
        result = job.run_with_objects(lambda share: _send(stage="Segmenting", share=0.9 * share))
    except PartlyDoneError as error:
        result = error.result
        result.summary.notes.insert(0, str(error))
    job_files.write_crowns(folder, result.polygons, result.confidences, model.legend.to_values(result.classes))
    areas, shares = result.summary.class_areas, result.summary.class_shares
    by_value = [(each.value, areas[each.name]) for each in model.legend.classes]
    figures = {"areas": by_value, "imaged": result.summary.imaged_area}
    (folder / job_files.FIGURES).write_text(json.dumps(figures))
    if image.is_dir():
        shutil.make_archive(str(output), "zip", output)
    cover = (
        ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        if model.legend.several
        else f"{result.summary.cover:.1%}"
    )
    return [f"Cover: {cover}.", *result.summary.notes]


def _segment_later(settings: dict[str, Any]) -> list[str]:
    """Write a zip of the later image's masks and polygons to the job's folder, and return notes for the user."""
    folder, image = Path(settings["folder"]), location_of(settings["image"])
    (output := folder / Path(job_files.MASKS).stem).mkdir()
    result = load_model(folder / job_files.MODEL).segment(
        settings["image"],
        output if image.is_dir() else output / job_files.MASK,
        objects=True,
        bands=settings["bands"],
        progress=lambda share: _send(stage="Segmenting", share=0.9 * share),
    )
    shutil.make_archive(str(output), "zip", output)
    return ["The later year is mapped.", *result.notes]


def _teach_roads(settings: dict[str, Any]) -> list[str]:
    """Write the road model to the job's folder, and return notes for the user."""
    from orthoscribe.project.roads.models import teach_from_lines  # which brings Numba

    folder = Path(settings["folder"])
    model = teach_from_lines(
        location_of(settings["image"]),
        settings["bands"],
        shapely.get_parts(shapely.from_wkb((folder / job_files.LINES).read_bytes())),
        settings["effort"],
        lambda stage, share: _send(stage=stage, share=share),
    )
    model.save(folder / job_files.MODEL)
    before, after, notes = (model.summary[name] for name in ("seen_before", "seen_after", "notes"))
    return [f"The road model sees {after:.0%} of the lines, and the untaught network {before:.0%}.", *notes]


_JOBS = {"teach": _teach, "run": _segment, "later": _segment_later, "roads": _teach_roads}


def _main() -> None:
    line = sys.stdin.readline()
    if not line:  # the app gave up before the job began
        return
    settings = json.loads(line)
    exit_with_parent(settings["app"], lambda: shutil.rmtree(settings["folder"], ignore_errors=True))
    try:
        _send(notes=_JOBS[settings["kind"]](settings))
    except orthoscribe.OrthoscribeError as error:
        _send(error=str(error))


if __name__ == "__main__":
    _main()
