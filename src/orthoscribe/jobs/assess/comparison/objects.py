"""Scoring objects, by matching the result's polygons with the reference's."""

from collections.abc import Sequence
from pathlib import Path

import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.geo.vector.reading import Features, read_features
from orthoscribe.jobs.assess.comparison.common_ground import on_common_ground
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.jobs.labels.labels import ImageLabels, in_pixels
from orthoscribe.scores.agreement import Agreement
from orthoscribe.scores.objects import SMALLEST_OBJECT, polygon_agreement

_MOST_POLYGONIZED = 100e6  # pixels


def objects_against_layer(path: Path, reference: Path, limits: Sequence[Features], options: ScoreOptions) -> Agreement:
    """Return the agreement, in objects, of two files of polygons that are both cut to each of the `limits`."""
    return polygon_agreement(*on_common_ground(path, reference, "polygon", limits, options))


def objects_against_labels(path: Path, truth: ImageLabels, grid: Grid) -> Agreement:
    """Return the agreement, in objects, of a file of polygons with labels on `grid`.

    Both sides are cut to the labelled ground, and slivers are left out. Labels that came as a mask are polygonized.
    """
    theirs, plots = truth.outlines, truth.plots
    if theirs is None:
        if grid.width * grid.height > _MOST_POLYGONIZED:
            raise UsageError(
                f"Objects are scored against a mask of up to {_MOST_POLYGONIZED:,.0f} pixels. Give polygons."
            )
        _, numbers, known = truth.read(0, 0, grid.width, grid.height)
        theirs = polygonize(numbers * known)
        if not known.all():
            plots = shapely.union_all(polygonize(known))
    ours = in_pixels(read_features(path, [grid], "polygon"), grid)
    sides = [shapely.intersection(side, plots) for side in (ours, theirs)]
    return polygon_agreement(*(side[shapely.area(side) >= SMALLEST_OBJECT] for side in sides))
