"""The operators that ship. A model names them by key, so what a key computes may never change."""

from orthoscribe.segment.operators import (
    contrast,
    features,
    fine_tuned,
    learned,
    masks,
    pretrained,
    probabilities,
    ready_made,
    tones,
)
from orthoscribe.segment.operators.ready_made.averaging import AVERAGING, LEANING

OPERATORS = (
    *tones.OPERATORS,
    *features.OPERATORS,
    *contrast.OPERATORS,
    *pretrained.OPERATORS,
    *ready_made.OPERATORS,
    *learned.OPERATORS,
    fine_tuned.fine_tuned,
    *AVERAGING,
    *LEANING,
    *probabilities.OPERATORS,
    *masks.OPERATORS,
)
# A library like the paper's, in which nothing is learned.
CLASSICAL = tuple(
    each for each in OPERATORS if not each.learned and each.gives != "features" and each.imagery in ("any", "other")
)
