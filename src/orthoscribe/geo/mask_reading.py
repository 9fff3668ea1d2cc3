"""Label masks as users have them: 0 and 1, 0 and 255, numbered, coloured, or on another grid."""

import cv2
import numpy as np
import shapely
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.mosaic import IMAGE_SUFFIXES
from orthoscribe.geo.raster import Raster
from orthoscribe.geo.warping import Footprint

UNLABELLED = -1
MASK_SUFFIXES = IMAGE_SUFFIXES | {".bmp", ".gif"}
_OVERVIEW, _BLOCK = 2048, 16  # pixels a side of the first look at a mask, and of the blocks that `plots` is made of
_CLOSE_UP = 256
_VOID = 255


class Mask:
    """Reads as 0 for the background, UNLABELLED, or else a number that differs where touching objects do."""

    def __init__(self, raster: Raster) -> None:
        self.raster, grid = raster, raster.grid
        self._bands = [band for band, role in enumerate(raster.roles) if role != "alpha"][:3]
        self._threshold, self._black_is_target = 0.0, False
        whole, shape = Window(0, 0, grid.width, grid.height), (min(grid.height, _OVERVIEW), min(grid.width, _OVERVIEW))
        self._indices = self._black_first(whole, shape)
        values, strengths, opaque = self._stored(whole, shape)
        levels = np.unique(values[values > 0])
        self._black_is_target = not len(levels) and not opaque.all()  # drawn on a clear ground
        if len(levels) > 8 and self._is_soft(np.unravel_index(np.nanargmax(strengths), shape), shape):
            self._threshold = float(np.nanmax(strengths) / 2) if levels[-1] > 1 else 0.5
            top = np.nanmax(strengths)
            if len(self._bands) > 1 and np.mean((strengths > 0.15 * top) & (strengths < 0.85 * top)) > 0.5:
                raise LabelError(
                    f"{raster.path} looks like a photograph, and not a mask. Are the files in the right order?"
                )
        # Far above the other numbers, 255 is no object but the customary mark for unlabelled ground.
        numbered = len(levels) > 1 and levels[-1] == _VOID and levels[-2] < min(2 * len(levels) - 2, 200)
        self.has_void = bool(numbered and not self._threshold)
        self.may_have_void = levels.tolist() == [_VOID]  # only the other masks of its set can tell
        self._shape, blocks = shape, self._meant(values, strengths, opaque) != UNLABELLED
        if shape != (grid.height, grid.width) and not blocks.all():
            self._add_stored_blocks(blocks)
        for axis, length in enumerate(shape):
            blocks = np.logical_or.reduceat(blocks, np.arange(0, length, _BLOCK), axis=axis)
        self._labelled_blocks = blocks

    def read(self, to_mask: np.ndarray, width: int, height: int) -> np.ndarray:
        """(height, width) of another grid, whose pixels the (2, 3) matrix takes to the mask's."""
        if (footprint := Footprint.of(to_mask, width, height, self.raster.grid)) is None:
            return np.full((height, width), UNLABELLED, np.int32)
        with self.raster.dataset() as dataset:
            flags, nodata = dataset.mask_flag_enums[0], dataset.nodata or np.nan
            if dataset.dtypes == ("uint8",) and MaskFlags.per_dataset not in flags:  # as most are: a table is quicker
                levels = np.where(np.arange(256) == nodata, np.nan, self._indices)
                stored = dataset.read(1, window=footprint.window, out_shape=footprint.shape)
                values = cv2.LUT(stored, self._meant(levels, levels, np.ones(256, bool)))
            else:
                values = self._meant(*self._stored(footprint.window, footprint.shape))
        return footprint.warped(np.asarray(values), outside=UNLABELLED).astype(np.int32)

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
        rows, cols = self._shape
        _, _, boxes, _ = cv2.connectedComponentsWithStats(self._labelled_blocks.view(np.uint8))
        corners = np.minimum(np.hstack([boxes[1:, :2], boxes[1:, :2] + boxes[1:, 2:4]]) * _BLOCK, [cols, rows] * 2)
        shapes = shapely.box(*(corners * ([placed.width / cols, placed.height / rows] * 2)).T)
        move = reprojection(placed.crs, grid.crs)
        shapes = shapely.transform(shapes, lambda points: grid.to_pixels(move(placed.to_map(points))).round(3))
        return shapely.union_all(shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)])

    def _black_first(self, whole: Window, shape: tuple[int, int]) -> np.ndarray:
        """What each byte counts as. Where a palette shows black by another index than 0, the two change places."""
        indices, palette = np.arange(256), self.raster.natural.palette
        if palette is not None and palette[0, :3].any() and palette[0, 3] and self.raster.dtype == "uint8":
            values, valid = self.raster.stored(whole, shape)
            for black in [k for k in np.unique(values[0][valid]) if not palette[k : k + 1, :3].any()][:1]:
                indices[[0, black]] = black, 0
        return indices

    def _stored(self, window: Window, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A number for each colour, black being 0; its strongest band; and where it is not transparent.

        Nodata is NaN, unless it is 0, as a background is often tagged.
        """
        with self.raster.dataset() as dataset:
            stored = dataset.read(window=window, out_shape=shape)
            bands, flags = stored[self._bands], dataset.mask_flag_enums[0]
            first = self._indices[bands[0]] if self._indices[0] else bands[0]
            values = first.astype(np.float32 if bands.itemsize < 4 else np.float64)
            for band in bands[1:]:
                values = values * 256 + band
            strengths, opaque = bands.max(axis=0).astype(np.float32), np.ones(shape, bool)
            if "alpha" in self.raster.roles:
                opaque = stored[self.raster.roles.index("alpha")] > 127
                values, strengths = values * opaque, strengths * opaque
            if dataset.nodata:
                values[(bands == dataset.nodata).all(axis=0)] = np.nan
            elif MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
                values[dataset.read_masks(1, window=window, out_shape=shape) == 0] = np.nan
        return values, np.where(np.isnan(values), np.nan, strengths), opaque

    def _add_stored_blocks(self, labelled: np.ndarray) -> None:
        """The first look can miss a thin stroke on a vast mask. If the file is sparse, its blocks tell of them all."""
        with self.raster.dataset() as dataset:
            (rows, cols), scale = dataset.block_shapes[0], np.divide(labelled.shape, dataset.shape)
            places = list(np.ndindex(-(-dataset.height // rows), -(-dataset.width // cols)))
            stored = [(y, x) for y, x in places if dataset.get_tag_item(f"BLOCK_OFFSET_{x}_{y}", "TIFF", 1)]
        for place in stored if len(stored) < len(places) else ():
            (top, left), (bottom, right) = (np.add(place, [[0], [1]]) * (rows, cols) * scale).astype(int)
            labelled[top : bottom + 1, left : right + 1] = True

    def _is_soft(self, place: tuple[np.intp, ...], shape: tuple[int, int]) -> bool:
        """Whether, around this place of the first look, values change from pixel to pixel and not only at edges."""
        size = np.array([self.raster.grid.height, self.raster.grid.width])
        rows, cols = np.minimum(size, _CLOSE_UP).tolist()
        top, left = np.clip(np.array(place) * size // shape - _CLOSE_UP // 2, 0, size - [rows, cols]).tolist()
        changes = np.abs(np.diff(self._stored(Window(left, top, cols, rows), (rows, cols))[0], axis=1)) > 0
        return bool((changes[:, 1:] & changes[:, :-1]).sum() > 0.25 * changes.sum())

    def _meant(self, values: np.ndarray, strengths: np.ndarray, opaque: np.ndarray) -> np.ndarray:
        if self._threshold or self._black_is_target:
            meant = opaque if self._black_is_target else strengths > self._threshold
        else:  # folded, so that float32 tells large numbers apart
            meant = (values > 0) * (np.ceil(values) % 16_777_213 + 1)
        unlabelled = np.isnan(values) | (values < 0) | (self.has_void & (values == _VOID))
        return np.where(unlabelled, UNLABELLED, meant).astype(np.float32)
