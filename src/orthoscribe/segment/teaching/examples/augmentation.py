"""Altered copies of examples, which stand in for the imagery that was not labelled."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from orthoscribe.labels import Labels
from orthoscribe.segment.teaching.examples.example import Example
from orthoscribe.windows import Box

_SIDE = 112  # steps
_ZOOM, _EXPOSURE = 0.35, 0.1  # logarithms
_VARIED, _RELIT = 64, 20  # about how many copies
_HAZY_SHARE, _RECOLOURED_SHARE = 0.35, 0.4
_HUE, _SATURATION = 0.6, 0.3  # in radians, and as a logarithm
_RELIT_WEIGHT = 0.2  # of them all, against the examples


def cropped(example: Example, side: int, random: np.random.Generator) -> Example:
    """Return a part of at most `side` pixels a side, around one of its classes if it has any."""
    (classes, _, known), scene = example.labels, example.scene
    whole = Box(0, 0, *known.shape[::-1])
    if max(whole.shape) <= side:
        return example
    present = example.numbers[example.areas > 0]
    places = np.flatnonzero(known & (classes == random.choice(present)) if len(present) else known)
    centre = np.divmod(random.choice(places), whole.right)
    top, left = np.clip(np.array(centre) - side // 2, 0, np.maximum(np.array(whole.shape) - side, 0)).tolist()
    part = (Box(left, top, left + side, top + side).aligned(2 * scene.step) & whole).within(whole)
    heights = None if scene.heights is None else scene.heights[part].copy()
    scene = replace(scene, picture=scene.picture[:, *part].copy(), valid=scene.valid[part], heights=heights)
    labels = Labels(*(each[part] for each in example.labels))
    return replace(example, scene=scene, labels=labels, usual=0.0, held_out={})


def varied(examples: Sequence[Example], random: np.random.Generator, *, aerial: bool) -> list[Example]:
    """Return copies that are zoomed, turned, mirrored, and exposed a little otherwise.

    Some of those of `aerial` imagery also have other colours, as on another day.
    """
    copies = []
    for example in list(examples) * max(round(_VARIED / len(examples)), 1):
        gain, gamma = np.exp(random.normal(0, [_EXPOSURE, _EXPOSURE / 2]))
        part = cropped(example, _SIDE * example.scene.step, random)
        copy = _zoomed(_exposed(part, gain, gamma, 0), np.exp(random.uniform(-_ZOOM, _ZOOM)))
        copy = _turned(copy, *random.integers(2, size=3).tolist())
        if aerial and random.random() < _RECOLOURED_SHARE:
            copy = _recoloured(_relit(copy, random), random)
        copies.append(copy)
    return [copy for copy in copies if copy.labels.valid.any()]


def relit(examples: Sequence[Example], random: np.random.Generator) -> list[Example]:
    """Return copies as another flight might show them: darker or lighter, tinted, perhaps hazy."""
    copies, weight = [], _RELIT_WEIGHT * sum(example.weight for example in examples) / _RELIT
    for index in np.resize(random.permutation(len(examples)), _RELIT).tolist():
        part = cropped(examples[index], _SIDE * examples[index].scene.step, random)
        copies.append(replace(_relit(part, random), weight=weight, relit=True))
    return copies


def _relit(example: Example, random: np.random.Generator) -> Example:
    tint, haze = random.normal(0, 0.07, (len(example.scene.tones), 1)), random.uniform(0.15, 0.45)
    if not np.ptp(example.scene.tones[:3], axis=0).any():  # grey stays grey
        tint = np.zeros_like(tint)
    if random.random() >= _HAZY_SHARE:
        haze = 0.0
    return _exposed(example, np.exp(random.uniform(-0.7, 0.35) + tint), np.exp(random.normal(0, 0.15)), haze)


def _recoloured(example: Example, random: np.random.Generator) -> Example:
    """With its hues turned about the axis of the greys, as a season turns leaves, and more or less saturated."""
    rotation, _ = cv2.Rodrigues(np.full(3, random.normal(0, _HUE) / np.sqrt(3)))
    grey = np.full((3, 3), 1 / 3)
    mixing = grey + np.exp(random.normal(0, _SATURATION)) * (rotation - grey)
    picture = example.scene.picture.copy()
    picture[:3] = cv2.split(cv2.transform(cv2.merge(list(picture[:3])), mixing))
    return replace(example, scene=replace(example.scene, picture=picture))


def _turned(example: Example, transposed: int, down: int, across: int) -> Example:
    def turn(values: np.ndarray) -> np.ndarray:
        values = values[..., :: -1 if down else 1, :: -1 if across else 1]
        return np.ascontiguousarray(values.swapaxes(-1, -2) if transposed else values)

    scene = example.scene
    heights = None if scene.heights is None else turn(scene.heights)
    scene = replace(scene, picture=turn(scene.picture), valid=turn(scene.valid), heights=heights)
    return replace(example, scene=scene, labels=Labels(*map(turn, example.labels)))


def _exposed(example: Example, gain: float | np.ndarray, gamma: float, haze: float) -> Example:
    scene = example.scene
    levels = gain * np.linspace(0, 1, 256) ** gamma * np.ones((len(scene.tones), 1))
    tables = np.clip(np.rint(255 * (levels + haze * (0.8 - levels))), 0, 255)
    picture = np.stack(
        [cv2.LUT(band, table) for band, table in zip(scene.picture, tables.astype(np.uint8), strict=True)]
    )
    tones = np.take_along_axis(tables, scene.tones.astype(int), axis=1)
    return replace(example, scene=replace(scene, picture=picture, tones=tones), held_out={})


def _zoomed(example: Example, zoom: float) -> Example:
    scene, blend = example.scene, cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
    size = [max(int(side * zoom) // (2 * scene.step), 1) * 2 * scene.step for side in scene.valid.shape[::-1]]
    valid, *labels = (
        cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT).astype(values.dtype)
        for values in (scene.valid, *example.labels)
    )
    picture = np.stack([cv2.resize(band, size, interpolation=blend) for band in scene.picture])
    heights = None if scene.heights is None else cv2.resize(scene.heights, size, interpolation=cv2.INTER_LINEAR)
    return replace(example, scene=replace(scene, picture=picture, valid=valid, heights=heights), labels=Labels(*labels))
