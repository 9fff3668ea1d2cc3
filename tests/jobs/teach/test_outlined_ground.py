"""Which ground is taught, where outlines come with no plots."""

import numpy as np
import pytest
from orchards import orchard, place, write_polygons
from scenery import write_image

from orthoscribe.jobs.teach.teaching_set import teaching_set

SIDE, SEEDS = 384, range(3)


def taught(folder, chosen, bare=False):
    """For the crowns that are `chosen` by their centres. If `bare`, the others are painted over with grass."""
    images, outlines, truths = [], [], []
    for seed in SEEDS:
        plot = orchard(seed, SIDE)
        kept = chosen(*plot.crowns[:, :2].T, seed)
        truth = np.isin(plot.numbers, np.flatnonzero(kept) + 1) if bare else plot.mask
        rgb, removed = plot.rgb.copy(), plot.mask & ~truth
        rgb[:, removed] = np.array([[104], [126], [72]]) + np.random.default_rng(0).integers(-4, 5, removed.sum())
        images.append(write_image(folder / f"{seed}.tif", rgb, transform=place(seed)))
        outlines += list(plot.outlines(place(seed))[kept])
        truths.append(truth)
    given = teaching_set(images, write_polygons(folder / "crowns.gpkg", outlines))
    objects, known = np.swapaxes([each.read(0, 0, SIDE, SIDE)[1:] for each in given.labelled], 0, 1) > 0
    return objects, known, np.array(truths), given.notes


PLOTS = {
    "middle": lambda x, y, _: np.maximum(abs(x - 192), abs(y - 192)) < 90,
    "most of the middle": lambda x, y, _: np.maximum(abs(x - 192), abs(y - 192)) < 140,
    "another half in each": lambda x, y, seed: (x < 192, y < 192, x > 192)[seed],
}


@pytest.mark.parametrize("name", PLOTS)
def test_trees_beyond_the_plots_are_not_taught_as_background(tmp_path, name):
    objects, known, truths, notes = taught(tmp_path, PLOTS[name])
    assert (truths & known & ~objects).sum() < 0.1 * objects.sum()
    assert "--area" in notes[0]


@pytest.mark.parametrize("name", PLOTS)
def test_open_ground_beyond_the_last_tree_is_background(tmp_path, name):
    _, known, _, notes = taught(tmp_path, PLOTS[name], bare=True)
    assert (known.all(), notes) == (True, [])
