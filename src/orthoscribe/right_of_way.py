"""Lets work that nobody waits for give way to a user's action. The cores are shared, so this holds for the process."""

import time

_PAUSE = 0.2  # seconds, in which an action is done and drawn
_resume_at = 0.0


def take() -> None:
    """Hold up the threads in the background for a moment, each at its next call of `give`."""
    global _resume_at
    _resume_at = time.monotonic() + _PAUSE


def give() -> None:
    """Wait for the end of a pause, if there is one."""
    time.sleep(max(_resume_at - time.monotonic(), 0))
