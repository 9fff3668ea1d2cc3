"""The regret of ResLev, SquareLev.R and ValueLev with one base learner, by leave-one-out over a set's images.

    python benchmarks/leveraging.py IMAGES LABELS [--classical] [--base ridge|network]

Regret is the IoU lost against the best sequence for each cell. --classical leaves out the learned operators.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from orthoscribe.jobs.teach.teaching_set import teaching_set
from orthoscribe.leverage import ResLev, SquareLevR, ValueLev
from orthoscribe.segment.operators import CLASSICAL, OPERATORS
from orthoscribe.segment.teaching import policies
from orthoscribe.segment.teaching.expansion import Expansion
from orthoscribe.segment.teaching.teacher import learn

ROUNDS = 5


def regrets(expansion: Expansion, learner: type, **options) -> np.ndarray:
    """For each image. Relit copies are neither learned from nor scored."""
    real, groups = expansion.real, expansion.groups

    def taught_on(examples: np.ndarray) -> policies.PolicyLearner:
        return learner(expansion, expansion.ious, examples[real[examples]], **options)

    columns = expansion.columns_of(policies.held_out(expansion, taught_on, folds=groups.max() + 1))
    lost = expansion.ious.max(axis=1) - expansion.ious[np.arange(len(columns)), columns]
    return np.bincount(groups[real], lost[real]) / np.bincount(groups[real])


def compare(expansion: Expansion, base: str) -> None:
    estimator = Ridge(0.5) if base == "ridge" else None

    def leveraged(method: type, learner: type = policies.Greedy) -> np.ndarray:
        regressor = method(estimator, ROUNDS, random_state=0)
        return regrets(expansion, learner, regressor=regressor, raw=base == "network")

    ours = leveraged(ValueLev, policies.Hedged)
    print(f"{base:>8} {'ValueLev':<30} regret {ours.mean():.4f}")
    rivals = {
        "ResLev": partial(leveraged, ResLev),
        "SquareLev.R": partial(leveraged, SquareLevR),
        "ValueLev on the exact Q": partial(leveraged, ValueLev),
        "best fixed sequence": partial(regrets, expansion, policies.Fixed),
    }
    for name, rival in rivals.items():
        theirs = rival()
        low, high = stats.ttest_rel(theirs, ours).confidence_interval()
        print(f"{base:>8} {name:<30} regret {theirs.mean():.4f}, more by {low:+.4f} to {high:+.4f} (95%)", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--classical", action="store_true")
    parser.add_argument("--base", choices=["ridge", "network"], action="append")
    options = parser.parse_args()
    operators = CLASSICAL if options.classical else OPERATORS
    with threadpool_limits(1):
        given = teaching_set(options.images, options.labels)
        lesson = learn(given.labelled, operators)
        for name in options.base or ["ridge", "network"]:
            compare(lesson.expansion, name)
