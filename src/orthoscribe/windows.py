"""Windows cut from a plane that is kept as square tiles."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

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


class Tiles:
    """Keeps the last `capacity` tiles that `make(*key, col, row)` made. No two threads make the same one."""

    def __init__(self, make: Callable[..., np.ndarray], size: int, capacity: int) -> None:
        self._make, self._size, self._capacity = make, size, capacity
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[np.ndarray]]] = OrderedDict()
        self._lock = threading.Lock()

    def tile(self, *key: Hashable) -> np.ndarray:
        with self._lock:
            making, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._capacity:
                self._slots.popitem(last=False)
        with making:
            if not made:
                made.append(self._make(*key))
        return made[0]

    def window(self, corner: np.ndarray, size: np.ndarray, *key: Hashable) -> np.ndarray:
        """`corner` is the left and top, and `size` the width and height."""
        return assembled(lambda col, row: self.tile(*key, col, row), self._size, *corner.tolist(), *size.tolist())

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
