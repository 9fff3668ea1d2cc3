"""The options that all runs over a file or a folder share."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """How the images are read, who works on them, and whether existing outputs may be replaced."""

    bands: Sequence[str] | None = None  # the name of each band in order, where the files' own tags are wrong
    area: str | PathLike[str] | None = None  # a vector file of polygons, outside which there is no data
    area_layer: str | None = None  # of that file
    workers: int | None = None  # on this machine; by default one for each core
    scheduler: str | None = None  # the address of a Dask scheduler, whose workers are used instead
    overwrite: bool = False
