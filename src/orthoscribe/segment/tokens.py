"""The data that operators pass to one another."""

from dataclasses import dataclass, field, replace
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

    In a map of several classes, a probability or a mask is (classes, rows, cols). An operator is then given each class
    in turn, as if it were the only one.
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

    def by_class(self) -> list["Token"]:
        """List a token for each class. An image or features belong to them all, and so are listed once."""
        if self.kind in ("image", "features") or self.values.ndim == 2:
            return [self]
        probabilities = self.values if self.probability is None else self.probability
        return [
            replace(self, values=values, probability=probability)
            for values, probability in zip(self.values, probabilities, strict=True)
        ]

    @classmethod
    def of_classes(cls, tokens: list["Token"]) -> "Token":
        """Put together again what `by_class` gave."""
        if len(tokens) == 1:
            return tokens[0]
        values = np.stack([each.values for each in tokens])
        probability = values if tokens[0].kind == "probability" else np.array([each.probability for each in tokens])
        return replace(tokens[0], values=values, probability=probability)


def planes(values: np.ndarray) -> np.ndarray:
    """Return a token's probability or mask as (classes, rows, cols), also where there is one class."""
    return values.reshape(-1, *values.shape[-2:])
