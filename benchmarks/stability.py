"""How much a model's result changes when the ground does not.

    python benchmarks/stability.py MODEL IMAGES [--effort LEVEL]

MODEL is a file, or a ready-made model's name. Each image in the folder is segmented as it is, then in pieces, mirrored,
at half its resolution, and with autumn colours. The IoUs are with the first result: their mean, and the least.
"""

import argparse
import json
import logging
import tempfile
from pathlib import Path

import cv2
import numpy as np
import rasterio

import orthoscribe
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff

PIECE, RIM = 0.6, 0.1  # of an image's side. A piece's rim has lost its surroundings, and is not compared
AUTUMN = np.array([[0.75, 0.37, 0], [0, 0.97, 0], [0, 0, 0.92]])  # which turns green towards yellow and brown


def iou(first: np.ndarray, second: np.ndarray) -> float:
    return ((first & second).sum() + 1) / ((first | second).sum() + 1)


def compare(model: orthoscribe.Model, path: Path, effort: str | None, scratch: Path) -> dict[str, list[float]]:
    with rasterio.open(path) as image:
        bands, grid = image.read(), Grid.of(image)

    def segment(values: np.ndarray, place: Grid = grid) -> tuple[np.ndarray, int]:
        write_geotiff(scratch / "image.tif", np.ascontiguousarray(values), place)
        done = model.segment(scratch / "image.tif", scratch / "mask.tif", objects=True, effort=effort, overwrite=True)
        with rasterio.open(scratch / "mask.tif") as mask:
            return mask.read(1) == 1, done.objects

    whole, count = segment(bands)
    side, rim = (round(share * min(grid.size)) for share in (PIECE, RIM))
    pieces = []
    for left, top in ((0, grid.height - side), (grid.width - side, 0)):
        part = np.s_[top : top + side, left : left + side]
        alone, _ = segment(bands[:, *part], grid.window(left, top, side, side))
        pieces.append(iou(alone[rim:-rim, rim:-rim], whole[part][rim:-rim, rim:-rim]))
    halved = np.stack([cv2.resize(band, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for band in bands])
    autumn = np.concatenate([np.clip(np.tensordot(AUTUMN, bands[:3], 1), 0, 255).astype(np.uint8), bands[3:]])
    in_autumn, _ = segment(autumn)
    return {
        "pieces": pieces,
        "mirrored": [iou(np.flip(segment(np.flip(bands, axis))[0], axis), whole) for axis in (-1, -2)],
        "autumn": [iou(in_autumn, whole)],
        "cover": [whole.mean()],
        "cover in autumn": [in_autumn.mean()],
        "objects": [count],
        "objects at half the resolution": [segment(halved, grid.window(0, 0, *halved.shape[:0:-1], 2))[1]],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("images", type=Path)
    parser.add_argument("--effort")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    loaded = orthoscribe.load_model(options.model)
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(loaded, path, options.effort, Path(folder)) for path in sorted(options.images.glob("*.tif"))]
    figures = {name: np.concatenate([each[name] for each in results]) for name in results[0]}
    print(json.dumps({name: np.round([each.mean(), each.min()], 3).tolist() for name, each in figures.items()}))
