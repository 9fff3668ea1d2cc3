"""Fitting networks, each without one fold, so that rewards are as they will be on new images."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from orthoscribe.segment.network import Network
from orthoscribe.segment.operator import LabelledScene, Library, Operator, Steps
from orthoscribe.segment.pipeline import Pipeline, classified, mixed
from orthoscribe.segment.teaching.examples.augmentation import varied
from orthoscribe.segment.teaching.examples.example import Example, Samples
from orthoscribe.segment.tokens import Scene, Token

_SCHEDULE = ((2, 5e-3), (1, 2e-3), (1, 4e-4))  # epochs, and their learning rate
_KEPT_BYTES = 250e6  # of features, to save making them a second time
_VARIED_SHARE = {False: 0.7, True: 1.2}  # samples of varied copies for each of the examples' own, by whether aerial
_SPARE_STRIDE = 4
_TUNINGS = 3  # each leaves out every third fold
_FEWEST_SAMPLES = 12_000


def fitted(
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    hidden: tuple[int, ...],
    seed: int,
    *,
    penalty: float = 0.25,
    batch: int = 256,
) -> Network:
    """Fit a network to (N, features) rows and (N, 2 or more) boolean targets, in a random order.

    Its inputs need no scaling.
    """
    mean, spread = rows[:20_000].mean(axis=0, dtype=float), rows[:20_000].std(axis=0, dtype=float)
    # A feature that never varied here must count for nothing where it does.
    gain = np.where(spread > 1e-5, 1 / np.maximum(spread, 1e-5), 0).astype(np.float32)
    scaled = (rows - mean.astype(np.float32)) * gain
    # A short last batch would end the fit with a step that is mostly noise and penalty.
    whole = slice(len(rows) // batch * batch or None)
    scaled, targets, weights = scaled[whole], targets[whole], weights[whole]
    model = MLPClassifier(
        hidden,
        alpha=penalty,
        batch_size=min(batch, len(rows)),
        shuffle=False,  # which would take a fifth of the time
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for epochs, rate in _SCHEDULE:
            model.set_params(max_iter=epochs, learning_rate_init=rate)
            model.fit(scaled, targets, (weights / weights.mean()).astype(np.float32))
            if model.n_iter_ < epochs:
                raise KeyboardInterrupt  # scikit-learn swallows it, and would go on with half a network
    matrices, biases = [matrix.T for matrix in model.coefs_], list(model.intercepts_)
    matrices[0] = matrices[0] * gain
    biases[0] = biases[0] - matrices[0] @ mean
    return Network([np.column_stack(pair).astype(np.float32) for pair in zip(matrices, biases, strict=True)])


def draw(examples: Sequence[Example], count: int, seed: int) -> list[Samples]:
    """Draw about `count` samples in all, shared by the examples' weights, and not many more than there are pixels."""
    pixels = sum(np.count_nonzero(example.labels.valid) / example.scene.step**2 for example in examples)
    share = np.clip(2 * pixels, min(_FEWEST_SAMPLES, count), count) / sum(example.weight for example in examples)
    return [example.samples(int(share * example.weight) + 1, seed + k) for k, example in enumerate(examples)]


def fitted_on(
    rows: Sequence[np.ndarray], samples: Sequence[Samples], chosen: np.ndarray, hidden: tuple[int, ...], seed: int
) -> Network:
    """Fit a network to the chosen examples. Ground far from objects gets back some of the weight that sampling took."""
    order = np.random.default_rng(seed).permutation(sum(len(rows[k]) for k in chosen))
    inputs, targets, ground = (
        np.concatenate([parts[k] for k in chosen])[order]
        for parts in (rows, [each.targets for each in samples], [each.ground for each in samples])
    )
    return fitted(inputs, targets, np.sqrt(ground), hidden, seed)


class CrossFitter:
    """Fits learned operators fold by fold, on the examples and on varied copies of them."""

    def __init__(self, library: Library, examples: Sequence[Example], count: int, seed: int, *, aerial: bool) -> None:
        self._library, self._examples, self._seed = library, examples, seed
        self._tuned: dict[str, list[Network]] = {}
        self._tuned_results: dict[tuple[str, Example, int], np.ndarray] = {}
        real = [example for example in examples if not example.relit]
        self._samples = dict(zip(real, draw(real, count, seed), strict=True))
        copies = varied(real, np.random.default_rng(seed), aerial=aerial)
        # Their labels are not needed again, and would fill the memory.
        drawn = draw(copies, int(_VARIED_SHARE[aerial] * count), seed)
        self._varied = [(copy.scene, copy.fold, samples) for copy, samples in zip(copies, drawn, strict=True)]

    def __call__(self, steps: Steps, *, spare: bool = False) -> list[Network]:
        """Return a network for each fold, for the learned operator that ends the steps. Examples keep the results.

        A `spare` classifier, which is seldom used, learns from fewer samples.
        """
        operator, room = self._library[steps[-1]], _KEPT_BYTES
        if operator.tuner:
            return self._tune(operator, steps)
        rows, kept = [], {}
        folds, samples = [example.fold for example in self._samples], list(self._samples.values())

        def features_of(scene: Scene, ready: dict[Steps, Token]) -> tuple[Token, np.ndarray]:
            before = Pipeline(self._library, scene, {}, ready)[steps[:-1]]
            return before, operator.features(before)

        for example, drawn in self._samples.items():
            before, features = features_of(example.scene, example.held_out)
            rows.append(drawn.of(features, example.scene))
            if (room := room - features.nbytes) > 0:
                kept[example] = before, features
        if operator.takes != "probability":  # the copies have no held-out probability to take
            for scene, fold, drawn in self._varied[:: 2 if spare else 1]:
                rows.append(drawn.of(features_of(scene, {})[1], scene))
                folds.append(fold)
                samples.append(drawn)
        if spare:
            rows = [each[::_SPARE_STRIDE] for each in rows]
            samples = [Samples(*(part[::_SPARE_STRIDE] for part in each)) for each in samples]
        networks = [
            fitted_on(rows, samples, np.flatnonzero(np.array(folds) != fold), operator.hidden or (), self._seed + fold)
            for fold in range(max(folds) + 1)
        ]
        for example in self._samples if spare else self._examples:  # no policy is learned for a spare
            before, features = kept.pop(example) if example in kept else features_of(example.scene, example.held_out)
            example.held_out[steps] = classified(operator, before, features, [networks[example.fold]])
        return networks

    def _tune(self, operator: Operator, steps: Steps) -> list[Network]:
        """Tuning is slow and does not depend on the steps before, so it is done once, and for fewer folds.

        The networks begin alike and move little, so the mean of their weights serves for them all.
        """
        assert operator.tuner
        real, key = list(self._samples), operator.key
        count = min(_TUNINGS, len({example.fold for example in real}))
        if key not in self._tuned:
            scenes = [LabelledScene(each.scene, each.labels.classes > 0, each.labels.valid) for each in real]
            groups = [[k for k, each in enumerate(real) if each.fold % count != out] for out in range(count)]
            self._tuned[key] = operator.tuner.fit(scenes, groups, self._seed)
        networks = self._tuned[key]
        for example in self._examples:
            before = Pipeline(self._library, example.scene, {}, example.held_out)[steps[:-1]]
            if (place := (key, example, before.step)) not in self._tuned_results:
                self._tuned_results[place] = operator.tuner.run(
                    example.scene, before.step, networks[example.fold % count]
                )
            example.held_out[steps] = mixed(operator, before, self._tuned_results[place])
        layers = zip(*(network.layers for network in networks), strict=True)
        return [Network([np.mean(each, axis=0, dtype=np.float32).astype(each[0].dtype) for each in layers])]
