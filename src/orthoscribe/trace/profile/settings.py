"""The numbers of the paper's tracker and of its baseline. Lengths are in road widths and angles in radians."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orthoscribe.online import KernelClassifier, Learner, NearestClassifier


def _mix(intensity_along: float, gradient_across: float) -> dict[str, float]:
    return {"intensity_across": 1.0, "intensity_along": intensity_along, "gradient_across": gradient_across}


@dataclass(frozen=True)
class ProfileSettings:
    """The defaults are those of the method "paper". `benchmarks/tune.py` found them, and those of NEAREST."""

    kernel: bool = True  # False: the nearest neighbour, which gives labels and no margins, and has no queue

    # Profiles: see `Profiles`.
    features: Mapping[str, float] = field(default_factory=lambda: _mix(0.449, 0.809))
    span: float = 2.55
    depth: float = 2.49
    level: float = 3.4
    flat: float = 0.101

    # Learning.
    gamma: float = 2.0
    negative_margin: float = 1.5
    decay: float = 0.0156  # for each width travelled
    c_labelled: float = 0.304
    c_unlabelled: float = 0.0239
    budget: int = 153
    beside: float = 0.441  # the least distance from the axis to an off-road profile

    # Change detection.
    epsilon: float = 0.126
    band_share: float = 0.95
    window: int = 8
    delta: float = 0.817
    queue: int = 8
    takeover: float = 0.513  # the score with which an earlier predictor may take over

    # Running.
    step: float = 0.948
    fan: float = 0.38  # candidates lie this far to either side of the heading
    inertia: float = 0.461  # the share of the old heading that a step keeps
    fewest: int = 2  # on-road candidates
    gap: float = 3.69  # the longest occlusion that is jumped
    sure: float = 0.358  # a run is kept up to where its recent scores were last above this
    retreat: float = 1.61  # given back besides, since a run strays a little before it notices

    def learner(self) -> Learner[bool]:
        """Return a new, untaught learner with these settings."""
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


PAPER = ProfileSettings()
NEAREST = ProfileSettings(
    kernel=False,
    features=_mix(0.588, 0.554),
    span=2.18,
    depth=1.53,
    level=2.39,
    flat=0.133,
    budget=184,
    beside=0.469,
    epsilon=0.0,
    band_share=1.0,
    delta=0.798,
    queue=0,
    step=0.9,
    fan=0.304,
    inertia=0.447,
    gap=2.5,
    sure=0.0,
    retreat=3.81,
)
