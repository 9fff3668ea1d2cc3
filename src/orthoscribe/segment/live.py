"""A classifier that is fitted in a moment to a few strokes, on features that are kept between strokes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from orthoscribe.segment import filters
from orthoscribe.segment.cells import Source, padded, read_scene, surroundings
from orthoscribe.segment.network import Network
from orthoscribe.segment.operators.features import colour_and_texture
from orthoscribe.segment.operators.pretrained import cover_network, suits_network
from orthoscribe.segment.operators.ready_made.averaging import AVERAGING, LESSER_SAY, agreeing, ready_made_results
from orthoscribe.segment.teaching.fitting import fitted
from orthoscribe.segment.tokens import TONE_SHARES, Scene, Token
from orthoscribe.windows import Box, Tiles

SIDE = 128  # of a tile, in steps
MOST_TILES = 42  # that one view may need
_ROWS, _HIDDEN, _PENALTY, _SMOOTHING = 5000, (32,), 0.25, 1.5
_PER_TILE = 1500  # samples of a class
_DEFERENCE = 2  # unpainted ground, where a model stands, against each paint
_ALIKE = 1.0  # the mean square of the features' differences, in variances, up to which two pixels look alike
_COMPARED = 100  # pixels of each new class
_MOST_ALIKE = 0.8  # of the unpainted ground
_NO_DATA = np.zeros((SIDE, SIDE, 1), np.float32)
UNPAINTED = -1  # among the numbers of classes, where 0 is ground of no class

Prior = Callable[[Box], np.ndarray]  # a model's (classes, rows, cols) scores in a box of steps
StrokeSamples = dict[int, np.ndarray]  # the (N, features) rows of one tile's pixels, by their number


class StrokeFit(NamedTuple):
    """What the strokes have taught."""

    network: Network
    numbers: list[int]  # that its outputs stand for
    classes: int  # how many there are, painted or not
    ready_made: dict[int, int]  # by a class's number, the channel of a ready-made result that is averaged in


class LiveLearner:
    """With a `prior`, it learns corrections: that model stands, except on ground that is like the painted."""

    def __init__(self, source: Source, step: int, prior: Prior | None = None) -> None:
        self.step, self._source, self._prior, self._tones = step, source, prior, source.tones(TONE_SHARES)
        # A model brings the network's knowledge along. Given its features too, a correction would stay where painted.
        self._uses_network = not prior and suits_network(source.metres_per_pixel)
        self.extent = Box(0, 0, *source.size).coarsened(step)
        self._tiles = Tiles(self._features, SIDE, MOST_TILES + 6)

    def samples(self, col: int, row: int, labels: np.ndarray) -> StrokeSamples:
        """Draw the samples of a tile. `labels` is (SIDE, SIDE): a class's number, 0 for no class, or UNPAINTED."""
        tile, random = self._tiles.tile(col, row), np.random.default_rng([col, row])
        rows, data = tile.reshape(SIDE**2, -1)[:, :-1], tile[..., -1] > 0
        return {
            number: rows[random.permutation(np.flatnonzero((labels == number) & data))[:_PER_TILE]]
            for number in np.unique(labels[data]).tolist()
            if number != UNPAINTED or self._prior
        }

    def fit(self, samples: Sequence[StrokeSamples], classes: int, new: Collection[int] = ()) -> StrokeFit | None:
        """Fit a network to the samples of some tiles, or return None if there is nothing to tell apart.

        All paints weigh the same, since strokes do not say how common each is. `new` has the numbers of the classes
        that the prior does not know. It has no say on ground that looks like theirs.
        """
        numbers = sorted({number for tile in samples for number in tile}, reverse=True)
        if len(numbers) < 2:
            return None
        pools = {number: np.concatenate([tile[number] for tile in samples if number in tile]) for number in numbers}
        if UNPAINTED in pools and (new_pools := [pools[number] for number in new if number in pools]):
            pools[UNPAINTED] = _unlike(pools[UNPAINTED], new_pools)
        shares = np.array([_DEFERENCE if number == UNPAINTED else 1 for number in numbers])
        random, counts = np.random.default_rng(0), (_ROWS * shares / shares.sum()).astype(int)
        rows = np.concatenate([random.choice(pool, count) for pool, count in zip(pools.values(), counts, strict=True)])
        answers, order = np.repeat(np.eye(len(numbers), dtype=bool), counts, axis=0), random.permutation(len(rows))
        network = fitted(rows[order], answers[order], np.ones(len(rows)), _HIDDEN, 0, penalty=_PENALTY, batch=64)
        return StrokeFit(network, numbers, classes, _agreeing_results(pools) if self._uses_network else {})

    def probability(self, fit: StrokeFit, box: Box) -> np.ndarray:
        """Return each class's probability in a box of steps, as (classes, rows, cols) with NaN for nodata."""
        result, data = np.zeros((fit.classes, *box.shape), np.float32), np.zeros(box.shape, np.float32)
        for col, row in tiles_in(box):
            tile, place = self._tiles.tile(col, row), tile_box(col, row)
            part, there = np.moveaxis(tile[(place & box).within(place)], -1, 0), (place & box).within(box)
            if part[-1].any():
                result[:, *there], data[there] = _classified(fit, part[:-1]) * part[-1], part[-1]
        sigma = _SMOOTHING / 2 if self._prior else _SMOOTHING
        weight = np.where(data > 0, filters.blurred(data, sigma), np.float32(np.nan))
        return np.stack([filters.blurred(each, sigma) / weight for each in result])

    def _features(self, col: int, row: int) -> np.ndarray:
        """(SIDE, SIDE, channels): any ready-made results, the features, any prior, and whether there is data.

        A tile without data has only the last channel.
        """
        step, core = self.step, tile_box(col, row) & self.extent
        box = surroundings(
            Box(*(side * step for side in core)), colour_and_texture.margin * step, self._source.size, step
        )
        if (scene := read_scene(self._source, box, self._tones, self._tones, step)) is None:
            return _NO_DATA
        place = core.within(box.coarsened(step))
        data = scene.valid[::step, ::step][place]
        if not data.any():
            return _NO_DATA
        channels = [
            *(channel[place] for channel in self._channels(scene)),
            *(self._prior(core) if self._prior else []),
            data,
        ]
        return np.ascontiguousarray(np.moveaxis(padded(np.array(channels, np.float32), (SIDE, SIDE)), 0, -1))

    def _channels(self, scene: Scene) -> list[np.ndarray]:
        plain = colour_and_texture.function(Token.of(scene))
        if not self._uses_network:
            return list(plain)
        features = cover_network.function(Token("features", plain, scene.step, scene))
        return [*ready_made_results(scene), *features]


def _unlike(rows: np.ndarray, pools: Sequence[np.ndarray]) -> np.ndarray:
    """Return a sample of the (N, features) rows, without those that look like a row of any of the pools."""
    random = np.random.default_rng(0)
    rows = random.choice(rows, _ROWS)
    examples = np.concatenate([random.choice(pool, _COMPARED) for pool in pools])
    spread = rows.std(axis=0) + 1e-4
    distances = cdist(rows / spread, examples / spread, "sqeuclidean").min(axis=1) / rows.shape[1]
    return np.asarray(rows[distances >= min(_ALIKE, np.quantile(distances, _MOST_ALIKE))])


def _agreeing_results(pools: Mapping[int, np.ndarray]) -> dict[int, int]:
    """Find the classes that a ready-made result tells from each of the other paints, and that result's channel."""
    results = {number: pool[:, : len(AVERAGING)].T for number, pool in pools.items()}
    found = {}
    for number in results.keys() - {0}:
        channel, *others = {agreeing(results[number], other) for each, other in results.items() if each != number}
        if channel is not None and not others:
            found[number] = channel
    return found


def _classified(fit: StrokeFit, features: np.ndarray) -> np.ndarray:
    """From (channels, rows, cols) to (classes, rows, cols). The prior has the share that is like unpainted ground."""
    outputs = fit.network(features) + np.float32(1e-6)
    scores = np.zeros((fit.classes, *features.shape[1:]), np.float32)
    for number, share in zip(fit.numbers, outputs / outputs.sum(axis=0), strict=True):
        if number == UNPAINTED:
            scores += share * features[-fit.classes :]
        elif number:
            scores[number - 1] += share
    for number, channel in sorted(fit.ready_made.items()):
        own = scores[number - 1]
        mixed = filters.mixture(own, features[channel], LESSER_SAY)
        scores *= (1 - mixed) / np.maximum(1 - own, 1e-6)  # the others share what is left, as they did
        scores[number - 1] = mixed
    return scores


def doubt(probability: np.ndarray) -> np.ndarray:
    """Turn (classes, rows, cols) probabilities into (rows, cols) from 0 to 1: 1 where the best two are as likely.

    Ground of no class counts as one more class. Nodata gives 0.
    """
    *_, second, best = np.sort([1 - probability.sum(axis=0), *probability], axis=0)
    return np.asarray(np.nan_to_num(1 - (best - second) ** 2))


def tile_box(col: int, row: int) -> Box:
    """Return the box of a tile, in steps."""
    return Box(col * SIDE, row * SIDE, (col + 1) * SIDE, (row + 1) * SIDE)


def tiles_in(box: Box) -> list[tuple[int, int]]:
    """List the column and row of each tile that a box of steps touches."""
    left, top, right, bottom = box.coarsened(SIDE)
    return [(col, row) for row in range(top, bottom) for col in range(left, right)]
