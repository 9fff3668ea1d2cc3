"""The accuracy statement: what the answers at a sample's points say of a map, and of the ground."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.jobs.assess.sample_points import ANSWER_FIELDS, UNANSWERED, UNSURE, Points
from orthoscribe.jobs.assess.sampling import draw_codes
from orthoscribe.jobs.assess.strata import CHANGE, COVER, Census, MaskWindow, Strata
from orthoscribe.scores.stratified import ErrorMatrix, Estimate

# What each is worth where the ground is of each class.
QUANTITIES: dict[tuple[str, ...], dict[str, tuple[int, ...]]] = {
    COVER: {"cover": (0, 1)},
    CHANGE: {
        "cover_before": (0, 1, 0, 1),
        "cover_after": (0, 0, 1, 1),
        "gain": (0, 0, 1, 0),
        "loss": (0, 1, 0, 0),
        "net_change": (0, -1, 1, 0),
    },
}
_FEW = 30  # answers in a class
_MOST_ZEROS = 0.4  # of a Shapefile's answers where the map shows the target
_MOST_SKIPPED = 0.1  # of the points up to the last answer, if it is not known where they lie


def statement(mask: Path, later: Path | None, path: Path, layer: str | None) -> dict[str, Any]:
    strata = Strata(mask, later)
    points = Points.read(path, strata.grids, layer, need_places=False)
    if points.of_change != bool(later):
        remedy = "Give the later mask with --later." if points.of_change else "Draw points with --later."
        raise LabelError(f"{path} has answers for {'two years' if points.of_change else 'one year'}. {remedy}")
    census, classes = _classes_at(strata, points) if points.placed else _classes_drawn(strata, points)
    names, answers, areas = strata.names, points.answers(), census.areas.sum(axis=0)
    notes = _checked(points, census, classes, f"{mask} and {later}" if later else str(mask), path)
    points.check_last_zeros(path, classes)
    _check_shapefile_zeros(points, answers[classes == len(names) - 1], path)
    used = (answers >= 0) & (classes < len(names))
    counts = np.bincount(classes[used] * len(names) + answers[used], minlength=len(names) ** 2).reshape(len(names), -1)
    for name, area, size in zip(names, areas, counts.sum(axis=1), strict=True):
        if area and size < 2:
            raise LabelError(
                f"{path} has {size} answers where the map shows {name}, and needs two or more. Answer more."
            )
        if area and size < _FEW:
            notes.append(f"There are only {size} answers where the map shows {name}, so the intervals are rough.")
    _check_unselective(points, answers, path)
    lacking = {
        "have no answer yet": answers == UNANSWERED,
        "could not be told": answers == UNSURE,
        "lie where the map has no data": (answers >= 0) & ~used,
    }
    notes += [
        f"{which.sum():,} of the points {why}. They were left out, which is fair only if they are like the rest."
        for why, which in lacking.items()
        if which.any()
    ]
    matrix = ErrorMatrix(counts, areas / areas.sum())
    return {
        "points": int(used.sum()),
        "area": float(areas.sum()),
        "unit": strata.grid.unit,
        **{
            name: {"mapped": float(matrix.weights @ worth), **_figures(matrix.mean(np.array(worth)), min(worth))}
            for name, worth in QUANTITIES[names].items()
        },
        "classes": list(names),
        "error_matrix": counts.tolist(),
        "area_proportions": matrix.proportions.tolist(),
        "overall_accuracy": _figures(matrix.overall),
        "users_accuracy": {name: (each := matrix.users(k)) and _figures(each) for k, name in enumerate(names)},
        "producers_accuracy": {name: (each := matrix.producers(k)) and _figures(each) for k, name in enumerate(names)},
        "notes": notes,
    }


def _classes_at(strata: Strata, points: Points) -> tuple[Census, np.ndarray]:
    """Where files overlap, a point belongs to the one in which it lies most nearly in the middle of a pixel."""
    classes, offsets = np.full(len(points.places), len(strata.names)), np.full(len(points.places), np.inf)

    def look_up(block: MaskWindow, values: np.ndarray) -> None:
        pixels = block.grid.to_pixels(points.on_map_of(block.grid)) - block.box[:2]
        rows = np.flatnonzero(((pixels >= 0) & (pixels < values.shape[::-1])).all(axis=1))
        found, offset = values[*pixels[rows].astype(int).T[::-1]], np.abs(pixels[rows] % 1 - 0.5).max(axis=1)
        better = (found < len(strata.names)) & (offset < offsets[rows])
        classes[rows[better]], offsets[rows[better]] = found[better], offset[better]

    return strata.census(look_up), classes


def _classes_drawn(strata: Strata, points: Points) -> tuple[Census, np.ndarray]:
    """For points with no places: each one's code fits only the class that it was drawn from."""
    census, numbers = strata.census(), points.fields["point"].to_numpy()
    classes = np.zeros(len(numbers), int)
    for stratum in range(len(strata.names)):
        classes[np.equal(_codes(points), draw_codes(census, numbers, np.full(len(numbers), stratum)))] = stratum
    return census, classes


def _codes(points: Points) -> list[str]:
    return [str(code).partition("-")[0].lower() for code in points.fields["draw"].to_pylist()]


def _checked(points: Points, census: Census, classes: np.ndarray, maps: str, path: Path) -> list[str]:
    """Points that were stratified by one map give a biased estimate with another."""
    if not points.drawn:
        return [
            "The points have no field 'draw', so it is taken on trust that they are random within the map's classes."
        ]
    numbers = points.fields["point"].to_numpy()
    astray = numbers[np.not_equal(_codes(points), draw_codes(census, numbers, classes))]
    if len(astray) > len(numbers) / 2:
        raise LabelError(
            f"{path} was not drawn from {maps}. Score the map that it was drawn from, or draw a new sample."
        )
    if len(astray):
        which = f"point {astray[0]}" if astray[0] < 10**9 else "a point with no number"
        raise LabelError(
            f"In {path}, {which} was moved or added, or its field 'draw' was changed, so it is not random. "
            "Restore or delete it."
        )
    return []


def _check_shapefile_zeros(points: Points, on_target: np.ndarray, path: Path) -> None:
    """Blanks that became 0 may lie anywhere in the file. They show as a map that is wrong at much of its target."""
    kind = points.fields[ANSWER_FIELDS[points.of_change][0]].type
    if path.suffix.lower() not in (".shp", ".zip") or pa.types.is_string(kind) or UNANSWERED in points.answers():
        return
    if (zeros := np.count_nonzero(on_target == 0)) > _MOST_ZEROS * max(len(on_target), _FEW):
        raise LabelError(
            f"{path} has 0 at {zeros} of the {len(on_target)} points where the map shows the target, and a Shapefile "
            "turns blanks into 0. Delete the points that are not answered. If all are, save it as a GeoPackage."
        )


def _check_unselective(points: Points, answers: np.ndarray, path: Path) -> None:
    """Stopping early leaves a random sample. Answering only one kind of point, or in one district, does not."""
    given = answers != UNANSWERED
    if given[: given.sum()].all():
        return
    if len(set(answers[given].tolist())) == 1:
        raise LabelError(
            f"All the answers in {path} are the same, with blanks among them. Fill in the 0s as well as the 1s."
        )
    if not points.placed:
        if given[: np.flatnonzero(given)[-1]].mean() < 1 - _MOST_SKIPPED:
            raise LabelError(
                f"{path} has many blanks among its answers, and no coordinates to show that the answered points are "
                "spread over the map. Answer them in order, or save it with X and Y in the mask's coordinate system."
            )
        return
    others, nearest = shapely.STRtree(places := shapely.points(points.places)).query_nearest(places, exclusive=True)
    if len(others) and np.mean(given[others] != given[nearest]) < given.var() - 2 / np.sqrt(len(given)) * given.std():
        raise LabelError(
            f"The answered points of {path} lie together, so they do not speak for the whole map. Answer the rest, "
            "or at least the first of them by the field 'point'."
        )


def _figures(estimate: Estimate, least: float = 0) -> dict[str, float]:
    return {
        "estimate": estimate.value,
        "standard_error": estimate.error,
        "low": max(estimate.low, least),
        "high": min(estimate.high, 1.0),
    }
