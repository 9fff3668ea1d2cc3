"""The nearest-neighbour half of the paper's NNMA baseline; the moving average is the other half."""

from dataclasses import dataclass
from typing import Any

from orthoscribe.online.learner import Learner


@dataclass(eq=False, repr=False)
class NearestClassifier(Learner[bool]):
    """Gives the label of the nearest of the last `budget` labelled examples. It learns nothing from unlabelled ones.

    The score runs from -1, on a false example, to 1, on a true one.

    >>> learner = NearestClassifier()
    >>> learner.learn_one([0.0], True)
    >>> learner.learn_one([4.0], False)
    >>> learner.score_one([1.0])
    0.5
    """

    budget: int = 256
    label_type = bool

    def _rule(self) -> dict[str, Any]:
        return {"budget": self.budget, "radial": True, "nearest": True, "margin": 1}
