"""Cutting labelled images into examples, within a budget, and dealing them into folds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple, Protocol

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.labels import Labels
from orthoscribe.legend import TARGET, Legend
from orthoscribe.segment.cells import CellGrid, Source, padded, read_scene, surroundings, usual_side
from orthoscribe.segment.teaching.effort import Effort
from orthoscribe.segment.teaching.examples.example import Example
from orthoscribe.segment.teaching.examples.measuring import measure
from orthoscribe.segment.tokens import MEDIAN, TONE_SHARES
from orthoscribe.windows import Box

_MARGIN = 32  # steps
_ENOUGH_CELLS, _MOST_CELLS, _MOST_PIXELS = 9, 160, 60e6
_FEWEST_HOLDERS = 4
_MEASURED_SIDE, _MEASURED_CELLS = 1024, 40
_MANY_CLASSES = 8  # beyond so many, fewer pixels are used, since the results of each class are held


class Labelled(Protocol):
    """An image with its labels."""

    @property
    def source(self) -> Source:
        """The image, as the model will take it."""

    @property
    def plots(self) -> shapely.Geometry:
        """Covers all the labelled ground, in the source's pixels."""

    def read(self, left: int, top: int, width: int, height: int) -> Labels:
        """Return the labels of a window."""


class Gathered(NamedTuple):
    """The examples that were cut from the images."""

    examples: list[Example]
    share: float  # of the labelled cells that were used
    strokes: bool  # whether the labels are dabs that hardly ever show where the target ends


def gather(
    images: Sequence[Labelled], effort: Effort, random: np.random.Generator, legend: Legend = TARGET
) -> Gathered:
    """Cut the labelled ground into as many examples as the effort allows, and deal them into folds."""
    windows = (
        images[number].read(*(cell & Box(0, 0, *images[number].source.size)).window)
        for number, cell in _labelled_cells(images, _MEASURED_SIDE, 1, random)[:_MEASURED_CELLS]
    )
    narrowest = float(np.median([min(image.source.size) for image in images]))
    step, strokes, legend = measure(windows, legend, narrowest, images[0].source.metres_per_pixel)
    room = min(effort.pixels * step**2, _MOST_PIXELS) / max(len(legend.classes) / _MANY_CLASSES, 1)
    side = usual_side(step)
    while True:
        cells = _labelled_cells(images, side, step, random)
        # A part of every image teaches more than the whole of a few.
        crowded = side > 128 * step and sum(cell.area for cell in dict(cells).values()) > room
        if not crowded and (len(cells) >= _ENOUGH_CELLS or side <= 16 * step):
            break
        side //= 2
    tones = [image.source.tones(TONE_SHARES) for image in images]
    taught_tones = np.median(tones, axis=0)
    examples: list[Example] = []
    read, holders = 0, np.zeros(len(legend.classes), int)  # the examples that hold each class
    for number, cell in cells:
        enough = len(examples) >= _MOST_CELLS or (room <= 0 and len(examples) >= _ENOUGH_CELLS)
        scarce = holders < _FEWEST_HOLDERS
        if enough and not (legend.several and scarce.any()):
            break
        image = images[number]
        box = surroundings(cell, _MARGIN * step, image.source.size, step)
        labels = _labels_in(image, cell, box, legend)
        if enough and not np.isin(labels.classes[labels.valid], np.flatnonzero(scarce) + 1).any():
            continue  # only a rare class is still looked for
        read += 1
        scene = read_scene(image.source, box, tones[number], taught_tones, step)
        if scene and (valid := labels.valid & scene.valid).any():
            examples.append(Example(number, cell, scene, labels._replace(valid=valid), legend))
            holders += examples[-1].areas > 0
            room -= box.area
    _check(examples)
    _deal(examples, effort.folds)
    return Gathered(examples, read / len(cells), strokes)


def _labelled_cells(
    images: Sequence[Labelled], side: int, step: int, random: np.random.Generator
) -> list[tuple[int, Box]]:
    """Shuffled, and from each image in turn, so that the first of them stand for all."""

    def of(number: int) -> Iterator[tuple[int, Box]]:
        cells = np.array(list(CellGrid(images[number].source.size, side, step)))
        boxes = shapely.box(*random.permutation(cells).T)
        parts = shapely.intersection(boxes[shapely.intersects(images[number].plots, boxes)], images[number].plots)
        for bounds in shapely.bounds(parts[shapely.area(parts) >= 1]):
            yield number, Box(*np.concatenate([np.floor(bounds[:2]), np.ceil(bounds[2:])]).astype(int).tolist())

    return [cell for cell in chain(*zip_longest(*map(of, random.permutation(len(images)).tolist()))) if cell]


def _labels_in(image: Labelled, cell: Box, box: Box, legend: Legend) -> Labels:
    """The labels of a box, valid only in the cell, and with instances only for things."""
    window = (box & Box(0, 0, *image.source.size)).window
    classes, instances, valid = (padded(part, box.shape) for part in image.read(*window))
    core = np.zeros_like(valid)
    core[cell.within(box)] = True
    return Labels(classes, instances * np.isin(classes, legend.things), valid & core)


def _check(examples: Sequence[Example]) -> None:
    if not examples:
        raise LabelError("No labels lie on the images' data. Check that they belong to these images.")
    areas, legend = np.array([example.areas for example in examples]), examples[0].legend
    if legend.several:
        if missing := [name for name, area in zip(legend.names, areas.sum(axis=0), strict=True) if not area]:
            raise LabelError(f"No labels of '{missing[0]}' lie on the images' data. Label some, or remove the class.")
        if len(examples) < 2:
            raise LabelError("The labels lie in one small place only. Label more, farther apart.")
        return
    targets = areas[:, 0]
    if not any(targets):
        raise LabelError(
            "The labels show only background. Outline some of the target too. In a mask, it is any value but 0 and "
            "the mask's nodata value."
        )
    if sum(targets) == sum(np.count_nonzero(example.labels.valid) for example in examples):
        raise LabelError(
            "The labels show only the target. Add background: 0 in a mask, or with outlines, --area with the plots "
            "in which every object is outlined."
        )
    if np.count_nonzero(targets) < 2:
        raise LabelError("The labels show the target in one small place only. Outline more of it, farther apart.")


def _deal(examples: Sequence[Example], folds: int) -> None:
    """By image where three or more hold labels of a class. Images that look alike go to different folds, and so do
    those that hold a rare class.
    """
    areas = np.array([example.areas for example in examples])
    images, holds = np.array([example.image for example in examples]), areas > 0
    by_image, cells = len(set(images[holds.any(axis=1)])) >= 3, Counter(images.tolist())
    typical = [np.median(each[each > 0]) for each in areas.T]
    rarity = np.argsort(np.argsort(holds.sum(axis=0), kind="stable"))
    keys: dict[int, tuple[int, float]] = {}
    for index, (example, held) in enumerate(zip(examples, holds, strict=True)):
        example.group = example.image if by_image else index
        example.weight = len(examples) / len(cells) / cells[example.image] if by_image else 1.0
        in_image = areas[images == example.image].mean(axis=0)
        example.usual = np.where(in_image > 0, in_image, typical)
        key = int(rarity[held].min(initial=len(rarity))), float(example.scene.tones[:3, MEDIAN].mean())
        keys[example.group] = min(key, keys.get(example.group, key))
    order = sorted(keys, key=keys.__getitem__)
    for example in examples:
        example.group = order.index(example.group)
        example.fold = example.group % folds
