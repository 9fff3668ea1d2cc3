"""Online learners that know no images: Zhou, Cheng and Bischof's kernel method, and the baseline it was set against.

`orthoscribe.online.sklearn` and `orthoscribe.online.river` have the same learners as those libraries' estimators.
"""

from orthoscribe.online.change import EpsilonBand, MovingAverage
from orthoscribe.online.kernel import KernelClassifier, KernelRanker, KernelRegressor
from orthoscribe.online.learner import Learner
from orthoscribe.online.loading import load
from orthoscribe.online.nearest import NearestClassifier
from orthoscribe.online.queue import PredictorQueue
from orthoscribe.online.session import Session

__all__ = [
    "EpsilonBand",
    "KernelClassifier",
    "KernelRanker",
    "KernelRegressor",
    "Learner",
    "MovingAverage",
    "NearestClassifier",
    "PredictorQueue",
    "Session",
    "load",
]
