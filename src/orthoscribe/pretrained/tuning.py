"""Fine-tuning the whole cover network to one target, and running the result. Both need PyTorch."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from orthoscribe.pretrained.cover import CLASSES
from orthoscribe.pretrained.unet import COVER_SHAPE, UNet

_STEPS, _BATCH, _CROP, _RATE = 400, 4, 64, 4e-4  # a crop's side is in pixels of the labels
_EXPOSURE = 0.1  # a logarithm


class LabelledPhoto(NamedTuple):
    """A photo as the network takes it, with labels at half its resolution."""

    rgb: np.ndarray  # (rows, cols, 3) uint8
    target: np.ndarray  # the share of each pixel that is the target
    known: np.ndarray  # the share that is labelled


def tuned(photos: Sequence[LabelledPhoto], kind: int, seed: int) -> list[np.ndarray]:
    """Tune the network so that its class `kind` is the target. Return its weights, with that number last."""
    network, random = _network(), np.random.default_rng(seed)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE)
    places = [np.argwhere(photo.known > 0) for photo in photos]
    shares = np.array([len(each) for each in places]) / sum(map(len, places))
    for step in range(_STEPS):
        drawn = random.choice(len(photos), _BATCH, p=shares)
        crops = [_crop(photos[k], random.choice(places[k]), random) for k in drawn]
        rgb, target, known = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        done = step / _STEPS
        optimizer.param_groups[0]["lr"] = _RATE * min(10 * done + 0.1, 1) * (1 - done)
        losses = functional.binary_cross_entropy_with_logits(_logits(network, rgb, kind), target, reduction="none")
        optimizer.zero_grad()
        torch.autograd.backward((losses * known).sum() / known.sum())
        optimizer.step()
    return [*(each.detach().numpy().astype(np.float16) for each in network.parameters()), np.array(kind)]


def probability(weights: Sequence[np.ndarray], rgb: np.ndarray) -> np.ndarray:
    """Run what `tuned` gave on a (rows, cols, 3) photo and on its opposite view. The result has half the resolution."""
    network, kind = _network(), int(weights[-1])
    photo = torch.from_numpy(rgb[None].astype(np.float32))
    with torch.no_grad():
        for parameter, values in zip(network.parameters(), weights[:-1], strict=True):
            parameter.copy_(torch.tensor(values))
        opposite = _logits(network, photo.flip(1, 2), kind).flip(1, 2)
        return np.asarray((_logits(network, photo, kind).sigmoid() + opposite.sigmoid())[0].numpy() / 2)


def _network() -> UNet:
    """With the shipped weights. Its batch norms stay as they are, since a few crops would spoil them."""
    network = UNet(*COVER_SHAPE)
    with (files(__package__) / "cover.npz").open("rb") as file:
        network.load_state_dict({name: torch.tensor(values) for name, values in np.load(file).items()})
    return network.eval()


def _logits(network: UNet, rgb: Tensor, kind: int) -> Tensor:
    logits = network.forward(rgb.permute(0, 3, 1, 2))
    return logits[:, kind] - logits[:, [other for other in range(CLASSES) if other != kind]].logsumexp(1)


def _crop(photo: LabelledPhoto, centre: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The photo and its labels around a place, turned, mirrored and exposed at random."""
    top, left = np.clip(centre - _CROP // 2, 0, np.maximum(np.array(photo.known.shape) - _CROP, 0))
    turns, direction = int(random.integers(4)), random.choice([1, -1])
    parts = []
    for values, zoom in zip(photo, (2, 1, 1), strict=True):
        part = values[zoom * top : zoom * (top + _CROP), zoom * left : zoom * (left + _CROP)]
        lack = [(0, zoom * _CROP - side) for side in part.shape[:2]] + [(0, 0)] * (part.ndim - 2)
        parts.append(np.rot90(np.pad(part, lack, "symmetric"), turns)[::direction].astype(np.float32))
    parts[0] *= np.exp(random.normal(0, _EXPOSURE))
    return parts
