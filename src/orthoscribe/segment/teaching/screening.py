"""Choosing, by quick trials, which ways to a classifier are worth fitting in full."""

from collections.abc import Callable, Sequence

import numpy as np

from orthoscribe.segment.operator import Library, Steps
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.teaching.effort import Effort
from orthoscribe.segment.teaching.examples.augmentation import cropped
from orthoscribe.segment.teaching.examples.example import Example
from orthoscribe.segment.teaching.fitting import draw, fitted_on

_PIXELS, _EXAMPLES = 0.8e6, 48  # the most that trials look at; pixels are at the usual step
_SAMPLES = 0.5  # of those for a full fit
_LEVELS = np.array([0.3, 0.4, 0.5, 0.6, 0.7])
_LUCK, _MOST_GAIN = 0.03, 0.3  # between these lies the gain on one cell that a policy might learn to expect
_NOISE = 0.002  # of a trial's mean IoU
_COMPLEMENT = 0.002  # what another classifier must add, if the better were chosen for each cell
_MOST_TRIALS = 16


def classifiers(library: Library, depth: int, start: Steps = ()) -> list[Steps]:
    """List the sequences that end in their first learned operator, and leave room for a threshold."""
    found: list[Steps] = []
    if len(start) >= depth - 1:
        return found
    for key in library.following(start):
        if library[key].learned:
            found.append((*start, key))
        elif library[key].gives in ("image", "features"):
            found += classifiers(library, depth, (*start, key))
    return found


def screened(
    library: Library,
    depth: int,
    start: Steps,
    examples: Sequence[Example],
    effort: Effort,
    charge: Callable[[Steps], float],
    seed: int,
    progress: Callable[[float], None],
) -> list[Steps]:
    """Return the classifiers that are worth fitting in full, the best first.

    It begins with the `start`, tries each single change, and joins the changes that paid.
    """
    candidates = classifiers(library, depth)
    if len(candidates) <= effort.classifiers:
        return candidates
    random = np.random.default_rng(seed)
    side = int(np.sqrt(_PIXELS / min(len(examples), _EXAMPLES))) * library.step
    examples = [cropped(each, side, random) for k, each in enumerate(examples) if k < _EXAMPLES or each.relit]
    real = np.array([not example.relit for example in examples])
    weights = np.array([example.weight for example in examples]) / sum(example.weight for example in examples)
    rewards: dict[Steps, np.ndarray] = {}

    def attempt(trials: list[Steps]) -> None:
        for steps, ious in _trials(library, trials, examples, int(_SAMPLES * effort.samples), seed, progress).items():
            rewards[steps] = ious - charge(steps)

    def gain(steps: Steps, over: Steps) -> float:
        """Less its standard error, or one odd image could decide."""
        differences = (rewards[steps] - rewards[over])[real]
        return float(np.average(differences, weights=weights[real]) - differences.std() / np.sqrt(real.sum()))

    attempt([steps for steps in candidates if _changes(library, start, steps) <= 1][:_MOST_TRIALS])
    leader = start
    for steps in sorted(
        (steps for steps in rewards if gain(steps, start) > _NOISE), key=lambda steps: -gain(steps, start)
    ):
        wanted = (set(leader) - (set(start) - set(steps))) | (set(steps) - set(start))
        if joined := next((each for each in candidates if set(each) == wanted), None):
            if joined not in rewards:
                attempt([joined])
            leader = leader if gain(leader, joined) > _NOISE else joined
    kept = [leader]
    while len(kept) < effort.classifiers:
        best = np.max([rewards[steps] for steps in kept], axis=0)
        gains = {steps: weights @ np.clip(reward - best - _LUCK, 0, _MOST_GAIN) for steps, reward in rewards.items()}
        if max(gains.values()) < _COMPLEMENT:
            break
        kept.append(max(gains, key=gains.__getitem__))
    return kept


def _changes(library: Library, first: Steps, second: Steps) -> int:
    return len({library[key].family for key in set(first) ^ set(second)})


def _trials(
    library: Library,
    trials: list[Steps],
    examples: Sequence[Example],
    count: int,
    seed: int,
    progress: Callable[[float], None],
) -> dict[Steps, np.ndarray]:
    """For each, the IoU of every example, estimated from its samples by a network that saw the other half."""
    if not trials:
        return {}
    samples, halves = draw(examples, count, seed), np.array([example.group % 2 for example in examples])
    real = np.array([not example.relit for example in examples])
    rows: dict[Steps, list[np.ndarray]] = {steps: [] for steps in sorted(trials)}
    for example, drawn in zip(examples, samples, strict=True):
        run = Pipeline(library, example.scene, {})
        for steps, found in rows.items():
            found.append(drawn.of(library[steps[-1]].features(run[steps[:-1]]), example.scene))
    results = {}
    for steps, found in rows.items():
        hidden = library[steps[-1]].hidden or ()
        networks = [fitted_on(found, samples, np.flatnonzero((halves != half) & real), hidden, seed) for half in (0, 1)]
        ious = np.empty((len(examples), len(_LEVELS)))
        for index, drawn in enumerate(samples):
            classes = len(examples[index].numbers)
            guess = networks[halves[index]](found[index].T)[:classes] > _LEVELS[:, None, None]
            truth, slack = drawn.targets.T[:classes], 0.003 * len(drawn.ground)
            by_class = ((guess & truth) @ drawn.ground + slack) / ((guess | truth) @ drawn.ground + slack)
            ious[index] = by_class.mean(axis=1)
        results[steps] = ious[:, ious[real].mean(axis=0).argmax()]
        progress(1 / _MOST_TRIALS)
    return results
