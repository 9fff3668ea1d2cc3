"""Arrays read as rasters, so that they mean just what the same pixels in a file would."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from rasterio.io import DatasetReader, MemoryFile

from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.datasets import ungeoreferenced_allowed
from orthoscribe.geo.raster.reading import Raster

MOST_BANDS = 64


def _bands_last(shape: tuple[int, ...]) -> bool:
    return shape[0] > MOST_BANDS or (shape[2] in (3, 4) and shape[0] > 16)


def raster_of(array: ArrayLike, name: str, bands: Sequence[str] | None = None, *, collars: bool = True) -> Raster:
    """Return a raster without georeferencing for (bands, rows, cols) or (rows, cols) values.

    NaN is nodata, and so is a pixel that is masked in all its bands. Messages call the array by its `name`.
    """
    values: np.ma.MaskedArray = np.ma.asarray(array)
    values = values[None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.size or values.dtype.kind not in "biuf" or _bands_last(values.shape):
        raise UsageError(
            f"{name} must be numbers in the shape (bands, rows, cols), with at most {MOST_BANDS} bands, not "
            f"{values.dtype} in {values.shape}. If the bands come last, use numpy.moveaxis(array, -1, 0)."
        )
    dtype = {"bool": "uint8", "float16": "float32"}.get(values.dtype.name, values.dtype.name)
    file = MemoryFile()
    shape = dict(zip(("count", "height", "width"), values.shape, strict=True))
    with ungeoreferenced_allowed(), file.open(driver="GTiff", dtype=dtype, **shape) as dataset:
        dataset.write(values.data.astype(dtype, copy=False))
        if np.ma.is_masked(values):
            dataset.write_mask(~values.mask.all(axis=0))

    def opener() -> DatasetReader:
        with ungeoreferenced_allowed():
            return file.open()

    return Raster(Path(name), bands, collars=collars, opener=opener)
