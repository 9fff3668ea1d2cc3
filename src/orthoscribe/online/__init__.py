"""Online learners that know no images: Zhou, Cheng and Bischof's kernel method, and the baseline it was set against."""

from orthoscribe.online.change import EpsilonBand, MovingAverage
from orthoscribe.online.kernel import KernelClassifier
from orthoscribe.online.learner import Learner
from orthoscribe.online.nearest import NearestClassifier
from orthoscribe.online.queue import PredictorQueue

__all__ = ["EpsilonBand", "KernelClassifier", "Learner", "MovingAverage", "NearestClassifier", "PredictorQueue"]
