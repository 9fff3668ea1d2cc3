"""A classifier that is fitted in a moment to a few strokes, on features that are kept between strokes."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import cv2
import numpy as np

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
_DEFERENCE = 2  # unpainted ground, where a model stands, against each of the two paints

Prior = Callable[[Box], np.ndarray]  # a model's probability in a box of steps


class StrokeSamples(NamedTuple):
    """The (N, features) rows of the pixels of each kind in one tile."""

    background: np.ndarray
    target: np.ndarray
    unpainted: np.ndarray


class StrokeFit(NamedTuple):
    """What the strokes have taught."""

    network: Network
    ready_made: int | None  # the channel of a ready-made result that agrees with them, and is averaged in


class LiveLearner:
    """With a `prior`, it learns corrections: that model stands, except on ground that is like the painted."""

    def __init__(self, source: Source, step: int, prior: Prior | None = None) -> None:
        self.step, self._source, self._prior, self._tones = step, source, prior, source.tones(TONE_SHARES)
        # A model brings the network's knowledge along. Given its features too, a correction would stay where painted.
        self._uses_network = not prior and suits_network(source.metres_per_pixel)
        self.extent = Box(0, 0, *source.size).coarsened(step)
        self._tiles = Tiles(self._features, SIDE, MOST_TILES + 6)

    def samples(self, col: int, row: int, labels: np.ndarray) -> StrokeSamples:
        """Draw the samples of a tile. `labels` is (SIDE, SIDE): 0, above 0 for the target, or negative for none."""
        tile, random = self._tiles.tile(col, row), np.random.default_rng([col, row])
        rows, data = tile[..., :-1].reshape(SIDE**2, -1), tile[..., -1].ravel() > 0
        unpainted = labels.ravel() < 0 if self._prior else np.zeros(labels.size, bool)
        kinds = labels.ravel() == 0, labels.ravel() > 0, unpainted
        return StrokeSamples(*(rows[random.permutation(np.flatnonzero(kind & data))[:_PER_TILE]] for kind in kinds))

    def fit(self, samples: Mapping[tuple[int, int], StrokeSamples]) -> StrokeFit | None:
        """Fit a network, or return None if there is nothing to tell apart.

        The two paints weigh the same, since strokes do not say how common each is.
        """
        pools = [np.concatenate(parts) for parts in zip(*samples.values(), strict=True)]
        shares = np.array([share if len(pool) else 0 for share, pool in zip((1, 1, _DEFERENCE), pools, strict=False)])
        if np.count_nonzero(shares) < 2:
            return None
        random, counts = np.random.default_rng(0), (_ROWS * shares / shares.sum()).astype(int)
        rows = np.concatenate([random.choice(pool, count) for pool, count in zip(pools, counts, strict=True) if count])
        answers, order = np.repeat([[0, 1], [1, 0], [0, 0]], counts, axis=0) > 0, random.permutation(len(rows))
        network = fitted(rows[order], answers[order], np.ones(len(rows)), _HIDDEN, 0, penalty=_PENALTY, batch=64)
        if not self._uses_network:
            return StrokeFit(network, None)
        background, target = (pool[:, : len(AVERAGING)].T for pool in pools[:2])
        return StrokeFit(network, agreeing(target, background))

    def probability(self, fit: StrokeFit, box: Box) -> np.ndarray:
        """Return the probability of the target in a box of steps. It is NaN where there is no data."""
        result = np.empty(box.shape, np.float32)
        for col, row in tiles_in(box):
            tile, place = self._tiles.tile(col, row), tile_box(col, row)
            part = tile[(place & box).within(place)]
            found, other = fit.network(np.moveaxis(part[..., :-1], -1, 0))
            if self._prior:
                found = np.clip(part[..., -2] + found - other, 0, 1)
            elif fit.ready_made is not None:
                found = filters.mixture(found, part[..., fit.ready_made], LESSER_SAY)
            result[(place & box).within(box)] = np.where(part[..., -1] > 0, found, np.nan)
        data, sigma = ~np.isnan(result), _SMOOTHING / 2 if self._prior else _SMOOTHING
        smooth = filters.blurred(np.nan_to_num(result), sigma) / (
            filters.blurred(data.astype(np.float32), sigma) + 1e-6
        )
        return np.where(data, smooth, np.nan)

    def _features(self, col: int, row: int) -> np.ndarray:
        """(SIDE, SIDE, channels): any ready-made results, the features, any prior, and whether there is data."""
        step, core = self.step, tile_box(col, row) & self.extent
        box = surroundings(
            Box(*(side * step for side in core)), colour_and_texture.margin * step, self._source.size, step
        )
        if (scene := read_scene(self._source, box, self._tones, self._tones, step)) is None:
            blank = np.zeros((len(self._tones), *box.shape), np.uint8)
            flat = None if self._source.heights(0, 0, 1, 1) is None else blank[0].astype(np.float32)
            scene = Scene(blank, blank[0] > 0, self._tones, self._tones, step, flat, self._source.metres_per_pixel)
        place, data = (
            core.within(box.coarsened(step)),
            cv2.resize(scene.valid.view(np.uint8), box.coarsened(step).shape[::-1], interpolation=0),
        )
        channels = [
            *(channel[place] for channel in self._channels(scene)),
            *([self._prior(core)] if self._prior else []),
            data[place],
        ]
        return np.ascontiguousarray(np.moveaxis(padded(np.array(channels, np.float32), (SIDE, SIDE)), 0, -1))

    def _channels(self, scene: Scene) -> list[np.ndarray]:
        plain = colour_and_texture.function(Token.of(scene))
        if not self._uses_network:
            return list(plain)
        features = cover_network.function(Token("features", plain, scene.step, scene))
        return [*ready_made_results(scene), *features]


def tile_box(col: int, row: int) -> Box:
    """Return the box of a tile, in steps."""
    return Box(col * SIDE, row * SIDE, (col + 1) * SIDE, (row + 1) * SIDE)


def tiles_in(box: Box) -> list[tuple[int, int]]:
    """List the column and row of each tile that a box of steps touches."""
    left, top, right, bottom = box.coarsened(SIDE)
    return [(col, row) for row in range(top, bottom) for col in range(left, right)]
