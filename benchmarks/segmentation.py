"""Teach and segment some sets with default settings, and score them by the referee, perhaps beside its forest.

    python benchmarks/segmentation.py REFEREE SET... [--forest] [--effort LEVEL] [--ready-made NAME]

Each set holds train/ and test/. Teaching is timed as a whole process. Segmenting is timed both so and, like the
forest, without the start-up. With a ready-made model, nothing is taught. A set with a classes.json is taught
and scored by class.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orthoscribe
from orthoscribe.jobs.image_summary import describe_image

# The class of the set `landcover` for each value of the ready-made model's masks.
_LANDCOVER_MEANING = [0, 1, 3, 5, 5, 2, 4]


def measured(*arguments: object) -> tuple[dict, float, int]:
    """What a Python command prints as JSON, its CPU seconds, and its peak memory in MB."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    printed, (_, _, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    return json.loads(printed), usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def labels_of(part: Path) -> Path:
    return next(part.glob("labels*"))


def run(referee: Path, folder: Path, options: argparse.Namespace, scratch: Path) -> dict:
    train, test, path = folder / "train", folder / "test", scratch / "taught.model"
    command, scorer = ("-m", "orthoscribe"), referee / "score_masks.py"
    figures = {}
    by_class = ["--classes", train / "classes.json"] if (train / "classes.json").exists() else []
    if options.ready_made:
        path = options.ready_made
    else:
        taught, seconds, memory = measured(
            *command,
            "teach",
            train / "images",
            labels_of(train),
            "-o",
            path,
            "--effort",
            options.effort,
            "--json",
            *by_class,
        )
        figures = {"teach_cpu_s": round(seconds, 1), "teach_mb": memory, "cross_validated_iou": taught["iou"]}
        figures["policy"] = taught["policy"]
    _, whole_seconds, _ = measured(*command, "segment", path, test / "images", "-o", scratch / "cli", "--json")
    model = orthoscribe.load_model(path)
    model.segment(test / "images", scratch / "objects", objects=True, effort=options.effort, workers=1)
    began = time.process_time()
    # With one worker, since other processes would not be timed.
    done = model.segment(test / "images", scratch / "masks", effort=options.effort, workers=1)
    seconds = time.process_time() - began
    megapixels = sum(math.prod(describe_image(each.image)["size"]) for each in done.images) / 1e6
    figures |= {
        "megapixels_per_cpu_s": round(megapixels / seconds, 2),
        "with_start_up": round(megapixels / whole_seconds, 2),
    }
    if by_class:
        sys.path.insert(0, str(referee))
        import score_classes

        return figures | score_classes.score(
            test, scratch / "masks", _LANDCOVER_MEANING if options.ready_made else None
        )
    ours = orthoscribe.score(scratch / "objects", labels_of(test))
    figures |= measured(scorer, test, scratch / "objects")[0] | {
        "cover_bias": ours["masks"]["cover_bias"],
        "objects": [ours["objects"]["result"], ours["objects"]["reference"]],
    }
    if options.forest:
        figures["forest"] = measured(referee / "forest.py", train, test, scratch / "forest")[0]
        figures["forest"] |= measured(scorer, test, scratch / "forest")[0]
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("referee", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--forest", action="store_true")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--ready-made", metavar="NAME")
    options = parser.parse_args()
    for each in options.sets:
        with tempfile.TemporaryDirectory() as scratch:
            print(each.name, json.dumps(run(options.referee, each, options, Path(scratch))), flush=True)
