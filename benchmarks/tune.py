"""Tune the paper's tracker or its baseline from its present settings, and print them after each generation.

    python benchmarks/tune.py REFEREE ROAD_SET paper|nearest

An evolution strategy with mirrored trials, alike for both. Each generation meets other images.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import dry_runs
import numpy as np
from referee import RoadSet

from orthoscribe.trace.methods import METHODS
from orthoscribe.trace.profile.settings import ProfileSettings

PROFILES = "intensity_along gradient_across span depth level flat budget beside delta step fan inertia gap retreat"
TUNED = {
    "nearest": PROFILES,
    "paper": f"{PROFILES} gamma negative_margin decay c_labelled c_unlabelled epsilon takeover sure",
}
BOUNDS = {"inertia": (0.1, 0.8), "gap": (2.5, 6), "step": (0.7, 2), "budget": (48, 256)}
PAIRS, IMAGES, SPREAD = 5, 16, 0.22


def scale_settings(start: ProfileSettings, names: list[str], logarithms: np.ndarray) -> ProfileSettings:
    features, values = dict(start.features), {}
    for name, logarithm in zip(names, logarithms, strict=True):
        before = features[name] if name in features else getattr(start, name)
        value = np.clip(before * np.exp(logarithm), *BOUNDS.get(name, (0, np.inf)))
        changed = features if name in features else values
        changed[name] = type(before)(float(f"{value:.3g}"))
    return replace(start, features=features, **values)


def tune(roads: RoadSet, method: str, generations: int) -> None:
    names, start = TUNED[method].split(), METHODS[method]
    place = np.zeros(len(names))
    random, choice = np.random.default_rng(0), np.random.default_rng(1)
    traced = [path for path, lines in roads.roads.items() if lines]
    for generation in range(generations):
        cost = partial(
            dry_runs.cost, [dry_runs.DryRuns(roads, path) for path in choice.choice(traced, IMAGES, replace=False)]
        )
        moves = random.normal(0, SPREAD, (PAIRS, len(place)))
        moves = np.vstack([moves, -moves])
        costs = np.log([cost(scale_settings(start, names, place + move)) for move in moves])
        merits = (costs.mean() - costs) / (costs.std() + 0.005)
        place += (1.2 - 0.8 * generation / generations) * merits @ moves / len(moves)
        print(
            f"{generation + 1}: mean cost {np.exp(costs.mean()):.3f}", scale_settings(start, names, place), flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("referee", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("method", choices=list(TUNED))
    parser.add_argument("--generations", type=int, default=7)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    tune(RoadSet(options.referee, options.folder), options.method, options.generations)
