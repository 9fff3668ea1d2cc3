"""A model run over one image or mosaic, with its results on each file's own grid."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import shapely
from threadpoolctl import threadpool_limits

from orthoscribe.errors import ModelError, OutputError, UsageError
from orthoscribe.geo.conformed import Conformed
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mosaic import Mosaic
from orthoscribe.geo.plane import FINEST_PIXEL
from orthoscribe.geo.raster import Raster
from orthoscribe.geo.signature import Signature
from orthoscribe.segment.cells import Box
from orthoscribe.segment.effort import effort_named
from orthoscribe.segment.fields import Fields
from orthoscribe.segment.recipe import COARSE, Recipe
from orthoscribe.segment.survey import Store, Survey

NODATA = 255
_BLOCK = 1024
_CELLS_IN_MEMORY = 64
_MOST_WORKERS = 8  # each holds a cell's features
_TEXTURE_LOST, _TOO_COARSE = 1.3, 4  # an image's pixel, in taught pixels and in steps


def unlike_note(share: float) -> str | None:
    if share < 0.1:
        return None
    return (
        f"{'It' if share > 0.95 else f'About {share:.0%} of it'} is unlike the imagery that the model was taught on. "
        "Check the result, or label some of it and teach again."
    )


class _CellFiles:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def __getitem__(self, number: int) -> np.ndarray:
        return np.asarray(np.load(self._folder / f"{number}.npy", mmap_mode="r"))

    def __setitem__(self, number: int, values: np.ndarray) -> None:
        try:
            np.save(self._folder / f"{number}.npy", values)
        except OSError as error:
            raise OutputError(
                f"Results could not be kept in {self._folder}: {error}. Free some space there."
            ) from error


@dataclass(frozen=True)
class Block:
    box: Box  # in the file's pixels
    fields: Fields
    to_fields: np.ndarray  # (2, 3), between the centres of pixels
    valid: np.ndarray | None  # None where all is data

    @property
    def place(self) -> tuple[slice, slice]:
        return self.box.within(Box(0, 0, 0, 0))

    @property
    def mask(self) -> np.ndarray:
        return self._with_nodata((self.sampled(self.fields.mask) > 0.5).view(np.uint8), NODATA)

    def probability(self) -> np.ndarray:
        return self._with_nodata(np.rint(self.sampled(self.fields.probability) * 256) / 256, np.nan)  # it packs better

    def sampled(self, field: np.ndarray, blend: int = cv2.INTER_LINEAR) -> np.ndarray:
        flags = blend | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(field, self.to_fields, self.box.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def _with_nodata(self, values: np.ndarray, nodata: float) -> np.ndarray:
        if self.valid is not None:
            values[~self.valid] = nodata
        return values


@dataclass(frozen=True)
class Surveyed:
    source: Conformed
    survey: Survey
    recipe: Recipe
    coarse: bool  # whether the image lacks the fine texture of the taught ones

    def blocks(self, raster: Raster) -> Iterator[Block]:
        """`raster` is the image, or one of the mosaic's files."""
        grid, whole = raster.grid, Box(0, 0, raster.grid.width, raster.grid.height)
        for top, left in product(range(0, grid.height, _BLOCK), range(0, grid.width, _BLOCK)):
            box = Box(left, top, left + _BLOCK, top + _BLOCK) & whole
            window, to_fields = self.placed(grid, box)
            valid = None if raster.all_data else raster.read(*box.window).valid
            yield Block(box, self.survey.fields(window), to_fields, valid)

    def placed(self, grid: Grid, box: Box) -> tuple[Box, np.ndarray]:
        """The field pixels around a box of any grid, and the matrix from the box's pixels to them."""
        if grid is self.source.image.grid:
            to_fields = np.column_stack([np.eye(2), box[:2]]) / self.source.scale[:, None]
        else:
            to_fields = grid.affine_to(self.source.grid, *box.window).round(9)
        to_fields /= self.survey.grain
        corners = to_fields @ np.array([(*corner, 1) for corner in product((0, box.shape[1]), (0, box.shape[0]))]).T
        window = Box(*np.concatenate([corners.min(axis=1), corners.max(axis=1)]).astype(int).tolist())
        window = window.grown(2) & self.survey.extent
        to_fields[:, 2] = to_fields @ [0.5, 0.5, 1] - 0.5 - window[:2]
        return window, to_fields

    def objects(self) -> tuple[np.ndarray, np.ndarray]:
        """Polygons on the map, and the confidence of each."""
        from orthoscribe.segment.objects.outlines import outlines  # SciPy and scikit-image are slow to import

        polygons, confidences = outlines(self.survey, self.recipe.splitter, self._size)
        return shapely.transform(polygons, self.source.grid.to_map), confidences

    def areas(self) -> tuple[float, float]:
        """Of the target and of all the data, on the ground, from the cells. Overlapping files count once."""
        total = np.zeros(2)
        for number, outcome in self.survey.outcomes.items():
            middle = np.reshape(self.survey.cells[number], (2, 2)).mean(axis=0)
            total += np.array([outcome.target, outcome.pixels]) * self.source.grid.pixel_area(middle)
        return float(total[0]), float(total[1])

    @property
    def unlike(self) -> float:
        """The share of the data that is unlike what was taught."""
        outcomes = self.survey.outcomes.values()
        return sum(each.pixels for each in outcomes if each.strangeness > 1) / max(
            sum(each.pixels for each in outcomes), 1
        )

    @property
    def _size(self) -> np.ndarray:
        """The image's own, in the source's pixels."""
        return np.asarray([self.source.image.grid.width, self.source.image.grid.height] / self.source.scale)


class Surveyor:
    """Owns the worker threads. `pixel_size`, in metres, overrides what the images say."""

    def __init__(self, recipe: Recipe, signature: Signature, effort: str | None, pixel_size: float | None) -> None:
        effort_named(effort := effort or recipe.effort)
        if pixel_size and not signature.metres_per_pixel:
            raise UsageError(
                "This model was taught on images that state no resolution, so a pixel size says nothing to it. "
                "Resize the images to the taught scale."
            )
        if pixel_size is not None and not FINEST_PIXEL <= pixel_size < np.inf:
            raise UsageError(f"A pixel must be {FINEST_PIXEL} m or more, not {pixel_size}.")
        self.signature, self._recipe, self._policy, self.pixel_size = (
            signature,
            recipe,
            recipe.policies[effort],
            pixel_size,
        )
        self._workers = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS), "orthoscribe-cell")

    def __enter__(self) -> Self:
        self._limits = threadpool_limits(1, "blas")  # its threads would spin, and cells are shared out already
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._limits.restore_original_limits()

    @contextmanager
    def surveyed(
        self, image: Raster | Mosaic, progress: Callable[[float], None] = lambda _: None, *, objects: bool = False
    ) -> Iterator[Surveyed]:
        with ExitStack() as stack:

            def store(cells: int) -> Store:
                if cells <= _CELLS_IN_MEMORY:
                    return {}
                return _CellFiles(stack.enter_context(tempfile.TemporaryDirectory(prefix="orthoscribe-")))

            surveyed = self.planned(image, store, objects=objects)
            surveyed.survey.complete(self._workers, progress)
            yield surveyed

    def planned(self, image: Raster | Mosaic, store: Callable[[int], Store], *, objects: bool) -> Surveyed:
        """With no cell segmented yet."""
        source, recipe = Conformed(image, self.signature, self.pixel_size), self._recipe
        if source.coarseness > _TOO_COARSE * recipe.library.step:
            raise ModelError(
                f"The pixels of {image.path} are {source.coarseness:.3g} times as large as the taught ones, too large "
                "to show the target. If its resolution is stated wrongly, give --pixel-size. "
                "If not, teach on such imagery."
            )
        coarse = source.coarseness > _TEXTURE_LOST
        policy = recipe.policies.get(COARSE, self._policy) if coarse else self._policy
        return Surveyed(source, Survey(recipe, policy, source, store, objects=objects), recipe, coarse)
