"""Canopy beside its peers. Each is taught on `train`, and timed on `test` with reading and writing but no start-up."""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

import rasterio
from bench import Bench, report, timed
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import orthoscribe


def run(bench: Bench) -> None:
    train, test = (bench.data / "canopy" / part for part in ("train", "test"))
    megapixels = sum(rasterio.open(tile).width ** 2 for tile in bench.tiles("canopy")) / 1e6
    model = orthoscribe.load_model(bench.model)
    sys.path.insert(0, str(bench.referee))
    import forest

    def ours() -> float:
        seconds = timed(
            lambda: model.segment(test / "images", bench.scratch / "ours", overwrite=True), 5, time.process_time
        )
        return megapixels / seconds

    def run_for_json(*words: object) -> dict:
        alone = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        return json.loads(
            subprocess.check_output(list(map(str, words)), env=alone, stderr=subprocess.DEVNULL).splitlines()[-1]
        )

    def row(name: str, folder: str, figures: dict) -> None:
        iou = run_for_json(sys.executable, bench.referee / "score_masks.py", test, bench.scratch / folder)["mean_iou"]
        speed, teaching = figures["megapixels_per_cpu_s"], figures.get("teach_cpu_s")
        more = f"; teaches in {teaching:.0f} CPU-s; `segment` is {ours() / speed:.0f} times as fast" if teaching else ""
        report(f"Canopy: {name}", "Library", "Nine tiles", f"IoU {iou:.3f}; {speed:.3g} Mpx a CPU-second{more}")

    row("orthoscribe", "ours", {"megapixels_per_cpu_s": ours()})
    row(
        "the forest",
        "forest",
        run_for_json(sys.executable, bench.referee / "forest.py", train, test, bench.scratch / "forest"),
    )
    forest.RandomForestClassifier = lambda *_, **__: HistGradientBoostingClassifier(random_state=0)
    with threadpool_limits(1):
        row("gradient boosting on the forest's features", "boosted", forest.run(train, test, bench.scratch / "boosted"))
    # It is under the GPL, so it stays in an environment and a process of its own.
    home = bench.scratch / "detectree environment"
    venv.create(home, with_pip=True)
    subprocess.run([home / "bin" / "pip", "install", "-q", "detectree"], check=True, capture_output=True)
    script = Path(__file__).with_name("with_detectree.py")
    row(
        "detectree",
        "detectree",
        run_for_json(home / "bin" / "python", "-I", script, train, test, bench.scratch / "detectree"),
    )
