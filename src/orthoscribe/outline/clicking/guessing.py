"""Asking the click network, and zooming until the object fits its view."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.outline.clicking.prompt import Prompt
from orthoscribe.outline.clicking.views import USUAL_SIDE, Sight, View, look
from orthoscribe.pretrained.clicks import CELLS, click_logits, network_input

SURE = 8.0  # a logit
_USUAL_METRES, _LEAST_USUAL_PIXELS, _USUAL_PIXELS = 9.0, 16.0, 32.0
_WIDEST_METRES, _WIDEST_PIXELS = 1000.0, 1024  # the larger bounds how far it zooms out by itself, and so what is read
_MOST_LOOKS = 6
_ZOOM_OUT = 1.6
_FITTING = 0.7, 1.4  # the cell that would suit the object, over the one in use
_CLICK_REACH = 1.5  # cells


@dataclass(frozen=True, eq=False)
class Guess:
    """The network's answer in one view."""

    sight: Sight
    logits: np.ndarray  # (CELLS, CELLS) float32, above 0 on the object


def usual_side(plane: Plane) -> float:
    """Return the square root of the area, in pixels, that an object is expected to have before any is known."""
    metres = plane.metres_per_pixel
    return max(_USUAL_METRES / metres, _LEAST_USUAL_PIXELS) if metres else _USUAL_PIXELS


def guess(plane: Plane, prompt: Prompt, previous: Guess | None, side: float) -> Guess:
    """Return the answer to a prompt that is not empty.

    `previous` is the answer before its last click. Without one, the object is first sought at the size `side`.
    """
    if prompt.box:
        corners = np.reshape(prompt.box, (2, 2))
        found = _ask(
            look(plane, View.of_object(corners, 0.8 * np.sqrt(np.ptp(corners, axis=0).prod()))), prompt, previous
        )
    else:
        view = (
            _view_for(previous, prompt) if previous else View.around(prompt.places(inside=True)[0], side / USUAL_SIDE)
        )
        found = _zoomed(plane, view, prompt, previous)
    return _with_second_opinion(plane, found, prompt, previous)


def _zoomed(plane: Plane, view: View, prompt: Prompt, previous: Guess | None) -> Guess:
    widest = max(_WIDEST_METRES / (plane.metres_per_pixel or np.inf), _WIDEST_PIXELS) / CELLS
    finest, coarsest = 0.0, max(widest, view.cell)
    for _ in range(_MOST_LOOKS):
        found = _ask(look(plane, view), prompt, previous)
        fitted = _view_for(found, prompt)
        cut = _is_cut(found)
        cell = max(fitted.cell, _ZOOM_OUT * view.cell) if cut else fitted.cell
        # It never goes back to a view that was too small, or it might swing between a whole and its part.
        finest = view.cell * _FITTING[1] if cut else finest
        cell = min(max(cell, finest), coarsest)
        if _FITTING[0] < cell / view.cell < _FITTING[1]:
            break
        view = View.around(fitted.centre, cell)
    return found


def _is_cut(found: Guess) -> bool:
    mask = found.logits > 0
    return bool(mask.sum() - mask[1:-1, 1:-1].sum() > 2)


def _view_for(found: Guess, prompt: Prompt) -> View:
    """The view that suits the object as it was found, with all the clicks inside it."""
    view = found.sight.view
    cells = np.argwhere(found.logits > 0)[:, ::-1] + 0.5
    points = np.vstack([view.to_frame(cells), prompt.places(inside=True)])
    return View.of_object(points, np.sqrt(len(cells)) * view.cell)


def _network_logits(sight: Sight, prompt: Prompt, previous: Guess | None, *, turned: bool = False) -> np.ndarray:
    view = sight.view

    def cells(points: np.ndarray) -> np.ndarray:
        return CELLS - view.to_cells(points) if turned else view.to_cells(points)

    def facing(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values[::-1, ::-1]) if turned else values

    box = np.sort(cells(np.reshape(prompt.box, (2, 2))), axis=0).ravel() if prompt.box else None
    before = facing(view.resampled(expit(previous.logits), previous.sight.view, 0)) if previous else None
    inside, outside = (cells(prompt.places(inside=kind)) for kind in (True, False))
    values = network_input(sight.appearance, inside, outside, box, before)
    return facing(np.clip(click_logits(values, sight.appearance.features), -SURE, SURE))


def _ask(sight: Sight, prompt: Prompt, previous: Guess | None) -> Guess:
    return obeying(Guess(sight, _network_logits(sight, prompt, previous)), prompt)


def _with_second_opinion(plane: Plane, found: Guess, prompt: Prompt, previous: Guess | None) -> Guess:
    """The mean with the answer for the picture turned upside down, whose mistakes are partly others."""
    turned = _network_logits(look(plane, found.sight.view, turned=True), prompt, previous, turned=True)
    return Guess(found.sight, (found.logits + turned) / 2)


def obeying(found: Guess, prompt: Prompt) -> Guess:
    """Return the answer with each click on its proper side, and without nodata or pieces that nobody clicked on."""
    view, centres = found.sight.view, np.arange(CELLS, dtype=np.float32) + 0.5
    logits = found.logits.copy()
    for click in prompt.clicks:
        x, y = view.to_cells(click[:2]).tolist()
        if 0 <= x < CELLS and 0 <= y < CELLS:
            sign = 1 if click.inside else -1
            lack = max(1 - sign * logits[int(y), int(x)], 0)
            logits += sign * lack * np.exp(-0.5 * ((centres - x) ** 2 + (centres[:, None] - y) ** 2) / _CLICK_REACH**2)
    near_data = cv2.dilate(found.sight.valid.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    logits[~near_data] = -SURE
    _, pieces = cv2.connectedComponents((logits > 0).view(np.uint8), connectivity=4)
    cols, rows = np.clip(view.to_cells(prompt.places(inside=True)), 0, CELLS - 1).astype(int).T
    kept = pieces[rows, cols] if len(rows) else np.bincount(pieces.ravel(), logits.ravel() > 0).argmax()
    logits[(pieces > 0) & ~np.isin(pieces, kept)] = -1
    return Guess(found.sight, logits)
