"""Semi-supervised online learning with implicit updates, under the paper's three losses.

Zhou, Cheng and Bischof, "Spatial-Temporal Modeling of Interactive Image Interpretation", equations 4 to 11.
f(x) is the sum of coefficient * k(support vector, x). With no bias, the unfamiliar scores near 0.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.online.examples import LARGEST, checked_number
from orthoscribe.online.learner import Learner
from orthoscribe.online.settings import ClassifierSettings, KernelSettings, RegressorSettings, settings_of


def _kernel_rule(settings: KernelSettings) -> dict[str, Any]:
    rule = settings_of(settings, KernelSettings) | {"negative_margin": settings.margin}
    if settings.kernel == "gaussian":
        return rule | {"radial": True}
    if settings.kernel == "linear":
        rule |= {"gamma": 1, "offset": 0, "degree": 1}
    return rule | {"largest": LARGEST ** (0.5 / rule["degree"]) / math.sqrt(rule["gamma"])}


@dataclass(eq=False, repr=False)
class KernelClassifier(ClassifierSettings, Learner[bool]):
    """The hinge loss, on labels that are True or False. `KernelSettings` describes the parameters.

    `negative_margin`, if given, is rho for the false class. An unlabelled example with |f(x)| < `epsilon` changes
    nothing.

    >>> learner = KernelClassifier()
    >>> learner.learn_one([0.0], True)
    >>> learner.learn_one([3.0], False)
    >>> learner.learn_one([0.5])
    >>> learner.predict_one([1.0]), learner.predict_one([2.5])
    (True, False)
    """

    label_type = bool

    def _rule(self) -> dict[str, Any]:
        return _kernel_rule(self) | {"negative_margin": self.negative_margin or self.margin}


@dataclass(eq=False, repr=False)
class KernelRegressor(RegressorSettings, Learner[float]):
    """The insensitive loss: an error within `margin` costs nothing. The defaults suit targets of about unit size.

    An unlabelled example brings a `reading`: a noisy measurement of its target. One that is `epsilon` or more from
    f(x) is a change, and teaches nothing.

    >>> learner = KernelRegressor(margin=0.1, decay=0)
    >>> learner.learn_one([0.0], 0.6)
    >>> learner.learn_one([0.0], reading=0.9)
    >>> learner.learn_one([0.0], reading=9.0)
    >>> round(learner.predict_one([0.0]), 6)
    0.6
    """

    label_type = float

    def learn_one(
        self, x: ArrayLike, y: float | None = None, *, reading: float | None = None, elapsed: float = 1.0
    ) -> None:
        """Learn from a vector and its label or reading. With neither there is nothing to learn."""
        measured = math.nan if reading is None else checked_number(reading, "A reading")
        self._learn(x, measured if y is None else self.target_of(y), y is not None, elapsed)

    def target_of(self, y: Any) -> float:
        return checked_number(y, "A label")

    def _rule(self) -> dict[str, Any]:
        return _kernel_rule(self) | {"regression": True}


@dataclass(eq=False, repr=False)
class KernelRanker(KernelSettings, Learner[int]):
    """The ordinal hinge loss, on labels from 0 to `ranks` - 1. There is an output for each threshold between ranks.

    An unlabelled example with any output nearer to 0 than `epsilon` changes nothing.

    >>> learner = KernelRanker(ranks=3)
    >>> for rank in (0, 1, 2):
    ...     learner.learn_one([2.0 * rank], rank)
    >>> learner.predict_one([2.2]), learner.score_one([2.2]).round(1)
    (1, array([ 1. , -0.9]))
    """

    _: KW_ONLY
    ranks: int = 5
    label_type = int

    def score_one(self, x: ArrayLike) -> np.ndarray:
        """Return (ranks - 1,) scores, of which number k is above 0 where the rank is above k."""
        return np.asarray(self._scores(self._checked(x, 1)[None])[0])

    def score_many(self, xs: ArrayLike) -> np.ndarray:
        """Return the (N, ranks - 1) scores of (N, features) examples."""
        return self._scores(self._checked(xs, 2))

    def target_of(self, y: Any) -> float:
        rank = checked_number(y, "A rank")
        if not (0 <= rank < self.ranks and rank.is_integer()):
            raise UsageError(f"A rank must be a whole number from 0 to {self.ranks - 1}, not {y!r}.")
        return rank

    def _rule(self) -> dict[str, Any]:
        return _kernel_rule(self) | {"outputs": self.ranks - 1}
