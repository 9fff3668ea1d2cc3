"""The process in which the app teaches or segments, by the very calls of the command line.

It reads its orders as one line of JSON, and writes a line of JSON for each step of progress.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import orthoscribe
from orthoscribe.errors import PartlyDoneError
from orthoscribe.jobs.run.watchdog import exit_with_parent

_SCORES = ("iou", "cover_bias", "object_f1", "policies")
_UNSCORED = "It was taught in part from an earlier model's results, so its accuracy is not known. Check a sample."


def _say(**news: Any) -> None:
    print(json.dumps(news), flush=True)


def _work(orders: dict[str, Any]) -> list[str]:
    folder, image = Path(orders["folder"]), Path(orders["image"])
    if orders["kind"] == "teach":
        model = orthoscribe.teach(
            image,
            folder / "labels.tif",
            height=orders["height"],
            bands=orders["bands"],
            effort=orders["effort"],
            progress=lambda stage, share: _say(stage=stage, share=share),
        )
        if orders["self_taught"]:  # its scores, and the report, would measure agreement with the earlier model
            model.summary = {name: value for name, value in model.summary.items() if name not in _SCORES}
            model.summary["notes"] = [_UNSCORED]
            model.save(folder / "model")
            return [_UNSCORED]
        model.save(folder / "model")
        (folder / "report.html").write_text(model.report, "utf-8")
        return [f"Cross-validated IoU on the labelled ground: {model.summary['iou']:.2f}.", *model.summary["notes"]]
    try:
        found = orthoscribe.load_model(folder / "model").segment(
            image,
            folder / ("masks" if image.is_dir() else "mask.tif"),
            objects=True,
            height=orders["height"],
            min_height=orders["min_height"],
            bands=orders["bands"],
            progress=lambda share: _say(stage="Segmenting", share=0.9 * share),
        )
    except PartlyDoneError as error:
        found = error.result
        found.notes.insert(0, str(error))
    if image.is_dir():
        # A folder of one image without a coordinate system has no merged layer.
        layers = [path for path in found.files if path.suffix == ".gpkg"]
        layers.pop().replace(folder / "mask.gpkg")
        for layer in layers:
            layer.unlink()
        shutil.make_archive(str(folder / "masks"), "zip", folder / "masks")
    return [f"Cover: {found.cover:.1%}.", *found.notes]


if __name__ == "__main__":
    orders = json.loads(sys.stdin.readline() or sys.exit())
    exit_with_parent(orders["app"], lambda: shutil.rmtree(orders["folder"], ignore_errors=True))
    try:
        _say(notes=_work(orders))
    except orthoscribe.OrthoscribeError as error:
        _say(error=str(error))
