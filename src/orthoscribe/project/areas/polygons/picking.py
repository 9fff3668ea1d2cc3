"""Outlining objects by clicks. Places and shapes are in the pixels of the image's `Frame`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.finder import OutlineFinder
from orthoscribe.outline.clicking.prompt import Bounds, Click, Prompt
from orthoscribe.project.areas.classes import chosen_value
from orthoscribe.project.areas.polygons.drawing import hand_made
from orthoscribe.project.areas.polygons.layer import LAST_PROMPT, Layer
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import is_own

Gesture = Literal["take", "add", "remove", "box"]


class Pick(NamedTuple):
    """What a gesture would give."""

    prompt: Prompt
    outline: shapely.Geometry  # empty if there is nothing there
    corrects: list[int]  # the polygons of the last object, if it corrects that


class Picking:
    """Each click is an action that saves a polygon. Further clicks can correct the last, until another is changed."""

    def __init__(self, journal: Journal, plane: Plane) -> None:
        self._journal, self._frame = journal, plane.frame
        self._finder = OutlineFinder(plane)

    def preview(self, state: State, gesture: Gesture, points: np.ndarray, class_value: int | None) -> Pick:
        """Return what a click at the last of the (N, 2) points would give, or a box from the first to the last.

        A box narrows down the last object if it holds that one's first click, and otherwise takes a new one.
        """
        prompt, numbers = self._last(state)
        x, y = points[-1].tolist()
        if gesture == "box":
            left, top, right, bottom = shapely.multipoints(points[[0, -1]]).bounds
            if min(right - left, bottom - top) < 1:
                raise UsageError("That box is too narrow. Drag from one corner of the object to the opposite one.")
            narrowed = prompt.with_box((left, top, right, bottom))
            is_same = narrowed.clicks and narrowed.clicks[0] == prompt.clicks[0]
            prompt, numbers = (narrowed, numbers) if is_same else (Prompt(box=narrowed.box), [])
        elif gesture == "take" or (gesture == "add" and not numbers):
            prompt, numbers = Prompt((Click(x, y),)), []
        elif numbers:
            prompt = prompt.with_click(Click(x, y, gesture == "add"))
        else:
            raise UsageError("Click an object first. Then you can take a part of it away.")
        return Pick(prompt, self._finder.outline(self._accepted(state, class_value, numbers), prompt), numbers)

    def pick(self, gesture: Gesture, points: np.ndarray, class_value: int | None) -> None:
        """Do what `preview` shows, in one action. If there is nothing there, raise `UsageError`."""
        journal = self._journal
        prompt, outline, corrects = self.preview(journal.state, gesture, points, class_value)
        if outline.is_empty:
            raise UsageError("Nothing could be outlined there. Drag a box round it, or draw it by hand.")
        layer, polygon = Layer(journal), hand_made(journal, outline, class_value)
        if corrects:
            polygon = replace(layer[corrects[0]], shape=polygon.shape)
        layer.remove(corrects)
        saved = {"clicks": prompt.clicks, "box": prompt.box, "numbers": layer.add(polygon)}
        layer.record("correct outline" if corrects else "pick object", {LAST_PROMPT: json.dumps(saved).encode()})

    def similar(self, state: State, view: Bounds, class_value: int | None) -> list[shapely.Geometry]:
        """List outlines in a view that are like the user's latest ones of a class, and lie on none of the user's."""
        proposals = self._finder.similar(self._accepted(state, class_value, []), view)
        return [each.outline for each in proposals if not self._is_taken(state, each.outline)]

    def accept(self, outlines: Sequence[shapely.Geometry], class_value: int | None) -> None:
        """Make polygons of proposals, in one action. Those that have been outlined meanwhile are left out."""
        journal, layer = self._journal, Layer(self._journal)
        for outline in outlines:
            with suppress(UsageError):
                if not self._is_taken(journal.state, outline):
                    layer.add(hand_made(journal, outline, class_value))
        if layer.polygons is journal.state.crowns:
            raise UsageError("Those proposals have all been outlined already.")
        layer.record("accept outlines")

    def _is_taken(self, state: State, outline: shapely.Geometry) -> bool:
        middle = shapely.transform(outline.point_on_surface(), self._frame.to_map)
        return any(map(is_own, state.crowns.near(middle).values()))

    def _last(self, state: State) -> tuple[Prompt, list[int]]:
        saved = json.loads(state.files.get(LAST_PROMPT, b"null"))
        if not saved or not all(number in state.crowns for number in saved["numbers"]):
            return Prompt(), []
        box = saved["box"] and tuple(saved["box"])
        return Prompt(tuple(Click(*each) for each in saved["clicks"]), box), saved["numbers"]

    def _accepted(self, state: State, class_value: int | None, but: list[int]) -> list[shapely.Geometry]:
        """The user's polygons of a class, the latest last."""
        value = state.crowns[but[0]].class_value if but else chosen_value(state, class_value)
        own = state.crowns.where(is_own).items()
        shapes = [each.shape for number, each in own if each.class_value == value and number not in but]
        return list(shapely.transform(np.array(shapes, object), self._frame.from_map))
