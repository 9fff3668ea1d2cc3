"""Land cover from the cover network, with no teaching."""

import numpy as np

from orthoscribe.pretrained.cover import CLASSES
from orthoscribe.segment.operators.pretrained import Views, likelihoods
from orthoscribe.segment.tokens import Token, grain_of


def find_landcover(token: Token, views: Views) -> np.ndarray:
    """Return the probability of each of six classes and then the depth, as (7, rows, cols) at the scene's grain."""
    found = likelihoods(token.scene, views, grain_of(token.scene.step))
    return found[: CLASSES + 1]
