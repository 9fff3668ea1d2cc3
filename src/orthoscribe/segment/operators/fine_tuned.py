"""The whole cover network, fine-tuned to the labels."""

from collections.abc import Sequence

import cv2
import numpy as np

from orthoscribe.pretrained import cover_tuning
from orthoscribe.pretrained.cover import CLASSES, cover_maps, resampled_to, shown
from orthoscribe.segment.network import Network
from orthoscribe.segment.operator import LabelledScene, Operator, Tuner
from orthoscribe.segment.operators.pretrained import reduction_for
from orthoscribe.segment.tokens import Scene, Token

_METRES = 0.21  # of the network's pixels


def _fit(scenes: Sequence[LabelledScene], groups: Sequence[Sequence[int]], seed: int) -> list[Network]:
    """Tune, for each group of scenes, the class that overlaps the target best."""
    photos, shared, union = [], np.zeros(CLASSES), np.full(CLASSES, 1e-9)
    for scene, *labels in scenes:
        reduction = reduction_for(scene, _METRES)
        rgb = shown(scene.picture[:3], reduction)
        target, known = (_as_shown(each, rgb, reduction) for each in labels)
        photos.append(cover_tuning.LabelledPhoto(rgb, target, known))
        found = cover_maps(scene.picture[:3], reduction).likelihoods[..., :CLASSES] * known[..., None]
        shared += np.minimum(found, target[..., None]).sum(axis=(0, 1))
        union += np.maximum(found, (target * known)[..., None]).sum(axis=(0, 1))
    kind = int(np.argmax(shared / union))
    return [Network(cover_tuning.tuned([photos[k] for k in group], kind, seed + n)) for n, group in enumerate(groups)]


def _as_shown(labels: np.ndarray, rgb: np.ndarray, reduction: float) -> np.ndarray:
    scale = 1 / (2 * reduction)
    shrunk = cv2.resize(labels.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.pad(shrunk, (0, 16))[: rgb.shape[0] // 2, : rgb.shape[1] // 2]


def _probability(scene: Scene, step: int, network: Network) -> np.ndarray:
    reduction = reduction_for(scene, _METRES)
    found = cover_tuning.probability(network.layers, shown(scene.picture[:3], reduction))
    return np.asarray(resampled_to(found, 2 * reduction, step, scene.valid.shape)[0])


def _unchanged(token: Token) -> np.ndarray:
    return token.values


fine_tuned = Operator(
    "fine-tuned network",
    "probability",
    "probability",
    _unchanged,
    margin=8,
    cost=6000,
    share=0.5,
    imagery="aerial",
    tuner=Tuner(_fit, _probability),
    classes="one",
)
