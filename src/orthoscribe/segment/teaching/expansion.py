"""Every sequence tried on every example, and the exact Q that follows from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthoscribe.segment.operator import SUBMIT, Library, Steps
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.policies.states import picture_state, result_state
from orthoscribe.segment.teaching.examples.example import Example

_PILOT = 6  # examples on which everything is tried
_PAYS = 0.0005  # the least that an operator must add to the mean of the best rewards


@dataclass(frozen=True)
class Expansion:
    """The IoU of every sequence on every example, and the states on the way."""

    library: Library
    sequences: list[Steps]
    ious: np.ndarray  # (examples, sequences)
    pictures: dict[str, np.ndarray]  # (examples, features), by the name of the set of features
    results: dict[Steps, np.ndarray]  # (examples, features), for each probability and mask on the way
    weights: np.ndarray
    groups: np.ndarray
    real: np.ndarray  # which examples are not relit copies

    @cached_property
    def columns(self) -> dict[Steps, int]:
        """Each sequence's column in `ious`."""
        return {steps: column for column, steps in enumerate(self.sequences)}

    @cached_property
    def actions(self) -> dict[Steps, list[str]]:
        """The actions that can be taken in each state."""
        actions: dict[Steps, dict[str, None]] = defaultdict(dict)
        for steps in self.sequences:
            for length, action in enumerate((*steps, SUBMIT)):
                actions[steps[:length]][action] = None
        return {steps: list(found) for steps, found in actions.items()}

    def columns_of(self, sequences: Iterable[Steps]) -> list[int]:
        """List the columns of these sequences in `ious`."""
        return [self.columns[steps] for steps in sequences]

    def exact_q(self, rewards: np.ndarray) -> dict[Steps, np.ndarray]:
        """Return the undiscounted (examples, actions) Q of each state, from rewards in the shape of `ious`."""
        q: dict[Steps, np.ndarray] = {}
        for steps in sorted(self.actions, key=len, reverse=True):
            q[steps] = np.column_stack(
                [
                    rewards[:, self.columns[steps]] if action == SUBMIT else q[*steps, action].max(axis=1)
                    for action in self.actions[steps]
                ]
            )
        return q


def expand(
    library: Library,
    sequences: list[Steps],
    examples: Sequence[Example],
    charges: Sequence[Callable[[Steps], float]] | None,
    progress: Callable[[float], None] = lambda _: None,
) -> Expansion:
    """Try every sequence on every example.

    With `charges`, the operators that pay under none of them are dropped: after a few examples, and at the end.
    """
    ious: dict[Example, dict[Steps, float]] = {}
    results: dict[Example, dict[Steps, np.ndarray]] = {}
    for example in examples:
        run = Pipeline(library, example.scene, {}, example.held_out)
        ious[example], results[example] = {}, {}
        for steps in sequences:
            for way in (steps[:length] for length in range(1, len(steps) + 1)):
                if way not in results[example] and library.kind(way) in ("probability", "mask"):
                    results[example][way] = result_state(run[way])
            ious[example][steps] = example.reward(run[steps])
        if charges and len(ious) in (_PILOT, len(examples)):
            # A threshold that suits none of a few examples may yet suit a later one, and costs little.
            spared = {key for key, each in library.items() if each.takes != each.gives == "mask" or each.learned}
            sequences = _paying(sequences, list(ious.values()), charges, spared if len(ious) < len(examples) else set())
        progress(1 / len(examples))
    pictures = [picture_state(example.scene) for example in examples]
    return Expansion(
        library,
        sequences,
        np.array([[ious[each][steps] for steps in sequences] for each in examples]),
        {name: np.array([picture[name] for picture in pictures]) for name in pictures[0]},
        {way: np.array([results[each][way] for each in examples]) for way in results[example]},
        np.array([example.weight for example in examples]),
        np.array([example.group for example in examples]),
        np.array([not example.relit for example in examples]),
    )


def _paying(
    sequences: list[Steps],
    ious: list[dict[Steps, float]],
    charges: Iterable[Callable[[Steps], float]],
    spared: set[str],
) -> list[Steps]:
    """Without each operator, one by one, whose loss would barely lower the best reward that can be had."""
    table = np.array([[found[steps] for steps in sequences] for found in ious])
    rewards = np.stack([table - [charge(steps) for steps in sequences] for charge in charges])
    users = {key: np.array([key in steps for steps in sequences]) for key in sorted(set().union(*sequences) - spared)}
    alive = np.ones(len(sequences), bool)

    def worth(among: np.ndarray) -> np.ndarray:
        return np.asarray(rewards[..., among].max(axis=2, initial=-np.inf).mean(axis=1))

    while losses := {key: (worth(alive) - worth(alive & ~used)).max() for key, used in users.items()}:
        cheapest = min(losses, key=losses.__getitem__)
        if losses[cheapest] > _PAYS:
            break
        alive &= ~users.pop(cheapest)
    return [steps for steps, kept in zip(sequences, alive, strict=True) if kept]
