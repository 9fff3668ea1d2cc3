"""How often the 95% intervals of `sample` and `score` hold the truth, over many seeded samples.

    python benchmarks/intervals.py MASKS TRUTH [--samples 1000] [--precision 2] [--change]

MASKS is the folder that `segment` wrote, and TRUTH has masks of the same names and grids. If the result has several
classes, TRUTH has the same values. With --change, generated scenes of two years are tried as well, with maps
that err at the rims of crowns, miss some, and invent others.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import rasterio

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.jobs.assess.options import SampleOptions
from orthoscribe.jobs.assess.samples.accuracy import quantities
from orthoscribe.jobs.assess.samples.sampling import draw_points, stratum_sizes
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.scores.stratified import ErrorMatrix

SIDE = 1000


def coverage(title: str, strata: Strata, truths: list[np.ndarray], samples: int, precision: float) -> None:
    """`truths` has the true classes on each of the masks' grids."""
    strata.classes = cache(strata.classes)
    census, count = strata.census(), len(strata.names)
    worths = quantities(strata) or dict(zip(strata.names, np.eye(count), strict=True))
    weights = census.areas.sum(axis=0) / census.areas.sum()
    sizes = stratum_sizes(strata, census, SampleOptions(precision=precision))
    shares = np.bincount(np.concatenate([truth.ravel() for truth in truths]), minlength=count) / sum(
        map(np.size, truths)
    )
    held, margins = np.zeros((2, len(worths)))
    for seed in range(samples):
        places, classes = draw_points(strata, census, sizes, np.random.default_rng(seed))
        answers = np.full(len(places), -1)
        for grid, truth in zip(strata.grids, truths, strict=True):
            pixels = grid.to_pixels(places)
            inside = ((pixels >= 0) & (pixels < grid.size)).all(axis=1)
            answers[inside] = truth[*pixels[inside].astype(int).T[::-1]]
        matrix = ErrorMatrix(np.bincount(classes * count + answers, minlength=count**2).reshape(count, -1), weights)
        estimates = [matrix.mean(np.array(worth)) for worth in worths.values()]
        held += [
            each.low <= shares @ worth <= each.high for each, worth in zip(estimates, worths.values(), strict=True)
        ]
        margins += [(each.high - each.low) / 2 for each in estimates]
    print(f"{title}, {sizes.sum()} points")
    for (name, worth), hits, margin in zip(worths.items(), held / samples, margins / samples, strict=True):
        print(
            f"  {name}: true {shares @ worth:.2%}, mapped {weights @ worth:.2%}, held {hits:.1%}, within {margin:.2%}"
        )


def true_classes(path: Path, strata: Strata) -> np.ndarray:
    with rasterio.open(path) as dataset:
        values = dataset.read(1)
    if not strata.choices.several:
        return (values > 0).view(np.uint8)
    return np.searchsorted(strata.choices.values, values).astype(np.uint8)


def painted(crowns: np.ndarray) -> np.ndarray:
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for x, y, radius in np.rint(16 * crowns).astype(int).tolist():
        cv2.circle(mask, (x, y), max(radius, 0), 1, -1, shift=4)
    return mask


def two_years(folder: Path, turnover: float, sloppiness: float) -> tuple[Strata, list[np.ndarray]]:
    random = np.random.default_rng(0)

    def trees(count: float) -> np.ndarray:
        return random.uniform([0, 0, 7], [SIDE, SIDE, 18], (round(count), 3))

    before = trees(700)
    after = np.vstack([before[random.random(len(before)) > turnover] + [0, 0, turnover], trees(350 * turnover)])
    for year, crowns in enumerate((before, after)):
        seen = crowns + random.normal([0, 0, -0.4 * sloppiness], sloppiness, crowns.shape)
        mapped = np.vstack([seen[random.random(len(seen)) > 0.06 * sloppiness], trees(25 * sloppiness)])
        write_geotiff(
            folder / f"{year}.tif", painted(mapped)[None], Grid(SIDE, SIDE, (0.3, 0, 5e5, 0, -0.3, 6e6), "EPSG:32632")
        )
    return Strata(folder / "0.tif", folder / "1.tif"), [painted(before) + 2 * painted(after)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("masks", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--precision", type=float, default=2)
    parser.add_argument("--change", action="store_true")
    options = parser.parse_args()
    mapped = Strata(options.masks, None)
    truths = [true_classes(path, mapped) for path in sorted(options.truth.glob("*.tif"))]
    coverage("Cover", mapped, truths, options.samples, options.precision)
    for turnover, sloppiness in ((0.2, 1.5), (0.2, 0.5), (0.05, 1.5), (0.05, 0.5)) if options.change else ():
        with tempfile.TemporaryDirectory() as folder:
            title = f"Change of {turnover:.0%} of the trees, sloppiness {sloppiness}"
            coverage(title, *two_years(Path(folder), turnover, sloppiness), options.samples, options.precision)
