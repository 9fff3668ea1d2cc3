"""Segmenting one image or mosaic, and writing the outputs of each of its files."""

from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np

from orthoscribe.errors import printable
from orthoscribe.geo.raster.masks.origins import Origin
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.writing import geotiff, probability_geotiff
from orthoscribe.geo.vector.styles import Style
from orthoscribe.geo.vector.writing import write_batches
from orthoscribe.jobs.assess.zones import Tally
from orthoscribe.jobs.run.batch import ImageFile, ImageGroup
from orthoscribe.jobs.run.workers import Workers
from orthoscribe.jobs.segment.inference import novelty_note
from orthoscribe.jobs.segment.results import ImageResult
from orthoscribe.jobs.segment.squaring import squared
from orthoscribe.jobs.segment.tasks import SegmentPlan, SegmentTasks, StoredObjects, object_rows
from orthoscribe.legend import NODATA, TARGET, Legend
from orthoscribe.windows import blocks_of


class GroupResult(NamedTuple):
    """What was found in one image or mosaic."""

    images: list[ImageResult]
    own_areas: Tally  # of each class and of the data by zone, without what earlier files show
    objects: list[StoredObjects]
    notes: list[str]
    novelty_note: str | None  # None if it is like the taught imagery


class _FileResult(NamedTuple):
    image: ImageResult
    own_areas: Tally
    lacks_heights: bool  # for some of its data


def check_bands(plan: SegmentPlan, raster: Raster) -> None:
    """Raise an error if the raster's bands cannot be brought to those that the model was taught on."""
    signature = plan.segmenter.signature
    signature.rendering(raster, signature.ranges)


def segment_group(plan: SegmentPlan, group: ImageGroup, workers: Workers) -> GroupResult:
    """Segment the group as one image, write the drafts of each file's outputs, and return its figures."""
    tasks = SegmentTasks(plan, group)
    objects = []
    with tasks.image:
        numbers = tasks.cells_on_files()
        cells = workers.with_share(0.55 if plan.finds_objects else 0.85).map(SegmentTasks.cell, tasks, numbers)
        novelty = novelty_note(cells)
        if plan.finds_objects:
            sheets = tasks.sheets(numbers)
            outlining = workers.with_share(0.15 if plan.squared else 0.3)
            small, pieces = zip(*outlining.map(SegmentTasks.objects, tasks, sheets), strict=True)
            objects = [*small, tasks.large_objects(list(pieces))]
            if plan.squared:
                objects = squared(tasks, objects, outlining)
        bounds = np.array([part.bounds for part in objects]).reshape(-1, 4)
        items = [(file, _objects_near(file, objects, bounds)) for file in group.files]
        files = workers.with_share(0.15).spread(_write_file, tasks, items, [file.pixels for file in group.files])
    notes = tasks.segmented_image.notes()
    if any(file.lacks_heights for file in files):
        notes.append("Some of the imaged ground has no heights. It is nodata, and has no part in the cover.")
    own_areas = Tally.total(file.own_areas for file in files)
    return GroupResult([file.image for file in files], own_areas, objects, notes, novelty)


def _objects_near(file: ImageFile, objects: list[StoredObjects], bounds: np.ndarray) -> list[StoredObjects]:
    """Return the parts whose (N, 4) bounds meet the file, and always the last, so that an empty layer has fields."""
    low, high = np.reshape(file.grid.bounds, (2, 2))
    near = np.flatnonzero(((bounds[:-1, :2] <= high) & (bounds[:-1, 2:] >= low)).all(axis=1))
    return [objects[index] for index in near] + objects[-1:]


def _named_after(legend: Legend, model_name: str) -> Legend:
    """Return a legend of one class for a GIS to show, in which a nameless target is called as its model is."""
    (target,) = legend.classes
    name = printable(model_name).strip()
    return Legend((target._replace(name=name),), background=True) if name and legend == TARGET else legend


def _write_file(tasks: SegmentTasks, item: tuple[ImageFile, list[StoredObjects]], workers: Workers) -> _FileResult:
    """Write the drafts of one file's outputs, given the objects near it."""
    file, objects = item
    grid, work, outputs = file.grid, tasks.plan.work, tasks.plan.outputs
    paths = outputs.of_image(file.place)
    boxes = blocks_of(grid.size)
    legend = tasks.plan.legend
    areas = np.zeros(len(legend.classes) + 1)
    own_areas = Tally()
    lacks_heights = False
    share_of_objects = 0.3 if outputs.objects else 0
    with ExitStack() as opened:
        tags = Origin.of_image(file.place, tasks.plan.model_name).tags
        own, colours = (legend, None) if legend.several else (None, _named_after(legend, tasks.plan.model_name))
        draft = work.draft(paths.mask)
        mask_file = geotiff(draft, grid, 1, "uint8", nodata=NODATA, legend=own, colours=colours, tags=tags)
        write_mask = opened.enter_context(mask_file)
        if outputs.probability:
            write_probability = opened.enter_context(probability_geotiff(work.draft(paths.probability), grid, legend))
        blocks = workers.with_share(1 - share_of_objects).map(SegmentTasks.block, tasks, [(file, box) for box in boxes])
        for box, block in zip(boxes, blocks, strict=True):
            write_mask(block.mask[None], box.left, box.top)
            if block.probability is not None:
                write_probability(block.probability.astype(np.float32), box.left, box.top)
            areas += block.areas
            own_areas.add(block.own_areas)
            lacks_heights |= block.lacks_heights
    count = None
    if outputs.objects:
        rows = workers.with_share(share_of_objects).map(partial(object_rows, clipped=True), grid, objects)
        style = Style.of_objects(legend)
        count = write_batches(work.draft(paths.objects), rows, "Polygon", grid.crs, overwrite=True, style=style)
    *covered, imaged = areas.tolist()
    class_areas = dict(zip(legend.names, covered, strict=True))
    image = ImageResult(file.place, sum(covered) / (imaged or 1), sum(covered), imaged, grid.unit, count, class_areas)
    return _FileResult(image, own_areas, lacks_heights)
