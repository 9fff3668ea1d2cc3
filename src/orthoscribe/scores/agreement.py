"""Amounts of a result, of its reference and of what they share: pixels, objects or lengths."""

from collections.abc import Iterable
from typing import NamedTuple


class Agreement(NamedTuple):
    """The amounts that a result and its reference share and have. If both are empty, IoU and the like are 1."""

    shared: float
    result: float
    reference: float

    @classmethod
    def total(cls, parts: Iterable["Agreement"]) -> "Agreement":
        """Add up the amounts of any number of parts."""
        return cls(*(sum(amounts) for amounts in zip((0, 0, 0), *parts, strict=True)))

    @property
    def iou(self) -> float:
        """The intersection over the union, from 0 to 1."""
        return _share(self.shared, self.result + self.reference - self.shared)

    @property
    def precision(self) -> float:
        """The share of the result that is in the reference. It is 1 for an empty result."""
        return _share(self.shared, self.result)

    @property
    def recall(self) -> float:
        """The share of the reference that is in the result. It is 1 for an empty reference."""
        return _share(self.shared, self.reference)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _share(2 * self.shared, self.result + self.reference)

    @property
    def bias(self) -> float:
        """The share by which the result exceeds the reference: 0.1 is a tenth more, and -1 is an empty result."""
        return self.result / max(self.reference, 1) - 1


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0
