"""Applying sequences of operators to one scene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.segment import filters
from orthoscribe.segment.network import Network, averaged
from orthoscribe.segment.operator import Library, Operator, Steps
from orthoscribe.segment.tokens import Scene, Token

Networks = Mapping[Steps, Sequence[Network]]  # of each learned operator, by the sequence that ends in it
DEPTHS = np.array([0.25, 0.5, 0.75], np.float32)  # after the classes, a network learns what lies this deep in objects


class Pipeline:
    """Keeps the tokens on the way to the last one asked for, so sequences that begin alike share their work.

    `ready` has tokens that were made before.
    """

    def __init__(
        self, library: Library, scene: Scene, networks: Networks, ready: Mapping[Steps, Token] | None = None
    ) -> None:
        self.scene, self._library, self.networks = scene, library, networks
        self._ready = {**(ready or {}), (): Token.of(scene)}
        self._way: dict[Steps, Token] = {}

    def __getitem__(self, steps: Steps) -> Token:
        if steps in self._ready:
            return self._ready[steps]
        if steps not in self._way:
            operator, before = self._library[steps[-1]], self[steps[:-1]]
            if operator.learned:
                token = classified(operator, before, operator.features(before), self.networks[steps])
            else:
                token = Token.of_classes([_following(operator, each) for each in before.by_class()])
            self._way = {key: kept for key, kept in self._way.items() if key == steps[: len(key)]} | {steps: token}
        return self._way[steps]


def classified(operator: Operator, before: Token, features: np.ndarray, networks: Sequence[Network]) -> Token:
    """Return the token that a learned operator gives. Its (channels, rows, cols) features may be at any resolution."""
    step = operator.step_after(before.step, before.scene.step)
    shape = tuple(side // step for side in before.scene.valid.shape)
    if operator.tuner:
        return mixed(operator, before, operator.tuner.run(before.scene, step, networks[0]))
    classes = len(networks[0].layers[-1]) - len(DEPTHS)
    inside, deeper = np.split(averaged(networks, features, classes), [classes])
    probability = filters.resized(inside if classes > 1 else inside[0], shape)
    depth = filters.resized(np.mean(deeper, axis=0), shape)
    if before.kind == "probability" and operator.share < 1:
        probability = operator.share * probability + (1 - operator.share) * before.values
        depth = depth if before.depth is None else operator.share * depth + (1 - operator.share) * before.depth
    return Token("probability", probability, step, before.scene, probability, depth)


def mixed(operator: Operator, before: Token, probability: np.ndarray) -> Token:
    """Return a token in which a tuned network's probability has the operator's share. The depth stays as it was."""
    values = filters.mixture(before.values, probability, operator.share)
    return replace(before, values=values, probability=values)


def _following(operator: Operator, before: Token) -> Token:
    values = operator.function(before)
    step = operator.step_after(before.step, before.scene.step)
    shape = tuple(side // step for side in before.scene.valid.shape)
    depth = before.depth
    has_channels = operator.gives in ("image", "features")
    if operator.gives == "probability" and np.shape(values) == (2, *shape):
        values, depth = values
    elif operator.takes == "image" and operator.classes == "several":  # a ready-made map, with its depth last
        values, depth, has_channels = values[:-1], values[-1], True
    if np.shape(values)[-2:] != shape or np.ndim(values) != (3 if has_channels else 2):
        wanted = ("channels", *shape) if has_channels else shape
        raise UsageError(f"Operator '{operator.key}' returned an array of {np.shape(values)}, and not of {wanted}.")
    values = np.ascontiguousarray(values, np.uint8 if operator.gives == "image" else np.float32)
    probability = values if operator.gives == "probability" else before.probability
    return Token(operator.gives, values, step, before.scene, probability, depth)
