"""Label masks as users have them: 0 and 1, 0 and 255, numbered, coloured, or on another grid."""

import cv2
import numpy as np
import shapely
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster import Raster

UNLABELLED = -1
_OVERVIEW, _BLOCK = 2048, 16  # pixels a side of the first look at a mask, and of the blocks that `plots` is made of


class Mask:
    """Reads as 0 for the background, UNLABELLED, or else a number that differs where touching objects do."""

    def __init__(self, raster: Raster) -> None:
        self.raster, grid = raster, raster.grid
        self._bands = [band for band, role in enumerate(raster.roles) if role != "alpha"][:3]
        self._threshold, self._ignored = 0.0, np.nan
        shape = min(grid.height, _OVERVIEW), min(grid.width, _OVERVIEW)
        values = self._stored(Window(0, 0, grid.width, grid.height), shape)
        marked = values[values > 0][:: max(values.size // 200_000, 1)]
        levels, white = np.unique(marked), (255 if len(self._bands) == 1 else 2**24 - 1)
        if levels.tolist() == [1, 255]:
            self._ignored = 255  # as in orthoscribe's own masks, if they lose their nodata tag
        elif len(levels) > 8 and levels[-1] <= 1:
            self._threshold = 0.5  # probabilities
        elif len(levels) > 8 and levels[-1] <= white and _mostly_light(marked / white):
            self._threshold = white / 2  # black and white, with soft edges or the noise of JPEG
        self._labelled = self._meant(values) != UNLABELLED

    def read(self, to_mask: np.ndarray, width: int, height: int) -> np.ndarray:
        """(height, width) of another grid, whose pixels the (2, 3) matrix takes to the mask's."""
        corners = to_mask @ [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]]
        size = self.raster.grid.width, self.raster.grid.height
        low, high = np.clip(np.floor(corners.min(axis=1)), 0, size), np.clip(np.ceil(corners.max(axis=1)), 0, size)
        if not (high > low).all():
            return np.full((height, width), UNLABELLED, np.int32)
        cols, rows = np.minimum(high - low, 2 * max(width, height)).astype(int).tolist()
        values = self._meant(self._stored(Window(*low, *(high - low)), (rows, cols)))
        scale = [cols, rows] / (high - low)
        # OpenCV puts whole numbers at the centres of pixels.
        warp = np.column_stack([to_mask[:, :2] * scale[:, None], (to_mask @ [0.5, 0.5, 1] - low) * scale - 0.5])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(values, warp, (width, height), flags=flags, borderValue=UNLABELLED).astype(np.int32)

    def placed_for(self, image: Grid, name: str) -> Grid:
        """The mask's grid. One that has no place of its own takes the image's."""
        own = self.raster.grid
        if own.georeferenced and image.georeferenced:
            return own
        if (own.width, own.height) != (image.width, image.height):
            raise LabelError(
                f"{self.raster.path} is {own.width} x {own.height} pixels, but {name} is {image.width} x "
                f"{image.height}. They cannot be aligned unless both are georeferenced."
            )
        return image

    def plots(self, placed: Grid, grid: Grid) -> shapely.Geometry:
        """Covers its labelled ground, in the pixels of `grid`."""
        rows, cols = self._labelled.shape
        blocks = np.logical_or.reduceat(self._labelled, np.arange(0, rows, _BLOCK), axis=0)
        blocks = np.logical_or.reduceat(blocks, np.arange(0, cols, _BLOCK), axis=1)
        _, _, boxes, _ = cv2.connectedComponentsWithStats(blocks.view(np.uint8))
        corners = np.minimum(np.hstack([boxes[1:, :2], boxes[1:, :2] + boxes[1:, 2:4]]) * _BLOCK, [cols, rows] * 2)
        shapes = shapely.box(*(corners * ([placed.width / cols, placed.height / rows] * 2)).T)
        move = reprojection(placed.crs, grid.crs)
        shapes = shapely.transform(shapes, lambda points: grid.to_pixels(move(placed.to_map(points))).round(3))
        return shapely.union_all(shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)])

    def _stored(self, window: Window, shape: tuple[int, int]) -> np.ndarray:
        """Colours become one number, black being 0. Nodata is NaN, unless it is 0, as a background is often tagged."""
        with self.raster.dataset() as dataset:
            stored = dataset.read(window=window, out_shape=shape)
            bands, flags = stored[self._bands], dataset.mask_flag_enums[0]
            values = bands[0].astype(np.float32 if bands.itemsize < 4 else np.float64)
            if (
                (palette := self.raster.natural.palette) is not None
                and palette[0, :3].any()
                and not palette[1, :3].any()
            ):
                values = np.abs(values - 1) if values.max() <= 1 else values  # white on black, stored the other way
            for band in bands[1:]:
                values = values * 256 + band
            if "alpha" in self.raster.roles:
                alpha = stored[self.raster.roles.index("alpha")]
                values = np.where(alpha > alpha.max() / 2, values + self._black_on_clear, 0)
            if dataset.nodata:
                values[(bands == dataset.nodata).all(axis=0)] = np.nan
            elif MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
                values[dataset.read_masks(1, window=window, out_shape=shape) == 0] = np.nan
        return np.asarray(values)

    @property
    def _black_on_clear(self) -> bool:
        """Whether all that is not transparent is black, so that black must be the target."""
        sample = self.raster.sample
        return not sample[self._bands].any() and sample.shape[1] < 0.95 * min(self.raster.grid.width, 512) * min(
            self.raster.grid.height, 512
        )

    def _meant(self, values: np.ndarray) -> np.ndarray:
        # Folded, so that float32 tells large numbers apart.
        meant = (values > self._threshold) * (1 if self._threshold else np.ceil(values) % 16_777_213 + 1)
        return np.where(np.isnan(values) | (values < 0) | (values == self._ignored), UNLABELLED, meant).astype(
            np.float32
        )


def _mostly_light(shares: np.ndarray) -> bool:
    clear = shares[shares > 0.15]
    return bool(len(clear) and np.mean(clear > 0.9) > 0.6)
