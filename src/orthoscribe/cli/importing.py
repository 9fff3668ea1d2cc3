"""Importing the app's libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Keep the garbage collector from what is imported within, both now and later.

    It would take a quarter of the time of the imports, and then pause a hover now and again to go through them all.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
