"""The nodata that a file declares: by a value, by NaN, by alpha or by a mask band."""

from collections.abc import Sequence

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window


def may_declare_nodata(dataset: DatasetReader, roles: Sequence[str]) -> bool:
    """Return whether the header leaves it open that some pixels are nodata. `roles` names each band."""
    is_masked = any(MaskFlags.all_valid not in flags for flags in dataset.mask_flag_enums)
    return is_masked or "float" in dataset.dtypes[0] or "alpha" in roles or "palette" in roles


def declared_valid(dataset: DatasetReader, roles: Sequence[str], window: Window, values: np.ndarray) -> np.ndarray:
    """Return which (rows, cols) hold data, for the (bands, rows, cols) values that were read from this window.

    A pixel is nodata only where all its bands are, or where alpha or a real mask band says so.
    """
    if values.dtype.kind != "f" and all(nodata is None for nodata in dataset.nodatavals):
        valid = np.ones(values.shape[1:], bool)
    else:
        valid = np.zeros(values.shape[1:], bool)
        for band, role, nodata in zip(values, roles, dataset.nodatavals, strict=True):
            if role != "alpha":
                valid |= np.isfinite(band) if nodata is None else np.isfinite(band) & (band != nodata)
    if "alpha" in roles:
        valid &= values[roles.index("alpha")] > 0
    flags = dataset.mask_flag_enums[0]
    if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
        valid &= dataset.read_masks(1, window=window, out_shape=valid.shape) > 0
    return valid
