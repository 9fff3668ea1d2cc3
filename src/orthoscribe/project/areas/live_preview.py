"""What the labels have taught so far, for the ground in view."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import shapely
from affine import Affine
from shapely.affinity import affine_transform

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.geo.raster.views.signature import RasterSample, Signature
from orthoscribe.jobs.segment.preview import MOST_CELLS, ModelPreview
from orthoscribe.project.areas import labelling, models
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Area
from orthoscribe.segment import filters
from orthoscribe.segment.live import MOST_TILES, SIDE, LiveLearner, StrokeSamples, tile_box, tiles_in
from orthoscribe.segment.network import Network
from orthoscribe.segment.teaching.gathering import step_for_strokes
from orthoscribe.windows import Box, relative_to, warp

Source = Literal["strokes", "model", "corrected model"]
_MOST_TAUGHT_TILES, _TILES_OF_A_LABEL = 160, 6
_FRESH_TILES, _APART = 5, 30  # looked at for the next place; steps between two such places
_GUESSED_TILES = 8


class Overlay(NamedTuple):
    """The fields are NaN where there is no data."""

    source: Source
    bounds: np.ndarray  # (2, 2) in the image's pixels
    mask: np.ndarray  # the target is where it is above 0.5
    probability: np.ndarray


class _Learned(NamedTuple):
    source: Source
    learner: LiveLearner
    grid: Grid  # of its steps
    network: Network | None  # None where the model speaks alone
    preview: ModelPreview | None
    tiles: list[tuple[int, int]]  # that hold labels

    def probability(self, box: Box) -> np.ndarray:
        if self.network:
            return self.learner.probability(self.network, box)
        assert self.preview
        return self.preview.fields(self.grid, box)[1]


class LivePreview:
    """Use it from one thread at a time. It holds only caches: each call is told the state."""

    def __init__(self, open_image: Callable[[], Raster | Mosaic], grid: Grid, heights: Heights | None = None) -> None:
        self.heights = heights
        self._open_image, self._grid, self._images = open_image, grid, list[Raster | Mosaic]()
        self.preview, self._learner = lru_cache(2)(self._new_preview), lru_cache(1)(self._new_learner)
        self._samples = lru_cache(2 * _MOST_TAUGHT_TILES)(self._new_samples)
        self._lesson = lru_cache(2)(self._new_lesson)

    def overlay(
        self, state: State, view: Box, resolution: float
    ) -> Overlay | Literal["untaught", "too wide", "outside"]:
        """`resolution` is the image's pixels to one of the screen's."""
        view &= Box(0, 0, self._grid.width, self._grid.height)
        if (lesson := self._lesson_of(state)) is None:
            return "untaught"
        if not view.area:
            return "outside"
        if lesson.preview and len(lesson.preview.cells_for(self._grid, view)) > MOST_CELLS:
            return "too wide"
        if lesson.network and len(tiles_in(self._steps_over(lesson, view))) > MOST_TILES:
            return "too wide"
        grain = lesson.preview.grain if lesson.preview else self._source.scale.min() * lesson.learner.step
        step = max(int(max(grain / 2, resolution)), 1)
        box, grid = view.over(step), self._grid.window(0, 0, self._grid.width, self._grid.height, step)
        if lesson.preview and not lesson.network:
            mask, probability = lesson.preview.fields(grid, box)
        else:
            mask = probability = self._probability(lesson, box, step)
        if self._source.height_map and (least := models.least_height(state)):
            above = self._source.height_map.read(grid, *box.window) - least
            mask, probability = np.minimum(mask, np.clip(0.5 + above, 0, 1)), probability * (above > 0)
        return Overlay(lesson.source, np.reshape(box, (2, 2)) * step, mask, probability)

    def next_place(self, state: State, visited: np.ndarray) -> np.ndarray:
        """The most doubtful unlabelled ground, of the labelled tiles and a few others, away from the places visited."""
        if (lesson := self._lesson_of(state)) is None:
            raise LabelError("Paint some of the target and some of the background first.")
        to_image, places = self._to_image(lesson), []
        for tile in {*lesson.tiles[:_FRESH_TILES], *self._drawn(lesson, _FRESH_TILES, len(visited))}:
            box = tile_box(*tile) & lesson.learner.extent
            probability = lesson.probability(box)
            labelled = labelling.rasterize_labels(
                labelling.in_box(state.labels, lesson.grid, box).values(), lesson.grid, box
            )
            doubt = filters.blurred(np.nan_to_num(probability * (1 - probability)) * (labelled < 0), 2.9)
            steps = np.moveaxis(np.indices(box.shape)[::-1], 0, -1) + box[:2] + 0.5
            for place in visited:
                doubt = doubt * np.minimum(np.linalg.norm(steps - ~to_image @ tuple(place), axis=2) / _APART, 1) ** 4
            places.append((float(doubt.max()), to_image @ tuple(steps.reshape(-1, 2)[doubt.argmax()])))
        return np.array(max(places)[1])

    def write_labels(self, state: State, path: Path, cancelled: Callable[[], bool] = bool) -> None:
        """The mask that `teach` is given. A loaded model's labels are lost, so its own results stand in for them.

        They are used around the corrections and in a few other places, except where the corrections contradict them.
        """
        lesson = self._lesson_of(state) if models.LOADED in state.files else None
        if not state.labels:
            raise LabelError("There are no labels yet. Paint or outline some of the target and the background.")
        if lesson is None:
            kinds = {label.kind for label in state.labels.values()}
            if not kinds & {"target", "object"}:
                raise LabelError("The labels show only background. Paint or outline some of the target too.")
            if not kinds & {"background", "plot"}:
                raise LabelError("The labels show only the target. Paint some other ground too, or mark a plot.")
            labelling.write_labels(path, state.labels, self._grid, np.empty((0, 4)), None)
            return
        loaded = self.preview(state.files[models.LOADED])

        def guess(box: Box) -> np.ndarray:
            if cancelled():
                raise UsageError("It was cancelled.")
            objects, believed = loaded.objects(self._grid, box), self._probability(lesson, box)
            return np.where(np.where(objects > 0, believed < 0.35, believed > 0.65), UNLABELLED, objects)

        tiles = [
            *lesson.tiles[:_GUESSED_TILES],
            *lesson.tiles[-_GUESSED_TILES:],
            *self._drawn(lesson, _GUESSED_TILES, 0),
        ]
        guessed = np.array([_bounds(self._to_image(lesson), tile_box(*tile)) for tile in tiles]) - [0, 0, 1, 1]
        labelling.write_labels(
            path, state.labels, self._grid, guessed, guess, min(SIDE * lesson.learner.step, labelling.BLOCK)
        )

    def close(self) -> None:
        while self._images:
            self._images.pop().close()

    @cached_property
    def _source(self) -> ModelInput:
        image = self._opened()
        signature = Signature.of([RasterSample.of(raster) for raster in image.rasters], heights=bool(self.heights))
        return ModelInput(image, signature, heights=self.heights)

    def _to_image(self, lesson: _Learned) -> Affine:
        """From the learner's steps, which lie north-up, to the image's own pixels."""
        return self._source.to_image @ Affine.scale(lesson.learner.step)

    def _steps_over(self, lesson: _Learned, pixels: Box) -> Box:
        return Box(*map(int, _bounds(~self._to_image(lesson), pixels))).grown(4) & lesson.learner.extent

    def _probability(self, lesson: _Learned, box: Box, step: int = 1) -> np.ndarray:
        """In a box of pixels that are `step` times as large as the image's."""
        steps = self._steps_over(lesson, Box(*(side * step for side in box)))
        to_steps = ~self._to_image(lesson) @ Affine.scale(step) @ Affine.translation(box.left, box.top)
        return warp(
            lesson.probability(steps), relative_to(np.reshape(to_steps[:6], (2, 3)), steps[:2]), box.shape[::-1]
        )

    def _opened(self) -> Raster | Mosaic:
        for earlier in self._images[1:]:  # those of earlier models, whose tiles would pile up
            earlier.close()
        self._images.append(self._open_image())
        return self._images[-1]

    def _drawn(self, lesson: _Learned, count: int, seed: int) -> list[tuple[int, int]]:
        _, _, columns, rows = lesson.learner.extent.over(SIDE)
        drawn = np.random.default_rng(seed).choice(columns * rows, min(count, columns * rows), replace=False)
        return [(number % columns, number // columns) for number in drawn.tolist()]

    def _lesson_of(self, state: State) -> _Learned | None:
        corrected = not models.has_learned_labels(state)
        return self._lesson(tuple(state.labels.values()), state.files.get(models.MODEL), corrected)

    def _new_lesson(self, labels: tuple[Area, ...], model: bytes | None, corrected: bool) -> _Learned | None:
        preview, source = self.preview(model) if model else None, self._source
        shapes = shapely.transform(np.array([label.shape for label in labels], object), source.grid.to_pixels)
        kinds = np.array([label.kind for label in labels], str)
        # An object must be seen in more detail than a stroke of its size.
        marks = (shapely.area(shapes) / shapely.length(shapes) / np.where(kinds == "object", 2, 1))[kinds != "plot"]
        if not len(marks) and not preview:
            return None
        width = 2 * preview.grain if preview else np.median(marks)
        learner, grid = self._learner(step_for_strokes(width), preview)
        tiles = _taught_tiles(labels, shapely.transform(shapes, lambda points: points / learner.step), grid)
        samples = ((tile, self._samples(learner, grid, tile, tiles[tile])) for tile in sorted(tiles))
        network = learner.fit(dict(samples)) if corrected else None
        if not network and not preview:
            return None
        return _Learned(
            "strokes" if not preview else "corrected model" if network else "model",
            learner,
            grid,
            network,
            preview,
            list(tiles),
        )

    def _new_samples(
        self, learner: LiveLearner, grid: Grid, tile: tuple[int, int], labels: tuple[Area, ...]
    ) -> StrokeSamples:
        return learner.samples(*tile, labelling.rasterize_labels(labels, grid, tile_box(*tile)))

    def _new_preview(self, model: bytes) -> ModelPreview:
        return ModelPreview(models.model_in(model), self._opened(), self.heights)

    def _new_learner(self, step: int, preview: ModelPreview | None) -> tuple[LiveLearner, Grid]:
        grid = self._source.grid.window(*Box(0, 0, *self._source.size).over(step).window, step)
        prior = partial(_prior, preview, grid) if preview else None
        return LiveLearner(self._source, step, prior), grid


def _bounds(transform: Affine, box: Box) -> tuple[float, ...]:
    return tuple(affine_transform(shapely.box(*box), transform.to_shapely()).bounds)


def _taught_tiles(labels: tuple[Area, ...], shapes: np.ndarray, grid: Grid) -> dict[tuple[int, int], tuple[Area, ...]]:
    """Each with all its labels. A large label gives only a few, and the target and the rest each have their share."""
    sides: tuple[dict[tuple[int, int], None], ...] = {}, {}
    for label, shape in zip(labels[::-1], shapes[::-1], strict=True):
        side = sides[label.kind in ("target", "object")]
        if len(side) < _MOST_TAUGHT_TILES // 2:
            near = labelling.blocks_of(np.array([shape.bounds]), SIDE, grid)
            touched = np.flatnonzero(
                shapely.intersects(shape, shapely.box(*np.transpose([tile_box(*each) for each in near])))
            )
            side |= dict.fromkeys(near[k] for k in np.random.default_rng(0).permutation(touched)[:_TILES_OF_A_LABEL])
    tree = shapely.STRtree(shapes)
    return {
        tile: tuple(labels[k] for k in np.sort(tree.query(shapely.box(*tile_box(*tile)))))
        for tile in sides[0] | sides[1]
    }


def _prior(preview: ModelPreview, grid: Grid, box: Box) -> np.ndarray:
    return np.asarray(np.nan_to_num(preview.fields(grid, box)[0], nan=0.5))
