"""A small dense network as plain arrays, so that a model needs no pickle and no scikit-learn to run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_CHUNK = 2048  # samples whose activations stay in the cache
_SURE = 0.03


class Network(NamedTuple):
    """Dense layers with ReLU between them, and a sigmoid at the end."""

    layers: list[np.ndarray]  # each (outputs, inputs + 1), with the biases last

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Turn (inputs, ...) features into (outputs, ...) probabilities."""
        columns = features.reshape(len(features), features[0].size)
        logits = np.empty((len(self.layers[-1]), columns.shape[1]), np.float32)
        for start in range(0, columns.shape[1], _CHUNK):
            active = columns[:, start : start + _CHUNK]
            for layer in self.layers:
                active = layer[:, :-1] @ active
                active += layer[:, -1:]
                if layer is not self.layers[-1]:
                    np.maximum(active, np.zeros_like(active), out=active)  # with a plain 0, it is not vectorised
            logits[:, start : start + _CHUNK] = active
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits)).reshape(len(logits), *features.shape[1:])


def averaged(networks: Sequence[Network], features: np.ndarray, classes: int) -> np.ndarray:
    """Return the mean of the networks' (outputs, ...) probabilities, of which the first are those of the `classes`.

    The others are not asked where the first is sure that there is nothing, as it is of most ground, or sure which of
    several classes there is.
    """
    found = networks[0](columns := features.reshape(len(features), -1))
    if len(networks) > 1:
        possible = found[:classes] > _SURE
        if classes > 1:
            possible &= found[:classes] < 1 - _SURE
        doubtful = np.flatnonzero(possible.any(axis=0))
        columns = columns.take(doubtful, axis=1)
        found[:, doubtful] = sum((each(columns) for each in networks[1:]), found.take(doubtful, axis=1)) / len(networks)
    return found.reshape(len(found), *features.shape[1:])
