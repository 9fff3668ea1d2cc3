"""Amounts of a result, of its reference and of what they share: pixels, objects or lengths."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    """Where there is nothing to find and nothing is found, every measure is 1."""

    shared: float
    result: float
    reference: float

    @classmethod
    def of_masks(cls, result: np.ndarray, reference: np.ndarray) -> "Agreement":
        return cls(*(int(np.count_nonzero(mask)) for mask in (result & reference, result, reference)))

    @classmethod
    def total(cls, parts: Iterable["Agreement"]) -> "Agreement":
        return cls(*(sum(amounts) for amounts in zip((0, 0, 0), *parts, strict=True)))

    @property
    def iou(self) -> float:
        return _share(self.shared, self.result + self.reference - self.shared)

    @property
    def precision(self) -> float:
        return _share(self.shared, self.result)

    @property
    def recall(self) -> float:
        return _share(self.shared, self.reference)

    @property
    def f1(self) -> float:
        return _share(2 * self.shared, self.result + self.reference)

    @property
    def bias(self) -> float:
        """By what share the result has more than the reference."""
        return self.result / max(self.reference, 1) - 1


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0
