"""Scoring objects, by matching the result's polygons with the reference's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.geo.vector.reading import Features, layer_named, read_fields, read_rows
from orthoscribe.jobs.assess.comparison.common_ground import on_common_ground
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.jobs.labels.class_fields import marks_in
from orthoscribe.jobs.labels.class_key import ClassKey
from orthoscribe.jobs.labels.labels import ImageLabels, in_pixels_with_ids
from orthoscribe.legend import Legend
from orthoscribe.scores.agreement import Agreement
from orthoscribe.scores.objects import SMALLEST_OBJECT, polygon_agreement

_MOST_POLYGONIZED = 100e6  # pixels


def objects_against_layer(path: Path, reference: Path, limits: Sequence[Features], options: ScoreOptions) -> Agreement:
    """Return the agreement, in objects, of two files of polygons that are both cut to each of the `limits`."""
    return polygon_agreement(*on_common_ground(path, reference, "polygon", limits, options))


def objects_against_labels(path: Path, truth: ImageLabels, grid: Grid, legend: Legend) -> dict[str, Agreement]:
    """Return the agreement, in objects, of a file of polygons with labels on `grid`, for each class that is things.

    Both sides are cut to the labelled ground, and slivers are left out. Labels that came as a mask are polygonized.
    """
    things = {number: each.name for number, each in enumerate(legend.classes, 1) if each.things}
    plots = truth.plots
    if truth.outlines is None:
        if grid.width * grid.height > _MOST_POLYGONIZED:
            raise UsageError(
                f"Objects are scored against a mask of up to {_MOST_POLYGONIZED:,.0f} pixels. Give polygons."
            )
        classes, instances, known = truth.read(0, 0, grid.width, grid.height)
        theirs = {number: polygonize(instances * (known & (classes == number))) for number in things}
        if not known.all():
            plots = shapely.union_all(polygonize(known))
    else:
        theirs = {number: truth.outlines[truth.outline_classes == number] for number in things}
    ours, our_classes = _objects_in(path, grid, legend)
    agreements = {}
    for number, name in things.items():
        sides = [shapely.intersection(side, plots) for side in (ours[our_classes == number], theirs[number])]
        agreements[name] = polygon_agreement(*(side[shapely.area(side) >= SMALLEST_OBJECT] for side in sides))
    return agreements


def _objects_in(path: Path, grid: Grid, legend: Legend) -> tuple[np.ndarray, np.ndarray]:
    """Return a result's (N,) polygons in the grid's pixels, and the number of each one's class."""
    shapes, rows = in_pixels_with_ids(read_rows(path, [grid], "polygon")[0], grid)
    if not legend.several or not len(shapes):
        return shapes, np.ones(len(shapes), int)
    _, _, fields, _ = read_fields(path, layer_named(path, "polygon", None, "--layer"))
    marks = marks_in(fields, "class", str(path))
    numbers = list(map(ClassKey.of(legend).number, marks))
    if None in numbers:
        raise LabelError(f"{path} has the class '{marks[numbers.index(None)].code}', which its mask does not.")
    return shapes, np.array(numbers)[rows]
