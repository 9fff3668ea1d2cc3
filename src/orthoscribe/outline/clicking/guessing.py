"""Asking the click network, and zooming until the object fits its view."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.prompt import Prompt
from orthoscribe.outline.clicking.views import USUAL_SIDE, Sight, View, look, usual_side
from orthoscribe.pretrained.clicks import CELLS, click_logits, network_input

SURE = 8.0  # a logit
_WIDEST_METRES, _WIDEST_PIXELS = 1000.0, 1024  # the larger bounds how far it zooms out by itself, and so what is read
_MOST_LOOKS = 5
_ZOOM_OUT, _ZOOM_IN = 1.6, 0.5  # the least step out when the object is cut, and the most that it goes in altogether
_FITTING = 1.25  # a view will do if the one that suits the object differs from it by less than this factor
_CONFIDENT = 0.8  # below this, open ground gets a wider look too
_WIDER, _WIDER_GAIN = 4.0, 0.05  # how much wider, and the confidence that it must add
_OTHER_ZOOMS = 0.8, 1.2
_CLICK_REACH = 1.5  # cells


@dataclass(frozen=True, eq=False)
class Guess:
    """The network's answer in one view."""

    view: View
    logits: np.ndarray  # (CELLS, CELLS) float32, above 0 on the object

    @property
    def confidence(self) -> float:
        """The IoU that the network itself expects of this answer."""
        probability, mask = expit(self.logits), self.logits > 0
        return float(probability[mask].sum() / (mask.sum() + probability[~mask].sum() + 1e-9))

    @property
    def is_cut(self) -> bool:
        """Whether the object runs out of the view."""
        mask = self.logits > 0
        return bool(mask.sum() - mask[1:-1, 1:-1].sum() > 2)

    @property
    def side(self) -> float:
        """The square root of the object's area, in pixels."""
        return float(np.sqrt(np.count_nonzero(self.logits > 0)) * self.view.cell)

    def fitting_view(self, prompt: Prompt) -> View:
        """Return the view that suits the object as it was found, with all the clicks inside it."""
        cells = np.argwhere(self.logits > 0)[:, ::-1] + 0.5
        points = np.vstack([self.view.to_frame(cells), prompt.places(inside=True)])
        return View.of_object(points, self.side)


class Question(NamedTuple):
    """A prompt that is not empty, and the answer before its last click if there was one."""

    plane: Plane
    prompt: Prompt
    previous: Guess | None

    def answer(self, side: float | None) -> tuple[Guess, Sight]:
        """Return the answer, and what lies in its view. `side` is the size to expect at a first click, if known."""
        prompt = self.prompt
        if prompt.box:
            corners = np.reshape(prompt.box, (2, 2))
            found, sight = self._ask(View.of_object(corners, 0.8 * np.sqrt(np.ptp(corners, axis=0).prod())))
        elif self.previous:
            found, sight = self._zoomed(*self._ask(self.previous.fitting_view(prompt)))
        elif side:
            found, sight = self._zoomed(*self._ask(View.around(prompt.places(inside=True)[0], side / USUAL_SIDE)))
        else:
            found, sight = self._zoomed(*self._first_look())
        return self._with_other_opinions(found), sight

    def _ask(self, view: View) -> tuple[Guess, Sight]:
        sight = look(self.plane, view)
        return obeying(self._logits(sight), sight, self.prompt), sight

    def _first_look(self) -> tuple[Guess, Sight]:
        """Close up, a field is full of faint patches that might be meant. From farther away it is plainly one thing."""
        place, middle = self.prompt.places(inside=True)[0], CELLS // 2
        found, sight = self._ask(View.around(place, usual_side(self.plane) / USUAL_SIDE))
        is_open_ground = sight.openness[middle, middle] > 0.5
        if is_open_ground and (found.confidence < _CONFIDENT or found.is_cut):
            wider, its_sight = self._ask(View.around(place, min(_WIDER * found.view.cell, self._coarsest_cell)))
            if found.is_cut or wider.confidence > found.confidence + _WIDER_GAIN:
                return wider, its_sight
        return found, sight

    @property
    def _coarsest_cell(self) -> float:
        return max(_WIDEST_METRES / (self.plane.metres_per_pixel or np.inf), _WIDEST_PIXELS) / CELLS

    def _zoomed(self, found: Guess, sight: Sight) -> tuple[Guess, Sight]:
        finest, coarsest = _ZOOM_IN * found.view.cell, max(self._coarsest_cell, found.view.cell)
        for _ in range(_MOST_LOOKS - 1):
            cell, fitting = found.view.cell, found.fitting_view(self.prompt)
            if found.is_cut:  # it never comes back from there, or it might swing between a whole and its part
                finest = _ZOOM_OUT * cell
            view = View.around(fitting.centre, min(max(fitting.cell, finest), coarsest))
            if 1 / _FITTING < view.cell / cell < _FITTING:
                break
            found, sight = self._ask(view)
        return found, sight

    def _with_other_opinions(self, found: Guess) -> Guess:
        """The mean with the answers for a closer and a wider picture upside down, whose mistakes are partly others."""
        opinions = [found.logits]
        for zoom in _OTHER_ZOOMS:
            view = View.around(found.view.centre, found.view.cell * zoom)
            logits = self._logits(look(self.plane, view, turned=True), turned=True)
            opinions.append(found.view.resampled(logits, view, np.nan))
        return Guess(found.view, np.nanmean(opinions, axis=0))

    def _logits(self, sight: Sight, *, turned: bool = False) -> np.ndarray:
        view, prompt, previous = sight.view, self.prompt, self.previous

        def cells(points: np.ndarray) -> np.ndarray:
            return CELLS - view.to_cells(points) if turned else view.to_cells(points)

        def facing(values: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(values[::-1, ::-1]) if turned else values

        box = np.sort(cells(np.reshape(prompt.box, (2, 2))), axis=0).ravel() if prompt.box else None
        before = facing(view.resampled(expit(previous.logits), previous.view, 0)) if previous else None
        inside, outside = (cells(prompt.places(inside=kind)) for kind in (True, False))
        values = network_input(sight.appearance, inside, outside, box, before)
        return facing(np.clip(click_logits(values, sight.appearance.features), -SURE, SURE))


def obeying(logits: np.ndarray, sight: Sight, prompt: Prompt) -> Guess:
    """Return an answer with each click on its proper side, and without nodata or pieces that nobody clicked on."""
    view, centres, logits = sight.view, np.arange(CELLS, dtype=np.float32) + 0.5, logits.copy()
    for click in prompt.clicks:
        x, y = view.to_cells(click[:2]).tolist()
        if 0 <= x < CELLS and 0 <= y < CELLS:
            sign = 1 if click.inside else -1
            lack = max(1 - sign * logits[int(y), int(x)], 0)
            logits += sign * lack * np.exp(-0.5 * ((centres - x) ** 2 + (centres[:, None] - y) ** 2) / _CLICK_REACH**2)
    near_data = cv2.dilate(sight.valid.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    logits[~near_data] = -SURE
    _, pieces = cv2.connectedComponents((logits > 0).view(np.uint8), connectivity=4)
    cols, rows = np.clip(view.to_cells(prompt.places(inside=True)), 0, CELLS - 1).astype(int).T
    kept = pieces[rows, cols] if len(rows) else np.bincount(pieces.ravel(), logits.ravel() > 0).argmax()
    logits[(pieces > 0) & ~np.isin(pieces, kept)] = -1
    return Guess(view, logits)
