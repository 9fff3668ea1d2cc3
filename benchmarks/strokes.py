"""The app's live overlay after 20 scripted strokes on each tile of a set, against the referee's forest given the same.

    python benchmarks/strokes.py REFEREE SET [--no-forest]

SET holds images/ and labels/ (masks). Half the strokes lie on the target and half off it, at seeded places. The IoU is
that of all the unpainted ground.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier

from orthoscribe.project.areas import labelling
from orthoscribe.project.areas.live_preview import LivePreview
from orthoscribe.project.project import Project
from orthoscribe.windows import Box

STROKES, RADIUS, LENGTH = 20, 8, 50


def scripted_strokes(truth: np.ndarray, seed: int) -> list[tuple[str, np.ndarray]]:
    """Return each stroke's kind and (N, 2) pixels. It is straight, and as long as it can be within its class."""
    random = np.random.default_rng(seed)
    size = np.array(truth.shape[::-1])
    strokes = []
    for kind, ground in [("target", truth), ("background", ~truth)] * (STROKES // 2):
        clear = cv2.distanceTransform(ground.view(np.uint8), cv2.DIST_L2, 5) > RADIUS + 1
        start = random.choice(np.argwhere(clear))[::-1]
        angle = random.uniform(0, 2 * np.pi)
        path = np.clip(start + np.arange(LENGTH)[:, None] * [np.cos(angle), np.sin(angle)], 0, size - 1)
        cols, rows = path.astype(int).T
        still_clear = np.logical_and.accumulate(clear[rows, cols])
        strokes.append((kind, path[still_clear] + 0.5))
    return strokes


def compare(image: Path, truth: np.ndarray, seed: int, *, forest: bool) -> list[float]:
    """Return our IoU, the seconds from the last stroke to its overlay and, with `forest`, the forest's IoU."""
    with tempfile.TemporaryDirectory() as folder, Project(image, Path(folder, "p"), method="nearest") as project:
        grid = project.image.grid
        journal = project.journal
        whole = Box(0, 0, *truth.shape[::-1])
        live_preview = LivePreview(project.open_image, grid)
        for number, (kind, path) in enumerate(scripted_strokes(truth, seed), 1):
            began = time.perf_counter()
            labelling.paint(journal, grid, kind, path, RADIUS)
            overlay = live_preview.overlay(journal.state, whole, 1) if number >= STROKES - 1 else None
        seconds = time.perf_counter() - began
        painted = labelling.rasterize_labels(journal.state.labels.values(), grid, whole)
    rest = painted < 0

    def iou(found: np.ndarray) -> float:
        return (found & truth & rest).sum() / ((found | truth) & rest).sum()

    ours = cv2.resize(overlay.mask[0], overlay.bounds[1].astype(int))[: truth.shape[0], : truth.shape[1]] > 0.5
    if not forest:
        return [iou(ours), seconds]
    from forest import _features

    with rasterio.open(image) as dataset:
        features = _features(dataset)
    trees = RandomForestClassifier(50, min_samples_leaf=5, random_state=0).fit(features[~rest.ravel()], painted[~rest])
    return [iou(ours), seconds, iou(trees.predict(features).reshape(truth.shape) > 0)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("referee", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-forest", action="store_true")
    options = parser.parse_args()
    sys.path.insert(0, str(options.referee))
    rows = []
    for seed, path in enumerate(sorted((options.folder / "images").iterdir())):
        with rasterio.open(options.folder / "labels" / path.name) as labels:
            rows.append(compare(path, labels.read(1) > 0, seed, forest=not options.no_forest))
        print(path.name, np.round(rows[-1], 3), flush=True)
    print("mean IoU, seconds, and the forest's IoU:", np.mean(rows, axis=0).round(3))
