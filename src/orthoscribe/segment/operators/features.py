"""From an image to features: colour at several scales, and texture measured finely and then pooled."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from orthoscribe.segment import filters
from orthoscribe.segment.operator import Imagery, Operator
from orthoscribe.segment.tokens import Token

Space = Callable[[np.ndarray], list[np.ndarray]]  # from (3, rows, cols) RGB in 0..1 to a lightness and two others
_DARK = np.float32(0.06)  # keeps ratios calm in shadow


def _opponents(rgb: np.ndarray) -> list[np.ndarray]:
    red, green, blue = rgb
    light = (red + green + blue) / 3
    return [np.sqrt(light + 0.01), (green - red) / (light + _DARK), ((green + red) / 2 - blue) / (light + _DARK)]


def _hsv(rgb: np.ndarray) -> list[np.ndarray]:
    """Hue is an angle, so it is given with the saturation as a point on a disc."""
    hue, saturation, value = cv2.split(cv2.cvtColor(cv2.merge(list(rgb)), cv2.COLOR_RGB2HSV))
    return [value, *cv2.polarToCart(saturation, hue, angleInDegrees=True)]


def _colours(picture: np.ndarray, space: Space) -> list[np.ndarray]:
    """Each band after the third adds an index against red (NDVI, if it is infrared), and itself."""
    bands = picture * np.float32(1 / 255)
    others = [((band - bands[0]) / (band + bands[0] + _DARK), np.sqrt(band + 0.01)) for band in bands[3:]]
    return [*space(bands[:3]), *(channel for pair in others for channel in pair)]


def _textures(picture: np.ndarray, factor: int) -> Iterator[np.ndarray]:
    """How rough, how cornered and how grained the picture is, pooled over `factor` pixels."""
    light = filters.lightness(picture)
    room = cv2.Laplacian(light, -1)  # at full resolution, a new array costs as much as the sum that fills it
    yield np.log(filters.shrunk(np.abs(room, out=room), factor) + 0.003)
    dx, dy = filters.slope(light, 1, 0), filters.slope(light, 0, 1)
    xx, yy, xy = (
        filters.blurred(filters.shrunk(np.multiply(*pair, out=room), factor), 0.7 if factor > 2 else 1.2)
        for pair in ((dx, dx), (dy, dy), (dx, dy))
    )
    grain = filters.magnitude(xx - yy, 2 * xy)
    yield np.log(np.maximum(xx + yy - grain, 0) + 2e-5)
    yield grain / (xx + yy + 2e-5)


def _scales(channel: np.ndarray, *, slopes: bool, bends: bool, signed: bool = True) -> Iterator[np.ndarray]:
    yield channel
    finer = channel
    for sigma in (1, 2, 4, 8):
        smooth = filters.blurred(channel, sigma)
        yield finer - smooth
        finer = smooth
        if slopes and sigma < 8:
            dx, dy = filters.slope(smooth, 1, 0), filters.slope(smooth, 0, 1)
            yield np.sqrt(filters.magnitude(dx, dy))
            if signed:  # which tells on what side the light stood, and so holds only for that light
                yield from (dx, dy)
        if bends and sigma < 8:
            yield np.sqrt(filters.bends(smooth)[1])


def _relief(heights: np.ndarray) -> Iterator[np.ndarray]:
    """How high a place is, and whether on a summit or in a hollow: crowns meet in the hollows."""
    yield from _scales(np.sqrt(heights + 0.1) / 5, slopes=False, bends=False)
    yield np.tanh(heights / 3)
    for radius in (1, 2, 4, 8):
        smooth, square = filters.blurred(heights, radius / 2), filters.square(radius)
        high, low = cv2.dilate(heights, square), cv2.erode(heights, square)
        total, difference = filters.bends(smooth)
        relative = (high - heights, cv2.erode(high, square) - heights, heights - cv2.dilate(low, square))
        yield from (each / (high - low + 1) for each in (*relative, total + difference, total - difference))


def _features(token: Token, space: Space, scale: float, signed: bool) -> np.ndarray:
    picture, factor = token.values, max(int(token.scene.step * scale), 1)
    relief = [] if token.scene.heights is None else _relief(filters.shrunk(token.scene.heights, factor))
    textures = list(_textures(picture, factor))
    while factor > 1:
        picture, factor = np.stack([filters.shrunk(band, 2) for band in picture]), factor // 2
        textures += _textures(picture, factor)
        if factor > 1:
            hues = _colours(picture, space)[1:4:2]
            textures += [np.log(filters.shrunk(np.abs(cv2.Laplacian(hue, -1)), factor) + 0.005) for hue in hues]
    colours = _colours(picture, space)
    sloped = (0, 3 if len(colours) > 3 else 1)
    return np.stack(
        [
            *(
                part
                for k, each in enumerate(colours)
                for part in _scales(each, slopes=k in sloped, bends=k == 0, signed=signed)
            ),
            *(part for each in textures for part in (each, filters.blurred(each, 1), filters.blurred(each, 3))),
            *relief,
        ]
    )


def _operator(key: str, space: Space, scale: float, imagery: Imagery = "other") -> Operator:
    function = partial(_features, space=space, scale=scale, signed=imagery == "other")
    return Operator(
        key, "image", "features", function, 16, 300, input_cost=35, family="features", scale=scale, imagery=imagery
    )


colour_and_texture = _operator("colour and texture", _opponents, 1)
symmetric_colour_and_texture = _operator("symmetric colour and texture", _opponents, 1, "aerial")
OPERATORS = (
    colour_and_texture,
    _operator("colour and texture, fine", _opponents, 0.5),
    _operator("colour and texture, coarse", _opponents, 2),
    _operator("HSV and texture", _hsv, 1),
    symmetric_colour_and_texture,
    _operator("symmetric colour and texture, fine", _opponents, 0.5, "aerial"),
)
