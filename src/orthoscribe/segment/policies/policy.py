"""Policies as they are saved and run: which sequence to submit for a scene."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from orthoscribe.segment.operator import SUBMIT, Steps
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.policies.states import picture_state, result_state


class KernelFeatures(NamedTuple):
    """Describes a state by how like each of the taught states it is."""

    anchors: np.ndarray  # (N, features)
    scales: np.ndarray  # (features, sets): each set of features is compared apart, and the likenesses are averaged

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-np.square(states[:, None] - self.anchors) @ self.scales).mean(axis=2))


class Chooser(NamedTuple):
    """A learned Q, or preferences: linear in the likeness."""

    results: list[Steps]  # the tokens that it looks at, beside the picture
    likeness: KernelFeatures
    weights: np.ndarray  # (anchors + 1, options), with the constants last

    def __call__(self, state: np.ndarray) -> int:
        return int(np.argmax(self.likeness(state[None])[0] @ self.weights[:-1] + self.weights[-1]))


class Choice(NamedTuple):
    """Each option is what to do next: one operator, or for least commitment a whole sequence. It may end in SUBMIT."""

    options: list[Steps]
    chooser: Chooser | None = None  # None where there is one option


def followed(choose: Callable[[Steps], Steps]) -> Steps:
    """Return the sequence that is submitted when `choose(steps so far)` gives each option."""
    steps: Steps = ()
    while SUBMIT not in steps:
        steps += choose(steps)
    return steps[:-1]


@dataclass(frozen=True)
class Policy:
    """What to do after each beginning of a sequence. Calling it on a scene gives the sequence to submit."""

    name: str
    choices: dict[Steps, Choice]  # by the steps taken so far

    @classmethod
    def fixed(cls, name: str, steps: Steps) -> "Policy":
        """Return the policy that always submits this sequence."""
        return cls(name, {(): Choice([(*steps, SUBMIT)])})

    @property
    def sequences(self) -> list[Steps]:
        """All the sequences that it can submit."""
        ways = [steps + option for steps, choice in self.choices.items() for option in choice.options]
        return sorted(way[:-1] for way in ways if way[-1] == SUBMIT)

    @property
    def needs(self) -> list[Steps]:
        """All the sequences that it may run, with those that it only looks at."""
        return self.sequences + [way for _, chooser in self.choices.values() if chooser for way in chooser.results]

    def __call__(self, run: Pipeline) -> Steps:
        picture = cache(lambda: picture_state(run.scene))  # which most policies never look at

        def choose(steps: Steps) -> Steps:
            options, chooser = self.choices[steps]
            if chooser is None:
                return options[0]
            results = [result_state(run[way]) for way in chooser.results]
            return options[chooser(np.concatenate([*picture().values(), *results]))]

        return followed(choose)
