"""Facts about an image, as orthoscribe reads it."""

from collections.abc import Sequence
from typing import Any

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.reading import Raster


def describe_image(path: Location, bands: Sequence[str] | None = None) -> dict[str, Any]:
    """Return what `orthoscribe info` shows of an image or a folder of tiles, as values that JSON can hold.

    "size" is the width and height in pixels, "bounds" is on the map, and "pixel_size" is in the "unit".
    """
    with open_image(path, bands) as image:
        grid = Frame(image.grid).grid
        stored: dict[str, Any]
        if isinstance(image, Raster):
            stored = {"format": image.format, "data_type": image.dtype}
        else:
            stored = {"format": "mosaic", "files": len(image.files)}
        return {
            "image": str(path),
            **stored,
            "size": [grid.width, grid.height],
            "bands": list(image.roles),
            "overviews": image.overview_factor > 1,
            "georeferencing": _georeferencing(grid),
            "crs": grid.crs_name,
            "bounds": list(grid.bounds),
            "pixel_size": [float(f"{side:.4g}") for side in grid.pixel_size()],
            "unit": grid.unit,
        }


def _georeferencing(grid: Grid) -> str | None:
    if grid.control_points:
        return "control points"
    return "transform" if grid.georeferenced else None
