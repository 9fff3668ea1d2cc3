"""The kernel learners as River estimators, whose examples are dicts. They need the `river` extra."""

import math
import struct
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.online import kernel
from orthoscribe.online.examples import checked_number
from orthoscribe.online.learner import Learner
from orthoscribe.online.settings import ClassifierSettings, KernelSettings, RegressorSettings, settings_of

try:
    from river import base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'River is not installed. Install orthoscribe with its extra: pip install ".[river]"'
    ) from error

Named = Mapping[Any, Any]


class _Columns:
    """Gives a learner's features their names. A feature that is missing is 0.

    The last column is 0 in every support vector. The length of an example's unknown features goes there, which gives
    the score that it would have if they had columns.
    """

    def __init__(self, learner: Learner[Any]) -> None:
        self._learner = learner
        self._name([])

    def vector(self, x: Named) -> np.ndarray:
        """For a prediction."""
        if (usual := self._known_vector(x)) is not None:
            return usual
        vector = np.zeros(len(self._places) + 1)
        for name, value in x.items():
            number = checked_number(value, f"The feature {name!r}")
            place = self._places.get(name, -1)
            vector[place] = number if place >= 0 else math.hypot(vector[-1], number)
        return vector

    def training_vector(self, x: Named, y: Any) -> np.ndarray:
        """For learning, so new features get columns."""
        if (vector := self._known_vector(x)) is None:
            vector = self.vector(x)
            if x.keys() - self._places.keys():
                self._learner.copy().learn_one(vector, y)  # what is refused must not change the columns
                self._make_room(x)
                vector = self.vector(x)
        return vector

    def _known_vector(self, x: Named) -> np.ndarray | None:
        """The quick way, for an example with just the known features."""
        if type(x) is dict and len(x) == len(self._places) > 1:  # a Counter would make up the missing ones
            try:
                vector = np.zeros(len(x) + 1)
                struct.pack_into(self._layout, vector.data, 0, *self._values(x))  # thrice as fast as NumPy's conversion
                return vector
            except (KeyError, struct.error):
                pass
        return None

    def _make_room(self, x: Named) -> None:
        """Columns that no support vector uses are given up, so that passing names do not pile up."""
        vectors = self._learner.support_vectors
        used = set(np.flatnonzero(vectors.any(axis=0)).tolist())
        kept = [name for name, place in self._places.items() if name in x or place in used]
        new = sorted(x.keys() - self._places.keys(), key=repr)
        wider = np.zeros((len(vectors), len(kept) + len(new) + 1))
        if len(vectors):
            wider[:, : len(kept)] = vectors[:, [self._places[name] for name in kept]]
        self._learner.restore(wider, self._learner.coefficients)
        self._name(kept + new)

    def _name(self, names: list[Hashable]) -> None:
        self._places = {name: place for place, name in enumerate(names)}
        self._values: Callable[[Named], Any] = itemgetter(*names or [None])
        self._layout = f"{len(names)}d"


class _Estimator:
    _learner: Any

    def __setattr__(self, name: str, value: Any) -> None:
        if "_learner" in vars(self) and name in settings_of(self):
            setattr(self._learner, name, value)
        super().__setattr__(name, value)


@dataclass(eq=False, repr=False)
class KernelClassifier(_Estimator, ClassifierSettings, base.Classifier):
    """`orthoscribe.online.KernelClassifier`. Leave out y for an unlabelled example.

    The probability is a logistic function of the score, and is not calibrated.

    >>> model = KernelClassifier()
    >>> model.learn_one({"height": 0.0}, True)
    >>> model.learn_one({"height": 3.0, "age": 1.0}, False)
    >>> model.predict_one({"height": 0.5}), model.predict_one({"age": 1.0, "height": 2.0, "girth": 0.1})
    (True, False)
    """

    def __post_init__(self) -> None:
        self._learner = kernel.KernelClassifier(**settings_of(self))
        self._columns = _Columns(self._learner)

    def learn_one(self, x: Named, y: Any = None) -> None:
        self._learner.learn_one(self._columns.training_vector(x, y), y)

    def predict_one(self, x: Named, **_: Any) -> Any:
        return self._learner.predict_one(self._columns.vector(x))

    def predict_proba_one(self, x: Named, **_: Any) -> dict[Any, float]:
        true = (1 + math.tanh(self._learner.score_one(self._columns.vector(x)) / self.margin)) / 2
        return {False: 1 - true, True: true}


@dataclass(eq=False, repr=False)
class KernelRegressor(_Estimator, RegressorSettings, base.Regressor):
    """`orthoscribe.online.KernelRegressor`. For an unlabelled example, give a `reading` in place of y."""

    def __post_init__(self) -> None:
        self._learner = kernel.KernelRegressor(**settings_of(self))
        self._columns = _Columns(self._learner)

    def learn_one(self, x: Named, y: Any = None, reading: float | None = None) -> None:
        reading = None if reading is None else checked_number(reading, "A reading")
        self._learner.learn_one(self._columns.training_vector(x, y), y, reading=reading)

    def predict_one(self, x: Named) -> Any:
        return self._learner.predict_one(self._columns.vector(x))


@dataclass(eq=False, repr=False)
class KernelRanker(_Estimator, KernelSettings, base.Classifier):
    """`orthoscribe.online.KernelRanker`. `ranks` lists the labels, from lowest to highest."""

    _: KW_ONLY
    ranks: tuple[Any, ...] = (1, 2, 3, 4, 5)

    def __post_init__(self) -> None:
        self._learner = kernel.KernelRanker(**settings_of(self, KernelSettings), ranks=len(self.ranks))
        self._columns = _Columns(self._learner)

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Named, y: Any = None) -> None:
        if y is not None and y not in self.ranks:
            raise UsageError(f"The label {y!r} is not among the ranks, {self.ranks}.")
        rank = None if y is None else self.ranks.index(y)
        self._learner.learn_one(self._columns.training_vector(x, rank), rank)

    def predict_one(self, x: Named, **_: Any) -> Any:
        return self.ranks[self._learner.predict_one(self._columns.vector(x))]
