"""Tune the paper's tracker or its baseline, with the same search and the same number of trials.

    python benchmarks/tune_tracker.py REFEREE ROAD_SET paper|nearest

An evolution strategy with mirrored trials. Each generation meets other roads, so that none is fitted.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from referee import RoadSet

import orthoscribe
from orthoscribe.trace.settings import Settings

# Where the search starts, and its least and greatest values.
SHARED = {
    "intensity_along": (0.3, 0.05, 1.0),
    "span": (2.8, 1.5, 4.0),
    "depth": (2.0, 0.5, 4.0),
    "level": (2.4, 0.5, 6.0),
    "flat": (0.05, 0.01, 0.25),
    "budget": (160, 64, 256),
    "beside": (0.4, 0.2, 0.8),
    "window": (8, 3, 24),
    "delta": (1.0, 0.5, 1.6),
    "step": (1.0, 0.7, 1.8),
    "fan": (0.3, 0.18, 0.7),
    "inertia": (0.4, 0.15, 0.8),
    "fewest": (2, 1, 6),
    "gap": (3.0, 2.5, 5.0),
    "retreat": (3.0, 1.0, 8.0),
}
KERNEL = {
    "gamma": (1.6, 0.5, 6.0),
    "negative_margin": (1.3, 0.4, 2.5),
    "decay": (0.005, 0.001, 0.03),
    "c_labelled": (0.3, 0.1, 1.5),
    "c_unlabelled": (0.035, 0.004, 0.15),
    "epsilon": (0.37, 0.15, 0.8),
    "band_share": (0.93, 0.5, 0.99),
}
FIXED = {"paper": {}, "nearest": {"kernel": False, "queue": 0, "epsilon": 0.0, "band_share": 1.0}}
PAIRS, IMAGES, EVERY = 5, 6, 2


def settings_at(method: str, space: dict, place: np.ndarray) -> Settings:
    values = {}
    for (name, (_, low, high)), share in zip(space.items(), np.clip(place, 0, 1), strict=True):
        value = low * (high / low) ** share
        values[name] = round(value) if isinstance(low, int) else float(f"{value:.3g}")
    features = {"intensity_across": 1.0, "intensity_along": values.pop("intensity_along")}
    return replace(Settings(**FIXED[method]), features=features, **values)


def tune(roads: RoadSet, method: str, generations: int) -> None:
    space = SHARED | (KERNEL if method == "paper" else {})
    place = np.array([np.log(start / low) / np.log(high / low) for start, low, high in space.values()])
    random, choice = np.random.default_rng(0), np.random.default_rng(1)
    traced = [path for path, lines in roads.roads.items() if lines]
    for generation in range(generations):
        images = choice.choice(traced, IMAGES, replace=False)
        moves = random.normal(0, 0.2, (PAIRS, len(place)))
        moves, costs = np.vstack([moves, -moves]), []
        for move in moves:
            tracer_for = partial(orthoscribe.Tracer, method=settings_at(method, space, place + move))
            tally = roads.score(tracer_for, images, every=EVERY)
            costs.append(np.log(tally.actions) + 0.25 * np.log(np.concatenate(tally.offsets).mean()))
        merits = (np.mean(costs) - np.array(costs)) / (np.std(costs) + 0.01)
        place = np.clip(place + (1.2 - 0.8 * generation / generations) * merits @ moves / len(moves), 0, 1)
        print(f"{generation + 1} spread {np.std(costs):.3f}", settings_at(method, space, place), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("referee", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("method", choices=list(FIXED))
    parser.add_argument("--generations", type=int, default=8)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    tune(RoadSet(options.referee, options.folder), options.method, options.generations)
