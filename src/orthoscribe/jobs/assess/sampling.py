"""Drawing a stratified random sample of points from a map."""

from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.vector.formats import format_of
from orthoscribe.geo.vector.writing import check_system
from orthoscribe.jobs.assess.sample_points import ANSWER_FIELDS, Points
from orthoscribe.jobs.assess.strata import CHANGE, COVER, Census, Strata
from orthoscribe.jobs.run.outputs import images_of, reserved
from orthoscribe.scores.stratified import allocation

# How often each class of a map is taken to be wrong, before anything is known.
ERROR_RATES = {COVER: np.array([0.15, 0.15]), CHANGE: np.array([0.08, 0.5, 0.5, 0.08])}
_FEWEST, _MOST = 20, 1_000_000
_PRECISION = 2.0


class Sampled(NamedTuple):
    points: int
    strata: dict[str, int]  # the points of each of the map's classes
    file: Path


def sample(
    mask: str | PathLike[str],
    output: str | PathLike[str],
    *,
    later: str | PathLike[str] | None = None,
    precision: float | None = None,
    points: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Sampled:
    """Write random points, stratified by the classes of a mask or a folder of them, or by its change to a `later` one.

    There are so many `points`, or enough for a 95% interval of `precision` percentage points either way: by default 2.
    """
    if precision is not None and points is not None:
        raise UsageError("Give the precision or the number of points, not both.")
    precision = _PRECISION if precision is None else precision
    if not 0.1 <= precision <= 50 or not _FEWEST <= (_FEWEST if points is None else points) <= _MOST or seed < 0:
        raise UsageError(
            f"The precision is from 0.1 to 50 percentage points, the points from {_FEWEST} to {_MOST:,}, "
            "and the seed 0 or more."
        )
    format_of(output := Path(output))
    mask, later = Path(mask), Path(later) if later else None
    with reserved([output], images_of(mask, later), overwrite=overwrite):
        strata = Strata(mask, later)
        check_system(output, strata.grid.crs)
        sampled, sizes = _sampled_points(strata, precision, points, seed, of_change=later is not None)
        sampled.write(output, overwrite=overwrite)
    return Sampled(len(sampled.places), dict(zip(strata.names, sizes.tolist(), strict=True)), output)


def _sampled_points(
    strata: Strata, precision: float, points: int | None, seed: int, *, of_change: bool
) -> tuple[Points, np.ndarray]:
    """The points with their fields, and how many of them each class has."""
    census = strata.census()
    sizes = allocation(
        census.areas.sum(axis=0) / census.areas.sum(), ERROR_RATES[strata.names], precision / 100, points
    )
    places, classes = drawn(strata, census, sizes, random := np.random.default_rng(seed))
    numbers, name = np.arange(1, len(places) + 1), random.bytes(3).hex()  # which tells this sample from others
    fields = {
        "point": pa.array(numbers, pa.int32()),
        **dict.fromkeys(ANSWER_FIELDS[of_change], pa.nulls(len(places), pa.int32())),
        "draw": pa.array([f"{code}-{name}" for code in draw_codes(census, numbers, classes)]),
    }
    return Points(places, strata.grid.crs, pa.table(fields)), sizes


def drawn(
    strata: Strata, census: Census, sizes: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The middles of pixels on the map, shuffled, and their classes. All the ground of a class is as likely."""
    shares = census.areas / np.maximum(census.areas.sum(axis=0), np.finfo(float).tiny)
    counts = np.transpose([random.multinomial(size, share) for size, share in zip(sizes, shares.T, strict=True)])
    places, classes = [], []
    for block, wanted in zip(strata.blocks, counts, strict=True):
        if wanted.any():
            values = strata.classes(block)
            for stratum in np.flatnonzero(wanted):
                rows, cols = np.divmod(
                    random.choice(np.flatnonzero(values == stratum), wanted[stratum]), values.shape[1]
                )
                on_map = block.grid.to_map(np.column_stack([cols, rows]) + block.box[:2] + 0.5)
                places.append(reprojection(block.grid.crs, strata.grid.crs)(on_map))
                classes += [stratum] * len(on_map)
    order = random.permutation(len(classes))
    return np.concatenate(places)[order], np.array(classes)[order]


def draw_codes(census: Census, numbers: np.ndarray, classes: np.ndarray) -> list[str]:
    """They tie each point to its class and its map, without showing the class to whoever answers."""
    pixels = census.pixels.sum(axis=0).tolist()
    pairs = zip(numbers.tolist(), classes.tolist(), strict=True)
    return ["d" + sha256(repr((pixels, pair)).encode()).hexdigest()[:7] for pair in pairs]
