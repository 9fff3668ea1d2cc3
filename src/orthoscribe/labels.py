"""The labels of a window of pixels."""

from typing import NamedTuple, Self

import numpy as np


class Labels(NamedTuple):
    """What each pixel is, apart from which object it belongs to. Each array is (rows, cols)."""

    classes: np.ndarray  # uint8: the number of its class in a `Legend`, from 1, or 0 for ground of no class
    instances: np.ndarray  # int32: its object, from 1, and 0 wherever its class is 0. An object has one class
    valid: np.ndarray  # whether it is labelled at all

    @classmethod
    def of_target(cls, instances: np.ndarray, valid: np.ndarray) -> Self:
        """Return the labels of one class, from its numbered objects."""
        return cls((instances > 0).view(np.uint8), instances, valid)
