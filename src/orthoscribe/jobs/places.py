"""Checking the map coordinates that a caller gives."""

import numpy as np
from numpy.typing import ArrayLike

from orthoscribe.errors import UsageError
from orthoscribe.geo.frame import Frame


def pixel_at(frame: Frame, point: ArrayLike) -> np.ndarray:
    """Turn (x, y) on the map into the frame's pixels. A point outside the image is a `UsageError`."""
    try:
        place = np.asarray(point, float).reshape(2)
    except (TypeError, ValueError) as error:
        raise UsageError(f"A point is two numbers, (x, y), not {point!r}.") from error
    pixel = frame.from_map(place)
    if not ((pixel >= -1) & (pixel <= frame.size + 1)).all():
        raise _outside(frame, f"The point ({place[0]:.8g}, {place[1]:.8g})")
    return np.asarray(np.clip(pixel, 0, frame.size))


def pixel_bounds(frame: Frame, box: ArrayLike) -> tuple[float, float, float, float]:
    """Turn two opposite corners on the map into the left, top, right and bottom of what they span in the frame.

    It is cut to the image. A box that misses the image, or has no area, is a `UsageError`.
    """
    try:
        x0, y0, x1, y1 = np.asarray_chkfinite(box, float).reshape(4)
    except (TypeError, ValueError) as error:
        raise UsageError(f"A box is four numbers, (left, bottom, right, top), not {box!r}.") from error
    if x0 == x1 or y0 == y1:
        raise UsageError(f"The box {box!r} has no area.")
    corners = np.clip(frame.from_map([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]), 0, frame.size)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    if left == right or top == bottom:
        raise _outside(frame, f"The box {box!r}")
    return left, top, right, bottom


def _outside(frame: Frame, subject: str) -> UsageError:
    left, bottom, right, top = frame.grid.bounds
    return UsageError(
        f"{subject} is outside the image. Give it in the image's map coordinates: "
        f"x {left:.8g} to {right:.8g}, y {bottom:.8g} to {top:.8g}."
    )
