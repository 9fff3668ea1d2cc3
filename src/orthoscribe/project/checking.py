"""Answering the points of a sample. An answer is kept under its point's name, so loading other points loses none."""

from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.image import Image
from orthoscribe.jobs.assess.sample_points import UNANSWERED, UNSURE, SamplePoints
from orthoscribe.project import linked_rasters
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Answer, Area

POINTS = "points.arrow"
_ANSWERS: dict[int, Answer] = {UNSURE: "unsure", 0: "background", 1: "loss", 2: "gain", 3: "target"}


class CheckingProgress(NamedTuple):
    """How far a sample has been answered. `name` and `pixel` are None if no point is left on this image."""

    name: int | None  # of the next point to answer
    pixel: np.ndarray | None
    answered: int
    total: int  # on this image, as far as is known
    elsewhere: int  # points that have no answer, and lie where the image has no data
    of_change: bool
    differing: int  # points whose answer in the loaded file is not the project's


class _Sample(NamedTuple):
    points: SamplePoints
    pixels: np.ndarray  # (N, 2)
    names: list[int]  # each the same however the file was saved


@lru_cache(2)
def _parse_sample(content: bytes, grid: Grid) -> _Sample:
    points = SamplePoints.from_bytes(content)
    fields = points.fields
    draws = fields["draw"].to_pylist() if "draw" in fields.column_names else points.places.tolist()
    names = []
    for number, draw in zip(fields["point"].to_pylist(), draws, strict=True):
        digest = sha256(repr((points.of_change, number, draw)).encode()).digest()
        names.append(int.from_bytes(digest[:7]))
    return _Sample(points, grid.to_pixels(points.on_map_of(grid)), names)


@lru_cache(2)
def _answers_in(content: bytes, grid: Grid) -> dict[int, Area]:
    """The answers that the file came with, by the names of their points."""
    points, pixels, names = _parse_sample(content, grid)
    answers = {}
    for name, pixel, code in zip(names, pixels, points.answers().tolist(), strict=True):
        if code != UNANSWERED:
            kind: Answer = "target" if code > 0 and not points.of_change else _ANSWERS[code]
            answers[name] = Area(shapely.Point(grid.to_map(pixel)), kind)
    return answers


def load_points(journal: Journal, path: Path, layer: str | None = None) -> None:
    """Take up a sample. The file's answers count only for points that have none, since it may be an earlier export."""
    grid = journal.frame.grid
    state = journal.state
    content = SamplePoints.read(path, [grid], layer).to_bytes()
    if content == state.files.get(POINTS):
        return
    new = {name: given for name, given in _answers_in(content, grid).items() if name not in state.answers}
    journal.record("load points", files={POINTS: content}, answers=state.answers.changed(new))


def progress(state: State, image: Image) -> CheckingProgress | None:
    """Return the next point to answer and the counts so far, or None if the project has no sample."""
    if POINTS not in state.files:
        return None
    points, pixels, names = _parse_sample(state.files[POINTS], image.grid)
    shown = np.asarray(((pixels >= 0) & (pixels < image.grid.size)).all(axis=1))
    answered = np.isin(names, list(state.answers))
    name = pixel = None
    for row in np.flatnonzero(shown & ~answered):
        shown[row] = _has_data(image, *pixels[row].astype(int).tolist())
        if shown[row]:
            name, pixel = names[row], pixels[row]
            break
    loaded = _answers_in(state.files[POINTS], image.grid)
    return CheckingProgress(
        name,
        pixel,
        answered=int((shown & answered).sum()),
        total=int(shown.sum()),
        elsewhere=int((~shown & ~answered).sum()),
        of_change=points.of_change,
        differing=sum(state.answers.get(each, given).kind != given.kind for each, given in loaded.items()),
    )


@lru_cache(10_000)
def _has_data(image: Image, x: int, y: int) -> bool:
    return bool(image.read(x, y, 1, 1).valid.all())


def answer(journal: Journal, image: Image, given: Answer) -> None:
    """Record the answer to the next point. Raise `UsageError` if there is none, or if it cannot have this answer."""
    so_far = progress(journal.state, image)
    if so_far is None or so_far.name is None or so_far.pixel is None:
        raise UsageError("There is no point to answer.")
    if given in ("gain", "loss") and not so_far.of_change:
        raise UsageError("These points are of one year, so there is no gain or loss.")
    if so_far.of_change and not linked_rasters.path_of(journal, journal.state, "later image"):
        raise UsageError("These points are of two years. Load the later image before you answer them.")
    place = shapely.Point(image.grid.to_map(so_far.pixel))
    journal.record("answer", answers=journal.state.answers.changed({so_far.name: Area(place, given)}))


def take_back_answer(journal: Journal) -> None:
    """Remove the last answer that was given here to the loaded sample. All other work stays, and so does redo."""
    state = journal.state
    if POINTS in state.files:
        names = set(_parse_sample(state.files[POINTS], journal.frame.grid).names)
        for name, kind in journal.last_changes("answers"):
            if kind == "answer" and name in names:
                journal.record("take back answer", answers=state.answers.changed({name: None}), keep_redo=True)
                return
    raise UsageError("There is no answer to take back. Those that came with the file stay.")


def export_points(state: State, grid: Grid, path: Path, *, overwrite: bool = False) -> int:
    """Write the sample's points and fields with the project's answers, and return how many points have one."""
    if POINTS not in state.files:
        raise UsageError("The project has no sample. Load one: orthoscribe open IMAGE --points FILE")
    points, _, names = _parse_sample(state.files[POINTS], grid)
    classes: dict[str, int] = {kind: number for number, kind in _ANSWERS.items()}
    given = {row: classes[state.answers[name].kind] for row, name in enumerate(names) if name in state.answers}
    loaded = _answers_in(state.files[POINTS], grid)
    taken_back = {row: UNANSWERED for row, name in enumerate(names) if name in loaded and row not in given}
    points.with_answers(given | taken_back).write(path, overwrite=overwrite)
    return len(given)
