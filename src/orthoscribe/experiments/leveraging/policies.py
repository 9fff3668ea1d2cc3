"""Figures 5 and 6 of the second paper: what leveraging does to the errors of Q, and to the value of the policy."""

from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from orthoscribe.errors import LabelError
from orthoscribe.experiments.leveraging import friedman
from orthoscribe.experiments.leveraging.leave_one_out import METHODS, Measures, Setup, leave_out
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim, ExperimentReport, Table
from orthoscribe.jobs.teach.teaching_set import teaching_set
from orthoscribe.scenes import countryside
from orthoscribe.segment.operator import Library
from orthoscribe.segment.operators import CLASSICAL
from orthoscribe.segment.teaching import policies
from orthoscribe.segment.teaching.effort import EFFORTS
from orthoscribe.segment.teaching.examples.gathering import gather
from orthoscribe.segment.teaching.expansion import Expansion, expand

_DEPTH = 4
_WEAK = {
    "RGB histogram; 1 unit": Setup(("rgb histogram",), (1,), 10),
    "HSV mean; 1 unit": Setup(("hsv mean",), (1,), 10),
    "texture; 2 units": Setup(("texture",), (2,), 10),
}
_STRONG = {
    "HSV histogram; 8 units": Setup(("hsv histogram",), (8,), 20),
    "all four; 16 and 8 units": Setup(("rgb histogram", "hsv histogram", "hsv mean", "texture"), (16, 8), 20),
}

Results = dict[tuple[str, str], Measures]  # by setup and method. Each measure is (images, rounds)


def reproduce(
    images: Path | None, labels: Path | None, options: ExperimentOptions, area: Path | None = None
) -> ExperimentReport:
    """Leave each image out in turn and report each method's results. With no `images`, scenes are generated."""
    expansion = _expand_examples(images, labels, area, options)
    setups = _WEAK | _STRONG
    groups = np.unique(expansion.groups).tolist()
    rounds = 2 if options.quick else 8
    if options.quick:
        setups, groups = {name: setups[name] for name in (min(_WEAK), min(_STRONG))}, groups[:2]
    cases = list(product(setups, METHODS))
    runs = (
        (group, expansion, setups[name], method, rounds, options.seed) for name, method in cases for group in groups
    )
    found = np.reshape(
        options.each(leave_out, runs, "Leaving each image out", 0.85), (len(cases), len(groups), -1, rounds)
    )
    results = {case: Measures(*each.transpose(1, 0, 2)) for case, each in zip(cases, found, strict=True)}
    baselines = _baselines(expansion, groups)
    table, claims = friedman.compare(options, 0.1)
    return ExperimentReport(
        "Leveraging the value function",
        f"{len(expansion.sequences):,} sequences of up to {_DEPTH} classical operators, on {len(expansion.ious)} "
        f"cells. {len(groups)} images are left out in turn (or cells, where under three images show the target). The "
        "base learner is a neural network. Relative reward is the IoU earned, as a share of the best that any sequence "
        "gets.",
        [*_tables(results, baselines, rounds), table],
        [*_claims(results, baselines), *claims],
        _figure(results, list(setups), baselines),
    )


def _expand_examples(
    images: Path | None, labels: Path | None, area: Path | None, options: ExperimentOptions
) -> Expansion:
    options.progress(0, "Trying every sequence")
    given = teaching_set(images, labels, area) if images else teaching_set(*_generate_examples(options))
    examples, *_ = gather(given.labelled, EFFORTS["normal"], np.random.default_rng(options.seed))
    if len({example.group for example in examples}) < 3:
        raise LabelError("Leaving one out needs three or more labelled images, or one that is large enough to cut up.")
    library = Library(CLASSICAL, examples[0].scene.step)
    sequences = list(library.sequences(2 if options.quick else _DEPTH, lambda _: True))
    return expand(
        library, sequences, examples, None, lambda done: options.progress(0.05 * done, "Trying every sequence")
    )


def _generate_examples(options: ExperimentOptions) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Trees in green and in dry country, under various light."""
    count = 4 if options.quick else 32
    random = np.random.default_rng(options.seed)
    scenes = [
        countryside(256 if options.quick else 384, count * options.seed + k, dry=k % 2 == 1) for k in range(count)
    ]
    lights = random.uniform(0.6, 1.15, (count, 1, 1, 1)) * random.uniform(0.92, 1.08, (count, 3, 1, 1))
    lit = [np.clip(scene.rgb * light, 1, 255).astype(np.uint8) for scene, light in zip(scenes, lights, strict=True)]
    return lit, [scene.canopy for scene in scenes]


def _baselines(expansion: Expansion, groups: list[int]) -> dict[str, np.ndarray]:
    """The relative reward on each image."""
    ious, cells = expansion.ious, np.bincount(expansion.groups)
    fixed = policies.held_out(expansion, lambda taught: policies.Fixed(expansion, ious, taught), len(cells))
    earned = {
        "random": ious @ policies.random_chances(expansion),
        "best fixed sequence": ious[np.arange(len(ious)), expansion.columns_of(fixed)],
    }
    best = np.maximum(np.bincount(expansion.groups, ious.max(axis=1)), 1e-9)
    return {name: (np.bincount(expansion.groups, each) / best)[groups] for name, each in earned.items()}


def _tables(results: Results, baselines: dict[str, np.ndarray], rounds: int) -> list[Table]:
    means = {case: Measures(*np.mean(each, axis=1)) for case, each in results.items()}
    spans = []
    for method in METHODS:
        rewards = [each.relative_reward for (_, own), each in means.items() if own == method]
        theirs = "53% to 85%" if method == "ResLev" else None
        spans.append((method, f"{np.min(rewards):.1%} to {np.max(rewards):.1%}", theirs))
    spans += [(name, f"{each.mean():.1%}", "26.3%" if name == "random" else None) for name, each in baselines.items()]
    titles = (
        "Sample error of Q",
        "Generalisation error of Q",
        "Share of fits that fail condition (1)",
        "Relative reward",
    )
    return [
        Table("Relative reward, over all setups and rounds", ("Policy", "Here", "In the paper"), spans),
        *(
            Table(
                f"{title}, after each round",
                ("Setup", "Method", *map(str, range(1, rounds + 1))),
                [(*case, *each[index].tolist()) for case, each in means.items() if not np.isnan(each[index]).all()],
            )
            for index, title in enumerate(titles)
        ),
    ]


def _claims(results: Results, baselines: dict[str, np.ndarray]) -> list[Claim]:
    def pooled(method: str, among: dict[str, Setup]) -> Measures:
        chosen = [each for (name, own), each in results.items() if own == method and name in among]
        return Measures(*np.mean(chosen, axis=0))

    def rise(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[:, -1] - values[:, 0])

    weak, strong = pooled("ResLev", _WEAK), pooled("ResLev", _STRONG)
    regressions = [each for (_, method), each in results.items() if method != "ValueLev"]
    errors = np.diff([each.generalisation_error.mean(axis=0) for each in regressions])
    rewards = np.diff([each.relative_reward.mean(axis=0) for each in regressions])
    least = min(each.relative_reward.mean(axis=0).min() for each in regressions)
    failing = [each.failures[:, 1:].mean() for each in (strong, weak)]
    ours = pooled("ValueLev", _WEAK | _STRONG)
    chance = baselines["random"].mean()
    regrets = {rival: pooled(rival, _WEAK | _STRONG).regret[:, -1] for rival in ("ResLev", "SquareLev.R")}
    return [
        Claim.that(
            "Every learned policy beats the random one", least > chance, f"at least {least:.1%} against {chance:.1%}"
        ),
        Claim.of_lead("ResLev lowers a weak learner's sample error", -rise(weak.sample_error), "lower"),
        Claim.of_lead("It lowers its generalisation error", -rise(weak.generalisation_error), "lower"),
        Claim.of_lead("It improves its policy", rise(weak.relative_reward), "relative reward higher"),
        Claim.of_lead(
            "It can raise a strong learner's generalisation error", rise(strong.generalisation_error), "higher"
        ),
        Claim.that(
            "Condition (1) fails more often for strong learners",
            failing[0] > failing[1],
            f"{failing[0]:.1%} of later rounds against {failing[1]:.1%}",
        ),
        Claim.that(
            "A more accurate Q can give a worse policy, and a less accurate one a better",
            ((errors < 0) & (rewards < 0)).any() and ((errors > 0) & (rewards > 0)).any(),
            f"of {errors.size} rounds, both fell in {np.sum((errors < 0) & (rewards < 0))} "
            f"and both rose in {np.sum((errors > 0) & (rewards > 0))}",
        ),
        *(
            Claim.of_lead(
                f"Ours: ValueLev has less regret than {rival}",
                theirs - ours.regret[:, -1],
                f"{ours.regret[:, -1].mean():.4f} against {theirs.mean():.4f} of IoU: less",
            )
            for rival, theirs in regrets.items()
        ),
        Claim.of_lead(
            "Ours: ValueLev beats the best fixed sequence",
            ours.relative_reward[:, -1] - baselines["best fixed sequence"],
            "relative reward higher",
        ),
    ]


def _figure(results: Results, setups: list[str], baselines: dict[str, np.ndarray]) -> Figure:
    figure = Figure((1 + 3.1 * len(setups), 9), layout="constrained")
    grid = figure.subplots(3, len(setups), sharex=True, sharey="row", squeeze=False)
    for column, name in zip(grid.T, setups, strict=True):
        for method, marker in zip(METHODS, "os^", strict=True):
            sample, general, _, reward, _ = np.mean(results[name, method], axis=1)
            for axes, values in zip(column, (sample, general, reward), strict=True):
                axes.plot(np.arange(len(values)) + 1, values, marker=marker, label=method)
        for (baseline, values), dashes in zip(baselines.items(), (":", "--"), strict=True):
            column[2].axhline(values.mean(), color="grey", linestyle=dashes, label=baseline)
        column[0].set_title(name.replace("; ", "\n"))
        column[2].set(xlabel="Round", xticks=np.arange(len(reward)) + 1)
    grid[0, 0].set(ylabel="Sample error of Q", yscale="log")
    grid[1, 0].set(ylabel="Generalisation error of Q", yscale="log")
    grid[2, 0].set(ylabel="Relative reward")
    figure.legend(*grid[2, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
