"""The data that operators pass to one another."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from orthoscribe.segment import filters

Kind = Literal["image", "features", "probability", "mask"]
KINDS: tuple[Kind, ...] = get_args(Kind)
TONE_SHARES = np.linspace(0.002, 0.998, 33)  # the quantiles that describe a band over a whole image
MEDIAN = len(TONE_SHARES) // 2


@dataclass(frozen=True, eq=False)
class Scene:
    """One window of an image, and what is known of the whole. Both its sides are multiples of twice `step`."""

    picture: np.ndarray  # (bands, rows, cols) uint8: red, green, blue, then any others
    valid: np.ndarray  # (rows, cols)
    tones: np.ndarray  # (bands, TONE_SHARES) of the whole image
    taught_tones: np.ndarray  # the same, of a typical taught image
    step: int  # the usual side of a classified pixel, in the picture's
    heights: np.ndarray | None = None  # (rows, cols) float32 metres above the ground
    metres: float | None = None  # the side of the picture's pixels on the ground
    _lightness: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    def lightness(self, step: int) -> np.ndarray:
        """Return the lightness from 0 to 1, in pixels `step` times as large as the picture's."""
        if step not in self._lightness:
            self._lightness[step] = filters.lightness(np.stack([filters.shrunk(b, step) for b in self.picture[:3]]))
        return self._lightness[step]


def grain_of(step: int) -> int:
    """Return the side of the pixels on which results are compared and blended: the finest that is classified."""
    return max(step // 2, 1)


@dataclass(frozen=True, eq=False)
class Token:
    """What `values` holds depends on the kind.

    image: (bands, rows, cols) uint8, like the scene's picture.
    features: (channels, rows, cols) float32.
    probability: (rows, cols) float32, from 0 to 1.
    mask: (rows, cols) float32; the target is where it is above 0.5, and softer values make smoother edges.
    """

    kind: Kind
    values: np.ndarray
    step: int  # the side of its pixels, in those of the scene's picture
    scene: Scene
    probability: np.ndarray | None = None  # the last one on the way to a mask
    depth: np.ndarray | None = None  # from 0 to 1: how far inside an object, as the last learned operator judged

    @classmethod
    def of(cls, scene: Scene) -> "Token":
        """Return the token that every sequence begins with: the picture itself."""
        return cls("image", scene.picture, 1, scene)
