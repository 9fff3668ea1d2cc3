"""Judging which ground a user has labelled, from outlines that come with no plots."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.geo.raster.views.model_input import ModelInput
from orthoscribe.jobs.labels.labels import ImageLabels
from orthoscribe.jobs.teach.labelling.appearance import FOLDS, held_out_scores, pixel_features

# These three are in objects' widths.
_PLOT_LINK = 2.0  # half the gap that parts two plots
_PLOT_REACH = 2.5  # how far beyond a plot the ground counts as looked at
_PLOT_RIM = 0.15  # the rim that belongs to a plot
_MANY_TILES = 3
# The share of an image that must be within reach of its plots, before all of it can count as labelled.
_WHOLE_ALONE = 0.6
_WHOLE_AMONG_MANY = 0.25
# The share of an image's target that may seem to be left out; and the same where most images show plots.
_MOST_MISSED = 0.1
_MOST_MISSED_AMONG_PLOTS = 0.02
_WINDOW = 1024  # pixels a side
_MOST_WINDOWS = 12
_PIXELS = 60_000  # sampled from all the images
_PIXELS_OF_AN_IMAGE = 500  # the least from one
_WIDTH_SEEN = 24  # pixels to which objects are shrunk, for speed


class _Sample(NamedTuple):
    """Random pixels of an image."""

    features: np.ndarray  # (N, features)
    outlined: np.ndarray
    beyond: np.ndarray  # whether it lies outside the plots
    patches: np.ndarray  # near pixels share a number, so that they can be held out together


def guess_plots(
    images: Sequence[tuple[ModelInput, ImageLabels]], labelled_images: int
) -> list[shapely.Geometry | None]:
    """Return each image's labelled ground in its pixels, or None if that is the whole image.

    Each image has outlines. The ground is the hulls of their clusters, unless they are spread over the image and
    next to nothing beyond the hulls looks like what was outlined.
    """
    least_share = _WHOLE_AMONG_MANY if labelled_images >= _MANY_TILES else _WHOLE_ALONE
    plots: list[shapely.Geometry | None] = []
    samples = {}
    for number, (source, labels) in enumerate(images):
        width = float(np.sqrt(np.median(shapely.area(labels.outlines))))
        hulls = _hulls(np.asarray(labels.outlines), width)
        plots.append(shapely.union_all(shapely.buffer(hulls, _PLOT_RIM * width, quad_segs=2)))
        within_reach = shapely.union_all(shapely.buffer(hulls, _PLOT_REACH * width)) & labels.plots
        if within_reach.area >= least_share * labels.plots.area:
            count = max(_PIXELS // len(images), _PIXELS_OF_AN_IMAGE)
            samples[number] = _sample(source, labels, plots[-1], width, count)
    shares = _missed_shares(list(samples.values()))
    among_plots = 2 * sum(share > _MOST_MISSED for share in shares) >= len(shares)
    for number, missed in zip(samples, shares, strict=True):
        if missed <= (_MOST_MISSED_AMONG_PLOTS if among_plots else _MOST_MISSED):
            plots[number] = None
    return plots


def _hulls(outlines: np.ndarray, width: float) -> list[shapely.Geometry]:
    grown = shapely.buffer(shapely.envelope(outlines), _PLOT_LINK * width, quad_segs=1)
    tree = shapely.STRtree(outlines)
    clusters = shapely.get_parts(shapely.union_all(grown))
    return [shapely.GeometryCollection(list(outlines[tree.query(each, "intersects")])).convex_hull for each in clusters]


def _sample(source: ModelInput, labels: ImageLabels, plots: shapely.Geometry, width: float, count: int) -> _Sample:
    random = np.random.default_rng(0)
    across, down = (np.linspace(0, side, -(-side // _WINDOW) + 1).astype(int).tolist() for side in source.size)
    windows = [
        (left, top, right - left, bottom - top) for top, bottom in pairwise(down) for left, right in pairwise(across)
    ]
    chosen = random.permutation(windows)[:_MOST_WINDOWS].tolist()
    parts = []
    for left, top, *size in chosen:
        bands, valid = source.read(left, top, *size)
        _, objects, known = labels.read(left, top, *size)
        usable = np.flatnonzero(valid & known)
        picked = random.choice(usable, min(len(usable), count // len(chosen)), replace=False)
        rows, cols = np.divmod(picked, valid.shape[1])
        features = pixel_features(bands, max(width / _WIDTH_SEEN, 1))
        x, y = cols + left + 0.5, rows + top + 0.5
        patch_col, patch_row = x // (2 * width), y // (2 * width)
        parts.append(
            _Sample(
                features=features[
                    rows * features.shape[0] // valid.shape[0], cols * features.shape[1] // valid.shape[1]
                ],
                outlined=objects[rows, cols] > 0,
                beyond=~shapely.contains_xy(plots, x, y),
                patches=patch_col + patch_row * source.size[0],
            )
        )
    return _Sample(*map(np.concatenate, zip(*parts, strict=True)))


def _missed_shares(samples: list[_Sample]) -> list[float]:
    """For each image, estimate the share of its target that lies beyond the plots, with no outline.

    A classifier learns the outlined pixels against all others. Target that was left out looks the same, so half of it
    scores above the outlined pixels' median, while true background seldom does.
    """
    if not samples:
        return []
    features, outlined, beyond, patches = map(np.concatenate, zip(*samples, strict=True))
    images = np.repeat(np.arange(len(samples)), [len(sample.features) for sample in samples])
    groups = np.unique(np.column_stack([images, patches]), axis=0, return_inverse=True)[1].ravel()
    if not beyond.any() or min(len(np.unique(groups[side])) for side in (outlined, ~outlined)) < FOLDS:
        return [0.0] * len(samples)
    scores = held_out_scores(features, outlined, groups)
    alike = scores >= np.median(scores[outlined])
    missed = np.bincount(images, alike & beyond, len(samples)) / alike[outlined].mean()
    return list(missed / np.maximum(missed + np.bincount(images, outlined, len(samples)), 1))
