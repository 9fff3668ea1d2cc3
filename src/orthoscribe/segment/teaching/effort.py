"""How much time to spend, in teaching and afterwards."""

from typing import NamedTuple

from orthoscribe.errors import UsageError


class Effort(NamedTuple):
    """The settings of one level of effort."""

    price: float  # the IoU that it is worth, to save the time of one usual sequence
    dearest: float  # the highest cost of an operator that is tried at all
    folds: int
    samples: int  # pixels for each network
    classifiers: int  # the most that are fitted in full, for the policy to choose among
    pixels: float  # the most labelled pixels that are used, at the usual step


EFFORTS = {
    "low": Effort(price=0.05, dearest=5000, folds=3, samples=50_000, classifiers=1, pixels=1.5e6),
    "normal": Effort(price=0.005, dearest=5000, folds=4, samples=110_000, classifiers=2, pixels=4e6),
    "high": Effort(price=0.0003, dearest=float("inf"), folds=6, samples=200_000, classifiers=3, pixels=6e6),
}


def effort_named(name: str) -> Effort:
    """Return the settings of "low", "normal" or "high". Any other name is refused."""
    if name not in EFFORTS:
        raise UsageError(f"The effort is one of {', '.join(EFFORTS)}, not {name!r}.")
    return EFFORTS[name]
