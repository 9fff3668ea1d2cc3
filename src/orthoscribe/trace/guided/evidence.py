"""Where roads are likely, by the prior and the learner together. Computed lazily, in cached tiles."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from orthoscribe import right_of_way
from orthoscribe.compiling import inlined, kernel
from orthoscribe.online import KernelClassifier
from orthoscribe.pretrained.roads import RoadNetwork, road_maps
from orthoscribe.trace.feature_maps import Imagery
from orthoscribe.trace.guided.prior import DIRECTIONS, PriorMaps, PriorView, look_closely
from orthoscribe.trace.guided.profiles import PROFILE, cell_profiles
from orthoscribe.windows import Box, Tiles, window_from_tiles

_PRIOR_TILE, _PROFILE_TILE = 128, 64
_SURROUNDINGS = 13  # cells across the square against which a ridge stands out
_NEAREST_FIRST = sorted(product(range(-5, 6), repeat=2), key=lambda step: math.hypot(*step))[:89]  # tiles to prefetch
_PREFETCHER = ThreadPoolExecutor(1, "orthoscribe-prefetch")
_LIKELY, _SURE = 0.3, 0.5  # of the prior's evidence


@dataclass(frozen=True, eq=False)
class Belief:
    """How to read the image, as the user's lines have shown so far."""

    view: PriorView
    learner: KernelClassifier | None = None
    share: float = 0.0  # of the learner in the evidence; the rest is the prior's


class EvidenceWindow(NamedTuple):
    """A rectangle of evidence, and the x and y of its top-left cell."""

    values: np.ndarray  # (rows, cols, channels)
    corner: np.ndarray

    def at(self, points: np.ndarray, headings: np.ndarray | None = None) -> np.ndarray:
        """Return the evidence at (..., 2) cells, for any centreline or for these headings. It is 0 outside."""
        angles = np.full(points.shape[:-1], np.nan if headings is None else headings)
        found = np.empty(angles.shape)
        _sample(
            self.values, np.ascontiguousarray(points - self.corner, float).reshape(-1, 2), angles.ravel(), found.ravel()
        )
        return found


class Evidence:
    """The evidence for roads on one image. Without the `prior`, only the learner gives any."""

    def __init__(self, imagery: Imagery, *, prior: bool = True, network: RoadNetwork = road_maps) -> None:
        self.imagery, self.network, self._has_prior = imagery, network, prior
        self._prior = Tiles(self._prior_tile, _PRIOR_TILE, 160)
        self._profiles = Tiles(self._profile_tile, _PROFILE_TILE, 160)
        self._mixed = Tiles(self._mixed_tile, _PROFILE_TILE, 256)
        self._wanted: tuple[Belief, int, int, bool] | None = None

    def around(self, belief: Belief, points: np.ndarray, margin: float, *, lift: float = 0.0) -> EvidenceWindow:
        """Return a window that covers (N, 2) points and `margin` cells on every side of them.

        With a `lift`, a faint ridge is raised to that many times the root of its height above its surroundings. So an
        alley that the prior barely sees can be followed, while an even haze, as over a forest, stays as it is.
        """
        corner = np.floor(points.min(axis=0) - margin).astype(int)
        size = np.ceil(points.max(axis=0) + margin).astype(int) + 2 - corner
        if belief.share:
            values = self._mixed.window(corner, size, belief)
        else:
            tile = partial(self._likelihoods, belief.view)
            values = window_from_tiles(tile, _PRIOR_TILE, *corner.tolist(), *size.tolist())
        # What the learner leads is as sure as it deserves to be already.
        if lift := lift * (1 - belief.share):
            _lift(values, cv2.blur(np.ascontiguousarray(values[..., 0]), (_SURROUNDINGS, _SURROUNDINGS)), lift)
        return EvidenceWindow(values, corner)

    def profiles(self, view: PriorView, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (N, PROFILE) profiles of the cells at (N, 2) points, and which of them lie on data."""
        tiles, cells = np.divmod(np.rint(points).astype(int), _PROFILE_TILE)
        found = np.empty((len(points), PROFILE + 2))
        for col, row in set(map(tuple, tiles.tolist())):
            inside = (tiles[:, 0] == col) & (tiles[:, 1] == row)
            found[inside] = self._profiles.tile(view, col, row)[cells[inside, 1], cells[inside, 0]]
        return found[:, :PROFILE], found[:, -1] > 0

    def prefetch(self, belief: Belief, point: np.ndarray, *, for_learner: bool) -> None:
        """Make the tiles around a point in the background, nearest first. A later call takes over."""
        col, row = (point // _PRIOR_TILE).astype(int).tolist()
        if self._wanted != (belief, col, row, for_learner):
            self._wanted = belief, col, row, for_learner
            _PREFETCHER.submit(self._fetch, self._wanted)

    def close(self) -> None:
        """Stop prefetching, wait until the image is no longer being read, and free the tiles."""
        self._wanted = None
        _PREFETCHER.submit(lambda: None).result()  # its one thread gets to this after all earlier work
        for tiles in (self._prior, self._profiles, self._mixed):
            tiles.clear()

    def _fetch(self, wanted: tuple[Belief, int, int, bool]) -> None:
        belief, col, row, for_learner = wanted
        cols, rows = self.imagery.size / (belief.view.cell * _PRIOR_TILE)
        places = [(col + x, row + y) for x, y in _NEAREST_FIRST if 0 <= col + x < cols and 0 <= row + y < rows]
        jobs: list[tuple[Any, ...]] = [(self._prior, belief.view, *place) for place in places]
        # Then what the learner will need, which is cheaper to make late, and so only nearby.
        tiles, key = (self._mixed, belief) if belief.share else (self._profiles, belief.view)
        nearby = [(tiles, key, 2 * x + right, 2 * y + down) for x, y in places[:9] for right, down in np.ndindex(2, 2)]
        nearby = nearby if for_learner else []
        in_order = [*jobs[:9], *nearby, *jobs[9:]] if belief.share else [*jobs, *nearby]
        for tiles, *key_and_place in in_order:
            if self._wanted is not wanted:
                return
            tiles.tile(*key_and_place)
            right_of_way.give()

    def _prior_tile(self, view: PriorView, col: int, row: int) -> PriorMaps:
        cells = Box(*(_PRIOR_TILE * side for side in (col, row, col + 1, row + 1)))
        maps = look_closely(self.imagery, view, cells, self.network)
        return maps if self._has_prior else PriorMaps(*map(np.zeros_like, maps))

    def _likelihoods(self, view: PriorView, col: int, row: int) -> np.ndarray:
        return self._prior.tile(view, col, row).likelihoods

    def _prior_under(self, view: PriorView, col: int, row: int) -> PriorMaps:
        """Return the quarter of a tile of the prior that lies under a tile of profiles."""
        whole = self._prior.tile(view, col // 2, row // 2)
        quarters = (np.hsplit(np.vsplit(values, 2)[row % 2], 2)[col % 2] for values in whole)
        return PriorMaps(*map(np.ascontiguousarray, quarters))

    def _profile_tile(self, view: PriorView, col: int, row: int) -> np.ndarray:
        return cell_profiles(
            self.imagery, view, col * _PROFILE_TILE, row * _PROFILE_TILE, self._prior_under(view, col, row)
        )

    def _mixed_tile(self, belief: Belief, col: int, row: int) -> np.ndarray:
        assert belief.learner is not None
        tile = self._profiles.tile(belief.view, col, row)
        profiles, orientations, on_data = tile[..., :PROFILE], tile[..., -2], tile[..., -1]
        learnt = np.zeros(tile.shape[:2], np.float32)
        learnt[on_data > 0] = learnt_evidence(belief.learner, profiles[on_data > 0])
        prior = self._prior_under(belief.view, col, row).likelihoods
        # A road that the prior is sure of stays, since the learner may have seen only roads of another kind.
        kept = np.clip((prior[..., 0] - _LIKELY) / (_SURE - _LIKELY), 1 - belief.share, 1)
        mixed: np.ndarray = prior * kept[..., None]
        _add_along(mixed, (1 - kept) * cv2.GaussianBlur(learnt, (3, 3), 0.6), orientations.copy())
        return mixed


def learnt_evidence(learner: KernelClassifier, profiles: np.ndarray) -> np.ndarray:
    """Return the learner's (N,) evidence for (N, PROFILE) profiles, on the prior's scale from 0 to 0.85."""
    # These are the learner's own scores, but by matrix products in float32, since every click rescores whole tiles.
    vectors = learner.support_vectors.reshape(-1, PROFILE).astype(np.float32)
    profiles, gamma = profiles.astype(np.float32, copy=False), np.float32(learner.gamma)
    exponents = profiles @ (2 * gamma * vectors.T)
    exponents -= gamma * np.einsum("ij,ij->i", vectors, vectors)
    exponents -= gamma * np.einsum("ij,ij->i", profiles, profiles)[:, None]
    scores = np.einsum("ij,j->i", np.exp(exponents, out=exponents), learner.coefficients.astype(np.float32))
    return np.asarray(0.85 / (1 + np.exp(-5.5 * (scores - 0.48))), np.float32)


@kernel(fastmath=True)
def _lift(values: np.ndarray, surroundings: np.ndarray, lift: float) -> None:
    for row in range(values.shape[0]):
        for col in range(values.shape[1]):
            plain = values[row, col, 0]
            lifted = lift * np.sqrt(max(plain - surroundings[row, col], 0))
            if lifted > plain:
                for channel in range(values.shape[2]):
                    values[row, col, channel] = min(values[row, col, channel] * lifted / (plain + 1e-4), 1)


@kernel(fastmath=True)
def _add_along(values: np.ndarray, added: np.ndarray, orientations: np.ndarray) -> None:
    """Add (rows, cols) evidence to the values, most of all in the directions near its orientations."""
    for row in range(values.shape[0]):
        for col in range(values.shape[1]):
            values[row, col, 0] += added[row, col]
            for k in range(DIRECTIONS):
                apart = (orientations[row, col] / np.pi * DIRECTIONS - k + DIRECTIONS / 2) % DIRECTIONS - DIRECTIONS / 2
                values[row, col, 1 + k] += added[row, col] * max(1 - apart * apart / 4, 0.1)


@inlined
def bilinear(values: np.ndarray, x: float, y: float, channel: int) -> float:
    """Interpolate one channel. The place must have a cell to its right and one below it, which is not checked."""
    col, row = int(x), int(y)
    upper = values[row, col, channel] + (x - col) * (values[row, col + 1, channel] - values[row, col, channel])
    lower = values[row + 1, col, channel] + (x - col) * (
        values[row + 1, col + 1, channel] - values[row + 1, col, channel]
    )
    return float(upper + (y - row) * (lower - upper))


@inlined
def evidence_at(values: np.ndarray, x: float, y: float, heading: float) -> float:
    """Interpolate the evidence for a heading or, if that is NaN, for any. It is 0 outside the window."""
    if not (0 <= x < values.shape[1] - 1 and 0 <= y < values.shape[0] - 1):
        return 0.0
    if math.isnan(heading):
        return bilinear(values, x, y, 0)
    turn = heading / np.pi * DIRECTIONS + 64 * DIRECTIONS
    before, after = (
        bilinear(values, x, y, 1 + int(turn) % DIRECTIONS),
        bilinear(values, x, y, 1 + int(turn + 1) % DIRECTIONS),
    )
    return before + (turn - int(turn)) * (after - before)


@kernel()
def _sample(values: np.ndarray, points: np.ndarray, headings: np.ndarray, found: np.ndarray) -> None:
    for n in range(len(points)):
        found[n] = evidence_at(values, points[n, 0], points[n, 1], headings[n])
