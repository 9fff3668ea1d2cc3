"""The stages of teaching, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from orthoscribe.legend import TARGET, Legend
from orthoscribe.scores.agreement import Agreement
from orthoscribe.segment.network import Network
from orthoscribe.segment.operator import Library, Operator, Steps
from orthoscribe.segment.operators.learned import CONTEXTS
from orthoscribe.segment.operators.pretrained import metres_in
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.policies.novelty import NoveltyDetector
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.recipe import NOVEL, Recipe
from orthoscribe.segment.score_maps import ScoreMaps
from orthoscribe.segment.teaching.calibration import class_ious, confusion, fit_shifts, shifted
from orthoscribe.segment.teaching.candidates import Candidates, all_sequences, learned_from
from orthoscribe.segment.teaching.choosing import Chosen, choose_policy
from orthoscribe.segment.teaching.effort import EFFORTS, Effort, effort_named
from orthoscribe.segment.teaching.examples.augmentation import relit
from orthoscribe.segment.teaching.examples.example import Example
from orthoscribe.segment.teaching.examples.gathering import Labelled, gather
from orthoscribe.segment.teaching.expansion import Expansion, expand
from orthoscribe.segment.teaching.fitting import CrossFitter
from orthoscribe.segment.teaching.screening import classifiers, screened
from orthoscribe.segment.teaching.splitting import fit_splitters
from orthoscribe.segment.teaching.verifying import verified

# It is told what is being done, and a share of all the work that has just been finished.
StageProgress = Callable[[str, float], None]
DEPTH = 12
_AERIAL_HASTE = 2  # aerial surveys are large, so their time counts this much more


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
    confusions: list[np.ndarray]  # of those: pixels by their true class and the found one, the background first
    objects: Agreement
    strokes: bool


def learn(
    images: Sequence[Labelled],
    operators: Sequence[Operator],
    *,
    legend: Legend = TARGET,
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
    examples, share, strokes = gather(images, settings, np.random.default_rng(seed), legend)
    scene, everyone = examples[0].scene, [*examples, *relit(examples, np.random.default_rng(seed))]
    offered = Library([each for each in operators if each.cost <= settings.dearest], scene.step)
    candidates = Candidates.among(offered, examples, strokes=strokes)
    library, for_strokes = candidates.library, candidates.for_strokes
    plain = strokes and prune and depth >= len(for_strokes) and {*for_strokes} <= library.keys()
    report(1)
    kept = classifiers(library, depth)
    start = candidates.usual if candidates.usual in kept else min(kept, key=len, default=())
    metres = metres_in(scene)
    usual = library.cost(start, metres=metres) / (_AERIAL_HASTE if candidates.aerial else 1)

    def relative_cost(*sequences: Steps) -> float:
        return library.cost(*sequences, metres=metres) / usual

    def charge(price: Effort, steps: Steps) -> float:
        return price.price * relative_cost(steps)

    if plain:
        kept = [start]
    elif prune:
        report = stage("Trying features", 0.3)
        kept = screened(library, depth, start, everyone, settings, partial(charge, settings), seed, report)
    learned = kept if plain else [steps for each in kept for steps in learned_from(library, each, depth)]
    sequences: list[Steps] = [for_strokes] if plain else all_sequences(library, learned, depth)
    if candidates.few and prune and not plain:
        sequences = sorted(candidates.for_few_labels(kept[0]) & {*sequences}) or sequences
    usually_run = set(learned)
    for steps in candidates.spares.values():
        later = [(*steps, key) for key in CONTEXTS if key in library]
        learned = [*learned, *(each for each in (steps, *later) if each not in learned)]

    report = stage("Fitting classifiers", 0.4)
    cross_fit = CrossFitter(offered, everyone, settings.samples, seed, aerial=candidates.aerial)
    networks: dict[Steps, list[Network]] = {}
    for steps in learned:
        networks[steps] = cross_fit(steps, spare=steps not in usually_run)
        report(1 / len(learned))
    charges = [partial(charge, each) for each in EFFORTS.values()] if prune else None
    expansion = expand(library, sequences, everyone, charges, stage("Trying sequences", 0.12))

    stage("Learning the policy", 0)
    chosen = choose_policy(expansion, effort, relative_cost, may_choose=not candidates.few)
    policies = dict(chosen.policies)
    if candidates.few:  # only tuned sequences were tried, and they are too slow for low effort
        untuned = tuple(key for key in policies["low"].sequences[0] if not library[key].tuner)
        policies["low"] = Policy.fixed(chosen.name, untuned)
    for name, steps in candidates.spares.items():
        last = max((each for each in learned if each[: len(steps)] == steps), key=len)
        leaning = candidates.leaning if name == NOVEL else ()
        policies[name] = Policy.fixed(name, (*last, *leaning, "threshold 0.5"))
    progress("Learning to split objects", 0.05)
    results = [
        ScoreMaps.of(Pipeline(library, example.scene, networks, example.held_out), steps, for_objects=True)
        for example, steps in zip(examples, chosen.sequences, strict=False)
    ]
    shifts = np.zeros(len(legend.classes)) if strokes else fit_shifts(examples, results)
    results = [shifted(maps, shifts) for maps in results]
    confusions = [confusion(example, maps) for example, maps in zip(examples, results, strict=True)]
    splitters, objects = fit_splitters(examples, results, seed)

    recipe = Recipe(
        offered,
        scene.taught_tones,
        networks,
        policies,
        effort,
        tuple(shifts.tolist()),
        splitters,
        NoveltyDetector.of(
            {name: each[expansion.real] for name, each in expansion.pictures.items()}, expansion.groups[expansion.real]
        ),
        examples[0].legend,
    )
    if kept and "threshold 0.5" in library:
        promised = float(np.mean(class_ious(examples, confusions)))
        recipe = verified(recipe, examples, promised, (*kept[0], "threshold 0.5"))
    return TeachingResult(
        recipe, examples, share, expansion, len(sequences), chosen, results, confusions, objects, strokes
    )
