"""One object in one picture, and a simulated user who clicks on what the network gets wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import torch
from distillation.augment import augment
from numpy.random import Generator

from clicking.photos import Photo
from orthoscribe.pretrained.clicks import CELL, CELLS, MARGIN, PICTURE, Appearance, appearance_of, network_input
from orthoscribe.windows import warp

_USUAL_SIDE = 30  # pixels of the picture: the square root of an object's area
_MOST_CLICKS = 6


class Source(NamedTuple):
    """Photos of one kind, how often they are drawn, and how often an object is shown too large for the picture."""

    photos: list[Photo]
    weight: float
    overflowing: float = 0.04


@dataclass
class Episode:
    """Places are in the network's cells."""

    appearance: Appearance
    target: np.ndarray  # (CELLS, CELLS): the share of each cell that is the object
    box: np.ndarray | None = None
    inside: list[np.ndarray] = field(default_factory=list)
    outside: list[np.ndarray] = field(default_factory=list)
    previous: np.ndarray | None = None

    def network_input(self) -> np.ndarray:
        return network_input(self.appearance, np.array(self.inside), np.array(self.outside), self.box, self.previous)

    def correct(self, probability: np.ndarray, random: Generator) -> bool:
        """Click on the larger error of an answer. Returns False if the user is content, or gives up."""
        wanted, drawn = self.target > 0.5, probability > 0.5
        missing, extra = wanted & ~drawn, drawn & ~wanted
        iou = (wanted & drawn).sum() / (wanted | drawn).sum()
        if iou > random.uniform(0.78, 0.93) or len(self.inside + self.outside) >= _MOST_CLICKS or random.random() < 0.1:
            return False
        clicks, error = (self.inside, missing) if missing.sum() >= extra.sum() else (self.outside, extra)
        clicks.append(_place_within(error, random))
        self.previous = probability
        return True


def _place_within(mask: np.ndarray, random: Generator) -> np.ndarray:
    """Mostly well inside the thickest part of a mask, and now and then nearly anywhere in it."""
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    _, parts = cv2.connectedComponents((depth >= random.choice([0.6, 0.25], p=[0.85, 0.15]) * depth.max()).view("u1"))
    places = np.argwhere(parts == parts.flat[depth.argmax()])
    return places[random.integers(len(places)), ::-1] + random.uniform(0.2, 0.8, 2)


def _cut_out(photo: Photo, overflowing: bool, random: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """A turned picture around a first click on an object, the object's share of each cell, and that click."""
    number, x, y, side = photo.objects[random.integers(len(photo.objects))]
    shown = random.uniform(70, 220) if overflowing else _USUAL_SIDE * np.exp(random.normal(0, 0.38))
    scale, reach = max(side / shown, 0.3), int(2 * side)
    left, top = max(int(x) - reach, 0), max(int(y) - reach, 0)
    mask = photo.numbers[top : int(y) + reach, left : int(x) + reach] == number
    if not mask.any():
        return None
    click = np.add(_place_within(mask, random), (left, top))
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), scale)[:, :2] * (random.choice([-1, 1]), 1)
    turn = turn * np.exp(random.normal(0, 0.07, 2))
    centre = click + turn @ random.normal(0, random.choice([1, 7]), 2)
    to_photo = np.column_stack([turn, centre - turn @ np.full(2, PICTURE / 2)])
    level = int(np.clip(np.log2(scale) + 0.4, 0, len(photo.halvings) - 1))
    picture = warp(photo.halvings[level], to_photo / 2**level, (PICTURE, PICTURE), outside=(128, 128, 128))
    numbers = warp(photo.numbers, to_photo, (PICTURE, PICTURE), cv2.INTER_NEAREST, outside=0)
    pixels = (numbers[MARGIN:-MARGIN, MARGIN:-MARGIN] == number).astype(np.float32)
    target = cv2.resize(pixels, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    place = (np.linalg.solve(turn, click - to_photo[:, 2]) - MARGIN) / CELL
    return (picture, target, place) if (target > 0.5).sum() >= 6 else None


def _begun(picture: np.ndarray, target: np.ndarray, click: np.ndarray, random: Generator) -> Episode:
    """An episode with its first click, a loose box, or both."""
    episode = Episode(appearance_of(picture), target, inside=[click])
    if random.random() < 0.1:
        left, top, width, height = cv2.boundingRect((target > 0.5).view(np.uint8))
        slack = random.uniform(-0.15, 1, 4) * random.choice([0.1, 0.4]) * (-width, -height, width, height)
        episode.box = np.array([left, top, left + width, top + height]) + slack
        if random.random() < 0.6:
            episode.inside = []
    return episode


def episodes(sources: list[Source], random: Generator) -> Iterator[Episode]:
    """Yield new episodes without end."""
    weights = np.array([source.weight for source in sources])
    # Between drawing photos evenly and drawing objects evenly, so that no crowded photo takes over.
    shares = [np.sqrt([len(photo.objects) for photo in source.photos]) for source in sources]
    while True:
        cut_outs = []
        for k in random.choice(len(sources), 16, p=weights / weights.sum()):
            photo = sources[k].photos[random.choice(len(shares[k]), p=shares[k] / shares[k].sum())]
            if cut_out := _cut_out(photo, random.random() < sources[k].overflowing, random):
                cut_outs.append(cut_out)
        pictures = torch.from_numpy(np.stack([picture for picture, _, _ in cut_outs])).permute(0, 3, 1, 2)
        pictures = (augment(pictures.contiguous() / 255, 0.8) * 255).round().byte().permute(0, 2, 3, 1).contiguous()
        for picture, (_, target, click) in zip(pictures.numpy(), cut_outs, strict=True):
            yield _begun(picture, target, click, random)
