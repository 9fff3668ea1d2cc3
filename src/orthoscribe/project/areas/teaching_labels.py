"""What a project gives to `teach`: a mask of its labels, and the classes that are in it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.labels import Labels
from orthoscribe.legend import NODATA, Legend
from orthoscribe.project.areas import classes, models
from orthoscribe.project.areas.labelling import blocks_touched, in_box, in_pixels, rasterize_labels
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Areas
from orthoscribe.windows import Box

BLOCK = 512


def taught_legend(state: State) -> Legend:
    """Return the project's classes that have labels or are a loaded model's. Too few raise `LabelError`."""
    if not models.can_teach(state):
        raise LabelError("There are no labels yet. Paint or outline some of the target and the background.")
    legend, shown = classes.legend_of(state), classes.values_of(classes.labels_in_use(state))
    if loaded := models.loaded_model(state):
        shown |= {*loaded.legend.values, *([None] if classes.leaves_ground(loaded.legend, legend) else [])}
    taught = tuple(each for each in legend.classes if each.value in shown)
    if not taught:
        raise LabelError("The labels show only background. Paint or outline some of the target too.")
    if len(taught) == 1 and None not in shown:
        only = f"'{taught[0].name}'" if legend.several else "the target"
        raise LabelError(f"The labels show only {only}. Paint some other ground too, or mark a plot.")
    if len(taught) == 1:  # a lone class is always split into objects
        taught = (taught[0]._replace(things=True),)
    return Legend(taught, background=None in shown)


def write_labels(
    path: Path,
    labels: Areas,
    legend: Legend,
    grid: Grid,
    fill_bounds: np.ndarray,
    fill: Callable[[Box], Labels] | None,
    side: int = BLOCK,
) -> None:
    """Write the labels as a GeoTIFF mask for `teach`.

    One class is written with its objects numbered from 2, and several as their values, with the legend. In the blocks
    that touch the (N, 4) pixel bounds `fill_bounds`, unlabelled pixels take their labels from `fill`. There must be a
    label or some bounds.
    """
    object_numbers = {key: n for n, key in enumerate((key for key in labels if labels[key].kind == "object"), 2)}
    bounds = np.reshape(shapely.bounds(in_pixels(labels.values(), grid)), (-1, 4))
    blocks = blocks_touched(np.vstack([bounds, fill_bounds]), side, grid)
    blocks_to_fill = blocks_touched(fill_bounds, side, grid)
    whole = Box(0, 0, grid.width, grid.height)
    # No larger than need be, so that a few strokes on a county are not lost in the first look at the mask.
    span = Box(*(np.min(blocks, axis=0) * side).tolist(), *((np.max(blocks, axis=0) + 1) * side).tolist())
    span = span & whole if grid.georeferenced else whole

    def labels_in(box: Box, *, filled: bool) -> Labels:
        near = in_box(labels, grid, box)
        numbers = rasterize_labels(near.values(), grid, box, legend)
        objects = [key for key in near if key in object_numbers]
        shapes = in_pixels([near[key] for key in objects], grid)
        instances = rasterize(shapes, [object_numbers[key] for key in objects], *box.window)
        if fill and filled:
            filling = fill(box)
            taken = (numbers == UNLABELLED) & filling.valid
            numbers = np.where(taken, filling.classes, numbers)
            instances = np.where(
                taken & (filling.instances > 0), filling.instances + len(object_numbers) + 1, instances
            )
        instances = np.where(instances > 0, instances, numbers > 0)  # all paint is object 1
        return Labels(np.maximum(numbers, 0).astype(np.uint8), instances, numbers != UNLABELLED)

    dtype, nodata, written_legend = ("uint8", NODATA, legend) if legend.several else ("int32", UNLABELLED, None)
    with geotiff(path, grid.window(*span.window), 1, dtype, nodata=nodata, sparse=True, legend=written_legend) as write:
        for col, row in blocks:
            box = Box(col * side, row * side, (col + 1) * side, (row + 1) * side) & whole
            around = box.grown(1) & whole
            found = labels_in(around, filled=(col, row) in blocks_to_fill)
            if legend.several:
                values = np.where(found.valid & ~_seams(found), legend.to_values(found.classes), nodata)
            else:
                values = np.where(found.valid, found.instances, nodata)
            write(values[None, *box.within(around)].astype(dtype), box.left - span.left, box.top - span.top)


def _seams(labels: Labels) -> np.ndarray:
    """The pixels that are left unlabelled between touching objects of a class, which its value cannot tell apart."""
    seams = np.zeros(labels.valid.shape, bool)
    for here, beside in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        same_class = labels.classes[here] == labels.classes[beside]
        seams[here] |= same_class & (labels.instances[here] != labels.instances[beside])
    return seams
