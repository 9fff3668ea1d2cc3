"""A model run over one image or mosaic, with its results on each file's own grid."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
import shapely

from orthoscribe.errors import ModelError, UsageError
from orthoscribe.geo.frame import FINEST_PIXEL
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.jobs.run.batch import ImageFile
from orthoscribe.jobs.segment.model_file import fingerprint
from orthoscribe.segment.recipe import COARSE, Recipe
from orthoscribe.segment.score_maps import ScoreMaps
from orthoscribe.segment.segmentation import Cells, Segmentation
from orthoscribe.segment.teaching.effort import effort_named
from orthoscribe.segment.tokens import grain_of
from orthoscribe.windows import Box, relative_to, warp

if TYPE_CHECKING:
    from orthoscribe.segment.objects.outlines import FoundObject

NODATA = 255
_TEXTURE_LOST, _TOO_COARSE = 1.15, 4  # an image's pixel, in taught pixels and in steps


def novelty_note(cells: Iterable[tuple[int, float]]) -> str | None:
    """From each cell's pixels of data, and its novelty."""
    pixels, novelty = np.array(list(cells)).T
    share = pixels[novelty > 1].sum() / max(pixels.sum(), 1)
    if share < 0.1:
        return None
    return (
        f"{'It' if share > 0.95 else f'About {share:.0%} of it'} is unlike the imagery that the model was taught on. "
        "Check the result, or label some of it and teach again."
    )


@dataclass(frozen=True)
class ResultWindow:
    box: Box  # in the file's pixels
    fields: ScoreMaps
    to_fields: np.ndarray  # (2, 3), from the box's pixels to those of the score maps
    valid: np.ndarray | None  # None where all is data
    lacks_heights: bool = False  # for over a hundredth of it, where the image has data

    @property
    def place(self) -> tuple[slice, slice]:
        return self.box.within(Box(0, 0, 0, 0))

    @property
    def mask(self) -> np.ndarray:
        return self._with_nodata((self.sampled(self.fields.mask) > 0.5).view(np.uint8), NODATA)

    def probability(self) -> np.ndarray:
        return self._with_nodata(np.rint(self.sampled(self.fields.probability) * 256) / 256, np.nan)  # it packs better

    def sampled(self, field: np.ndarray, blend: int = cv2.INTER_LINEAR) -> np.ndarray:
        return warp(field, self.to_fields, self.box.shape[::-1], blend)

    def _with_nodata(self, values: np.ndarray, nodata: float) -> np.ndarray:
        if self.valid is not None:
            values[~self.valid] = nodata
        return values


@dataclass(frozen=True)
class SegmentedImage:
    source: ModelInput
    segmentation: Segmentation
    recipe: Recipe
    coarse: bool  # whether the image lacks the fine texture of the taught ones
    needs_heights: bool  # so that there is no result without them

    def block(self, grid: Grid, box: Box, raster: Raster | None = None) -> ResultWindow:
        """For a box of any grid. Nodata is that of the `raster`, whose grid it is."""
        window, to_fields = self.placed(grid, box)
        valid = raster.read(*box.window).valid if raster and not raster.all_data else None
        block = ResultWindow(box, self.segmentation.fields(window), to_fields, valid)
        if not self.needs_heights:
            return block
        known = block.sampled(block.fields.data) >= 0.5
        shown = np.ones_like(known) if valid is None else valid
        return replace(block, valid=known & shown, lacks_heights=bool(np.mean(shown & ~known) > 0.01))

    def placed(self, grid: Grid, box: Box) -> tuple[Box, np.ndarray]:
        """The field pixels around a box of any grid, and the matrix from the box's pixels to them."""
        if grid == self.source.turned.grid:
            to_fields = np.column_stack([np.eye(2), box[:2]]) / self.source.scale[:, None]
        else:
            to_fields = grid.affine_to(self.source.grid, *box.window).round(9)
        to_fields /= self.segmentation.grain
        corners = to_fields @ np.array([(*corner, 1) for corner in product((0, box.shape[1]), (0, box.shape[0]))]).T
        window = Box(*np.concatenate([corners.min(axis=1), corners.max(axis=1)]).astype(int).tolist())
        window = window.grown(2) & self.segmentation.extent
        return window, relative_to(to_fields, window[:2])

    def on_map(self, found: "list[FoundObject]") -> dict[str, np.ndarray]:
        """Their "shapes", cut to the image, and their fields."""
        from orthoscribe.segment.objects.outlines import outlines  # SciPy and scikit-image are slow to import

        own, extent = self.source.image.grid, self.source.extent
        polygons, confidences = outlines(found, self.segmentation.grain, extent)
        shapes, heights = shapely.transform(polygons, self.source.grid.to_map), self.source.height_map
        tallest = {"height": heights.tallest(shapes, own)} if heights else {}
        return {"shapes": shapes, "confidence": confidences.round(2), **tallest}

    def notes(self) -> list[str]:
        """What was done to make the image fit the model."""
        notes, taught = [], self.source.signature.metres_per_pixel
        if self.source.coarseness != 1:
            size = f"{taught:.3g} m a pixel" if taught else "resolution"
            advice = " They are coarser than that, so a model taught on them would do better." * self.coarse
            notes.append(f"Images were resampled to the taught {size}.{advice}")
        elif taught and not self.source.resolution_known:
            notes.append(
                f"Images that do not state their resolution were taken to have the taught {taught:.3g} m a pixel. "
                "If they do not, give --pixel-size."
            )
        if self.source.height_map and not self.source.signature.heights:
            notes.append("The model was taught without heights, so they do not help it to find or split objects.")
        if self.source.height_map and self.source.height_map.gaps_are_ground:
            notes.append("The heights have values only where something stands, so their nodata was taken for ground.")
        if other := self.source.other_range:
            notes.append(
                f"Values were scaled from {other[0]:g} (black) to {other[1]:g} (white), to match the taught ones."
            )
        return notes


@dataclass(frozen=True)
class Segmenter:
    """A model, and how it is to be run."""

    recipe: Recipe
    signature: Signature
    effort: str
    pixel_size: float | None  # in metres; it overrides what the images say
    heights: Heights | None
    min_height: float | None

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        signature: Signature,
        effort: str | None = None,
        pixel_size: float | None = None,
        heights: Heights | None = None,
        min_height: float | None = None,
    ) -> Self:
        if min_height is not None and not (heights and 0 <= min_height < np.inf):
            raise UsageError("A least height must be 0 m or more, and needs a canopy height model (--height).")
        effort_named(effort := effort or recipe.effort)
        if pixel_size and not signature.metres_per_pixel:
            raise UsageError(
                "This model was taught on images that state no resolution, so a pixel size says nothing to it. "
                "Resize the images to the taught scale."
            )
        if pixel_size is not None and not FINEST_PIXEL <= pixel_size < np.inf:
            raise UsageError(f"A pixel must be {FINEST_PIXEL} m or more, not {pixel_size}.")
        return cls(recipe, signature, effort, pixel_size, heights, min_height)

    def fingerprint(self) -> object:
        files = [(path.name, ImageFile.at(path).state) for path in self.heights.files] if self.heights else None
        return fingerprint(self.recipe, self.signature), self.effort, self.pixel_size, files, self.min_height

    def planned(
        self, image: Raster | Mosaic, kept: Callable[[Cells], Cells], *, objects: bool = False
    ) -> SegmentedImage:
        """With no cell segmented yet."""
        source, recipe = ModelInput(image, self.signature, self.pixel_size, self.heights), self.recipe
        if source.coarseness > _TOO_COARSE * recipe.library.step:
            raise ModelError(
                f"The pixels of {image.path} are {source.coarseness:.3g} times as large as the taught ones, too large "
                "to show the target. Teach on such imagery. "
                "If its resolution is stated wrongly, give --pixel-size instead."
            )
        coarse = bool(1 / source.scale.min() > _TEXTURE_LOST)  # along either axis
        policy = recipe.policies[COARSE if coarse and COARSE in recipe.policies else self.effort]
        limit = partial(self._tall_enough, source) if self.min_height else None
        segmentation = Segmentation(recipe, policy, source, kept, objects=objects, limit=limit)
        return SegmentedImage(source, segmentation, recipe, coarse, self.signature.heights or bool(limit))

    def _tall_enough(self, source: ModelInput, box: Box) -> np.ndarray:
        """A soft mask."""
        assert source.height_map
        grid = source.grid.window(0, 0, *source.size, grain_of(self.recipe.library.step))
        return np.asarray(np.clip(0.5 + source.height_map.read(grid, *box.window) - (self.min_height or 0), 0, 1))
