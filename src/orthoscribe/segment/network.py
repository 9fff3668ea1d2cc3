"""A small dense network as plain arrays, so that a model needs no pickle and no scikit-learn to run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_CHUNK = 4096  # samples whose activations stay in the cache


class Network(NamedTuple):
    layers: list[np.ndarray]  # each (outputs, inputs + 1), with the biases last

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """From (inputs, ...) to (outputs, ...) probabilities."""
        columns = features.reshape(len(features), -1)
        logits = np.empty((len(self.layers[-1]), columns.shape[1]), np.float32)
        for start in range(0, columns.shape[1], _CHUNK):
            active = columns[:, start : start + _CHUNK]
            for layer in self.layers:
                active = layer[:, :-1] @ active
                active += layer[:, -1:]
                if layer is not self.layers[-1]:
                    np.maximum(active, 0, out=active)
            logits[:, start : start + _CHUNK] = active
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits)).reshape(len(logits), *features.shape[1:])


def averaged(networks: Sequence[Network], features: np.ndarray) -> np.ndarray:
    return np.asarray(np.mean([network(features) for network in networks], axis=0))
