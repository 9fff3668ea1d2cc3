"""Cutting labelled images into examples, within a budget, and dealing them into folds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.labels import Labels
from orthoscribe.scores.objects import SMALLEST_OBJECT
from orthoscribe.segment.cells import Source, cells_of, padded, read_scene, surroundings, usual_side
from orthoscribe.segment.filters import square
from orthoscribe.segment.teaching.effort import Effort
from orthoscribe.segment.teaching.examples import Example
from orthoscribe.segment.tokens import MEDIAN, TONE_SHARES
from orthoscribe.windows import Box

_STEPS_ACROSS, _COARSEST = 6, 16  # an object is at least so many steps across
_MARGIN = 32  # steps
_ENOUGH_CELLS, _MOST_CELLS, _MOST_PIXELS = 9, 160, 60e6
_MEASURED_SIDE, _MEASURED_CELLS = 1024, 40
_BORDER, _SHOWN = 8, 0.2  # labels are strokes if less than that share of the target's rim is so near to background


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


def gather(images: Sequence[Labelled], effort: Effort, random: np.random.Generator) -> Gathered:
    """Cut the labelled ground into as many examples as the effort allows, and deal them into folds."""
    step, strokes = _usual_step(images, random)
    room, side = min(effort.pixels * step**2, _MOST_PIXELS), usual_side(step)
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
    read = 0
    for number, cell in cells:
        if len(examples) >= _MOST_CELLS or (room <= 0 and len(examples) >= _ENOUGH_CELLS):
            break
        image, read = images[number], read + 1
        box = surroundings(cell, _MARGIN * step, image.source.size, step)
        if scene := read_scene(image.source, box, tones[number], taught_tones, step):
            _, objects, known = (
                padded(part, box.shape) for part in image.read(*(box & Box(0, 0, *image.source.size)).window)
            )
            core = np.zeros_like(known)
            core[cell.within(box)] = True
            if (known := known & core & scene.valid).any():
                examples.append(Example(number, cell, scene, objects, known))
                room -= box.area
    _check(examples)
    _deal(examples, effort.folds)
    return Gathered(examples, read / len(cells), strokes)


def _labelled_cells(
    images: Sequence[Labelled], side: int, step: int, random: np.random.Generator
) -> list[tuple[int, Box]]:
    """Shuffled, and from each image in turn, so that the first of them stand for all."""

    def of(number: int) -> Iterator[tuple[int, Box]]:
        cells = np.array(cells_of(images[number].source.size, side, step))
        boxes = shapely.box(*random.permutation(cells).T)
        parts = shapely.intersection(boxes[shapely.intersects(images[number].plots, boxes)], images[number].plots)
        for bounds in shapely.bounds(parts[shapely.area(parts) >= 1]):
            yield number, Box(*np.concatenate([np.floor(bounds[:2]), np.ceil(bounds[2:])]).astype(int).tolist())

    return [cell for cell in chain(*zip_longest(*map(of, random.permutation(len(images)).tolist()))) if cell]


def step_for_strokes(area_over_perimeter: float) -> int:
    """Return the step for labels of this area over perimeter, in pixels. A brush is chosen to suit the objects."""
    return 1 << int(np.log2(np.clip(1.3 * area_over_perimeter, 1, _COARSEST)))


def _usual_step(images: Sequence[Labelled], random: np.random.Generator) -> tuple[int, bool]:
    """Fine enough for the objects of the images in which they are smaller. Also whether the labels are strokes."""
    widths, area, rim, shown = [], 0, 0, 0
    for number, cell in _labelled_cells(images, _MEASURED_SIDE, 1, random)[:_MEASURED_CELLS]:
        _, objects, known = images[number].read(*(cell & Box(0, 0, *images[number].source.size)).window)
        areas = np.bincount(objects[known])[1:]
        if (areas >= SMALLEST_OBJECT).any():
            widths.append(np.sqrt(np.median(areas[areas >= SMALLEST_OBJECT])))
        target, background = ((known & side).view(np.uint8) for side in (objects > 0, objects == 0))
        edge = target - cv2.erode(target, square(1))
        area, rim = area + int(areas.sum()), rim + cv2.countNonZero(edge)
        shown += cv2.countNonZero(edge & cv2.dilate(background, square(_BORDER)))
    narrowest, strokes = np.median([min(image.source.size) for image in images]), shown < _SHOWN * rim
    step = step_for_strokes(1.25 * area / rim) if strokes else np.quantile(widths or [1], 0.25) / _STEPS_ACROSS
    return 1 << max(int(np.log2(min(step, narrowest / 32, _COARSEST))), 0), strokes


def _check(examples: Sequence[Example]) -> None:
    targets = [np.count_nonzero(example.objects[example.known]) for example in examples]
    if not examples:
        raise LabelError("No labels lie on the images' data. Check that they belong to these images.")
    if not any(targets):
        raise LabelError(
            "The labels show only background. Outline some of the target too. In a mask, it is any value but 0 and "
            "the mask's nodata value."
        )
    if sum(targets) == sum(np.count_nonzero(example.known) for example in examples):
        raise LabelError(
            "The labels show only the target. Add background: 0 in a mask, or with outlines, --area with the plots "
            "in which every object is outlined."
        )
    if np.count_nonzero(targets) < 2:
        raise LabelError("The labels show the target in one small place only. Outline more of it, farther apart.")


def _deal(examples: Sequence[Example], folds: int) -> None:
    """By image where three or more hold the target. Images that look alike go to different folds."""
    targets = np.array([np.count_nonzero(example.objects[example.known]) for example in examples])
    images, holds = np.array([example.image for example in examples]), targets > 0
    by_image, cells = len(set(images[holds])) >= 3, Counter(images.tolist())
    keys: dict[int, tuple[bool, float]] = {}
    for index, (example, held) in enumerate(zip(examples, holds, strict=True)):
        example.group = example.image if by_image else index
        example.weight = len(examples) / len(cells) / cells[example.image] if by_image else 1.0
        example.usual = float(targets[images == example.image].mean() or np.median(targets[holds]))
        key = not held, float(example.scene.tones[:3, MEDIAN].mean())
        keys[example.group] = min(key, keys.get(example.group, key))
    order = sorted(keys, key=keys.__getitem__)
    for example in examples:
        example.group = order.index(example.group)
        example.fold = example.group % folds
