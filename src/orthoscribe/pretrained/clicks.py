"""The click network, which finds the object that some clicks mean. docs/click-network.md is its model card.

It sees a square picture with a margin, and answers on the CELLS x CELLS cells inside that margin. Places are (x, y) in
cells, with (0, 0) at the top-left corner of the first one.
"""

from typing import NamedTuple

import cv2
import numpy as np

from orthoscribe.pretrained.cover import CLASSES, OUTLINE
from orthoscribe.pretrained.runtime import session

CELLS = 48
CELL = 2  # pixels a side
MARGIN = 16  # pixels around the cells, which only the cover network sees
PICTURE = CELLS * CELL + 2 * MARGIN
CHANNELS, FEATURES = 32, 48  # of its two inputs

_CENTRES = np.arange(CELLS, dtype=np.float32) + 0.5
_RAYS = 96
_ANGLES = np.arange(_RAYS + 1, dtype=np.float32)[:, None] * np.float32(2 * np.pi / _RAYS)
_STEPS = np.arange(CELLS, dtype=np.float32)
_RAY_X, _RAY_Y = np.cos(_ANGLES) * _STEPS, np.sin(_ANGLES) * _STEPS


class Appearance(NamedTuple):
    """What the network is told of a picture, whatever the clicks. All are float32, with channels last."""

    pixels: np.ndarray  # (CELLS, CELLS, 12): the four pixels of each cell, in units of the picture's contrast
    colours: np.ndarray  # (CELLS, CELLS, 3): their mean
    likelihoods: np.ndarray  # (CELLS, CELLS, 8) from the cover network
    features: np.ndarray  # (CELLS / 2, CELLS / 2, FEATURES) from the cover network


def appearance_of(picture: np.ndarray) -> Appearance:
    """Describe a (PICTURE, PICTURE, 3) RGB picture in bytes."""
    likelihoods, features = (each[0] for each in session("cover").run(None, {"rgb": picture[None]}))
    inner = _inside_margin(picture, 1)
    mean = cv2.mean(inner)[:3]  # sums of bytes are exact
    centred = inner - np.array(mean, np.float32)
    centred /= np.abs(centred).mean() * 1.5 + 6
    pixels = centred.reshape(CELLS, CELL, CELLS, CELL, 3).swapaxes(1, 2).reshape(CELLS, CELLS, -1)
    colours = (pixels[..., :3] + pixels[..., 3:6] + pixels[..., 6:9] + pixels[..., 9:]) / 4
    return Appearance(pixels, colours, _inside_margin(likelihoods, CELL), _inside_margin(features, 2 * CELL))


def _inside_margin(values: np.ndarray, pixel: int) -> np.ndarray:
    margin = MARGIN // pixel
    return np.ascontiguousarray(values[margin:-margin, margin:-margin])


def network_input(
    appearance: Appearance, inside: np.ndarray, outside: np.ndarray, box: np.ndarray | None, previous: np.ndarray | None
) -> np.ndarray:
    """Return the (CELLS, CELLS, CHANNELS) input for (N, 2) clicks `inside` and `outside` the object.

    `box` is left, top, right and bottom. `previous` is the (CELLS, CELLS) probability before the last click.
    """
    values = np.zeros((CELLS, CELLS, CHANNELS), np.float32)
    values[..., :12] = appearance.pixels
    values[..., 12:20] = 2 * appearance.likelihoods
    for channel, clicks in ((20, inside), (22, outside)):
        if len(clicks):
            distance = np.min([np.hypot(*_offsets(click)) for click in clicks], axis=0)
            values[..., channel] = 4 * np.exp(-0.5 * (distance / 1.5) ** 2)
            values[..., channel + 1] = 3 * np.exp(-distance / 8)
    if len(inside):
        values[..., 24:29] = np.min([_unlikeness(appearance, click) for click in inside], axis=0)
    if box is not None:
        across, down = (np.clip(np.minimum(_CENTRES - box[k], box[k + 2] - _CENTRES) + 0.5, 0, 1) for k in (0, 1))
        values[..., 29] = 2 * down[:, None] * across - 1
    if previous is not None:
        values[..., 30] = 2 * previous
        values[..., 31] = 1
    return values


def _offsets(place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (_CENTRES - float(place[0]))[None], (_CENTRES - float(place[1]))[:, None]


def _unlikeness(appearance: Appearance, click: np.ndarray) -> np.ndarray:
    """How far each cell is from a click in colour and in class, and the worst of both and of outlines on the way."""
    col, row = np.clip(click, 0, CELLS - 1).astype(int)
    near = np.s_[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
    colours, classes = appearance.colours, appearance.likelihoods[..., :CLASSES]
    colour = np.log1p(np.abs(colours - colours[near].mean(axis=(0, 1))) @ np.ones(3, np.float32))
    kind = np.abs(classes - classes[near].mean(axis=(0, 1))) @ np.ones(CLASSES, np.float32)
    barriers = np.dstack([colour, kind, 2 * appearance.likelihoods[..., OUTLINE]])
    x, y = (click - 0.5).tolist()
    rays = cv2.remap(barriers, _RAY_X + x, _RAY_Y + y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    across, down = _offsets(click)
    ray = np.arctan2(down, across) % (2 * np.pi) * (_RAYS / (2 * np.pi))
    worst = np.maximum.accumulate(rays, axis=1)
    crossed = cv2.remap(worst, np.hypot(across, down), ray, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.dstack([colour, kind, crossed])


def click_logits(values: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the (CELLS, CELLS) logits of the object, from `network_input` and the appearance's features."""
    return np.asarray(session("clicks").run(None, {"cells": values[None], "features": features[None]})[0][0])
