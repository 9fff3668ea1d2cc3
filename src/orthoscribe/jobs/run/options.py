"""The options that all runs over a file or a folder share."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """How the images are read, who works on them, and whether existing outputs may be replaced."""

    bands: Sequence[str] | None = None  # the name of each band in order, where the files' own tags are wrong
    workers: int | None = None  # on this machine; by default one for each core
    scheduler: str | None = None  # the address of a Dask scheduler, whose workers are used instead
    overwrite: bool = False
