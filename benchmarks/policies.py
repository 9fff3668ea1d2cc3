"""Each kind of policy, taught on one set's train/ and scored on the test/ of that set and of others.

    python benchmarks/policies.py SET [OTHER_SET...] [--classical]

All share the classifiers of one teaching at normal effort. --classical leaves out the learned operators.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import orthoscribe
from orthoscribe.jobs.teach.teaching_set import teaching_set
from orthoscribe.segment.operators import CLASSICAL, OPERATORS
from orthoscribe.segment.teaching.choosing import LEARNERS
from orthoscribe.segment.teaching.teacher import learn


def compare(sets: list[Path], operators: list) -> None:
    train = sets[0] / "train"
    given = teaching_set(train / "images", next(train.glob("labels*")))
    lesson = learn(given.labelled, operators)
    expansion = lesson.expansion
    for name, learner in LEARNERS.items():
        policy = learner(expansion, lesson.chosen.rewards, np.arange(len(expansion.ious))).saved(name)
        model = orthoscribe.Model(replace(lesson.recipe, policies={"normal": policy}, shift=0), given.signature, {})
        figures = [f"cross-validated {lesson.chosen.standings[name].iou:.4f}"]
        for folder in sets:
            with tempfile.TemporaryDirectory() as masks:
                model.segment(folder / "test" / "images", masks)
                found = orthoscribe.score(masks, next((folder / "test").glob("labels*")))
            figures.append(f"{folder.name} {found['masks']['mean_iou']:.4f}")
        print(f"{name + ' (chosen)' * (name == lesson.chosen.name):<34}", ", ".join(figures), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--classical", action="store_true")
    options = parser.parse_args()
    with threadpool_limits(1):
        compare(options.sets, CLASSICAL if options.classical else OPERATORS)
