"""Ending a process that works for another, should that be killed."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def exit_with_parent(pid: int, tidy: Callable[[], object] = lambda: None) -> None:
    """Start a thread that calls `tidy` and ends this process once the process `pid` has gone.

    It polls, because on Windows a thread that waits on a pipe can stall the import of NumPy.
    """

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        tidy()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
