"""The corpus: a folder with one zip for each labelled set. docs/cover-network.md gives the layout."""

import io
import json
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

TASKS = ("roads", "cover")
CLASSES = ("building", "tree", "low vegetation", "bare", "paved", "water")
BUILDING = 1 << CLASSES.index("building")
TREE = 1 << CLASSES.index("tree")


class CorpusError(Exception):
    """The corpus lacks something that a stage needs."""


@dataclass
class Tile:
    """A photo with its labels. Coordinates are x and y in pixels, and None means that the kind is not labelled."""

    rgb: np.ndarray  # (rows, cols, 3) uint8
    classes: np.ndarray  # (rows, cols) uint8: bit k is set where class k is possible, and 0 is no data
    roads: np.ndarray | None  # (N, 2, 2) segments of centrelines
    trees: np.ndarray | None  # (N, 2) stems


@dataclass
class LabelledSet:
    """Tiles from one source."""

    tiles: list[Tile]
    metres: float  # the size of a pixel
    has_outlines: bool  # whether its buildings are real footprints
    teacher_weights: dict[str, float]  # how often it is drawn, for "roads" and for "cover"
    student_weights: dict[str, float]


def _read_tile(archive: zipfile.ZipFile, name: str, photos: Path | None) -> Tile | None:
    files = archive.namelist()
    if f"{name}.jpg" in files:
        photo = archive.read(f"{name}.jpg")
    elif photos:
        photo = (photos / f"{name}.tif").read_bytes()
    else:
        return None
    rgb = np.array(Image.open(io.BytesIO(photo)).convert("RGB"))
    classes = np.array(Image.open(io.BytesIO(archive.read(f"{name}.png"))).convert("L"))
    rgb[classes == 0] = 128

    def coordinates(file: str) -> np.ndarray | None:
        return np.load(io.BytesIO(archive.read(file))) if file in files else None

    return Tile(rgb, classes, coordinates(f"{name}.roads.npy"), coordinates(f"{name}.trees.npy"))


def read_set(path: Path, photos: Path | None) -> LabelledSet:
    """Return the set in one zip. `photos` is as for `read_corpus`."""
    with zipfile.ZipFile(path) as archive:
        settings = json.loads(archive.read("set.json"))
        names = [file.removesuffix(".png") for file in archive.namelist() if file.endswith(".png")]
        tiles = [tile for name in names if (tile := _read_tile(archive, name, photos))]
    print(f"{path.stem}: {len(tiles)} of {len(names)} tiles have a photo", file=sys.stderr)
    teacher_weights = {task: settings.get(task, 0) for task in TASKS}
    student_weights = {task: settings.get(f"{task}_student", weight) for task, weight in teacher_weights.items()}
    return LabelledSet(tiles, settings["metres"], bool(settings.get("outlines")), teacher_weights, student_weights)


def read_corpus(folder: Path, photos: Path | None = None) -> list[LabelledSet]:
    """Return every set in the folder, decoded into memory.

    A tile without a JPEG has its NAME.tif in the folder `photos`, and is left out if that is None.
    """
    sets = [read_set(path, photos) for path in sorted(folder.glob("*.zip"))]
    sets = [each for each in sets if each.tiles]
    if not sets:
        raise CorpusError(f"{folder} holds no zip with labelled photos.")
    return sets
