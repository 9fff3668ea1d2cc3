"""Windows cut from a plane that is kept as square tiles."""

from collections.abc import Callable

import numpy as np


def assembled(
    tile: Callable[[int, int], np.ndarray], size: int, left: int, top: int, width: int, height: int
) -> np.ndarray:
    """A (height, width, ...) copy of a window that is not empty; `tile(col, row)` gives (size, size, ...)."""
    window = None
    for row in range(top // size, (top + height - 1) // size + 1):
        for col in range(left // size, (left + width - 1) // size + 1):
            x, y = col * size - left, row * size - top
            part = tile(col, row)[max(-y, 0) : height - y, max(-x, 0) : width - x]
            if window is None:
                window = np.empty((height, width, *part.shape[2:]), part.dtype)
            window[max(y, 0) : y + size, max(x, 0) : x + size] = part
    assert window is not None
    return window
