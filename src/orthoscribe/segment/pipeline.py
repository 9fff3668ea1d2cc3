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
            values = operator.function(before)
            if operator.learned:
                token = classified(operator, before, values, self.networks[steps])
            else:
                token = _following(operator, before, values)
            self._way = {key: kept for key, kept in self._way.items() if key == steps[: len(key)]} | {steps: token}
        return self._way[steps]


def classified(operator: Operator, before: Token, features: np.ndarray, networks: Sequence[Network]) -> Token:
    """Return the token that a learned operator gives. Its (channels, rows, cols) features may be at any resolution."""
    step = operator.step_after(before.step, before.scene.step)
    shape = tuple(side // step for side in before.scene.valid.shape)
    if operator.tuner:
        return mixed(operator, before, operator.tuner.run(before.scene, step, networks[0]))
    inside, *deeper = averaged(networks, features)
    probability, depth = filters.resized(inside, shape), filters.resized(np.mean(deeper, axis=0), shape)
    if before.kind == "probability" and operator.share < 1:
        probability = operator.share * probability + (1 - operator.share) * before.values
        depth = depth if before.depth is None else operator.share * depth + (1 - operator.share) * before.depth
    return Token("probability", probability, step, before.scene, probability, depth)


def mixed(operator: Operator, before: Token, probability: np.ndarray) -> Token:
    """Return a token in which a tuned network's probability has the operator's share. The depth stays as it was."""
    values = filters.mixture(before.values, probability, operator.share)
    return replace(before, values=values, probability=values)


def _following(operator: Operator, before: Token, values: np.ndarray) -> Token:
    step = operator.step_after(before.step, before.scene.step)
    shape = tuple(side // step for side in before.scene.valid.shape)
    depth = before.depth
    if operator.gives == "probability" and np.shape(values) == (2, *shape):
        values, depth = values
    has_channels = operator.gives in ("image", "features")
    if np.shape(values)[-2:] != shape or np.ndim(values) != (3 if has_channels else 2):
        wanted = ("channels", *shape) if has_channels else shape
        raise UsageError(f"Operator '{operator.key}' returned an array of {np.shape(values)}, and not of {wanted}.")
    values = np.ascontiguousarray(values, np.uint8 if operator.gives == "image" else np.float32)
    probability = values if operator.gives == "probability" else before.probability
    return Token(operator.gives, values, step, before.scene, probability, depth)
