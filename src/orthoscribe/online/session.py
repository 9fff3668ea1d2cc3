"""The paper's interactive loop over a stream (sections 2.1, 2.2 and 2.7)."""

import math
from os import PathLike
from typing import Any, Generic, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.online import loop
from orthoscribe.online.examples import checked_examples, checked_number
from orthoscribe.online.learner import Label, Learner, aligned_copy, widen_store
from orthoscribe.online.nearest import NearestClassifier
from orthoscribe.online.saving import SavedState, write
from orthoscribe.online.settings import check_settings

_PROGRESS = ("slot", "owed", "changes", "takeovers", "unasked")
_NOTHING = np.zeros(0)


class Answer(NamedTuple, Generic[Label]):
    """A session's answer to one example."""

    prediction: Label  # only a guess, where a label is needed
    needs_label: bool


class Answers(NamedTuple):
    """A session's (N,) predictions for a stream, and (N,) booleans that tell where it asked for a label."""

    predictions: np.ndarray  # each made before its label was seen
    asked: np.ndarray


class Session(Generic[Label]):
    """Predicts and trains itself until the stream changes. It then tries the last `queue` predictors, and if none is
    surer than `takeover`, asks for the next `labels` labels. It works on a copy of `learner`.

    A change is what the learner's epsilon says, or an example farther than `threshold` from the mean of the last
    `window` of its predicted class. After one, it goes on from what it knew or, if `fresh`, from nothing.

    Self-training can talk a predictor into one class, and no change then shows. So after `check_every` examples
    without a label it asks for one, and for more if it was wrong. The paper has no such check; 0 turns it off.

    >>> from orthoscribe.online import KernelClassifier
    >>> session = Session(KernelClassifier(), labels=1)
    >>> session.ask([0.0]).needs_label
    True
    >>> session.tell(True)
    >>> session.ask([0.2])
    Answer(prediction=True, needs_label=False)
    >>> session.run([[5.0], [5.1], [0.1]], [False, False, True])
    Answers(predictions=array([ True, False,  True]), asked=array([ True, False, False]))
    """

    def __init__(
        self,
        learner: Learner[Label],
        *,
        labels: int = 4,
        window: int = 8,
        threshold: float = math.inf,
        queue: int = 4,
        takeover: float = 0.9,
        fresh: bool = False,
        check_every: int = 25,
    ) -> None:
        if not isinstance(learner, Learner):
            raise UsageError(f"A session needs a learner of orthoscribe.online, not {learner!r}.")
        self._settings = {"labels": labels, "window": window, "threshold": threshold, "queue": queue}
        self._settings |= {"takeover": takeover, "fresh": bool(fresh), "check_every": check_every}
        check_settings(**self._settings)
        if isinstance(learner, NearestClassifier) and threshold == math.inf:
            raise UsageError("The nearest neighbour cannot notice a change by itself. Give the session a threshold.")
        self._learner: Learner[Label] = learner.copy()
        self._needs_readings = learner.label_type is float and threshold == math.inf
        count, features = learner.support_vectors.shape
        self._packed_plan = np.zeros(loop.PLAN.itemsize, np.uint8)
        for name in ("threshold", "takeover", "labels", "check_every", "fresh"):
            self._plans[name] = self._settings[name]
        self._plans["owed"] = 0 if count else labels
        self._slots: loop.Slots = self._empty_slots(features if count else 0, count)
        if count:
            self._slots.stores[0, :, :count] = np.column_stack([learner.support_vectors, learner.coefficients]).T
            self._slots.counts[0] = count
        self._waiting, self._scores = _NOTHING, np.zeros(learner.outputs)

    def ask(self, x: ArrayLike, reading: float | None = None) -> Answer[Label]:
        """Predict the next example, and say whether its label is needed.

        If that label is not told, the example after it is asked about instead.
        """
        vector = self._learner.vector_of(x)
        if reading is not None or self._needs_readings:
            reading = self._readings(None if reading is None else [checked_number(reading, "A reading")], 1)[0]
        slots = self._room_for(1, len(vector))
        measured = math.nan if reading is None else reading
        predicted, needs_label = loop.ask_one(
            self._learner.packed_rule, self._packed_plan, tuple(slots), vector, measured, self._scores
        )
        if math.isnan(predicted):
            self._checked(vector, 1)
        self._slots = slots
        self._waiting = vector.copy() if needs_label else _NOTHING
        return Answer(self._learner.label_type(predicted), needs_label)

    def tell(self, y: Label) -> None:
        """Give the label of the example that was just asked about. It is a UsageError if none was needed."""
        if not len(self._waiting):
            raise UsageError("No example is waiting for a label. Call tell() once, after an ask() that needs one.")
        target = self._learner.target_of(y)
        loop.tell_one(
            self._learner.packed_rule, self._packed_plan, tuple(self._slots), self._waiting, target, self._scores
        )
        self._waiting = _NOTHING

    def run(self, xs: ArrayLike, ys: ArrayLike, readings: ArrayLike | None = None) -> Answers:
        """`ask` for each row in turn and, only where it needs one, `tell` from `ys`, in one compiled call.

        A label that is None, NaN or masked is not to be had. One bad row refuses them all.
        """
        rows = self._checked(xs, 2)
        columns = self._learner.targets_of(ys, len(rows)), self._readings(readings, len(rows))
        self._slots = self._room_for(len(rows), rows.shape[1]) if len(rows) else self._slots
        predictions, asked = loop.run(self._learner.packed_rule, self._packed_plan, self._slots, rows, *columns)
        self._waiting = _NOTHING if len(rows) else self._waiting
        return Answers(predictions.astype(self._learner.label_type), asked)

    @property
    def learner(self) -> Learner[Label]:
        """A copy of the predictor in use."""
        slot, learner = self._plans["slot"][0], self._learner.copy()
        columns = self._slots.stores[slot, :, : self._slots.counts[slot]].T
        learner.restore(columns[:, : -learner.outputs], columns[:, -learner.outputs :])
        return learner

    @property
    def changes(self) -> int:
        """The number of changes that it has noticed."""
        return int(self._plans["changes"][0])

    @property
    def takeovers(self) -> int:
        """The number of changes that an earlier predictor dealt with."""
        return int(self._plans["takeovers"][0])

    def save(self, path: str | PathLike[str]) -> None:
        """Write all its state, even between `ask` and `tell`, for `orthoscribe.online.load`."""
        progress = np.array([self._plans[name][0] for name in _PROGRESS])
        arrays = self._slots._asdict() | {"progress": progress, "waiting": self._waiting, "scores": self._scores}
        write(path, SavedState(self._learner, self._settings, arrays))

    @classmethod
    def restored(cls, learner: Learner[Any], settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild a session from what `save` wrote. The core checks no bounds, so a misfit is a ValueError."""
        session = cls(learner, **settings)
        features, room = arrays["recent"].shape[-1], arrays["stores"].shape[-1]
        slots: loop.Slots = session._empty_slots(features, room)
        waiting, progress = arrays["waiting"], arrays["progress"]
        for name, array in [*slots._asdict().items(), ("scores", session._scores)]:
            if (arrays[name].shape, arrays[name].dtype) != (array.shape, array.dtype):
                raise ValueError(f"its {name} do not fit its settings")
            array[...] = arrays[name]
        for name, value in zip(_PROGRESS, progress, strict=True):
            session._plans[name] = value
        counters = np.concatenate([progress, slots.counts, slots.seen.ravel(), slots.left])
        fitting = (
            progress[0] < len(slots.counts) and slots.counts.max() <= room and waiting.shape in ((0,), (features,))
        )
        if counters.min() < 0 or not fitting or not all(np.isfinite(each).all() for each in arrays.values()):
            raise ValueError("its state is out of range")
        session._slots, session._waiting = slots, waiting.astype(float)
        session._slots = session._room_for(1, features)
        return session

    def _empty_slots(self, features: int, room: int) -> loop.Slots:
        slots, window, outputs = int(self._settings["queue"]) + 1, int(self._settings["window"]), self._learner.outputs
        classes = 1 if self._learner.label_type is float else outputs + 1
        return loop.Slots(
            aligned_copy(np.zeros((slots, features + outputs, 0)), room),
            np.zeros(slots, np.int64),
            np.zeros((slots, classes, window, features)),
            np.zeros((slots, classes), np.int64),
            np.zeros(slots, np.int64),
        )

    def _room_for(self, more: int, features: int) -> loop.Slots:
        slots = self._slots if self._slots.recent.size else self._empty_slots(features, 0)
        budget = self._learner.budget
        if slots.stores.shape[2] >= budget:
            return slots
        return slots._replace(stores=widen_store(slots.stores, slots.counts.max() + more, budget))

    @property
    def _plans(self) -> np.ndarray:
        return self._packed_plan.view(loop.PLAN)

    def _checked(self, values: ArrayLike, ndim: int) -> np.ndarray:
        return checked_examples(values, ndim, self._slots.recent.shape[3] or None, self._learner.largest)

    def _readings(self, readings: ArrayLike | None, length: int) -> np.ndarray:
        if readings is None and self._needs_readings:
            raise UsageError("A regressor notices a change by its readings. Give them, or the session a threshold.")
        return self._learner.readings_of(readings, length)
