"""Which unlabelled places would teach a model most."""

from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.places import Location
from orthoscribe.jobs.teach.teaching_set import TeachingSet
from orthoscribe.segment.segmentation import Segmentation
from orthoscribe.segment.teaching.teacher import TeachingResult

_LOOKED_AT, _SUGGESTED = 24, 5


class Suggestion(NamedTuple):
    image: Location
    middle: tuple[float, float] | None  # on the map, where the image has several cells
    unlike: bool  # else the model is merely unsure there


def worth_labelling(lesson: TeachingResult, given: TeachingSet) -> list[Suggestion]:
    """Of a seeded draw of cells without labels, the least familiar and the most doubtful."""
    recipe, places = lesson.recipe, []
    sources = [(source, shapely.Polygon()) for source in given.unlabelled]
    for source, plots in [*sources, *((each.source, each.plots) for each in given.labelled)]:
        segmentation = Segmentation(recipe, recipe.policies["low"], source, lambda cells: cells)
        boxes = shapely.box(*np.array(segmentation.cells).T)
        open_ground = shapely.area(shapely.intersection(boxes, plots)) < 0.1 * shapely.area(boxes)
        places += [(source, segmentation, number) for number in np.flatnonzero(open_ground).tolist()]
    looked = []
    for index in np.random.default_rng(0).permutation(len(places))[:_LOOKED_AT]:
        source, segmentation, number = places[index]
        if (outcome := segmentation.cell(number)).pixels:
            x, y = source.grid.to_map(np.reshape(segmentation.cells[number], (2, 2)).mean(axis=0)).tolist()
            middle = (x, y) if len(segmentation.cells) > 1 else None
            looked.append((outcome, Suggestion(source.image.path, middle, outcome.novelty > 1)))
    most_doubt = max((outcome.doubt for outcome, _ in looked), default=0) or 1
    looked.sort(key=lambda pair: -pair[0].novelty - pair[0].doubt / most_doubt)
    return [suggestion for _, suggestion in looked[:_SUGGESTED]]
