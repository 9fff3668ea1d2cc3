"""Which operators and sequences are worth trying, given the kind of imagery and how much of it is labelled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.segment.operator import Library, Operator, Steps
from orthoscribe.segment.operators.fine_tuned import fine_tuned
from orthoscribe.segment.operators.pretrained import WIDE_METRES, cover_network, suits_network, wide_cover_network
from orthoscribe.segment.operators.ready_made.averaging import AVERAGING, LEANING, agreeing, ready_made_results
from orthoscribe.segment.recipe import COARSE, NOVEL
from orthoscribe.segment.teaching.examples.example import Example

_PLAIN = ("colour and texture", "network")
_AERIAL = ("symmetric colour and texture", "cover network", "network")
_WIDE = ("symmetric colour and texture", "cover network, wide", "network")
# With few labels, a classifier leans on details of the network that change with where the image is cut.
_STEADY = ("symmetric colour and texture", "cover network, four views", "network")
_NOVEL = ("cover network alone", "network")
_FEW_IMAGES, _FEW_STEPS = 4, 100_000
_AGREEMENT_SAMPLES = 500  # of each example
_MOST_SEQUENCES = 50_000


@dataclass(frozen=True)
class Candidates:
    """What one teaching may choose among."""

    library: Library
    usual: Steps  # the classifier that trials begin with, and that strokes get
    averaging: Steps  # the operator that mixes in a ready-made result, if the labels are few and agree with one
    leaning: Steps  # the operator that lets that result lead on unlike imagery, if the labels agree with one
    spares: dict[str, Steps]  # classifiers that are kept ready for coarser imagery, and for unlike imagery
    aerial: bool
    few: bool  # so little labelled ground that what suits it best does worse elsewhere

    @classmethod
    def among(cls, offered: Library, examples: Sequence[Example], *, strokes: bool) -> "Candidates":
        """Choose from the offered operators those that suit the examples."""
        metres, several = examples[0].scene.metres, examples[0].legend.several
        offered = Library([each for each in offered.values() if _suits_classes(each, several=several)], offered.step)
        aerial = suits_network(metres) and {*_AERIAL} <= offered.keys()
        few = aerial and _are_few(examples)
        wide = aerial and (metres or 0) > WIDE_METRES and {*_WIDE} <= offered.keys()
        general = _WIDE if wide else _AERIAL if aerial else _PLAIN
        usual = _STEADY if few and not strokes and {*_STEADY} <= offered.keys() else general
        agreed = _agreeing_with(examples) if aerial and not several else None
        averaging = (AVERAGING[agreed].key,) if agreed is not None and (strokes or few) else ()
        leaning = (LEANING[agreed].key,) if agreed is not None and LEANING[agreed].key in offered else ()

        def suits(each: Operator) -> bool:
            if usual == _STEADY and (each in (cover_network, wide_cover_network) or each.key == "smooth"):
                return False
            if each is wide_cover_network:
                return wide
            return each.imagery in ("any", "aerial" if aerial else "other") or each.key in averaging

        spares: dict[str, Steps] = {}
        if metres is not None and offered.step > 1:
            spares[COARSE] = ("smooth", *general)
        if aerial:
            spares[NOVEL] = _NOVEL
        spares = {name: steps for name, steps in spares.items() if {*steps, "threshold 0.5"} <= offered.keys()}
        library = Library(filter(suits, offered.values()), offered.step)
        return cls(library, usual, averaging, leaning, spares, aerial, few)

    @property
    def for_strokes(self) -> Steps:
        """The one sequence that strokes get. Any crude rule can part a few strokes, so they cannot choose."""
        return (*self.usual, *self.averaging, "blur", "threshold 0.5")

    def for_few_labels(self, classifier: Steps) -> set[Steps]:
        """Return the ways on from a classifier that have done best where labels are few."""
        start = (*classifier, fine_tuned.key) if fine_tuned.key in self.library else classifier
        return {(*start, "blur", "threshold 0.4"), (*start, *self.averaging, "blur", "threshold 0.5")}


def _suits_classes(operator: Operator, *, several: bool) -> bool:
    """A probability that is not learned can tell only one class from the rest."""
    finds_one = operator.takes in ("image", "features") and operator.gives in ("probability", "mask")
    if several and finds_one and not operator.learned:
        return False
    return operator.classes in ("any", "several" if several else "one")


def _are_few(examples: Sequence[Example]) -> bool:
    steps = sum(np.count_nonzero(each.labels.valid) / each.scene.step**2 for each in examples)
    return len({each.image for each in examples}) <= _FEW_IMAGES and bool(steps < _FEW_STEPS)


def _agreeing_with(examples: Sequence[Example]) -> int | None:
    target, background = [], []
    for example in examples:
        drawn = example.samples(_AGREEMENT_SAMPLES, 0)
        rows = drawn.of(np.stack(ready_made_results(example.scene)), example.scene)
        target.append(rows[drawn.targets[:, 0]])
        background.append(rows[~drawn.targets[:, 0]])
    return agreeing(np.concatenate(target).T, np.concatenate(background).T)


def learned_from(library: Library, start: Steps, depth: int) -> list[Steps]:
    """List a classifier, and each way on from it through further learned operators."""
    later = [key for key in library.following(start) if library[key].learned and len(start) < depth - 1]
    return [start, *(steps for key in later for steps in learned_from(library, (*start, key), depth))]


def all_sequences(library: Library, learned: list[Steps], depth: int) -> list[Steps]:
    """List the sequences whose learned operators are among those that were fitted."""

    def allowed(steps: Steps) -> bool:
        if library[steps[-1]].learned:
            return steps in learned
        early = library.kind(steps) in ("image", "features")
        return not (early and learned) or any(way[: len(steps)] == steps for way in learned)

    sequences = [steps for steps, _ in zip(library.sequences(depth, allowed), range(_MOST_SEQUENCES + 1), strict=False)]
    if not 0 < len(sequences) <= _MOST_SEQUENCES:
        count, change = (f"Over {_MOST_SEQUENCES:,}", "Lower") if sequences else ("No", "Raise")
        raise UsageError(
            f"{count} sequences of up to {depth} operators lead from an image to a mask. {change} the depth."
        )
    return sequences
