"""The stages of teaching, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from orthoscribe.errors import UsageError
from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment.network import Network
from orthoscribe.segment.novelty import NoveltyDetector
from orthoscribe.segment.operator import Library, Operator, Steps
from orthoscribe.segment.operators.learned import CONTEXTS
from orthoscribe.segment.operators.pretrained import suits_network
from orthoscribe.segment.operators.ready_made import AVERAGING, agreeing, ready_made_results
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.policy import Policy
from orthoscribe.segment.recipe import COARSE, NOVEL, Recipe
from orthoscribe.segment.score_maps import ScoreMaps
from orthoscribe.segment.teaching.augmentation import relit
from orthoscribe.segment.teaching.calibration import calibrated, mean_iou
from orthoscribe.segment.teaching.choosing import Chosen, choose_policy
from orthoscribe.segment.teaching.effort import EFFORTS, Effort, effort_named
from orthoscribe.segment.teaching.examples import Example
from orthoscribe.segment.teaching.expansion import Expansion, expand
from orthoscribe.segment.teaching.fitting import CrossFitter
from orthoscribe.segment.teaching.gathering import Labelled, gather
from orthoscribe.segment.teaching.screening import classifiers, screened
from orthoscribe.segment.teaching.splitting import fit_splitter
from orthoscribe.segment.teaching.verifying import verified

StageProgress = Callable[
    [str, float], None
]  # what is being done, and a share of all the work that has just been finished
DEPTH = 12
_SYMMETRIC = "symmetric colour and texture"
# The classifier that trials begin with, and that strokes get.
_USUAL = {"aerial": (_SYMMETRIC, "cover network", "network"), "other": ("colour and texture", "network")}
_NOVEL = ("cover network alone", "network")
_MOST_SEQUENCES = 50_000
_STROKE_SAMPLES = 500  # of each example


@dataclass(frozen=True)
class TeachingResult:
    """A recipe, with all that the report says of how it was found."""

    recipe: Recipe
    examples: list[Example]
    share: float  # of the labelled cells that were used
    expansion: Expansion
    tried: int  # sequences, before pruning
    chosen: Chosen
    results: list[ScoreMaps]  # of each example, when it was held out
    agreements: list[Agreement]
    objects: Agreement
    strokes: bool


def learn(
    images: Sequence[Labelled],
    operators: Sequence[Operator],
    *,
    effort: str = "normal",
    depth: int = DEPTH,
    prune: bool = True,
    seed: int = 0,
    progress: StageProgress = lambda *_: None,
) -> TeachingResult:
    """Learn a recipe from labelled images.

    Without `prune`, every classifier is fitted in full and every sequence is tried on every example.
    """
    settings = effort_named(effort)

    def stage(name: str, share: float) -> Callable[[float], None]:
        progress(name, 0)
        return lambda done: progress(name, share * done)

    report = stage("Reading the labels", 0.08)
    examples, share, strokes = gather(images, settings, np.random.default_rng(seed))
    scene, everyone = examples[0].scene, [*examples, *relit(examples, np.random.default_rng(seed))]
    offered = Library([each for each in operators if each.cost <= settings.dearest], scene.step)
    aerial = suits_network(scene.metres) and {*_USUAL["aerial"]} <= offered.keys()
    imagery = "aerial" if aerial else "other"
    for_strokes = (*_USUAL[imagery], *(_agreeing_with(examples) if strokes and aerial else ()), "blur", "threshold 0.5")
    tried = [each for key, each in offered.items() if each.imagery in ("any", imagery) or key in for_strokes]
    library = Library(tried, scene.step)
    # Any crude rule can part a few strokes, so they cannot choose among sequences.
    plain = strokes and prune and depth >= len(for_strokes) and {*for_strokes} <= library.keys()
    report(1)
    kept = classifiers(library, depth)
    start = _USUAL[imagery] if _USUAL[imagery] in kept else min(kept, key=len, default=())
    usual = library.cost(start, metres=scene.metres)

    def relative_cost(*sequences: Steps) -> float:
        return library.cost(*sequences, metres=scene.metres) / usual

    def charge(price: Effort, steps: Steps) -> float:
        return price.price * relative_cost(steps)

    if plain:
        kept = [_USUAL[imagery]]
    elif prune:
        report = stage("Trying features", 0.3)
        kept = screened(library, depth, start, everyone, settings, partial(charge, settings), seed, report)
    learned = kept if plain else [steps for each in kept for steps in _learned_from(library, each, depth)]
    sequences: list[Steps] = [for_strokes] if plain else _sequences(library, learned, depth)
    usually_run = set(learned)
    spares = _spare_classifiers(offered, imagery, scene.metres is not None)
    for steps in spares.values():
        later = [(*steps, key) for key in CONTEXTS if key in library]
        learned = [*learned, *(each for each in (steps, *later) if each not in learned)]

    report = stage("Fitting classifiers", 0.4)
    cross_fit = CrossFitter(offered, everyone, settings.samples, seed, aerial=aerial)
    networks: dict[Steps, list[Network]] = {}
    for steps in learned:
        networks[steps] = cross_fit(steps, spare=steps not in usually_run)
        report(1 / len(learned))
    charges = [partial(charge, each) for each in EFFORTS.values()] if prune else None
    expansion = expand(library, sequences, everyone, charges, stage("Trying sequences", 0.12))

    stage("Learning the policy", 0)
    chosen = choose_policy(expansion, effort, relative_cost)
    policies = dict(chosen.policies)
    for name, steps in spares.items():
        last = max((each for each in learned if each[: len(steps)] == steps), key=len)
        policies[name] = Policy.fixed(name, (*last, "threshold 0.5"))
    progress("Learning to split objects", 0.05)
    results = [
        ScoreMaps.of(Pipeline(library, example.scene, networks, example.held_out), steps, for_objects=True)
        for example, steps in zip(examples, chosen.sequences, strict=False)
    ]
    shift, agreements = calibrated(examples, results, shift=not strokes)
    results = [fields._replace(mask=fields.mask + np.float32(shift)) for fields in results]
    splitter, objects = fit_splitter(examples, results, seed)

    recipe = Recipe(
        offered,
        scene.taught_tones,
        networks,
        policies,
        effort,
        shift,
        splitter,
        NoveltyDetector.of(
            {name: each[expansion.real] for name, each in expansion.pictures.items()}, expansion.groups[expansion.real]
        ),
    )
    if kept and "threshold 0.5" in library:
        recipe = verified(recipe, examples, mean_iou(examples, agreements), (*kept[0], "threshold 0.5"))
    return TeachingResult(
        recipe, examples, share, expansion, len(sequences), chosen, results, agreements, objects, strokes
    )


def _agreeing_with(examples: Sequence[Example]) -> Steps:
    """The operator that averages with a ready-made result, if one shows what the strokes show."""
    target, background = [], []
    for example in examples:
        drawn = example.samples(_STROKE_SAMPLES, 0)
        rows = drawn.of(np.stack(ready_made_results(example.scene)), example.scene)
        target.append(rows[drawn.targets[:, 0]])
        background.append(rows[~drawn.targets[:, 0]])
    best = agreeing(np.concatenate(target).T, np.concatenate(background).T)
    return () if best is None else (AVERAGING[best].key,)


def _spare_classifiers(library: Library, imagery: str, on_map: bool) -> dict[str, Steps]:
    """Those that are kept ready for coarser imagery, and for imagery that is unlike the taught."""
    spares: dict[str, Steps] = {}
    if on_map and library.step > 1:
        spares[COARSE] = ("smooth", *_USUAL[imagery])
    if imagery == "aerial":
        spares[NOVEL] = _NOVEL
    return {name: steps for name, steps in spares.items() if {*steps, "threshold 0.5"} <= library.keys()}


def _learned_from(library: Library, start: Steps, depth: int) -> list[Steps]:
    """A classifier, and each way on from it through further learned operators."""
    later = [key for key in library.following(start) if library[key].learned and len(start) < depth - 1]
    return [start, *(steps for key in later for steps in _learned_from(library, (*start, key), depth))]


def _sequences(library: Library, learned: list[Steps], depth: int) -> list[Steps]:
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
