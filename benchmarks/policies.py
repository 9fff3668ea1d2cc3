"""Each kind of policy, taught on one set's train/ and scored on the test/ of that set and of others.

    python benchmarks/policies.py SET [OTHER_SET...] [--classical]

All share the classifiers of one teaching at normal effort. --classical leaves out the learned operators. Beside each
IoU are the CPU seconds, and the gain over fixed sequences at equal time. Those are the best on train/ at each of
several prices of time, and their IoU is interpolated.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import orthoscribe
from orthoscribe.jobs.teach.teaching_set import teaching_set
from orthoscribe.segment.operators import CLASSICAL, OPERATORS
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.teaching.choosing import FIXED, LEARNERS
from orthoscribe.segment.teaching.teacher import learn

PRICES = (0, 0.003, 0.012, 0.05, 0.2, 1)  # in IoU, for the time of the quickest sequence


def compare(sets: list[Path], operators: list) -> None:
    train = sets[0] / "train"
    given = teaching_set(train / "images", next(train.glob("labels*")))
    lesson = learn(given.labelled, operators)
    expansion = lesson.expansion

    def score(policy: Policy, folder: Path) -> tuple[float, float]:
        recipe = replace(lesson.recipe, policies={"normal": policy}, shifts=(0.0,))
        with tempfile.TemporaryDirectory() as masks:
            began = time.process_time()
            orthoscribe.Model(recipe, given.signature, {}).segment(folder / "test" / "images", masks, workers=1)
            seconds = time.process_time() - began
            return seconds, orthoscribe.score(masks, next((folder / "test").glob("labels*")))["masks"]["mean_iou"]

    metres = lesson.examples[0].scene.metres
    costs = np.array([lesson.recipe.library.cost(steps, metres=metres) for steps in expansion.sequences])
    means = np.average(expansion.ious, axis=0, weights=expansion.weights)
    fixed = {expansion.sequences[np.argmax(means - price * costs / costs.min())] for price in PRICES}
    everyone = np.arange(len(expansion.ious))
    fixed |= {*LEARNERS[FIXED](expansion, lesson.chosen.rewards, everyone).saved(FIXED).sequences}
    frontiers = [np.array(sorted(score(Policy.fixed("", steps), folder) for steps in fixed)) for folder in sets]
    for name, learner in LEARNERS.items():
        policy = learner(expansion, lesson.chosen.rewards, everyone).saved(name)
        figures = [f"cross-validated {lesson.chosen.standings[name].iou:.4f}"]
        for folder, frontier in zip(sets, frontiers, strict=True):
            seconds, iou = score(policy, folder)
            gain = iou - np.interp(seconds, frontier[:, 0], np.maximum.accumulate(frontier[:, 1]))
            figures.append(f"{folder.name} {iou:.4f} in {seconds:.2f} s ({gain:+.4f})")
        print(f"{name + ' (chosen)' * (name == lesson.chosen.name):<34}", ", ".join(figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--classical", action="store_true")
    options = parser.parse_args()
    with threadpool_limits(1):
        compare(options.sets, CLASSICAL if options.classical else OPERATORS)
