"""Semi-supervised online learning with implicit updates.

Zhou, Cheng and Bischof, "Spatial-Temporal Modeling of Interactive Image Interpretation", equations 4 to 11.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.online.learner import Learner, label_sign


class KernelClassifier(Learner):
    """f(x) = sum of coefficient * exp(-gamma |x - support vector|^2). With no bias, the unfamiliar scores near 0.

    `margin` is the paper's rho, and `negative_margin`, if given, is rho for the false class. `decay` is tau.
    `c_labelled` and `c_unlabelled` cap a step. An unlabelled example with |f(x)| < `epsilon` changes nothing.
    Beyond `budget` support vectors, the one with the smallest coefficient is dropped.

    >>> learner = KernelClassifier()
    >>> learner.learn_one([0.0], True)
    >>> learner.learn_one([3.0], False)
    >>> learner.learn_one([0.5])
    >>> learner.predict_one([1.0]), learner.predict_one([2.5])
    (True, False)
    """

    def __init__(
        self,
        gamma: float = 1.0,
        margin: float = 1.0,
        decay: float = 0.01,
        c_labelled: float = 1.0,
        c_unlabelled: float = 0.1,
        epsilon: float = 0.2,
        budget: int = 256,
        *,
        negative_margin: float | None = None,
    ) -> None:
        super().__init__(budget)
        self.gamma, self.decay, self.epsilon = gamma, decay, epsilon
        self.margin, self.negative_margin = margin, margin if negative_margin is None else negative_margin
        self.c_labelled, self.c_unlabelled = c_labelled, c_unlabelled
        for name in ("gamma", "margin", "negative_margin"):
            if not 0 < getattr(self, name) < math.inf:
                raise UsageError(f"{name} must be above 0, not {getattr(self, name)}.")
        for name in ("c_labelled", "c_unlabelled", "epsilon"):
            if not getattr(self, name) >= 0:
                raise UsageError(f"{name} must be 0 or more, not {getattr(self, name)}.")
        if not 0 <= decay < 1:
            raise UsageError(f"decay must be at least 0 and below 1, not {decay}.")

    def learn_one(self, x: ArrayLike, y: bool | None = None, *, elapsed: float = 1.0) -> None:
        """Take one step. What is known decays as over `elapsed` examples, so a caller can decay by time or distance."""
        if not 0 <= elapsed < math.inf:
            raise UsageError(f"elapsed must be 0 or more, not {elapsed}.")
        x = self._checked(x, ndim=1)
        score = float(self._scores(x[None])[0])
        if y is not None:
            sign, cap = label_sign(y), self.c_labelled
        elif score and abs(score) >= self.epsilon:
            sign, cap = math.copysign(1, score), self.c_unlabelled
        else:
            return
        kept = (1 - self.decay) ** elapsed
        margin = self.margin if sign > 0 else self.negative_margin
        # Equations 6, 9 and 11 are this one clipped step, since k(x, x) = 1.
        step = min(max(margin - kept * sign * score, 0), kept * cap)
        self._coefficients *= kept
        if step and self._count < self.budget:
            self._store(self._count, x, sign * step)
        elif step:
            weakest = int(np.abs(self.coefficients).argmin())
            if step >= abs(self._coefficients[weakest]):
                self._store(weakest, x, sign * step)

    def _score(self, squared_distances: np.ndarray) -> np.ndarray:
        squared_distances *= -self.gamma
        kernel = np.exp(squared_distances, out=squared_distances)
        return np.asarray(kernel @ self.coefficients.astype(kernel.dtype, copy=False))
