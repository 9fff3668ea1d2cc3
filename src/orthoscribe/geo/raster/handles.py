"""Open handles on one raster, shared between threads."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from orthoscribe.errors import DamagedImageError
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.services.requests import gdal_message, turn_at, with_retries

Result = TypeVar("Result")


class HandlePool:
    """Gives each thread a handle of its own, so that a slow overview never holds up a click."""

    def __init__(self, path: Location, opener: Callable[[], DatasetReader]) -> None:
        self._path, self._open = path, opener
        self._idle: list[DatasetReader] = []
        with self.borrow() as dataset:
            self._is_remote = any(name.startswith(("/vsicurl", "http")) for name in dataset.files)
        if isinstance(path, Url):
            self._is_remote = not path.service  # whose tiles each wait their turn, and are each tried again

    @contextmanager
    def borrow(self) -> Iterator[DatasetReader]:
        """Lend a handle that no other thread is using. GDAL's errors within become a `DamagedImageError`."""
        try:
            dataset = self._idle.pop()
        except IndexError:
            dataset = self._open()
        try:
            yield dataset
        except RasterioError as error:
            is_local = isinstance(self._path, Path)
            fault = "is truncated or damaged; copy it again" if is_local else "stopped answering, or is damaged"
            damage = DamagedImageError(f"{self._path} {fault}. GDAL says: {gdal_message(error, self._path)}")
            damage.path = self._path
            dataset.close()  # it remembers what it failed to read
            cause = error if is_local else None  # GDAL's own words may hold a URL's keys
            raise damage from cause
        finally:
            if not dataset.closed:
                self._idle.append(dataset)

    def fetch(self, read: Callable[[DatasetReader], Result]) -> Result:
        """Return what `read` gives for a handle. A read from a server is tried again if it fails."""

        def attempt() -> Result:
            with self.borrow() as dataset, self._turn():
                return read(dataset)

        return with_retries(attempt, DamagedImageError) if self._is_remote else attempt()

    def _turn(self) -> AbstractContextManager[None]:
        return turn_at(self._path) if isinstance(self._path, Url) and self._is_remote else nullcontext()

    def close(self) -> None:
        """Close the handles that are not in use. The next read opens a new one."""
        while self._idle:
            self._idle.pop().close()
