"""A file on the web, such as a cloud-optimised GeoTIFF, as a rasterio dataset."""

from contextlib import suppress
from typing import Any

import numpy as np
from rasterio.io import DatasetReader

from orthoscribe.errors import OutputError
from orthoscribe.files import drafted
from orthoscribe.geo.locations import Url
from orthoscribe.geo.raster.services import cache
from orthoscribe.geo.raster.services.requests import version_of


class RemoteFile(DatasetReader):  # type: ignore[misc]
    """GDAL fetches its ranges, but has no cache on the disk for those. So the windows that were read are kept there.

    That is done only if the server says which version of the file it has.
    """

    def __init__(self, url: Url) -> None:
        self._url = url
        self._version = version_of(url)
        super().__init__(url.for_gdal)

    @property
    def name(self) -> str:
        """What messages call it."""
        return str(self._url)

    def read(self, *bands: Any, **options: Any) -> np.ndarray:
        """Return what rasterio's method does."""
        if self._version is None or options.get("masked"):
            return super().read(*bands, **options)  # type: ignore[no-any-return]
        file = cache.file_for(self._url.for_gdal, self._version, bands, options)
        with suppress(OSError, ValueError, EOFError):  # absent, or torn by a power cut
            return np.asarray(np.load(file))
        values: np.ndarray = super().read(*bands, **options)
        with suppress(OutputError), drafted(file) as draft, draft.open("wb") as stream:  # a full disk stops no read
            np.save(stream, values)
        cache.count_read(values.nbytes)
        return values
