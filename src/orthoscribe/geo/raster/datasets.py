"""Opening a raster file or URL with GDAL, and saying why it cannot be."""

import os
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import rasterio
import rasterio.shutil
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from orthoscribe.errors import ImageError
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.exif import Upright, upright
from orthoscribe.geo.raster.services.dataset import ServiceDataset
from orthoscribe.geo.raster.services.remote_file import RemoteFile
from orthoscribe.geo.raster.services.requests import gdal_message, keep_out_of_logs, with_retries
from orthoscribe.geo.raster.services.service import Service, bounded

PROPRIETARY_FORMATS = {".sid": "MrSID", ".ecw": "ECW"}
# GDAL asks a busy server again, but not one whose reply breaks off.
_BROKEN_OFF = "transfer closed|bytes missing|reset|Empty reply|TIFFRead|Cannot read"
_MOST_BANDS = 512
_OPENING = threading.Lock()  # warning filters belong to the whole process

if "GDAL_CACHEMAX" not in os.environ:
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", 256 * 2**20)  # the default is 5% of the machine's memory


@contextmanager
def ungeoreferenced_allowed() -> Iterator[None]:
    """Silence rasterio's warning about missing georeferencing. It holds a lock, so it must not be nested."""
    with _OPENING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


def _open_url(url: Url) -> DatasetReader:
    keep_out_of_logs(url)
    # What GDAL remembers of an address may be of an older file.
    with rasterio.Env(CPL_VSIL_CURL_NON_CACHED=url.for_gdal, GDAL_HTTP_CONNECTTIMEOUT=20):
        try:
            return with_retries(lambda: RemoteFile(url), RasterioError, _BROKEN_OFF)
        except RasterioError as error:
            raise ImageError(
                f"{url} could not be read as an image. Check the address, and that its server answers requests for "
                f"ranges. The address of a service needs SERVICE=WMS or SERVICE=WMTS. "
                f"GDAL says: {gdal_message(error, url)}"
            ) from None


def open_dataset(path: Location, *, placed: bool = True) -> DatasetReader:
    """Open a file or URL that holds one picture, or raise an `ImageError` that says why not.

    A photograph with no georeferencing comes upright, as its EXIF orientation says. Turn `placed` off to read only
    tags: a GeoTIFF then opens ten times as quickly, but without its georeferencing.
    """
    if isinstance(service := bounded(path), Service):
        return ServiceDataset(service)
    if isinstance(path, Path) and not path.exists():
        raise ImageError(f"{path} does not exist.")
    options = {} if placed or path.suffix.lower() not in (".tif", ".tiff") else {"georef_sources": "PAM"}
    try:
        with ungeoreferenced_allowed():
            dataset = rasterio.open(path.absolute(), **options) if isinstance(path, Path) else _open_url(path)
    except UnicodeEncodeError as error:
        raise ImageError(f"The name of {path} is not in UTF-8, so it cannot be opened. Rename it.") from error
    except RasterioError as error:
        if name := PROPRIETARY_FORMATS.get(path.suffix.lower()):
            raise ImageError(
                f"{path} is in the {name} format, which needs its maker's decoder. Convert it to GeoTIFF in a QGIS "
                f'that opens it (Export, Save As), or with its GDAL: gdal_translate -of COG "{path.name}" photo.tif'
            ) from error
        raise ImageError(f"{path} is not an image, or is damaged: {error}") from error
    if not dataset.count or len(set(dataset.dtypes)) > 1 or "complex" in dataset.dtypes[0]:
        if dataset.count:
            held = f"bands of {', '.join(dataset.dtypes)}"
        else:
            held = ", ".join(dataset.subdatasets) or "no bands"
        dataset.close()
        raise ImageError(f"{path} is not one picture: it holds {held}. Extract one with gdal_translate.")
    if (count := dataset.count) > _MOST_BANDS:
        dataset.close()
        raise ImageError(f"{path} has {count} bands, and the limit is {_MOST_BANDS}. Pick some with gdal_translate -b.")
    if placed and isinstance(path, Path) and dataset.transform.is_identity and not dataset.gcps[0]:
        with ungeoreferenced_allowed():
            return upright(dataset, path)
    return dataset


@contextmanager
def as_stored(path: Location) -> Iterator[Location]:
    """Give a path at which an image opens with its EXIF orientation ignored. That may be a temporary VRT of it."""
    with nullcontext() if path.is_dir() else open_dataset(path) as dataset:
        is_turned = isinstance(dataset, Upright)
    if isinstance(path, Url) or not is_turned:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="orthoscribe-") as folder:
        with ungeoreferenced_allowed():
            plain = Path(folder, f"{path.stem}.vrt")
            rasterio.shutil.copy(path.absolute(), plain, driver="VRT")
        yield plain
