"""The compiled core of every learner: scoring, the implicit update, and the band in which it asks.

Zhou, Cheng and Bischof, "Spatial-Temporal Modeling of Interactive Image Interpretation", sections 2.1 to 2.6.

A `store` has a column for each support vector: its features, then a coefficient for each output. That lets the loops
run across support vectors, eight at a time. A `target` is the label as a number (a rank; false and true are 0 and 1)
or, for an unlabelled example, the reading of a regression's target. Nothing here checks bounds: `Learner` does.
"""

import math
from typing import Any

import numpy as np

from orthoscribe.compiling import kernel

RULE = np.dtype(
    [
        *((name, "f8") for name in ("gamma", "offset", "margin", "negative_margin", "epsilon", "largest")),
        *((name, "f8") for name in ("decay", "c_labelled", "c_unlabelled")),
        *((name, "i8") for name in ("degree", "budget", "outputs")),
        *((name, "?") for name in ("radial", "nearest", "regression")),
    ],
    align=True,
)
Rule = Any  # one record of RULE
REFUSED = -1

# Not all of fastmath: NaN and infinity must keep their meaning.
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
compiled = kernel(nogil=False, **_ARITHMETIC)  # these calls are too short to be worth giving up the GIL
_internal = kernel(nogil=False, no_cpython_wrapper=True, **_ARITHMETIC)  # only compiled code may call it


@_internal
def _exp_of_minus(value: float) -> float:
    """To 12 digits where it matters. The C library's takes one number at a time, and would be most of a step."""
    part, result = min(value, 700.0) * (-1 / 1024), 1 / 40320
    for term in (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        result = result * part + term
    for _ in range(10):
        result *= result
    return result if value < 700 else 0.0


@_internal
def _squared_distances(store: np.ndarray, count: int, x: np.ndarray, sums: np.ndarray) -> None:
    whole = len(x) - len(x) % 16
    if not whole:
        for column in range(count):
            sums[column] = 0.0
    for first in range(0, whole, 16):
        for column in range(count):
            total = sums[column] if first else 0.0
            for row in range(16):
                gap = store[np.uint64(first + row), column] - x[np.uint64(first + row)]
                total += gap * gap
            sums[column] = total
    for row in range(whole, len(x)):
        value = x[np.uint64(row)]
        for column in range(count):
            gap = store[np.uint64(row), column] - value
            sums[column] += gap * gap


@_internal
def _polynomials(rule: Rule, store: np.ndarray, count: int, x: np.ndarray, values: np.ndarray) -> None:
    for column in range(count):
        values[column] = rule.offset
    for row in range(len(x)):
        weight = rule.gamma * x[row]
        for column in range(count):
            values[column] += store[row, column] * weight
    for column in range(count if rule.degree != 1 else 0):
        values[column] = _power(values[column], rule.degree)


@_internal
def _own_polynomial(rule: Rule, x: np.ndarray) -> float:
    square = 0.0
    for value in x:
        square += value * value
    return _power(rule.gamma * square + rule.offset, rule.degree)


@_internal
def _power(base: float, degree: int) -> float:
    result = 1.0
    for _ in range(degree):
        result *= base
    return result


@_internal
def _lead_of_nearest(squares: np.ndarray, count: int, signs: np.ndarray) -> float:
    to_true = to_false = math.inf
    for column in range(count):
        if signs[column] > 0:
            to_true = min(to_true, squares[column])
        else:
            to_false = min(to_false, squares[column])
    if math.isinf(max(to_true, to_false)):
        return float(signs[0]) if count else 0.0
    return (math.sqrt(to_false) - math.sqrt(to_true)) / max(math.sqrt(to_false) + math.sqrt(to_true), 1e-300)


@_internal
def score(rule: Rule, store: np.ndarray, count: int, x: np.ndarray, scores: np.ndarray) -> None:
    """Writes f(x), for each output, into `scores`."""
    values = np.empty(count)
    if rule.radial:
        _squared_distances(store, count, x, values)
    else:
        _polynomials(rule, store, count, x, values)
    if rule.nearest:
        scores[0] = _lead_of_nearest(values, count, store[len(x)])
        return
    if rule.radial:
        gamma = rule.gamma
        for column in range(count):
            values[column] = _exp_of_minus(gamma * values[column])
    for output in range(len(scores)):
        total, row = 0.0, np.uint64(len(x) + output)
        for column in range(count):
            total += values[column] * store[row, column]
        scores[output] = total


@_internal
def prediction(rule: Rule, scores: np.ndarray) -> float:
    """Return the regression's value, or else the rank, which is the number of scores above 0."""
    if rule.regression:
        return float(scores[0])
    passed = 0.0
    for each in scores:
        passed += each > 0
    return passed


@_internal
def clearance(rule: Rule, scores: np.ndarray, reading: float) -> float:
    """How far an unlabelled example is from being a change, which it is at 0 or less. NaN without a needed reading."""
    if rule.regression:
        return float(rule.epsilon - abs(scores[0] - reading))
    least = math.inf
    for each in scores:
        least = min(least, abs(each))
    return float(least - rule.epsilon)


@_internal
def update(
    rule: Rule,
    store: np.ndarray,
    count: int,
    x: np.ndarray,
    scores: np.ndarray,
    target: float,
    labelled: bool,
    elapsed: float,
) -> int:
    """Equations 4 to 11, given f(x) in `scores`, which it overwrites. Returns the new count of support vectors."""
    if rule.nearest:
        return _remember(rule, store, count, x, target) if labelled else count
    if not labelled:
        clear = clearance(rule, scores, target)
        if not (clear > 0 or (clear == 0 and rule.epsilon > 0 and not rule.regression)):  # 7 includes the band's edge
            return count
    kept = (1 - rule.decay) ** elapsed
    cap = max(kept, 1 - rule.decay) * (rule.c_labelled if labelled else rule.c_unlabelled)
    own = 1.0 if rule.radial else _own_polynomial(rule, x)
    size = 0.0
    for output in range(len(scores)):
        # Every loss is zero on an interval, so each step is the clipped way into it.
        if rule.regression:
            low, high = target - rule.margin, target + rule.margin
        elif target > output if labelled else scores[output] > 0:
            low, high = rule.margin, math.inf
        else:
            low, high = -math.inf, -rule.negative_margin
        decayed = kept * scores[output]
        scores[output] = min(max((min(max(decayed, low), high) - decayed) / own, -cap), cap) if own > 1e-100 else 0.0
        size += abs(scores[output])
        row = np.uint64(len(x) + output)
        for column in range(count):
            coefficient = store[row, column] * kept
            store[row, column] = coefficient if abs(coefficient) > 1e-200 else 0.0  # denormal numbers are slow
    slot = REFUSED if not size else count if count < rule.budget else _weaker(store, count, len(x), size)
    if slot != REFUSED:
        for place in range(len(store)):
            store[place, slot] = x[place] if place < len(x) else scores[place - len(x)]
    return max(count, slot + 1)


@_internal
def _weaker(store: np.ndarray, count: int, features: int, size: float) -> int:
    """The support vector with the smallest coefficients, unless they outweigh `size`."""
    sizes = np.empty(count)
    for column in range(count):
        sizes[column] = abs(store[features, column])
    for row in range(features + 1, len(store)):
        for column in range(count):
            sizes[column] += abs(store[row, column])
    # Positive floats are ordered as their bits are, and integers are compared eight at a time. The last few bits give
    # way to the column's number.
    bits, last = sizes.view(np.int64), (1 << math.frexp(count)[1]) - 1
    least = bits[0] & ~last
    for column in range(count):
        least = min(least, bits[column] & ~last | column)
    return int(least & last) if sizes[least & last] <= size else REFUSED


@_internal
def _remember(rule: Rule, store: np.ndarray, count: int, x: np.ndarray, label: float) -> int:
    full = count >= rule.budget
    for row in range(len(store)):
        for column in range(count - 1 if full else 0):
            store[row, column] = store[row, column + 1]
        store[row, count - full] = x[row] if row < len(x) else 2 * label - 1
    return int(count + 1 - full)


@_internal
def acceptable(rule: Rule, store: np.ndarray, x: np.ndarray) -> bool:
    """Tell whether an example has the right number of features, all finite and within the rule's limit."""
    fine = len(x) == len(store) - rule.outputs and len(x) > 0
    for value in x:
        fine &= abs(value) <= rule.largest
    return bool(fine)


# The ways in from Python. They take the rule as bytes: Numba is slower to recognise a record than to score an example.


@compiled
def predict_one(packed: np.ndarray, store: np.ndarray, count: int, x: np.ndarray) -> float:
    """Return the prediction for one example, or NaN if it is refused."""
    rule = packed.view(RULE)[0]
    if not acceptable(rule, store, x):
        return math.nan
    scores = np.empty(rule.outputs)
    score(rule, store, count, x, scores)
    return prediction(rule, scores)


@compiled
def learn_one(
    packed: np.ndarray, store: np.ndarray, count: int, x: np.ndarray, target: float, labelled: bool, elapsed: float
) -> int:
    """Update the store in place. Return the new count of support vectors, or REFUSED."""
    rule = packed.view(RULE)[0]
    if not acceptable(rule, store, x):
        return REFUSED
    scores = np.empty(rule.outputs)
    score(rule, store, count, x, scores)
    return update(rule, store, count, x, scores, target, labelled, elapsed)


@kernel()
def score_many(packed: np.ndarray, store: np.ndarray, count: int, xs: np.ndarray, scores: np.ndarray) -> None:
    """Fill in the (N, outputs) scores of (N, features) examples."""
    rule = packed.view(RULE)[0]
    for row in range(len(xs)):
        score(rule, store, count, xs[row], scores[row])


@kernel()
def learn_many(
    packed: np.ndarray, store: np.ndarray, count: int, xs: np.ndarray, labels: np.ndarray, readings: np.ndarray
) -> tuple[int, np.ndarray]:
    """Learn each row. Return the new count and the predictions made beforehand. NaN marks a missing label."""
    rule = packed.view(RULE)[0]
    scores, predictions = np.empty(rule.outputs), np.empty(len(xs))
    for row in range(len(xs)):
        score(rule, store, count, xs[row], scores)
        predictions[row], labelled = prediction(rule, scores), not math.isnan(labels[row])
        count = update(rule, store, count, xs[row], scores, labels[row] if labelled else readings[row], labelled, 1.0)
    return count, predictions
