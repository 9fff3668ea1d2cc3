"""The first paper's synthetic time series (section 4), as far as its text describes them."""

from typing import NamedTuple

import numpy as np

SEGMENT, _DRIFT = 200, 4.0  # examples; deviations
_PATTERNS = (
    lambda time: time,
    lambda time: -time,
    lambda time: np.sin(2 * np.pi * time) / 2,
    lambda time: 4 * time * (1 - time),
    lambda time: -(time**2),
)


class Stream(NamedTuple):
    """Examples in the order of time, with their labels."""

    xs: np.ndarray  # (N, features)
    ys: np.ndarray  # (N,) bool


def drifting_stream(gap: float, random: np.random.Generator) -> Stream:
    """Generate two Gaussian classes of deviation 1, `gap` apart, in five segments that each drift otherwise.

    Between segments both jump by 1.5 to 3 times the gap, and may change places.
    """
    ys = random.random((len(_PATTERNS), SEGMENT)) < 0.5
    time = np.linspace(0, 1, SEGMENT)
    middle = 0.0
    xs = []
    for labels, pattern in zip(ys, random.permutation(len(_PATTERNS)), strict=True):
        middles = middle + _DRIFT * _PATTERNS[pattern](time)
        xs.append(middles + random.choice([-gap, gap]) * (labels - 0.5) + random.normal(size=SEGMENT))
        middle = middles[-1] + random.choice([-gap, gap]) * random.uniform(1.5, 3)
    return Stream(np.concatenate(xs)[:, None], ys.ravel())
