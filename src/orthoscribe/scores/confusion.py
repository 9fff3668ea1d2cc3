"""Pixels counted by a result's class and its reference's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from orthoscribe.scores.agreement import Agreement


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix. Classes are numbered from 1, and 0 is ground of no class. Two of them can be added."""

    counts: np.ndarray  # (classes + 1, classes + 1), with the result's in the rows

    @classmethod
    def empty(cls, classes: int) -> Self:
        """Return one of so many classes that has counted nothing."""
        return cls(np.zeros((classes + 1, classes + 1), np.int64))

    @classmethod
    def of(cls, result: np.ndarray, reference: np.ndarray, classes: int) -> Self:
        """Count two arrays of the same shape, which have the numbers of so many classes."""
        side = classes + 1
        pairs = result.astype(np.intp) * side + reference
        return cls(np.bincount(pairs.ravel(), minlength=side**2).reshape(side, side))

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(self.counts + other.counts)

    def agreement(self, number: int) -> Agreement:
        """Return the pixels that both sides give the class of this number, and that each does."""
        counts = self.counts
        return Agreement(int(counts[number, number]), int(counts[number].sum()), int(counts[:, number].sum()))

    @property
    def ious(self) -> list[float | None]:
        """Each class's intersection over union, from class 1 on. It is None for one that neither side has."""
        agreements = map(self.agreement, range(1, len(self.counts)))
        return [each.iou if any(each) else None for each in agreements]

    @property
    def mean_iou(self) -> float:
        """The mean IoU of the classes that either side has, or 1 if there are none."""
        present = [iou for iou in self.ious if iou is not None]
        return float(np.mean(present)) if present else 1.0

    @property
    def accuracy(self) -> float:
        """The share of the pixels on which both sides agree, those of no class included. It is 0 without any."""
        return float(np.trace(self.counts) / max(self.counts.sum(), 1))
