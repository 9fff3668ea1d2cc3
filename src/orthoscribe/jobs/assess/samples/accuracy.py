"""The accuracy statement: what the answers at a sample's points say of a map, and of the ground."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.jobs.assess.choices import UNANSWERED, UNSURE
from orthoscribe.jobs.assess.mask_set import MaskWindow
from orthoscribe.jobs.assess.options import ScoreOptions
from orthoscribe.jobs.assess.samples.sample_points import UNNUMBERED, SamplePoints
from orthoscribe.jobs.assess.samples.sampling import draw_codes
from orthoscribe.jobs.assess.strata import Census, Strata
from orthoscribe.scores.stratified import ErrorMatrix, Estimate

# What each is worth where the ground is of each class.
_OF_TARGET = {"cover": (0, 1)}
_OF_CHANGE = {
    "cover_before": (0, 1, 0, 1),
    "cover_after": (0, 0, 1, 1),
    "gain": (0, 0, 1, 0),
    "loss": (0, 1, 0, 0),
    "net_change": (0, -1, 1, 0),
}
_FEW = 30  # answers in a class
_MOST_ZEROS = 0.4  # of a Shapefile's answers where the map shows the target
_MOST_SKIPPED = 0.1  # of the points up to the last answer, if it is not known where they lie


class CheckedSample(NamedTuple):
    """The answered points of a sample, once they are known to be a random sample of a map."""

    areas: np.ndarray  # of each of the map's classes
    used: np.ndarray  # (N,) whether each point has an answer that counts
    cells: np.ndarray  # (N, 2) each point's class on the map and in its answer, which mean something only if it is used
    notes: list[str]

    def counts(self, chosen: np.ndarray | bool = True) -> np.ndarray:
        """Return the (classes, classes) error matrix of all the used points, or of those that are also `chosen`."""
        counts = np.zeros((len(self.areas), len(self.areas)), int)
        np.add.at(counts, tuple(self.cells[self.used & chosen].T), 1)
        return counts


def quantities(strata: Strata) -> dict[str, np.ndarray]:
    """Return what a statement estimates besides each class's share, with what each class is worth to it."""
    if strata.choices.several:
        return {}
    return {name: np.array(worth) for name, worth in (_OF_CHANGE if strata.of_change else _OF_TARGET).items()}


def accuracy_statement(mask: Path, path: Path, options: ScoreOptions) -> dict[str, Any]:
    """Return what `statement_of` does, for a mask or a folder of them and the file of answered points at `path`."""
    strata = Strata(mask, options.later)
    points = SamplePoints.read(path, strata.grids, options.layer, choices=strata.choices, need_places=False)
    return statement_of(strata, points, path)


def statement_of(strata: Strata, points: SamplePoints, path: Path) -> dict[str, Any]:
    """Return the estimates of each class's cover, or of change, and of the map's accuracy, from answered points.

    Estimates are shares of the "area", which is in the square of the "unit", and their intervals are of 95%.
    docs/library.md lists the keys. It raises `LabelError` if the points cannot be a random sample of this map.
    Messages call the points by their `path`.
    """
    sample = checked_sample(strata, points, path)
    names, counts = strata.names, sample.counts()
    matrix = ErrorMatrix(counts, sample.areas / sample.areas.sum())
    return {
        "points": int(counts.sum()),
        "area": float(sample.areas.sum()),
        "unit": strata.grid.unit,
        **{name: share_of(matrix, worth) for name, worth in quantities(strata).items()},
        "class_cover": {name: share_of(matrix, worth) for name, worth in zip(names, np.eye(len(names)), strict=True)},
        "classes": list(names),
        "error_matrix": counts.tolist(),
        "area_proportions": matrix.proportions.tolist(),
        "overall_accuracy": _figures(matrix.overall),
        "users_accuracy": {name: _figures_if_any(matrix.users(k)) for k, name in enumerate(names)},
        "producers_accuracy": {name: _figures_if_any(matrix.producers(k)) for k, name in enumerate(names)},
        "notes": sample.notes,
    }


class AnotherMapError(LabelError):
    """The points were not drawn from the map that they are scored against."""


def checked_sample(strata: Strata, points: SamplePoints, path: Path) -> CheckedSample:
    """Find each point's class on the map, or raise `LabelError` if they cannot be a random sample of it."""
    if points.of_change != strata.of_change:
        remedy = "Give the later mask with --later." if points.of_change else "Draw points with --later."
        raise LabelError(f"{path} has answers for {'two years' if points.of_change else 'one year'}. {remedy}")
    if points.choices.values != strata.choices.values:
        raise _of_another_map(path, strata)
    census, classes = _classes_at(strata, points) if points.has_places else _classes_by_code(strata, points)
    names = strata.names
    answers = points.answers()
    areas = census.areas.sum(axis=0)
    notes = _check_draw_codes(points, strata, census, classes, path)
    points.check_last_zeros(path, classes)
    on_target = classes == len(names) - 1 if strata.of_change else (classes > 0) & (classes < len(names))
    _check_shapefile_zeros(points, answers[on_target], path)
    used = (answers >= 0) & (classes < len(names))
    sample = CheckedSample(areas, used, np.column_stack([classes, answers]), notes)
    for name, area, size in zip(names, areas, sample.counts().sum(axis=1), strict=True):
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
    return sample


def _classes_at(strata: Strata, points: SamplePoints) -> tuple[Census, np.ndarray]:
    """Where files overlap, a point belongs to the one in which it lies most nearly in the middle of a pixel."""
    classes = np.full(len(points.places), len(strata.names))
    offsets = np.full(len(points.places), np.inf)

    def look_up(block: MaskWindow, values: np.ndarray) -> None:
        pixels = block.grid.to_pixels(points.on_map_of(block.grid)) - block.box[:2]
        rows = np.flatnonzero(((pixels >= 0) & (pixels < values.shape[::-1])).all(axis=1))
        x, y = pixels[rows].astype(int).T
        found = values[y, x]
        offset = np.abs(pixels[rows] % 1 - 0.5).max(axis=1)
        better = (found < len(strata.names)) & (offset < offsets[rows])
        classes[rows[better]] = found[better]
        offsets[rows[better]] = offset[better]

    return strata.census(look_up), classes


def _classes_by_code(strata: Strata, points: SamplePoints) -> tuple[Census, np.ndarray]:
    """For points with no places: each one's code fits only the class that it was drawn from."""
    census = strata.census()
    numbers = points.fields["point"].to_numpy()
    classes = np.zeros(len(numbers), int)
    for stratum in range(len(strata.names)):
        codes = draw_codes(strata, census, numbers, np.full(len(numbers), stratum))
        classes[np.equal(points.draw_codes, codes)] = stratum
    return census, classes


def _of_another_map(path: Path, strata: Strata) -> LabelError:
    return AnotherMapError(
        f"{path} was not drawn from {strata.name}. Score the map that it was drawn from, or draw a new sample."
    )


def _check_draw_codes(
    points: SamplePoints, strata: Strata, census: Census, classes: np.ndarray, path: Path
) -> list[str]:
    """Refuse points that were not drawn from this map, since they would give a biased estimate. Return any notes."""
    if not points.has_draw_codes:
        return [
            "The points have no field 'draw', so it is taken on trust that they are random within the map's classes."
        ]
    numbers = points.fields["point"].to_numpy()
    mismatched = numbers[np.not_equal(points.draw_codes, draw_codes(strata, census, numbers, classes))]
    if len(mismatched) > len(numbers) / 2:
        raise _of_another_map(path, strata)
    if len(mismatched):
        which = f"point {mismatched[0]}" if mismatched[0] < UNNUMBERED else "a point with no number"
        raise LabelError(
            f"In {path}, {which} was moved or added, or its field 'draw' was changed, so it is not random. "
            "Restore or delete it."
        )
    return []


def _check_shapefile_zeros(points: SamplePoints, on_target: np.ndarray, path: Path) -> None:
    """Blanks that became 0 may lie anywhere in the file. They show as a map that is wrong at much of its target."""
    kind = points.fields[points.answer_fields[0]].type
    if path.suffix.lower() not in (".shp", ".zip") or pa.types.is_string(kind) or UNANSWERED in points.answers():
        return
    zeros = np.count_nonzero(on_target == points.choices.answer_for(0))
    if zeros > _MOST_ZEROS * max(len(on_target), _FEW):
        raise LabelError(
            f"{path} has 0 at {zeros} of the {len(on_target)} points where the map does not show 0, and a Shapefile "
            "turns blanks into 0. Delete the points that are not answered. If all are, save it as a GeoPackage."
        )


def _check_unselective(points: SamplePoints, answers: np.ndarray, path: Path) -> None:
    """Stopping early leaves a random sample. Answering only one kind of point, or in one district, does not."""
    answered = answers != UNANSWERED
    if answered[: answered.sum()].all():
        return
    if len(set(answers[answered].tolist())) == 1:
        remedy = "Answer the other classes too." if points.choices.several else "Fill in the 0s as well as the 1s."
        raise LabelError(f"All the answers in {path} are the same, with blanks among them. {remedy}")
    if not points.has_places:
        if answered[: np.flatnonzero(answered)[-1]].mean() < 1 - _MOST_SKIPPED:
            raise LabelError(
                f"{path} has many blanks among its answers, and no coordinates to show that the answered points are "
                "spread over the map. Answer them in order, or save it with X and Y in the mask's coordinate system."
            )
        return
    places = shapely.points(points.places)
    others, nearest = shapely.STRtree(places).query_nearest(places, exclusive=True)
    # By chance, twice the variance is the share of neighbours of which just one is answered. This is well below it.
    least_mixed = answered.var() - 2 / np.sqrt(len(answered)) * answered.std()
    if len(others) and np.mean(answered[others] != answered[nearest]) < least_mixed:
        raise LabelError(
            f"The answered points of {path} lie together, so they do not speak for the whole map. Answer the rest, "
            "or at least the first of them by the field 'point'."
        )


def share_of(matrix: ErrorMatrix, worth: np.ndarray) -> dict[str, float]:
    """Return the mapped and the estimated share of the area, given what each class is worth to it."""
    return {"mapped": float(matrix.weights @ worth), **_figures(matrix.mean(worth), float(worth.min()))}


def _figures_if_any(estimate: Estimate | None) -> dict[str, float] | None:
    return None if estimate is None else _figures(estimate)


def _figures(estimate: Estimate, least: float = 0) -> dict[str, float]:
    return {
        "estimate": estimate.value,
        "standard_error": estimate.error,
        "low": max(estimate.low, least),
        "high": min(estimate.high, 1.0),
    }
