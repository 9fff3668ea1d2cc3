"""A service as a rasterio dataset, so that it is read as a file is."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import product

import numpy as np
import rasterio
from rasterio.io import DatasetReader
from rasterio.windows import Window

from orthoscribe.geo.raster.services.levels import Level, xml
from orthoscribe.geo.raster.services.requests import AT_A_TIME
from orthoscribe.geo.raster.services.service import Service

_BANDS = ("Red", "Green", "Blue", "Alpha")
_KEPT_TILES = 32
_COARSER = 1.2  # a level may be so much coarser than what is asked for
_FETCHERS = ThreadPoolExecutor(AT_A_TIME, "orthoscribe-tiles")


class ServiceDataset(DatasetReader):  # type: ignore[misc]
    """RGBA on the service's grid. GDAL holds only its header, which has no keys.

    It is read tile by tile, so that each request waits its turn and is tried again by itself.
    """

    def __init__(self, service: Service) -> None:
        self._service, grid = service, service.grid
        a, b, c, d, e, f = grid.transform
        bands = "".join(
            f'<VRTRasterBand dataType="Byte">{xml(ColorInterp=name, Description=name)}</VRTRasterBand>'
            for name in _BANDS
        )
        place = xml(SRS=grid.crs, GeoTransform=",".join(map(repr, (c, a, b, f, d, e))))
        with rasterio.Env():
            super().__init__(
                f'<VRTDataset rasterXSize="{grid.width}" rasterYSize="{grid.height}">{place}{bands}</VRTDataset>'
            )
        self._tile = lru_cache(_KEPT_TILES)(lambda level, col, row: level.read_tile(service, col, row))

    @property
    def name(self) -> str:
        """What messages call it."""
        return str(self._service)

    @property
    def driver(self) -> str:
        """The kind of service."""
        return str(self._service.service)

    def overviews(self, band: int) -> list[int]:
        """Return how many times as large the pixels of each coarser level are, rounded."""
        return [round(self._factor(level)) for level in self._service.levels[1:]]

    def read(self, *, window: Window, out_shape: tuple[int, int] | None = None) -> np.ndarray:
        """Return a window's (4, rows, cols) values. At another shape they are the nearest pixels of a fitting level."""
        rows, cols = out_shape or (round(window.height), round(window.width))
        across, down = window.width / cols, window.height / rows
        finest, *coarser = self._service.levels
        level = [finest, *(each for each in coarser if self._factor(each) <= _COARSER * min(across, down))][-1]
        xs = self._in_level(level, window.col_off + (np.arange(cols) + 0.5) * across, axis=0)
        ys = self._in_level(level, window.row_off + (np.arange(rows) + 0.5) * down, axis=1)
        values = np.empty((len(_BANDS), rows, cols), np.uint8)
        width, height = level.tile_size

        def fill(place: tuple[int, int]) -> None:
            row, col = place
            at_y = slice(*np.searchsorted(ys, [row * height, (row + 1) * height]))
            at_x = slice(*np.searchsorted(xs, [col * width, (col + 1) * width]))
            values[:, at_y, at_x] = self._tile(level, col, row)[:, ys[at_y] % height][..., xs[at_x] % width]

        list(_FETCHERS.map(fill, product(np.unique(ys // height).tolist(), np.unique(xs // width).tolist())))
        return values

    def _factor(self, level: Level) -> float:
        return level.grid.transform[0] / self._service.grid.transform[0]

    def _in_level(self, level: Level, positions: np.ndarray, axis: int) -> np.ndarray:
        """Return the level's columns or rows that hold these positions along an axis of the grid."""
        corner = level.grid.to_pixels(self._service.grid.to_map([0, 0]))[axis].round(4)
        return np.asarray(np.floor(corner + positions / self._factor(level) + 1e-7), int)
