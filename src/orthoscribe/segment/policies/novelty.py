"""Whether a scene is like those that a model was taught on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from orthoscribe.segment.policies.states import picture_state
from orthoscribe.segment.tokens import Scene

_LEAST_SPREAD = 0.04  # so that a feature which barely varied in teaching does not raise the alarm alone
_LENIENCE, _LEAST_REACH = 1.5, 3.5
_LOOKS = ("texture", "tones")  # the histograms say more about what stands on the ground than about how it was imaged


def _looks(picture: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([picture[name] for name in _LOOKS], axis=-1)


class NoveltyDetector(NamedTuple):
    """Compares the tone and texture of a scene with those of the taught cells."""

    taught: np.ndarray  # (examples, features)
    spread: np.ndarray
    reach: float  # how far from the nearest of them a scene may lie

    @classmethod
    def of(cls, pictures: Mapping[str, np.ndarray], groups: np.ndarray) -> "NoveltyDetector":
        """Fit it to the (examples, features) states of the taught pictures. Examples of one group are not compared."""
        taught = _looks(pictures)
        spread = np.maximum(taught.std(axis=0), _LEAST_SPREAD)
        gaps = np.linalg.norm((taught[:, None] - taught) / spread, axis=2)
        nearest = np.where(groups[:, None] == groups, np.inf, gaps).min(axis=1)
        return cls(taught, spread, max(_LENIENCE * float(np.quantile(nearest, 0.95)), _LEAST_REACH))

    @classmethod
    def never(cls) -> "NoveltyDetector":
        """Return the detector of a model that was taught on no one imagery, and so finds none novel."""
        return cls(np.zeros((1, 1)), np.ones(1), 1e9)

    def novelty(self, scene: Scene) -> float:
        """Return the distance to the nearest taught cell. Above 1, the scene is unlike them all."""
        looks = _looks(picture_state(scene, _LOOKS))
        return float(np.linalg.norm((self.taught - looks) / self.spread, axis=1).min() / self.reach)
