"""What the labels taught about where one object ends and the next begins."""

from typing import NamedTuple

import numpy as np

from orthoscribe.segment.network import Network


class Splitter(NamedTuple):
    """Decides which fragments are one object, and which objects are worth keeping."""

    joiner: Network  # whether two touching fragments are of one object
    judge: Network  # whether an object matches one that a person would have outlined
    join_above: float
    keep_above: float  # the confidence below which a small object is left out
    small: float  # the logarithm of an area, as in `object_measures`

    def kept(self, measures: np.ndarray, confidences: np.ndarray) -> np.ndarray:
        """Return which objects stay. A doubtful one of a common size does: a gap would surprise more than a poor
        outline.
        """
        kept = (confidences >= self.keep_above) | (measures[0] >= self.small)
        kept[0] = False
        return np.asarray(kept)
