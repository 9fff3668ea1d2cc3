"""Road profiles: the vectors that the learner sees, sampled across and along a heading, in road widths."""

from collections.abc import Mapping

import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.errors import UsageError
from orthoscribe.trace.feature_maps import FeatureMaps, Imagery, grey, grid_pattern, scale_for
from orthoscribe.trace.profile.features import FEATURES

PROFILE_NAMES = tuple(f"{feature}_{way}" for feature in FEATURES for way in ("across", "along"))
_SAMPLES = 13


class Profiles:
    """Samples road profiles from an image. `weights` mixes any of PROFILE_NAMES; only their ratios matter.

    A profile spans `span` widths. One across is averaged over `depth` widths of road. Each is parted into its mean,
    which counts by `level`, and its shape, whose contrast is evened out wherever that exceeds `flat`.
    """

    def __init__(
        self, imagery: Imagery, weights: Mapping[str, float], *, span: float, depth: float, level: float, flat: float
    ) -> None:
        values = np.array(list(weights.values()), float)
        if (
            not set(weights) <= set(PROFILE_NAMES)
            or not (np.isfinite(values) & (values >= 0)).all()
            or not values.any()
        ):
            raise UsageError(
                f"{dict(weights)} is not a mix of features. Give weights of 0 or more, not all 0, "
                f"to any of: {', '.join(PROFILE_NAMES)}."
            )
        used = {name: weights[name] for name in PROFILE_NAMES if weights.get(name)}
        names = [name for name in FEATURES if f"{name}_across" in used or f"{name}_along" in used]
        self.layout = " ".join(f"{name}={value:g}" for name, value in used.items())
        self._level, self._flat = level, flat
        self._weights = np.array(list(used.values())) / np.linalg.norm(values)
        self._channels = np.array([names.index(name.split("_")[0]) for name in used])
        self._ways = np.array([name.endswith("along") for name in used], int)

        def compute(rgb: np.ndarray, valid: np.ndarray) -> np.ndarray:
            image = grey(rgb)
            return np.dstack([*(FEATURES[name].compute(image) for name in names), valid])

        self._maps = FeatureMaps(imagery, compute, max(FEATURES[name].margin for name in names))
        spread = np.linspace(-span / 2, span / 2, _SAMPLES)
        across = grid_pattern(np.linspace(-depth / 2, depth / 2, 5), spread)
        along = grid_pattern(np.linspace(-0.2, 0.2, 5), spread)[..., ::-1]
        self._pattern = np.concatenate([across, along])

    def __call__(self, centres: np.ndarray, headings: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N, features) profiles at (N, 2) places, and which lie on data. `width` is in pixels."""
        samples = self._maps.sample(centres, headings, self._pattern * width, scale_for(width))
        valid = samples[:, :_SAMPLES, -1].min(axis=1) > 0.5
        return _normalise_profiles(samples, self._ways, self._channels, self._weights, self._level, self._flat), valid


@kernel()
def _normalise_profiles(
    samples: np.ndarray, ways: np.ndarray, channels: np.ndarray, weights: np.ndarray, level: float, flat: float
) -> np.ndarray:
    profiles = np.empty((len(samples), len(ways), _SAMPLES + 1))
    for n in range(len(samples)):
        for block in range(len(ways)):
            row = samples[n, ways[block] * _SAMPLES : (ways[block] + 1) * _SAMPLES, channels[block]]
            mean = row.mean()
            gain = weights[block] / np.sqrt(_SAMPLES * (row.var() + flat**2))
            for k in range(_SAMPLES):
                profiles[n, block, k] = gain * (row[k] - mean)
            profiles[n, block, _SAMPLES] = weights[block] * level * mean
    return profiles.reshape(len(samples), -1)
