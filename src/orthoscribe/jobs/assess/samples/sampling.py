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
from orthoscribe.geo.vector.writing import check_crs
from orthoscribe.jobs.assess.options import SampleOptions
from orthoscribe.jobs.assess.samples.sample_points import (
    CHANGE_FIELDS,
    CLASSES_CODE,
    COVER_FIELDS,
    TARGET_CODE,
    SamplePoints,
)
from orthoscribe.jobs.assess.strata import Census, Strata
from orthoscribe.jobs.run.outputs import images_of, reserve_outputs
from orthoscribe.scores.stratified import allocation

# How often each class of a map is taken to be wrong, before anything is known.
_ERROR_RATE = 0.15
_CHANGE_ERROR_RATES = np.array([0.08, 0.5, 0.5, 0.08])


class SampleResult(NamedTuple):
    """How many points were drawn, and the file that they were written to."""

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
) -> SampleResult:
    """Write random points, stratified by the classes of a mask or a folder of them, or by its change to a `later` one.

    There are so many `points`, or enough for a 95% interval of `precision` percentage points either way: by default 2.
    A mask with a legend has its classes, and any other has the target and the background.
    """
    options = SampleOptions(
        later=Path(later) if later else None, precision=precision, points=points, seed=seed, overwrite=overwrite
    )
    mask, output = Path(mask), Path(output)
    format_of(output)  # which refuses an unknown suffix
    with reserve_outputs([output], images_of(mask, options.later), overwrite=options.overwrite):
        strata = Strata(mask, options.later)
        check_crs(output, strata.grid.crs)
        sampled, sizes = _sampled_points(strata, options)
        sampled.write(output, overwrite=options.overwrite)
    return SampleResult(len(sampled.places), dict(zip(strata.names, sizes.tolist(), strict=True)), output)


def _sampled_points(strata: Strata, options: SampleOptions) -> tuple[SamplePoints, np.ndarray]:
    """Return the points with their fields, and how many of them each class has."""
    census = strata.census()
    sizes = stratum_sizes(strata, census, options)
    random = np.random.default_rng(options.seed)
    places, classes = draw_points(strata, census, sizes, random)
    numbers = np.arange(1, len(places) + 1)
    sample_id = random.bytes(3).hex()  # which tells this sample from others
    answer_fields = CHANGE_FIELDS if options.later else COVER_FIELDS
    answer_type = pa.string() if strata.choices.several else pa.int32()
    fields = {
        "point": pa.array(numbers, pa.int32()),
        **dict.fromkeys(answer_fields, pa.nulls(len(places), answer_type)),
        "draw": pa.array([f"{code}-{sample_id}" for code in draw_codes(strata, census, numbers, classes)]),
    }
    return SamplePoints(places, strata.grid.crs, pa.table(fields)).with_choices(strata.choices), sizes


def stratum_sizes(strata: Strata, census: Census, options: SampleOptions) -> np.ndarray:
    """Return how many points each class gets. Too few in all to give each class two raise `UsageError`."""
    shares = census.areas.sum(axis=0) / census.areas.sum()
    shown = np.count_nonzero(shares)
    if options.points is not None and options.points < 2 * shown:
        raise UsageError(f"{strata.name} shows {shown} classes, so a sample needs at least {2 * shown} points.")
    error_rates = _CHANGE_ERROR_RATES if strata.of_change else np.full(len(shares), _ERROR_RATE)
    return allocation(shares, error_rates, options.margin_of_error, options.points)


def draw_points(
    strata: Strata, census: Census, sizes: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `sizes[k]` points from class k. Return their (N, 2) places on the map and their (N,) classes, shuffled.

    The places are the middles of pixels. They are drawn with replacement, and all the ground of a class is as likely.
    """
    shares = census.areas / np.maximum(census.areas.sum(axis=0), np.finfo(float).tiny)
    counts = np.transpose([random.multinomial(size, share) for size, share in zip(sizes, shares.T, strict=True)])
    places, classes = [], []
    for block, wanted in zip(strata.blocks, counts, strict=True):
        if wanted.any():
            values = strata.classes(block)
            for stratum in np.flatnonzero(wanted):
                picked = random.choice(np.flatnonzero(values == stratum), wanted[stratum])
                rows, cols = np.divmod(picked, values.shape[1])
                on_map = block.grid.to_map(np.column_stack([cols, rows]) + block.box[:2] + 0.5)
                places.append(reprojection(block.grid.crs, strata.grid.crs)(on_map))
                classes += [stratum] * len(on_map)
    order = random.permutation(len(classes))
    return np.concatenate(places)[order], np.array(classes)[order]


def draw_codes(strata: Strata, census: Census, numbers: np.ndarray, classes: np.ndarray) -> list[str]:
    """Return a code for each point that ties its number to its class and its map, without showing the class."""
    pixels = census.pixels.sum(axis=0).tolist()
    pairs = zip(numbers.tolist(), classes.tolist(), strict=True)
    letter = CLASSES_CODE if strata.choices.several else TARGET_CODE
    return [letter + sha256(repr((pixels, pair)).encode()).hexdigest()[:7] for pair in pairs]
