"""Which unlabelled places would teach a model most."""

from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.locations import Location
from orthoscribe.jobs.teach.teaching_set import TeachingSet
from orthoscribe.segment.segmentation import Segmentation
from orthoscribe.segment.teaching.teacher import TeachingResult

_LOOKED_AT = 24  # cells
_SUGGESTED = 5


class Suggestion(NamedTuple):
    """A place that is worth labelling next."""

    image: Location
    middle: tuple[float, float] | None  # on the map, where the image has several cells
    unlike: bool  # else the model is merely unsure there


def suggest_places(result: TeachingResult, teaching_set: TeachingSet) -> list[Suggestion]:
    """Return up to five cells without labels, the most novel and doubtful first. They come from a seeded draw."""
    recipe = result.recipe
    places = []
    sources = [(source, shapely.Polygon()) for source in teaching_set.unlabelled]
    sources += [(image.source, image.plots) for image in teaching_set.labelled]
    for source, plots in sources:
        segmentation = Segmentation(recipe, recipe.policies["low"], source, lambda cells: cells)
        boxes = shapely.box(*np.array(segmentation.cells).T)
        unlabelled = shapely.area(shapely.intersection(boxes, plots)) < 0.1 * shapely.area(boxes)
        places += [(source, segmentation, number) for number in np.flatnonzero(unlabelled).tolist()]
    candidates = []
    for index in np.random.default_rng(0).permutation(len(places))[:_LOOKED_AT]:
        source, segmentation, number = places[index]
        cell = segmentation.cell(number)
        if cell.pixels:
            x, y = source.grid.to_map(np.reshape(segmentation.cells[number], (2, 2)).mean(axis=0)).tolist()
            middle = (x, y) if len(segmentation.cells) > 1 else None
            candidates.append((cell, Suggestion(source.image.path, middle, cell.novelty > 1)))
    most_doubt = max((cell.doubt for cell, _ in candidates), default=0) or 1
    candidates.sort(key=lambda pair: -pair[0].novelty - pair[0].doubt / most_doubt)
    return [suggestion for _, suggestion in candidates[:_SUGGESTED]]
