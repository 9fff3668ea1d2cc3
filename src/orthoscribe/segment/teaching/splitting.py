"""Fitting the `Splitter` to the labels, on held-out results."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from orthoscribe.scores.agreement import Agreement
from orthoscribe.scores.objects import SMALLEST_OBJECT, match_objects, overlaps
from orthoscribe.segment.network import Network
from orthoscribe.segment.objects.regions import Fragments, object_measures
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.score_maps import ClassMaps, ScoreMaps
from orthoscribe.segment.teaching.calibration import tempered_bias
from orthoscribe.segment.teaching.examples.example import Example
from orthoscribe.segment.teaching.fitting import fitted
from orthoscribe.segment.tokens import grain_of

_JOIN_LEVELS = (0.35, 0.5, 0.65, 0.8, 0.9)
_KEEP_LEVELS = np.linspace(0, 0.5, 21).tolist()
_COUNT_WEIGHT = 1.0  # of the count's bias, against F1
_ROWS = 8000  # drawn with replacement, so that few objects get as long a fit as many


def fit_splitters(
    examples: Sequence[Example], results: Sequence[ScoreMaps], seed: int
) -> tuple[dict[int, Splitter], Agreement]:
    """Fit a `Splitter` for each class of things, by its number, to the held-out results.

    Also return how all their objects agree with those of the labels.
    """
    legend = examples[0].legend
    by_class = [maps.by_class(background=legend.background) for maps in results] if legend.things else []
    fits = {number: _fit(examples, number, [maps[number - 1] for maps in by_class], seed) for number in legend.things}
    splitters = {number: splitter for number, (splitter, _) in fits.items()}
    return splitters, Agreement.total(agreement for _, agreement in fits.values())


def _fit(examples: Sequence[Example], number: int, results: list[ClassMaps], seed: int) -> tuple[Splitter, Agreement]:
    grain = grain_of(examples[0].scene.step)
    middles = np.s_[grain // 2 :: grain, grain // 2 :: grain]
    labels = [example.labels for example in examples]
    results = [maps._replace(data=maps.data * each.valid[middles]) for each, maps in zip(labels, results, strict=True)]
    inside = [each.valid & (each.classes == number) for each in labels]
    truths = [each.instances[middles] * own[middles] for each, own in zip(labels, inside, strict=True)]
    own_areas = [np.bincount(each.instances[own])[1:] for each, own in zip(labels, inside, strict=True)]
    areas = np.concatenate(own_areas)
    smallest = min(SMALLEST_OBJECT, areas.max())
    areas, true_counts = areas[areas >= smallest], np.array([np.count_nonzero(each >= smallest) for each in own_areas])
    small = float(np.log(np.median(areas) / grain**2))

    fragments = [Fragments.of(fields) for fields in results]
    owners = np.concatenate([_owners(each.numbers, t)[each.pairs] for each, t in zip(fragments, truths, strict=True)])
    real = owners.min(axis=1) > 0
    joiner = _network(np.hstack([each.measures for each in fragments])[:, real], np.equal(*owners[real].T), seed)

    measures, matches, homes = {}, {}, {}
    for level in _JOIN_LEVELS:
        joined = [each.joined(joiner(each.measures)[0] > level) for each in fragments]
        # The first column is the background, as `Splitter.kept` expects.
        described = [object_measures(numbers, fields) for numbers, fields in zip(joined, results, strict=True)]
        measures[level] = np.hstack([described[0][:, :1], *(each[:, 1:] for each in described)])
        homes[level] = np.append(0, np.repeat(np.arange(len(examples)), [each.shape[1] - 1 for each in described]))
        matches[level] = np.concatenate(
            [[False], *(match_objects(n, t)[1:] for n, t in zip(joined, truths, strict=True))]
        )
    judge = _network(measures[0.5][:, 1:], matches[0.5][1:], seed)

    trials = []
    for level, least in product(_JOIN_LEVELS, _KEEP_LEVELS):
        splitter = Splitter(joiner, judge, level, least, small)
        kept = splitter.kept(measures[level], judge(measures[level])[0])
        agreement = Agreement(int(matches[level][kept].sum()), int(kept.sum()), len(areas))
        bias = tempered_bias(np.bincount(homes[level][kept], minlength=len(examples)), true_counts)
        trials.append((agreement.f1 - _COUNT_WEIGHT * abs(bias), splitter, agreement))
    return max(trials, key=lambda trial: trial[0])[1:]


def _owners(numbers: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The true object that covers most of each fragment, or 0."""
    fragments, objects, shared = overlaps(numbers, truth)
    owners, most = np.zeros(numbers.max() + 1, int), 2 * shared > np.bincount(numbers.ravel())[fragments]
    owners[fragments[most]] = objects[most]
    return owners


def _network(measures: np.ndarray, answers: np.ndarray, seed: int) -> Network:
    if not len(answers):
        return Network([np.zeros((2, len(measures) + 1), np.float32)])
    drawn = np.random.default_rng(seed).integers(len(answers), size=_ROWS)
    targets = np.column_stack([answers, ~answers])[drawn]
    return fitted(measures.T[drawn], targets, np.ones(_ROWS), (16,), seed, penalty=0.05 + 30 / len(answers), batch=64)
