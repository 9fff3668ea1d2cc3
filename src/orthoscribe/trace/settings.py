"""The numbers of the paper's tracker and of its baseline. Lengths are in road widths and angles in radians."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from orthoscribe.online import KernelClassifier, Learner, NearestClassifier


@dataclass(frozen=True)
class Settings:
    """`benchmarks/tune_tracker.py` found the values of PAPER and NEAREST."""

    kernel: bool = True  # False: the nearest neighbour, which has no epsilon band and no queue

    # Profiles: see `Profiles`.
    features: Mapping[str, float] = field(default_factory=lambda: {"intensity_across": 1.0, "intensity_along": 0.2})
    span: float = 2.5
    depth: float = 1.5
    level: float = 2.0
    flat: float = 0.05

    # Learning.
    gamma: float = 2.0
    negative_margin: float = 1.0
    decay: float = 0.005  # for each width travelled
    c_labelled: float = 1.0
    c_unlabelled: float = 0.05
    budget: int = 192
    beside: float = 0.4  # the least distance from the axis to an off-road profile

    # Change detection.
    epsilon: float = 0.2
    band_share: float = 0.7
    window: int = 8
    delta: float = 1.0
    queue: int = 8

    # Running.
    step: float = 1.0
    fan: float = 0.5  # candidates lie this far to either side of the heading
    inertia: float = 0.4  # the share of the old heading that a step keeps
    fewest: int = 1  # on-road candidates
    gap: float = 3.0  # the longest occlusion that is jumped
    retreat: float = 2.0  # given back at a stop, since a run strays a little before it notices

    def learner(self) -> Learner:
        if not self.kernel:
            return NearestClassifier(self.budget)
        return KernelClassifier(
            gamma=self.gamma,
            decay=self.decay,
            c_labelled=self.c_labelled,
            c_unlabelled=self.c_unlabelled,
            epsilon=self.epsilon,
            budget=self.budget,
            negative_margin=self.negative_margin,
        )


PAPER = Settings(
    kernel=True,
    features={"intensity_across": 1.0, "intensity_along": 0.391},
    span=2.68,
    depth=1.45,
    level=1.82,
    flat=0.0361,
    gamma=2.5,
    negative_margin=1.37,
    decay=0.00853,
    c_labelled=0.274,
    c_unlabelled=0.0252,
    budget=127,
    beside=0.45,
    epsilon=0.267,
    band_share=0.95,
    window=8,
    delta=1.16,
    queue=8,
    step=0.784,
    fan=0.319,
    inertia=0.503,
    fewest=2,
    gap=2.86,
    retreat=2.63,
)
NEAREST = Settings(kernel=False, features={'intensity_across': 1.0, 'intensity_along': 0.399}, span=2.76, depth=1.8, level=1.21, flat=0.053, gamma=2.0, negative_margin=1.0, decay=0.005, c_labelled=1.0, c_unlabelled=0.05, budget=166, beside=0.335, epsilon=0.0, band_share=1.0, window=8, delta=0.848, queue=0, step=0.954, fan=0.287, inertia=0.354, fewest=2, gap=2.83, retreat=2.82)
