"""Which unlabelled places would teach a model most."""

from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.places import Place
from orthoscribe.jobs.teach.teaching_set import TeachingSet
from orthoscribe.segment.segmentation import Survey
from orthoscribe.segment.teaching.teacher import Lesson

_LOOKED_AT, _SUGGESTED = 24, 5


class Suggestion(NamedTuple):
    image: Place
    middle: tuple[float, float] | None  # on the map, where the image has several cells
    unlike: bool  # else the model is merely unsure there


def worth_labelling(lesson: Lesson, given: TeachingSet) -> list[Suggestion]:
    """Of a seeded draw of cells without labels, the least familiar and the most doubtful."""
    recipe, places = lesson.recipe, []
    sources = [(source, shapely.Polygon()) for source in given.unlabelled]
    for source, plots in [*sources, *((each.source, each.plots) for each in given.labelled)]:
        survey = Survey(recipe, recipe.policies["low"], source, lambda cells: cells)
        boxes = shapely.box(*np.array(survey.cells).T)
        open_ground = shapely.area(shapely.intersection(boxes, plots)) < 0.1 * shapely.area(boxes)
        places += [(source, survey, number) for number in np.flatnonzero(open_ground).tolist()]
    looked = []
    for index in np.random.default_rng(0).permutation(len(places))[:_LOOKED_AT]:
        source, survey, number = places[index]
        if (outcome := survey.cell(number)).pixels:
            x, y = source.grid.to_map(np.reshape(survey.cells[number], (2, 2)).mean(axis=0)).tolist()
            middle = (x, y) if len(survey.cells) > 1 else None
            looked.append((outcome, Suggestion(source.image.path, middle, outcome.strangeness > 1)))
    most_doubt = max((outcome.doubt for outcome, _ in looked), default=0) or 1
    looked.sort(key=lambda pair: -pair[0].strangeness - pair[0].doubt / most_doubt)
    return [suggestion for _, suggestion in looked[:_SUGGESTED]]
