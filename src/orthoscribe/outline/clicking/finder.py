"""Outlines as a pure function of the image, the outlines accepted so far, and one object's clicks and box."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.borders import polygon_of
from orthoscribe.outline.clicking.guessing import Guess, Question, obeying
from orthoscribe.outline.clicking.lessons import Lesson, example_of
from orthoscribe.outline.clicking.prompt import Bounds, Click, Prompt
from orthoscribe.outline.clicking.similar import likely_places
from orthoscribe.outline.clicking.views import look

REMEMBERED = 16  # the last so many accepted outlines are learnt from
_LIKENESS_WEIGHT = 0.6  # the most that the lesson adds to a logit
_LEAST_LIKENESS, _LEAST_CONFIDENCE = 0.3, 0.72  # of a proposal
_SIZE_RANGE = 2.0  # how many times smaller or larger across than any accepted outline a proposal may be


class Proposal(NamedTuple):
    """An object that was found without the user, and the prompt from which it can be corrected."""

    prompt: Prompt
    outline: shapely.Geometry


class OutlineFinder:
    """Outlines objects on one image. Places and Shapely polygons are in the pixels of the plane's frame.

    It keeps only caches, so no call changes the result of another, and threads may share it. `accepted` is always the
    outlines that the user has kept, the latest last. They may have been drawn or edited in any way.
    """

    def __init__(self, plane: Plane) -> None:
        self._plane = plane
        self._example = lru_cache(4 * REMEMBERED)(partial(example_of, plane))
        self._lesson = lru_cache(4)(self._learn)
        self._guess = lru_cache(1024)(self._answer)

    def outline(self, accepted: Sequence[shapely.Geometry], prompt: Prompt) -> shapely.Geometry:
        """Return the valid polygon that a prompt means, which is empty for an empty prompt or on nodata.

        It is a multipolygon only if there are clicks on pieces that lie apart. It stops at the border of an accepted
        outline, unless there is a click inside that one.
        """
        lesson, found = self.lesson(accepted), None
        for stage in prompt.stages():
            found = self._guess(lesson, stage, found)
        return polygon_of(self._plane, found, prompt, accepted) if found else shapely.Polygon()

    def similar(self, accepted: Sequence[shapely.Geometry], box: Bounds) -> list[Proposal]:
        """Return the objects in a box that are like the latest accepted outlines, the likeliest first.

        They overlap neither those nor one another, and may reach beyond the box. It is a `UsageError` if nothing has
        been accepted, or if the box is more than about sixty such objects a side.
        """
        if not (lesson := self.lesson(accepted)):
            raise UsageError("Accept at least one outline first, so that there is something to look for.")
        taken, proposals = list(accepted), []
        for x, y in likely_places(self._plane, lesson, box).tolist():
            if shapely.intersects_xy(taken, x, y).any():
                continue
            prompt = Prompt((Click(x, y),))
            found = self._answer(lesson, prompt, None)
            if found.confidence < _LEAST_CONFIDENCE:
                continue
            shape = polygon_of(self._plane, found, prompt, taken)
            is_of_size = lesson.sides.min() / _SIZE_RANGE < np.sqrt(shape.area) < lesson.sides.max() * _SIZE_RANGE
            if is_of_size and lesson.likeness(look(self._plane, found.view))[found.logits > 0].mean() > _LEAST_LIKENESS:
                taken.append(shape)
                proposals.append(Proposal(prompt, shape))
        return proposals

    def lesson(self, accepted: Sequence[shapely.Geometry]) -> Lesson | None:
        """Return what the accepted outlines teach, if anything. Calling it ahead of time makes the next click quick."""
        latest = tuple(outline for outline in accepted[-REMEMBERED:] if outline.area > 0)
        return self._lesson(latest) if latest else None

    def _learn(self, outlines: tuple[shapely.Geometry, ...]) -> Lesson:
        return Lesson(self._plane, [self._example(outline) for outline in outlines])

    def _answer(self, lesson: Lesson | None, prompt: Prompt, previous: Guess | None) -> Guess:
        is_first_click = not previous and not prompt.box
        side = lesson.side_at(prompt.places(inside=True)[0]) if lesson and is_first_click else None
        found, sight = Question(self._plane, prompt, previous).answer(side)
        logits = found.logits + _LIKENESS_WEIGHT * lesson.likeness(sight) if lesson else found.logits
        return obeying(logits, sight, prompt)
