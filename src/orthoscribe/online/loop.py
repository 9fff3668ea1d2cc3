"""The paper's loop over a stream, compiled: predict, try the queue at a change, ask for labels, resume.

The predictor in use and those of the queue each have a slot, with a moving average of their own. `Session` checks all
that comes in.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from orthoscribe.compiling import kernel
from orthoscribe.online import core
from orthoscribe.online.change import add_recent, distance_from_recent
from orthoscribe.online.core import Rule, compiled

PLAN = np.dtype(
    [
        ("threshold", "f8"),
        ("takeover", "f8"),
        ("labels", "i8"),
        ("check_every", "i8"),
        ("fresh", "?"),
        ("slot", "i8"),  # of the predictor in use
        ("owed", "i8"),  # labels, before it predicts again
        ("changes", "i8"),
        ("takeovers", "i8"),
        ("unasked", "i8"),  # examples since the last label
    ],
    align=True,
)
Plan = Any  # one record of PLAN


# Counting the references to the slots' arrays at every call would take a fifth of a step.
_inlined = numba.njit(inline="always")


class Slots(NamedTuple):
    """The state of the predictor in use and of those in the queue."""

    stores: np.ndarray  # (slots, features + outputs, room)
    counts: np.ndarray  # (slots,)
    recent: np.ndarray  # (slots, classes, window, features)
    seen: np.ndarray  # (slots, classes)
    left: np.ndarray  # (slots,): the number of the change at which each was last given up


Arrays = tuple[np.ndarray, ...]  # those of Slots: Numba recognises a plain tuple sooner


@compiled
def _class_of(rule: Rule, value: float) -> int:
    return 0 if rule.regression else int(value)


@_inlined
def _confidence(
    rule: Rule, plan: Plan, slots: Slots, slot: int, x: np.ndarray, reading: float, scores: np.ndarray
) -> float:
    """0 or less at a change. It is 1 where the outputs just reach the margin, or the reading is met. Fills `scores`."""
    core.score(rule, slots.stores[slot], slots.counts[slot], x, scores)
    kind = _class_of(rule, core.prediction(rule, scores))
    if (
        plan.threshold < math.inf
        and distance_from_recent(slots.recent[slot], slots.seen[slot], kind, x) > plan.threshold
    ):
        return 0.0
    clear = core.clearance(rule, scores, reading)
    if math.isnan(clear):
        return 1.0
    if clear <= 0:
        return 0.0
    return float(min(clear / rule.epsilon, 1.0) if rule.regression else (clear + rule.epsilon) / rule.margin)


@compiled
def _change(rule: Rule, plan: Plan, slots: Slots, x: np.ndarray, reading: float) -> None:
    """Hand over to the surest earlier predictor or, failing that, begin a new session."""
    plan.changes += 1
    ended, successor, surest, scores = plan.slot, -1, plan.takeover, np.empty(rule.outputs)
    slots.left[ended] = plan.changes
    oldest = ended
    for slot in range(len(slots.left)):
        oldest = slot if slots.left[slot] < slots.left[oldest] else oldest
        if slot != ended and slots.left[slot]:
            confidence = _confidence(rule, plan, slots, slot, x, reading, scores)
            if confidence > surest:
                successor, surest = slot, confidence
    if successor >= 0:
        plan.slot, plan.takeovers = successor, plan.takeovers + 1
        return
    plan.slot, plan.owed, slots.seen[oldest] = oldest, plan.labels, 0
    count = slots.counts[oldest] = 0 if plan.fresh else slots.counts[ended]
    for row in range(slots.stores.shape[1] if oldest != ended else 0):
        for column in range(count):
            slots.stores[oldest, row, column] = slots.stores[ended, row, column]


@_inlined
def _learn(
    rule: Rule, plan: Plan, slots: Slots, x: np.ndarray, scores: np.ndarray, target: float, kind: int, labelled: bool
) -> None:
    slot = plan.slot
    slots.counts[slot] = core.update(rule, slots.stores[slot], slots.counts[slot], x, scores, target, labelled, 1.0)
    if plan.threshold < math.inf:
        add_recent(slots.recent[slot], slots.seen[slot], kind, x)


@_inlined
def _ask(rule: Rule, plan: Plan, slots: Slots, x: np.ndarray, reading: float, scores: np.ndarray) -> float:
    """The prediction. If labels are then owed, it is only a guess, and `scores` is ready for `tell`."""
    confidence = _confidence(rule, plan, slots, plan.slot, x, reading, scores)
    predicted = core.prediction(rule, scores)
    if not plan.owed and confidence <= 0:
        _change(rule, plan, slots, x, reading)
        if plan.fresh or not plan.owed:
            core.score(rule, slots.stores[plan.slot], slots.counts[plan.slot], x, scores)
        if not plan.owed:
            predicted = core.prediction(rule, scores)
    plan.unasked += 1
    if not plan.owed and 0 < plan.check_every <= plan.unasked:
        plan.owed = 1
    if not plan.owed:
        _learn(rule, plan, slots, x, scores, reading, _class_of(rule, predicted), False)
    return predicted


@_inlined
def _tell(rule: Rule, plan: Plan, slots: Slots, x: np.ndarray, label: float, scores: np.ndarray) -> None:
    guess, checking = core.prediction(rule, scores), plan.owed == 1 and 0 < plan.check_every <= plan.unasked
    wrong = abs(guess - label) >= rule.epsilon if rule.regression else guess != label
    _learn(rule, plan, slots, x, scores, label, _class_of(rule, label), True)
    plan.owed, plan.unasked = plan.labels if checking and wrong else plan.owed - 1, 0


# The ways in from Python. As in the core, they take records as bytes.


@compiled
def ask_one(
    packed_rule: np.ndarray, packed_plan: np.ndarray, slots: Arrays, x: np.ndarray, reading: float, scores: np.ndarray
) -> tuple[float, bool]:
    """Return the prediction, which is NaN if the example is refused, and whether its label is needed."""
    rule, plan = packed_rule.view(core.RULE)[0], packed_plan.view(PLAN)[0]
    if not core.acceptable(rule, slots[0][0], x):
        return math.nan, False
    return _ask(rule, plan, Slots(*slots), x, reading, scores), plan.owed > 0


@compiled
def tell_one(
    packed_rule: np.ndarray, packed_plan: np.ndarray, slots: Arrays, x: np.ndarray, label: float, scores: np.ndarray
) -> None:
    """Learn the label of the example for which `ask_one` filled `scores`."""
    _tell(packed_rule.view(core.RULE)[0], packed_plan.view(PLAN)[0], Slots(*slots), x, label, scores)


@kernel(error_model="numpy")
def run(
    packed_rule: np.ndarray,
    packed_plan: np.ndarray,
    slots: Slots,
    xs: np.ndarray,
    labels: np.ndarray,
    readings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N,) predictions for a stream, and (N,) booleans that tell where a label was asked for."""
    rule, plan = packed_rule.view(core.RULE)[0], packed_plan.view(PLAN)[0]
    predictions, asked, scores = np.empty(len(xs)), np.zeros(len(xs), np.bool_), np.empty(rule.outputs)
    for row in range(len(xs)):
        predictions[row] = _ask(rule, plan, slots, xs[row], readings[row], scores)
        asked[row] = plan.owed > 0
        if asked[row] and not math.isnan(labels[row]):
            _tell(rule, plan, slots, xs[row], labels[row], scores)
    return predictions, asked
