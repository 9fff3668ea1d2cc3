"""An operator, and the sequences that a library of them allows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.segment.network import Network
from orthoscribe.segment.tokens import KINDS, Kind, Scene, Token

Steps = tuple[str, ...]  # operators' keys, in order
# "aerial" is imagery of a known resolution that suits the cover network, and "other" is all the rest.
Imagery = Literal["any", "aerial", "other", "none"]
SUBMIT = "submit"
_READING_AND_WRITING = 45.0  # nanoseconds for a pixel of the image, whatever the sequence


class LabelledScene(NamedTuple):
    """A scene with two (rows, cols) boolean maps."""

    scene: Scene
    target: np.ndarray
    known: np.ndarray


class Tuner(NamedTuple):
    """How an operator learns that has a whole network of its own, in place of a small one that reads its features."""

    # From some scenes, lists of their numbers and a seed, to a network for each list. Their weights can be averaged.
    fit: Callable[[Sequence[LabelledScene], Sequence[Sequence[int]], int], list[Network]]
    run: Callable[[Scene, int, Network], np.ndarray]  # gives the probability at a step


@dataclass(frozen=True)
class Operator:
    """`function(token)` returns the values of the next token, and must leave those of its own as they are."""

    key: str
    takes: Kind
    gives: Kind
    function: Callable[[Token], np.ndarray]
    margin: int  # how far it looks, in pixels of its result
    cost: float  # nanoseconds of CPU for a pixel of its result
    input_cost: float = 0.0  # and for a pixel of the token that it takes, where that is finer
    family: str = ""  # a sequence has at most one operator of a family; by default it is a family of its own
    scale: float = 1.0  # for one that takes an image and gives none: its pixels, in multiples of the usual step
    hidden: tuple[int, ...] | None = None  # for a learned one: the layers of the network that reads its features
    share: float = 1.0  # for a learned one that takes a probability: its weight against that probability
    imagery: Imagery = "any"  # for which teaching tries it
    ground_cost: float = 0.0  # further nanoseconds for a square metre, for one that works at a scale of its own
    tuner: Tuner | None = None
    classes: Literal["any", "one", "several"] = "any"  # how many there must be, for teaching to try it

    def __post_init__(self) -> None:
        if self.takes not in KINDS or self.gives not in KINDS[KINDS.index(self.takes) :]:
            raise UsageError(
                f"Operator '{self.key}' must stay at its kind or move on, in the order {', '.join(KINDS)}."
            )
        if self.scale not in (0.5, 1, 2) or (self.learned and self.gives != "probability") or self.key == SUBMIT:
            raise UsageError(
                f"Operator '{self.key}' needs a scale of 0.5, 1 or 2, a key other than '{SUBMIT}' and, if it is "
                "learned, to give a probability."
            )
        object.__setattr__(self, "family", self.family or self.key)

    @property
    def learned(self) -> bool:
        """Whether teaching fits a network for it."""
        return self.hidden is not None or self.tuner is not None

    def features(self, token: Token) -> np.ndarray:
        """Return the (channels, rows, cols) that a learned operator's network reads: those of each class in turn."""
        parts = [self.function(each) for each in token.by_class()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def step_after(self, step: int, usual: int) -> int:
        """Return the side of its result's pixels, given that of the token that it takes and the usual step."""
        return max(int(usual * self.scale), 1) if self.takes == "image" != self.gives else step


def operator(
    takes: Kind, gives: Kind, *, margin: int, cost: float, key: str | None = None, **options: Any
) -> Callable[[Callable[[Token], np.ndarray]], Operator]:
    """Make a function an `Operator`, whose key is by default the function's name."""
    return lambda function: Operator(key or function.__name__, takes, gives, function, margin, cost, **options)


class Library(dict[str, Operator]):
    """Operators by key, for images that are usually classified at this `step`."""

    def __init__(self, operators: Iterable[Operator], step: int) -> None:
        # At a step of 1 there is none finer, so such an operator would only repeat another.
        given = [each for each in operators if each.scale * step >= 1]
        families = list(dict.fromkeys(each.family for each in given))
        given.sort(key=lambda each: (KINDS.index(each.takes), each.gives != each.takes, families.index(each.family)))
        super().__init__((each.key, each) for each in given)
        if len(self) < len(given):
            raise UsageError(f"Two operators share the key '{next(o.key for o in given if o is not self[o.key])}'.")
        self.step = step

    def kind(self, steps: Steps) -> Kind:
        """Return the kind of token that a sequence gives."""
        return self[steps[-1]].gives if steps else "image"

    def following(self, steps: Steps) -> list[str]:
        """List the keys that may come next: of the right kind, and later in the library so no set is tried twice."""
        keys, used = list(self), {self[key].family for key in steps}
        later = keys[keys.index(steps[-1]) + 1 :] if steps else keys
        return [key for key in later if self[key].takes == self.kind(steps) and self[key].family not in used]

    def sequences(self, depth: int, allowed: Callable[[Steps], bool], start: Steps = ()) -> Iterator[Steps]:
        """Yield the sequences that end in a mask, and all of whose beginnings are `allowed`.

        Those that begin alike come together. None has more than `depth` operators.
        """
        if self.kind(start) == "mask":
            yield start
        if len(start) >= depth:
            return
        for key in self.following(start):
            if allowed((*start, key)):
                yield from self.sequences(depth, allowed, (*start, key))

    def step_of(self, steps: Steps) -> int:
        """Return the side of a pixel of a sequence's result, in the image's pixels."""
        return self[steps[-1]].step_after(self.step_of(steps[:-1]), self.step) if steps else 1

    def margin(self, steps: Steps) -> int:
        """Return how far a sequence looks, in the image's pixels."""
        return sum(self[key].margin * self.step_of(steps[: index + 1]) for index, key in enumerate(steps))

    def cost(self, *sequences: Steps, metres: float | None = None) -> float:
        """Return the nanoseconds that all these take for a pixel of so many metres. A shared beginning counts once."""
        beginnings = sorted({steps[:length] for steps in sequences for length in range(1, len(steps) + 1)})
        return _READING_AND_WRITING + sum(
            self[steps[-1]].cost / self.step_of(steps) ** 2
            + self[steps[-1]].input_cost / self.step_of(steps[:-1]) ** 2
            + self[steps[-1]].ground_cost * (metres or 0) ** 2
            for steps in beginnings
        )
