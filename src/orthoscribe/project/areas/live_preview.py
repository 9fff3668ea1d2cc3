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
from orthoscribe.geo.raster.mosaics.mosaic import Mosaic
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.geo.raster.views.signature import RasterSample, Signature
from orthoscribe.jobs.segment.preview import ModelPreview
from orthoscribe.labels import Labels
from orthoscribe.legend import Legend, MapClass
from orthoscribe.project.areas import classes, labelling, models, teaching_labels
from orthoscribe.project.areas.model_view import ModelView
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Area
from orthoscribe.segment import filters
from orthoscribe.segment.live import MOST_TILES, SIDE, LiveLearner, StrokeFit, StrokeSamples, doubt, tile_box, tiles_in
from orthoscribe.segment.score_maps import winners
from orthoscribe.segment.teaching.examples.measuring import step_for_strokes
from orthoscribe.windows import Box, relative_to, warp

Source = Literal["strokes", "model", "corrected model"]
_MOST_TAUGHT_TILES = 160
_TILES_OF_A_LABEL = 6
_CANDIDATE_TILES = 5  # of the labelled tiles, and as many others, in which the next place is looked for
_PLACE_SPACING = 30  # in the learner's steps
_FILLED_TILES = 8
_CONTRADICTION = 0.3  # the lead over a model's class, in probability, at which corrections contradict it


class Overlay(NamedTuple):
    """The prediction for a view. `mask` and `probability` are (classes, height, width), with NaN for nodata."""

    source: Source
    bounds: np.ndarray  # (2, 2) in the image's pixels
    mask: np.ndarray  # as `winners` takes it
    probability: np.ndarray
    background: bool  # whether some ground may be of no class

    def doubt(self) -> np.ndarray:
        """Return how unsure it is, as (height, width) from 0 to 1."""
        return doubt(self.probability)


class _Classifier(NamedTuple):
    source: Source
    learner: LiveLearner
    grid: Grid  # of its steps
    fit: StrokeFit | None  # None if the model is shown without corrections
    model: ModelView | None
    tiles: list[tuple[int, int]]  # that hold labels

    @property
    def background(self) -> bool:
        return bool((self.fit and 0 in self.fit.numbers) or (self.model and self.model.background))

    def probability(self, box: Box) -> np.ndarray:
        if self.fit:
            return self.learner.probability(self.fit, box)
        assert self.model
        return self.model.fields(self.grid, box)[1]


class LivePreview:
    """Quick predictions from the labels and any model. Use it from one thread at a time.

    It holds only caches: each call is told the state.
    """

    def __init__(self, open_image: Callable[[], Raster | Mosaic], grid: Grid, heights: Heights | None = None) -> None:
        self.heights = heights
        self._open_image = open_image
        self._grid = grid
        self._images: list[Raster | Mosaic] = []
        self.preview = lru_cache(2)(self._new_preview)
        self._learner = lru_cache(1)(self._new_learner)
        self._samples = lru_cache(2 * _MOST_TAUGHT_TILES)(self._new_samples)
        self._classifier = lru_cache(2)(self._new_classifier)

    def overlay(
        self, state: State, view: Box, resolution: float
    ) -> Overlay | Literal["untaught", "too wide", "outside"]:
        """Return the prediction for a box of the image's pixels, or the reason why there is none.

        `resolution` is the image's pixels to one of the screen's. The result is no finer than that.
        """
        view &= Box(0, 0, self._grid.width, self._grid.height)
        if (classifier := self._classifier_for(state)) is None:
            return "untaught"
        if not view.area:
            return "outside"
        preview = classifier.model.preview if classifier.model else None
        if preview and len(preview.cells_for(self._grid, view)) > preview.most_cells:
            return "too wide"
        if classifier.fit and len(tiles_in(self._steps_over(classifier, view))) > MOST_TILES:
            return "too wide"
        grain = preview.grain if preview else self._source.scale.min() * classifier.learner.step
        step = max(int(max(grain / 2, resolution)), 1)
        box = view.coarsened(step)
        grid = self._grid.window(0, 0, self._grid.width, self._grid.height, step)
        if classifier.model and not classifier.fit:
            mask, probability = classifier.model.fields(grid, box)
        else:
            mask = probability = self._probability(classifier, box, step)
        if self._source.height_map and (least := models.least_height(state)):
            above = self._source.height_map.read(grid, *box.window) - least
            mask = np.minimum(mask, np.clip(0.5 + above, 0, 1))
            probability = probability * (above > 0)
        return Overlay(classifier.source, np.reshape(box, (2, 2)) * step, mask, probability, classifier.background)

    def next_place(self, state: State, visited: np.ndarray) -> np.ndarray:
        """Return the pixel (x, y) that is most worth labelling, away from the (N, 2) pixels visited.

        It is the most uncertain unlabelled ground in a few labelled tiles and a few random ones. With nothing taught
        yet, this raises `LabelError`.
        """
        if (classifier := self._classifier_for(state)) is None:
            raise LabelError("Paint at least two kinds of ground first, such as the target and the background.")
        to_image = self._to_image(classifier)
        places = []
        for tile in {
            *classifier.tiles[:_CANDIDATE_TILES],
            *self._random_tiles(classifier, _CANDIDATE_TILES, len(visited)),
        }:
            box = tile_box(*tile) & classifier.learner.extent
            labelled = labelling.rasterize_labels(
                labelling.in_box(classes.all_labels(state), classifier.grid, box).values(),
                classifier.grid,
                box,
                classes.legend_of(state),
            )
            uncertainty = filters.blurred(doubt(classifier.probability(box)) * (labelled < 0), 2.9)
            steps = np.moveaxis(np.indices(box.shape)[::-1], 0, -1) + box[:2] + 0.5
            for place in visited:
                distance = np.linalg.norm(steps - ~to_image @ tuple(place), axis=2)
                uncertainty = uncertainty * np.minimum(distance / _PLACE_SPACING, 1) ** 4
            places.append((float(uncertainty.max()), to_image @ tuple(steps.reshape(-1, 2)[uncertainty.argmax()])))
        _, best = max(places)
        return np.array(best)

    def write_labels(self, state: State, path: Path, cancelled: Callable[[], bool] = lambda: False) -> None:
        """Write the mask that `teach` is given. Raise `LabelError` if the labels are too few to teach from.

        A loaded model's labels are lost, so its own results stand in for them, around the corrections and in a few
        other places, except where the corrections contradict them.
        """
        legend = teaching_labels.taught_legend(state)
        if not (loaded := models.loaded_model(state)):
            teaching_labels.write_labels(path, classes.all_labels(state), legend, self._grid, np.empty((0, 4)), None)
            return
        classifier = self._classifier_for(state)
        assert classifier
        ours = classes.legend_of(state)
        model = ModelView.of(self.preview(state.files[models.LOADED]), loaded.legend, ours)
        taught_numbers = np.array([0, *(legend.values.index(v) + 1 if v in legend.values else 0 for v in ours.values)])

        def fill(box: Box) -> Labels:
            if cancelled():
                raise UsageError("It was cancelled.")
            mask, _ = model.fields(self._grid, box)
            numbers = winners(np.nan_to_num(mask), background=model.background)
            corrected = self._probability(classifier, box)
            corrected = np.stack([1 - corrected.sum(axis=0), *corrected])  # by number
            # The model cannot speak for a class that it does not know, so there the overlay does.
            is_new = np.isin(best := corrected.argmax(axis=0), model.new_numbers)
            numbers = np.where(is_new, best, numbers)
            lead = corrected.max(axis=0) - np.take_along_axis(corrected, numbers[None], axis=0)[0]
            objects = model.preview.objects(self._grid, box) * ((numbers > 0) & ~is_new)
            return Labels(taught_numbers[numbers].astype(np.uint8), objects, lead <= _CONTRADICTION)

        tiles = [
            *classifier.tiles[:_FILLED_TILES],
            *classifier.tiles[-_FILLED_TILES:],
            *self._random_tiles(classifier, _FILLED_TILES, 0),
        ]
        fill_bounds = np.array([_bounds(self._to_image(classifier), tile_box(*tile)) for tile in tiles]) - [0, 0, 1, 1]
        side = min(SIDE * classifier.learner.step, teaching_labels.BLOCK)
        teaching_labels.write_labels(path, classes.all_labels(state), legend, self._grid, fill_bounds, fill, side)

    def close(self) -> None:
        """Close the copies of the image that were opened."""
        while self._images:
            self._images.pop().close()

    @cached_property
    def _source(self) -> ModelInput:
        image = self._open_another_image()
        signature = Signature.of([RasterSample.of(raster) for raster in image.rasters], heights=bool(self.heights))
        return ModelInput(image, signature, heights=self.heights)

    def _to_image(self, classifier: _Classifier) -> Affine:
        """From the learner's steps, which lie north-up, to the image's own pixels."""
        return self._source.to_image @ Affine.scale(classifier.learner.step)

    def _steps_over(self, classifier: _Classifier, pixels: Box) -> Box:
        return Box(*map(int, _bounds(~self._to_image(classifier), pixels))).grown(4) & classifier.learner.extent

    def _probability(self, classifier: _Classifier, box: Box, step: int = 1) -> np.ndarray:
        """In a box of pixels that are `step` times as large as the image's."""
        steps = self._steps_over(classifier, Box(*(side * step for side in box)))
        to_steps = ~self._to_image(classifier) @ Affine.scale(step) @ Affine.translation(box.left, box.top)
        matrix = relative_to(np.reshape(to_steps[:6], (2, 3)), steps[:2])
        return np.stack([warp(each, matrix, box.shape[::-1]) for each in classifier.probability(steps)])

    def _open_another_image(self) -> Raster | Mosaic:
        for earlier in self._images[1:]:  # those of earlier models, whose tiles would pile up
            earlier.close()
        self._images.append(self._open_image())
        return self._images[-1]

    def _random_tiles(self, classifier: _Classifier, count: int, seed: int) -> list[tuple[int, int]]:
        _, _, columns, rows = classifier.learner.extent.coarsened(SIDE)
        drawn = np.random.default_rng(seed).choice(columns * rows, min(count, columns * rows), replace=False)
        return [(number % columns, number // columns) for number in drawn.tolist()]

    def _classifier_for(self, state: State) -> _Classifier | None:
        legend, model = classes.legend_of(state), None
        if theirs := models.model_legend(state):
            model = ModelView.of(self.preview(state.files[models.MODEL]), theirs, legend)
        corrected = not models.has_learned_labels(state)
        # Without its names and colours, so that changing those fits nothing anew.
        nameless = tuple(MapClass(value, str(value), "#000000", things=False) for value in legend.values)
        return self._classifier(classes.labels_in_use(state), Legend(nameless, legend.background), model, corrected)

    def _new_classifier(
        self, labels: tuple[Area, ...], legend: Legend, model: ModelView | None, corrected: bool
    ) -> _Classifier | None:
        shapes = labelling.in_pixels(labels, self._source.grid)
        kinds = np.array([label.kind for label in labels], str)
        # An object must be seen in more detail than a stroke of its size.
        thickness = shapely.area(shapes) / shapely.length(shapes) / np.where(kinds == "object", 2, 1)
        thickness = thickness[kinds != "plot"]
        if not len(thickness) and not model:
            return None
        width = 2 * model.preview.grain if model else np.median(thickness)
        learner, grid = self._learner(step_for_strokes(width), model)
        tiles = _training_tiles(labels, shapely.transform(shapes, lambda points: points / learner.step), grid)
        fit = None
        if corrected:
            samples = [self._samples(learner, grid, tile, tiles[tile], legend) for tile in sorted(tiles)]
            fit = learner.fit(samples, len(legend.classes), model.new_numbers if model else ())
        if not model:
            return _Classifier("strokes", learner, grid, fit, None, list(tiles)) if fit else None
        return _Classifier("corrected model" if fit else "model", learner, grid, fit, model, list(tiles))

    def _new_samples(
        self, learner: LiveLearner, grid: Grid, tile: tuple[int, int], labels: tuple[Area, ...], legend: Legend
    ) -> StrokeSamples:
        return learner.samples(*tile, labelling.rasterize_labels(labels, grid, tile_box(*tile), legend))

    def _new_preview(self, model: bytes) -> ModelPreview:
        return ModelPreview(models.model_in(model), self._open_another_image(), self.heights)

    def _new_learner(self, step: int, model: ModelView | None) -> tuple[LiveLearner, Grid]:
        grid = self._source.grid.window(*Box(0, 0, *self._source.size).coarsened(step).window, step)
        prior = partial(_prior, model, grid) if model else None
        return LiveLearner(self._source, step, prior), grid


def _bounds(transform: Affine, box: Box) -> tuple[float, ...]:
    return tuple(affine_transform(shapely.box(*box), transform.to_shapely()).bounds)


def _training_tiles(
    labels: tuple[Area, ...], shapes: np.ndarray, grid: Grid
) -> dict[tuple[int, int], tuple[Area, ...]]:
    """Return the tiles to learn from, each with all its labels. The newest labels come first.

    A large label gives only a few tiles, and each paint has an equal part of the budget.
    """
    # Dictionaries, as sets that keep their order.
    by_class: dict[int | None, dict[tuple[int, int], None]] = {classes.class_of(label): {} for label in labels[::-1]}
    for label, shape in zip(labels[::-1], shapes[::-1], strict=True):
        chosen = by_class[classes.class_of(label)]
        if len(chosen) < _MOST_TAUGHT_TILES // max(len(by_class), 2):
            near = labelling.blocks_touched(np.array([shape.bounds]), SIDE, grid)
            boxes = shapely.box(*np.transpose([tile_box(*tile) for tile in near]))
            touched = np.random.default_rng(0).permutation(np.flatnonzero(shapely.intersects(shape, boxes)))
            chosen |= dict.fromkeys(near[index] for index in touched[:_TILES_OF_A_LABEL])
    tree = shapely.STRtree(shapes)
    return {
        tile: tuple(labels[k] for k in np.sort(tree.query(shapely.box(*tile_box(*tile)))))
        for chosen in by_class.values()
        for tile in chosen
    }


def _prior(model: ModelView, grid: Grid, box: Box) -> np.ndarray:
    return np.asarray(np.nan_to_num(model.fields(grid, box)[0], nan=1 / (len(model.planes) + 1)))
