"""A model run over one image or mosaic, with its results on each file's own grid."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
from orthoscribe.geo.raster.services.service import is_service
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.geo.raster.views.signature import Signature
from orthoscribe.jobs.run.batch import ImageFile
from orthoscribe.jobs.segment.model_file import fingerprint
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.legend import NODATA, Legend
from orthoscribe.segment.recipe import COARSE, Recipe
from orthoscribe.segment.score_maps import ScoreMaps, winners
from orthoscribe.segment.segmentation import Cells, Segmentation
from orthoscribe.segment.teaching.effort import effort_named
from orthoscribe.segment.tokens import grain_of
from orthoscribe.windows import Box, relative_to, warp

if TYPE_CHECKING:
    from orthoscribe.segment.objects.outlines import FoundObject

_TEXTURE_LOST = 1.15  # taught pixels; an image with larger ones lacks the taught texture
_FAR_COARSER = 3.5  # taught pixels; an image with larger ones counts as mostly unlike the taught, whatever its tones
_COARSEST_READY_MADE = 2.0  # metres a pixel
_TOO_COARSE = 4  # steps of the model; an image with larger pixels cannot show the target


def novelty_note(cells: Iterable[tuple[int, float]]) -> str | None:
    """Return a warning if a tenth or more of an image is unlike the taught imagery, and otherwise None.

    `cells` gives each cell's number of pixels with data, and its novelty, which is above 1 where it is unlike.
    """
    pixels, novelty = np.array(list(cells)).T
    share = pixels[novelty > 1].sum() / max(pixels.sum(), 1)
    if share < 0.1:
        return None
    subject = "It" if share > 0.95 else f"About {share:.0%} of it"
    return (
        f"{subject} is unlike the imagery that the model was taught on. "
        "Check the result, or label some of it and teach again."
    )


@dataclass(frozen=True)
class ResultWindow:
    """The model's scores around one box of a grid, and the way from that box's pixels to them."""

    box: Box  # in the file's pixels
    legend: Legend
    scores: ScoreMaps
    to_scores: np.ndarray  # (2, 3), from the box's pixels to those of the score maps
    valid: np.ndarray | None  # None where all is data
    lacks_heights: bool = False  # for over a hundredth of it, where the image has data

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns of the box, in an array of the whole grid."""
        return self.box.within(Box(0, 0, 0, 0))

    @cached_property
    def classes(self) -> np.ndarray:
        """The (rows, cols) uint8 number of each pixel's class, which is 0 for the background. Nodata has any."""
        return winners(map(self.resample, self.scores.mask), background=self.legend.background)

    @property
    def mask(self) -> np.ndarray:
        """The (rows, cols) uint8 mask: the value of each pixel's class, 0 for the background, and NODATA."""
        return self._with_nodata(self.legend.to_values(self.classes), NODATA)

    def probability(self) -> np.ndarray:
        """Return (classes, rows, cols) float32 from 0 to 1, with NaN for nodata, in steps of 1/256 to compress well.

        The classes add up to 1, or to at most that where there is a background.
        """
        shares = self.scores.probability
        shares = shares / np.maximum(shares.sum(axis=0), 1 if self.legend.background else 1e-6)
        return self._with_nodata(np.rint(np.stack([self.resample(each) for each in shares]) * 256) / 256, np.nan)

    def resample(self, scores: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """Bring one of the score maps, or an array like them, to the (rows, cols) of the box."""
        return warp(scores, self.to_scores, self.box.shape[::-1], interpolation)

    def _with_nodata(self, values: np.ndarray, nodata: float) -> np.ndarray:
        return values if self.valid is None else np.where(self.valid, values, values.dtype.type(nodata))


@dataclass(frozen=True)
class SegmentedImage:
    """An image with the model's result on it. Each cell is segmented when it is first needed."""

    source: ModelInput
    segmentation: Segmentation
    recipe: Recipe
    coarse: bool  # whether the image lacks the fine texture of the taught ones
    needs_heights: bool  # so that there is no result without them

    def window(self, grid: Grid, box: Box, raster: Raster | None = None) -> ResultWindow:
        """Return the result in a box of any grid. If that is the grid of a `raster`, its nodata is the result's."""
        window, to_scores = self._score_window(grid, box)
        valid = raster.read(*box.window).valid if raster and not raster.all_data else None
        result = ResultWindow(box, self.recipe.legend, self.segmentation.fields(window), to_scores, valid)
        if valid is not None and raster and is_service(raster.path):
            # A tile that was missing when it was segmented may have come since.
            valid = valid & (result.resample(result.scores.data) > 0)
            result = replace(result, valid=valid)
        if not self.needs_heights:
            return result
        has_heights = result.resample(result.scores.data) >= 0.5
        has_data = np.ones_like(has_heights) if valid is None else valid
        return replace(
            result, valid=has_heights & has_data, lacks_heights=bool(np.mean(has_data & ~has_heights) > 0.01)
        )

    def cells_for(self, grid: Grid, box: Box) -> list[int]:
        """Return the numbers of the cells that the result in a box of any grid depends on."""
        window, _ = self._score_window(grid, box)
        return self.segmentation.touching(window)

    def _score_window(self, grid: Grid, box: Box) -> tuple[Box, np.ndarray]:
        """Return the score maps' pixels around a box of any grid, and the matrix from the box's pixels to them."""
        if grid == self.source.turned.grid:
            to_scores = np.column_stack([np.eye(2), box[:2]]) / self.source.scale[:, None]
        else:
            to_scores = grid.affine_to(self.source.grid, *box.window).round(9)
        to_scores /= self.segmentation.grain
        corners = to_scores @ np.array([(*corner, 1) for corner in product((0, box.shape[1]), (0, box.shape[0]))]).T
        window = Box(*np.concatenate([corners.min(axis=1), corners.max(axis=1)]).astype(int).tolist())
        window = window.grown(2) & self.segmentation.extent
        return window, relative_to(to_scores, window[:2])

    def on_map(self, found: "list[FoundObject]") -> dict[str, np.ndarray]:
        """Return (N,) arrays of the objects' "shapes" on the map, cut to the image, "confidence" and "class".

        With heights, there is also the "height" of each one's tallest point, in metres.
        """
        from orthoscribe.segment.objects.outlines import outlines  # SciPy and scikit-image are slow to import

        grain = self.segmentation.grain
        polygons, owners = outlines(found, grain, self.source.extent)
        if not self.recipe.legend.several:  # among several classes, a sliver that was left out would be a gap
            polygons, owners = (each[shapely.area(polygons) >= grain**2] for each in (polygons, owners))
        shapes = shapely.transform(polygons, self.source.grid.to_map)
        confidences = np.array([each.confidence for each in found], float)[owners]
        classes = np.array([each.class_number for each in found], int)[owners]
        columns = {"shapes": shapes, "confidence": confidences.round(2), "class": classes}
        if heights := self.source.height_map:
            columns["height"] = heights.tallest(shapes, self.source.image.grid)
        return columns

    def notes(self) -> list[str]:
        """Return sentences for the user on what was done to make the image fit the model."""
        notes = []
        taught = self.source.signature.metres_per_pixel
        if self.source.coarseness != 1 and not self.source.signature.any_resolution:
            size = f"{taught:.3g} m a pixel" if taught else "resolution"
            advice = " They are coarser than that, so a model taught on them would do better." if self.coarse else ""
            notes.append(f"Images were resampled to the taught {size}.{advice}")
        elif taught and not self.source.resolution_known:
            whose = "" if self.source.signature.any_resolution else "the taught "
            notes.append(
                f"Images that do not state their resolution were taken to have {whose}{taught:.3g} m a pixel. "
                "If they do not, give --pixel-size."
            )
        if self.source.height_map and not (self.source.signature.heights or self.source.signature.optional_heights):
            notes.append("The model was taught without heights, so they do not help it to find or split objects.")
        if self.source.height_map and self.source.height_map.gaps_are_ground:
            notes.append("The heights have values only where something stands, so their nodata was taken for ground.")
        if self.source.other_range:
            black, white = self.source.other_range
            notes.append(f"Values were scaled from {black:g} (black) to {white:g} (white), to suit the model.")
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
    def of(cls, recipe: Recipe, signature: Signature, options: SegmentOptions, heights: Heights | None) -> Self:
        """Take the effort, pixel size and least height from `options`, or raise `UsageError` if one is unfit."""
        min_height, pixel_size = options.min_height, options.pixel_size
        if min_height is not None and not (heights and 0 <= min_height < np.inf):
            raise UsageError("A least height must be 0 m or more, and needs a canopy height model (--height).")
        if min_height and recipe.legend.several:
            raise UsageError("A least height is for a model of one class, and this one has several.")
        effort = options.effort or recipe.effort
        effort_named(effort)  # which refuses an unknown one
        if pixel_size and not signature.metres_per_pixel:
            raise UsageError(
                "This model was taught on images that state no resolution, so a pixel size says nothing to it. "
                "Resize the images to the taught scale."
            )
        if pixel_size is not None and not FINEST_PIXEL <= pixel_size < np.inf:
            raise UsageError(f"A pixel must be {FINEST_PIXEL} m or more, not {pixel_size}.")
        return cls(recipe, signature, effort, pixel_size, heights, min_height)

    def fingerprint(self) -> object:
        """Return a value that changes whenever the results could, to tell whether checkpoints still hold."""
        files = [(path.name, ImageFile.at(path).state) for path in self.heights.files] if self.heights else None
        return fingerprint(self.recipe, self.signature), self.effort, self.pixel_size, files, self.min_height

    def prepare(
        self, image: Raster | Mosaic, cached: Callable[[Cells], Cells], *, objects: bool = False
    ) -> SegmentedImage:
        """Lay the model over an image, with no cell segmented yet. It raises `ModelError` if the image is too coarse.

        `cached` wraps the function that segments a cell, to remember its results. With `objects`, the score maps also
        have what is needed to tell objects apart.
        """
        recipe = self.recipe
        source = ModelInput(image, self.signature, self.pixel_size, self.heights)
        if self.signature.any_resolution and (metres := source.image_metres or 0) > _COARSEST_READY_MADE:
            raise ModelError(
                f"The pixels of {image.path} measure {metres:.3g} m, and a ready-made model needs "
                f"{_COARSEST_READY_MADE:g} m or less. Teach on such imagery. "
                "If its resolution is stated wrongly, give --pixel-size instead."
            )
        if source.coarseness > _TOO_COARSE * recipe.library.step:
            raise ModelError(
                f"The pixels of {image.path} are {source.coarseness:.3g} times as large as the taught ones, too large "
                "to show the target. Teach on such imagery. "
                "If its resolution is stated wrongly, give --pixel-size instead."
            )
        coarse = bool(1 / source.scale.min() > _TEXTURE_LOST)  # along either axis
        policy = recipe.policies[COARSE if coarse and COARSE in recipe.policies else self.effort]
        height_limit = partial(self._tall_enough, source) if self.min_height else None
        unlike = 0.75 if 1 / source.scale.min() > _FAR_COARSER else 0.0
        segmentation = Segmentation(recipe, policy, source, cached, objects=objects, limit=height_limit, unlike=unlike)
        needs_heights = self.signature.heights or height_limit is not None
        return SegmentedImage(source, segmentation, recipe, coarse, needs_heights)

    def _tall_enough(self, source: ModelInput, box: Box) -> np.ndarray:
        """Return a soft mask for a box of the score maps, which is above 0.5 where things are tall enough."""
        assert source.height_map
        grid = source.grid.window(0, 0, *source.size, grain_of(self.recipe.library.step))
        return np.asarray(np.clip(0.5 + source.height_map.read(grid, *box.window) - (self.min_height or 0), 0, 1))
