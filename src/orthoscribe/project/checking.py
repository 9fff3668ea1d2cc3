"""Answering the points of a sample. An answer is kept under its point's row."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.jobs.sample_points import UNANSWERED, UNSURE, Points
from orthoscribe.project.areas import Answer, Area
from orthoscribe.project.journal import Journal, State

POINTS = "points.arrow"


class Progress(NamedTuple):
    row: int | None  # of the next point to answer
    pixel: np.ndarray | None
    answered: int
    total: int  # on this image
    elsewhere: int  # points that lie off it and have no answer
    of_change: bool


@lru_cache(2)
def _laid_out(content: bytes, grid: Grid) -> tuple[Points, np.ndarray, np.ndarray, np.ndarray]:
    """Also each one's pixel, whether that is on the image, and whether the file left it open."""
    points = Points.from_bytes(content)
    pixels = grid.to_pixels(points.on_map_of(grid))
    inside = np.asarray(((pixels >= 0) & (pixels < grid.size)).all(axis=1))
    return points, pixels, inside, points.answers() == UNANSWERED


def load_points(journal: Journal, path: Path, layer: str | None = None) -> None:
    """The answers so far stay if these are the same points, so the same command goes on where it left off."""
    grid, state = journal.frame.grid, journal.state
    points, answers = Points.read(path, [grid], layer), state.answers
    if (content := points.to_bytes()) == state.files.get(POINTS):
        return
    held = _laid_out(state.files[POINTS], grid)[1] if POINTS in state.files else np.empty((0, 2))
    _, pixels, _, unanswered = _laid_out(content, grid)
    same = held.shape == pixels.shape and np.abs(held - pixels).max() < 0.1
    same = same and Points.from_bytes(state.files[POINTS]).of_change == points.of_change
    dropped = [row for row in answers if not same or not unanswered[row]]
    journal.record("load points", files={POINTS: content}, answers=answers.changed(dict.fromkeys(dropped)))


def progress(state: State, grid: Grid) -> Progress | None:
    if POINTS not in state.files:
        return None
    points, pixels, inside, unanswered = _laid_out(state.files[POINTS], grid)
    unanswered = unanswered.copy()
    unanswered[list(state.answers)] = False
    left = np.flatnonzero(unanswered & inside).tolist()
    row, total = left[0] if left else None, int(inside.sum())
    pixel = None if row is None else pixels[row]
    return Progress(row, pixel, total - len(left), total, int((unanswered & ~inside).sum()), points.of_change)


def answer(journal: Journal, given: Answer) -> None:
    """For the next point."""
    grid, state = journal.frame.grid, journal.state
    if (so_far := progress(state, grid)) is None or so_far.row is None or so_far.pixel is None:
        raise UsageError("There is no point to answer.")
    if given in ("gain", "loss") and not so_far.of_change:
        raise UsageError("These points are of one year, so there is no gain or loss.")
    place = shapely.Point(grid.to_map(so_far.pixel))
    journal.record("answer", answers=state.answers.changed({so_far.row: Area(place, given)}))


def export_points(state: State, path: Path, *, overwrite: bool = False) -> int:
    """The file's points and fields, with the answers. Returns how many points have one."""
    if POINTS not in state.files:
        raise UsageError("The project has no sample. Load one: orthoscribe open IMAGE --points FILE")
    points = Points.from_bytes(state.files[POINTS])
    classes = {"unsure": UNSURE, "background": 0, "loss": 1, "gain": 2, "target": 3}
    points = points.answered({row: classes[each.kind] for row, each in state.answers.items()})
    points.write(path, overwrite=overwrite)
    return int((points.answers() != UNANSWERED).sum())
