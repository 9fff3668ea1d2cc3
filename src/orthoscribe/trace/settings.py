"""The numbers of the paper's tracker and of its baseline. Lengths are in road widths and angles in radians."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orthoscribe.online import KernelClassifier, Learner, NearestClassifier


def _mix(intensity_along: float, gradient_across: float) -> dict[str, float]:
    return {"intensity_across": 1.0, "intensity_along": intensity_along, "gradient_across": gradient_across}


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the method "paper". `benchmarks/tune.py` found them, and those of NEAREST."""

    kernel: bool = True  # False: the nearest neighbour, which has no epsilon band and no queue

    # Profiles: see `Profiles`.
    features: Mapping[str, float] = field(default_factory=lambda: _mix(0.4, 0.7))
    span: float = 2.2
    depth: float = 2.2
    level: float = 3.0
    flat: float = 0.1

    # Learning.
    gamma: float = 1.7
    negative_margin: float = 1.37
    decay: float = 0.015  # for each width travelled
    c_labelled: float = 0.3
    c_unlabelled: float = 0.02
    budget: int = 150
    beside: float = 0.42  # the least distance from the axis to an off-road profile

    # Change detection.
    epsilon: float = 0.14
    band_share: float = 0.95
    window: int = 8
    delta: float = 1.0
    queue: int = 8
    takeover: float = 0.6  # the score with which an earlier predictor may take over

    # Running.
    step: float = 0.9
    fan: float = 0.38  # candidates lie this far to either side of the heading
    inertia: float = 0.45  # the share of the old heading that a step keeps
    fewest: int = 2  # on-road candidates
    gap: float = 3.5  # the longest occlusion that is jumped
    sure: float = 0.5  # a run is kept up to where its recent scores were last above this
    retreat: float = 1.5  # given back besides, since a run strays a little before it notices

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


PAPER = Settings()
NEAREST = Settings(kernel=False, queue=0, epsilon=0.0, band_share=1.0, sure=0.13, delta=0.85, budget=166, beside=0.35)
