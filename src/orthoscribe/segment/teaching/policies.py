"""Learning policies from an expansion, and testing them on examples that they did not learn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import clone

from orthoscribe.leverage import ValueLev
from orthoscribe.segment.operator import SUBMIT, Steps
from orthoscribe.segment.policies.policy import Choice, Chooser, KernelFeatures, Policy, followed
from orthoscribe.segment.teaching.expansion import Expansion

_SEVERAL = 4  # sequences that least commitment runs


def likeness_of(sets: Sequence[np.ndarray]) -> KernelFeatures:
    """From (states, features) for each set of features. In each, two typical states are alike by 1/e."""
    scales = [np.full((part.shape[1], 1), 1 / (2 * part.var(axis=0).sum() + 1e-4)) for part in sets]
    return KernelFeatures(np.hstack(sets), block_diag(*scales))


class Fit(NamedTuple):
    """The choice in one state. Arrays have a row for every example, taught or not."""

    options: list[Steps]
    worth: np.ndarray
    scores: np.ndarray
    model: Any = None  # None where there is one option
    inputs: Any = None
    chooser: Chooser | None = None


class PolicyLearner(ABC):
    """A policy learned from some of the examples. A state's choice is fitted when it is first needed.

    `rewards` is like the expansion's IoUs. `regressor` maps states to one number for each option. It reads their
    likeness to the taught states or, if `raw`, their features; only a linear one on likeness can be `saved`.
    """

    def __init__(
        self, expansion: Expansion, rewards: np.ndarray, taught: np.ndarray, regressor: Any = None, *, raw: bool = False
    ) -> None:
        self._expansion, self._rewards, self._taught = expansion, rewards, taught
        self._regressor, self._raw = regressor, raw
        real = taught[expansion.real[taught]]
        self._means = np.average(rewards[real], axis=0, weights=expansion.weights[real])
        self.fitted = cache(self._fit)

    @abstractmethod
    def _worth(self, steps: Steps) -> tuple[list[Steps], np.ndarray]:
        """The options in a state, and (examples, options) what each is worth."""

    def _seen(self, steps: Steps) -> list[Steps]:
        """The tokens that a choice looks at, beside the picture."""
        return [steps] if steps in self._expansion.results else []

    def sequence_for(self, example: int) -> Steps:
        """Return the sequence that the policy submits for an example, taught or not."""

        def choose(steps: Steps) -> Steps:
            fit = self.fitted(steps)
            return fit.options[int(fit.scores[example].argmax())]

        return followed(choose)

    def saved(self, name: str) -> Policy:
        """Return the policy with only the choices that the taught examples reach."""
        choices: dict[Steps, Choice] = {}
        waiting: list[Steps] = [()]
        while waiting:
            steps = waiting.pop()
            options, _, scores, _, _, chooser = self.fitted(steps)
            used = np.unique(scores[self._taught].argmax(axis=1))
            kept = chooser._replace(weights=chooser.weights[:, used]) if chooser and len(used) > 1 else None
            choices[steps] = Choice([options[index] for index in used], kept)
            waiting += [steps + option for option in choices[steps].options if option[-1] != SUBMIT]
        return Policy(name, choices)

    def _fit(self, steps: Steps) -> Fit:
        expansion, (options, worth) = self._expansion, self._worth(steps)
        if len(options) == 1:
            return Fit(options, worth, worth)
        results = [expansion.results[way] for way in self._seen(steps)]
        sets, taught = [*expansion.pictures.values(), *([np.hstack(results)] if results else [])], self._taught
        likeness = likeness_of([part[taught] for part in sets])
        inputs, model = np.hstack(sets) if self._raw else likeness(np.hstack(sets)), clone(self._regressor)
        if isinstance(model, ValueLev):
            model.fit(inputs[taught], (worth * expansion.weights[:, None])[taught], groups=expansion.groups[taught])
        else:
            model.fit(inputs[taught], worth[taught])
        if self._raw:
            return Fit(options, worth, model.predict(inputs), model, inputs)
        corners = model.predict(np.eye(inputs.shape[1] + 1, inputs.shape[1]))
        weights = np.vstack([corners[:-1] - corners[-1], corners[-1]])
        scores = inputs @ weights[:-1] + weights[-1]
        scores[:, ~np.isin(np.arange(len(options)), scores[self._taught].argmax(axis=1))] = -np.inf
        return Fit(options, worth, scores, model, inputs, Chooser(self._seen(steps), likeness, weights))


class Fixed(PolicyLearner):
    """The one sequence that did best on the examples as they were given."""

    def _worth(self, steps: Steps) -> tuple[list[Steps], np.ndarray]:
        best = int(self._means.argmax())
        return [(*self._expansion.sequences[best], SUBMIT)], self._rewards[:, [best]]


class Greedy(PolicyLearner):
    """The paper's: at each step, the action with the highest learned Q."""

    @cached_property
    def _q(self) -> dict[Steps, np.ndarray]:
        return self._expansion.exact_q(self._rewards)

    def _worth(self, steps: Steps) -> tuple[list[Steps], np.ndarray]:
        return [(action,) for action in self._expansion.actions[steps]], self._q[steps]


class Hedged(Greedy):
    """The exact Q counts on luck that no policy has. So an action is valued midway between that and what the best
    fixed way on from it gets, which any policy can have.
    """

    @cached_property
    def _best_on(self) -> dict[Steps, int]:
        best: dict[Steps, int] = {}
        for column in np.argsort(self._means, kind="stable").tolist():
            way = (*self._expansion.sequences[column], SUBMIT)
            best |= {way[: length + 1]: column for length in range(len(way))}
        return best

    def _worth(self, steps: Steps) -> tuple[list[Steps], np.ndarray]:
        options, exact = super()._worth(steps)
        return options, (exact + self._rewards[:, [self._best_on[steps + option] for option in options]]) / 2


class LeastCommitment(PolicyLearner):
    """Runs several sequences that make up for one another, and chooses among their results."""

    @cached_property
    def several(self) -> list[Steps]:
        rewards, columns = self._rewards[self._taught], [int(self._means.argmax())]
        while len(columns) < _SEVERAL:
            gains = np.maximum(rewards - rewards[:, columns].max(axis=1, keepdims=True), 0).mean(axis=0)
            if gains.max() <= 0:
                break
            columns.append(int(gains.argmax()))
        return sorted(self._expansion.sequences[column] for column in columns)

    def _seen(self, steps: Steps) -> list[Steps]:
        return self.several

    def _worth(self, steps: Steps) -> tuple[list[Steps], np.ndarray]:
        columns = self._expansion.columns_of(self.several)
        return [(*way, SUBMIT) for way in self.several], self._rewards[:, columns]


def held_out(expansion: Expansion, learn: Callable[[np.ndarray], PolicyLearner], folds: int) -> list[Steps]:
    """Return the sequence for each example, by a policy that learned without its fold. `learn` is told from which."""
    parts = expansion.groups % folds
    learners = {part: learn(np.flatnonzero(parts != part)) for part in np.unique(parts).tolist()}
    return [learners[part].sequence_for(example) for example, part in enumerate(parts.tolist())]


def random_chances(expansion: Expansion) -> np.ndarray:
    """Return how likely each sequence is, when every action is drawn evenly."""
    counts = ([len(expansion.actions[steps[:k]]) for k in range(len(steps) + 1)] for steps in expansion.sequences)
    return np.array([1 / np.prod(each) for each in counts])
