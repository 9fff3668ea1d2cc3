"""Users' examples, labels and readings as the arrays that the core takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError

LARGEST = 1e100  # so that squares and sums stay finite


def numbers(values: Any, what: str) -> np.ndarray:
    """Convert values to a contiguous float array, or raise a UsageError that names them as `what`."""
    try:
        return np.ascontiguousarray(values, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"{what} must hold numbers only: {error}") from error


def checked_examples(values: ArrayLike, ndim: int, features: int | None, largest: float = LARGEST) -> np.ndarray:
    """Return one vector (`ndim` 1) or rows of them (`ndim` 2) as floats. A lone number is one feature.

    A wrong shape, a masked value, NaN or a number beyond `largest` is a UsageError.
    """
    array = numbers(values, "An example")
    if array.ndim != ndim or not array.shape[-1] or features not in (None, array.shape[-1]):
        expected = f"{'rows' if ndim == 2 else 'a vector'} of {features or 'one or more'} features"
        raise UsageError(f"Expected {expected}, but got an array of shape {array.shape}.")
    if np.ma.is_masked(values):
        raise UsageError("An example must not hold masked values.")
    if not -largest <= array.min(initial=0) <= array.max(initial=0) <= largest:
        *row, feature = np.argwhere(~(np.abs(array) <= largest))[0]
        raise UsageError(
            f"An example must not hold NaN, infinity or numbers beyond {largest:.3g}, but feature {feature}"
            f"{f' of row {row[0]}' if row else ''} is {array[*row, feature]}."
        )
    return array


def checked_column(values: ArrayLike | None, length: int, what: str) -> np.ndarray:
    """Return (length,) floats, one for each example. What is None or masked becomes NaN."""
    column = np.full(length, np.nan) if values is None else numbers(values, what)
    hidden = values.mask if isinstance(values, np.ma.MaskedArray) else False
    if column.shape != (length,):
        raise UsageError(f"{what} must have one value for each of the {length} examples, not the shape {column.shape}.")
    column = np.where(hidden, np.nan, column)
    if (np.abs(column) > LARGEST).any():
        raise UsageError(f"{what} must not hold infinity, or numbers beyond {LARGEST}.")
    return column


def checked_number(value: Any, what: str) -> float:
    """Return a finite float, or raise a UsageError that names the value as `what`."""
    try:
        if abs(number := float(value)) <= LARGEST:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"{what} must be a finite number, not {value!r}.")
