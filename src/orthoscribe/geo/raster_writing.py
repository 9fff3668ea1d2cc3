"""GeoTIFFs."""

from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

from orthoscribe.geo.grid import Grid


def write_geotiff(path: Path, bands: np.ndarray, grid: Grid) -> None:
    """Write (bands, rows, cols), tiled and compressed without loss. The file appears only once it is whole."""
    draft = path.with_name(f".{path.name}.part")
    place = {"width": grid.width, "height": grid.height, "crs": grid.crs, "transform": Affine(*grid.transform)}
    layout = {"driver": "GTiff", "tiled": True, "compress": "deflate", "predictor": 2}
    with rasterio.open(draft, "w", count=len(bands), dtype=bands.dtype, **place, **layout) as dataset:
        dataset.write(bands)
    draft.replace(path)
