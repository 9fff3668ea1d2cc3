"""Answering the points of a sample. An answer is kept under its point's name, so loading other points loses none."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import shapely

from orthoscribe.errors import LabelError, OrthoscribeError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.image import Image
from orthoscribe.jobs.assess.choices import TARGET_OR_NOT, UNANSWERED, UNSURE, Choices
from orthoscribe.jobs.assess.result_files import legend_of_masks
from orthoscribe.jobs.assess.samples.accuracy import AnotherMapError, checked_sample, statement_of
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints
from orthoscribe.jobs.assess.samples.sampling import sample
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.legend import Legend
from orthoscribe.project import linked_rasters
from orthoscribe.project.areas import classes, models
from orthoscribe.project.areas.corrected import mask_files, masks_on_disk, with_corrected_masks
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Answer, Area

POINTS = "points.arrow"
_SAMPLED = ("sampled mask.tif", "sampled masks.zip")  # as they were when the project drew its points
_SUBJECT = "sampled subject.txt"  # the ready-made model in use when the points were taken up
_OF_RUN = (models.MASK, models.MASKS)
_THIS_SAMPLE = Path("this sample")
_OF_CHANGE: tuple[Answer, ...] = ("background", "loss", "gain", "target")


class CheckingProgress(NamedTuple):
    """How far a sample has been answered. `name` and `pixel` are None if no point is left on this image."""

    name: int | None  # of the next point to answer
    pixel: np.ndarray | None
    answered: int
    total: int  # on this image, as far as is known
    elsewhere: int  # points that have no answer, and lie where the image has no data
    of_change: bool
    differing: int  # points whose answer in the loaded file is not the project's
    legend: Legend  # the classes that a point may be of


class _Given(NamedTuple):
    """An answer as a project keeps it."""

    kind: Answer
    class_value: int = 1  # if the kind is "target"


class _Sample(NamedTuple):
    points: SamplePoints
    pixels: np.ndarray  # (N, 2)
    names: list[int]  # each the same however the file was saved
    answers: dict[int, _Given]  # all that a point can have, by their codes in `points`


@lru_cache(2)
def _parse_sample(content: bytes, grid: Grid) -> _Sample:
    points = SamplePoints.from_bytes(content)
    fields = points.fields
    draws = fields["draw"].to_pylist() if "draw" in fields.column_names else _stand_ins(points)
    names = []
    for number, draw in zip(fields["point"].to_pylist(), draws, strict=True):
        digest = sha256(repr((points.of_change, number, draw)).encode()).digest()
        names.append(int.from_bytes(digest[:7]))
    return _Sample(points, grid.to_pixels(points.on_map_of(grid)), names, _possible_answers(points))


def _stand_ins(points: SamplePoints) -> list[Any]:
    """Points with no codes are told apart by their places, and by the classes that their answers are of."""
    places = points.places.tolist()
    return [(place, points.choices.to_texts()) for place in places] if points.choices.several else places


def _possible_answers(points: SamplePoints) -> dict[int, _Given]:
    if points.of_change:
        answers = [_Given(kind) for kind in _OF_CHANGE]
    else:
        answers = [_Given("target", value) for value in points.choices.values]
        if points.choices.background:
            answers[0] = _Given("background")
    return {UNSURE: _Given("unsure"), **dict(enumerate(answers))}


def _answer_at(grid: Grid, pixel: np.ndarray, given: _Given) -> Area:
    return Area(shapely.Point(grid.to_map(pixel)), given.kind, class_value=given.class_value)


def _said(area: Area) -> tuple[str, int]:
    return area.kind, area.class_value


@lru_cache(2)
def _answers_in(content: bytes, grid: Grid) -> dict[int, Area]:
    """The answers that the file came with, by the names of their points."""
    points, pixels, names, answers = _parse_sample(content, grid)
    return {
        name: _answer_at(grid, pixel, answers[code])
        for name, pixel, code in zip(names, pixels, points.answers().tolist(), strict=True)
        if code != UNANSWERED
    }


def draw_sample(journal: Journal, precision: float, *, change: bool) -> None:
    """Draw points from the corrected map, or from its change to the later year, and take them up.

    The project keeps the map as it is now, so that later corrections and runs do not spoil the answers.
    """
    state = with_corrected_masks(journal.state, journal.frame.grid)
    with ExitStack() as lent:
        if (masks := lent.enter_context(masks_on_disk(state))) is None:
            raise UsageError("A sample is drawn from a run. Run a model on the whole image first.")
        later = lent.enter_context(later_map(state)) if change else None
        path = masks.with_name("points.gpkg")
        sample(masks, path, later=later, precision=precision)
        sampled = zip(_SAMPLED, _OF_RUN, strict=True)
        _take_up(journal, "draw sample", path, None, {kept: state.files.get(name) for kept, name in sampled})


def load_points(journal: Journal, path: Path, layer: str | None = None) -> None:
    """Take up a sample. The file's answers count only for points that have none, since it may be an earlier export."""
    _take_up(journal, "load points", path, layer, {})


def _take_up(journal: Journal, kind: str, path: Path, layer: str | None, files: Mapping[str, bytes | None]) -> None:
    grid = journal.frame.grid
    state = journal.state
    with masks_on_disk(state) as result:
        choices = Choices.of(legend_of_masks(mask_files(result))) if result else TARGET_OR_NOT
    content = SamplePoints.read(path, [grid], layer, choices=choices).to_bytes()
    if content == state.files.get(POINTS):
        return
    new = {name: given for name, given in _answers_in(content, grid).items() if name not in state.answers}
    journal.record(
        kind, files={POINTS: content, _SUBJECT: _subject(state), **files}, answers=state.answers.changed(new)
    )


def _subject(state: State) -> bytes | None:
    model = models.loaded_model(state)
    return name.encode() if model and (name := model.summary.get("ready_made")) else None


@contextmanager
def later_map(state: State) -> Iterator[Path]:
    """Lend the path of what the model found on the later image. If it has not been run there, raise `UsageError`."""
    with masks_on_disk(state, ("", models.LATER)) as folder:
        if folder is None:
            raise UsageError("The later year has no map. Load its image, and run the model on it.")
        yield folder / models.MASK if (folder / models.MASK).exists() else folder


@contextmanager
def _sampled_map(state: State, grid: Grid, points: SamplePoints) -> Iterator[Path]:
    """Lend the masks that the project's sample of one year was drawn from.

    For points from a file, those are the corrected masks or the run's own, whichever they fit.
    """

    def candidates() -> Iterator[tuple[State, tuple[str, str]]]:
        yield state, _SAMPLED
        yield state, _OF_RUN
        yield with_corrected_masks(state, grid), _OF_RUN  # which takes long to draw

    refusal: OrthoscribeError = UsageError("The project has no run. Choose the mask that the points were drawn from.")
    for holder, names in candidates():
        with masks_on_disk(holder, names) as masks:
            if masks is None:
                continue
            strata = Strata(masks, None)
            strata.name = "the last run's mask"
            try:
                checked_sample(strata, points, _THIS_SAMPLE)
            except AnotherMapError as error:
                refusal = error
                continue
            yield masks
            return
    raise refusal


@contextmanager
def sample_options(
    state: State, grid: Grid, mapped: Legend, years: tuple[Path, Path] | None
) -> Iterator[dict[str, Path]]:
    """Lend the keywords that give the answered sample to `cover`, or to `change` for the masks of two `years`.

    Without answers, there are none. If the answers cannot correct that report, `LabelError` says why.
    """
    points = _answered_points(state, grid) if POINTS in state.files else None
    if points is None or (points.answers() == UNANSWERED).all():
        yield {}
        return
    if points.of_change != bool(years):
        raise LabelError(f"The sample is of {'two years' if points.of_change else 'one year'}.")
    other_classes = not years and points.choices.values != Choices.of(mapped).values
    if other_classes or len({state.files.get(_SUBJECT), _subject(state)} - {None}) > 1:  # as of trees, for buildings
        raise LabelError("The sample is of other classes than this map has. Draw a new one.")
    with ExitStack() as lent:
        folder = lent.enter_context(TemporaryDirectory(prefix="orthoscribe-", ignore_cleanup_errors=True))
        options = {"points": Path(folder, "the sample.gpkg")}
        try:
            if years:
                checked_sample(Strata(*years), points, _THIS_SAMPLE)
            else:
                options["sampled_mask"] = lent.enter_context(_sampled_map(state, grid, points))
        except (AnotherMapError, UsageError) as error:
            raise LabelError("The sample was drawn from a map that has changed since. Draw a new one.") from error
        points.write(options["points"], overwrite=False)
        yield options


def progress(state: State, image: Image) -> CheckingProgress | None:
    """Return the next point to answer and the counts so far, or None if the project has no sample."""
    if POINTS not in state.files:
        return None
    points, pixels, names, _ = _parse_sample(state.files[POINTS], image.grid)
    shown = np.asarray(((pixels >= 0) & (pixels < image.grid.size)).all(axis=1))
    answered = np.isin(names, list(state.answers))
    name = pixel = None
    for row in np.flatnonzero(shown & ~answered):
        shown[row] = _has_data(image, *pixels[row].astype(int).tolist())
        if shown[row]:
            name, pixel = names[row], pixels[row]
            break
    loaded = _answers_in(state.files[POINTS], image.grid)
    own = classes.legend_of(state)  # whose colours and keys the user knows
    return CheckingProgress(
        name,
        pixel,
        answered=int((shown & answered).sum()),
        total=int(shown.sum()),
        elsewhere=int((~shown & ~answered).sum()),
        of_change=points.of_change,
        differing=sum(_said(state.answers.get(each, given)) != _said(given) for each, given in loaded.items()),
        legend=own if Choices.of(own) == points.choices else points.choices.to_legend(),
    )


@lru_cache(10_000)
def _has_data(image: Image, x: int, y: int) -> bool:
    return bool(image.read(x, y, 1, 1).valid.all())


def answer(journal: Journal, image: Image, kind: Answer, class_value: int | None = None) -> None:
    """Record the answer to the next point. Raise `UsageError` if there is none, or if it cannot have this answer.

    Of several classes, one is given as the kind "target" with its `class_value`.
    """
    so_far = progress(journal.state, image)
    if so_far is None or so_far.name is None or so_far.pixel is None:
        raise UsageError("There is no point to answer.")
    if kind in ("gain", "loss") and not so_far.of_change:
        raise UsageError("These points are of one year, so there is no gain or loss.")
    if so_far.of_change and not linked_rasters.path_of(journal, journal.state, "later image"):
        raise UsageError("These points are of two years. Load the later image before you answer them.")
    given = _Given(kind, class_value) if kind == "target" and class_value is not None else _Given(kind)
    lacks_class = kind == "target" and class_value is None and so_far.legend.several
    if lacks_class or given not in _parse_sample(journal.state.files[POINTS], image.grid).answers.values():
        raise UsageError(f"Answer with one of the sample's classes: {', '.join(so_far.legend.names)}.")
    answered = {so_far.name: _answer_at(image.grid, so_far.pixel, given)}
    journal.record("answer", answers=journal.state.answers.changed(answered))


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
    points = _answered_points(state, grid)
    points.write(path, overwrite=overwrite)
    return int(np.count_nonzero(points.answers() != UNANSWERED))


def statement(state: State, grid: Grid, mask: Path | None = None) -> dict[str, Any]:
    """Return the accuracy statement that `score` gives for the answers so far.

    It is of the `mask` or folder of masks that the points were drawn from, or without one, of the last run.
    """
    points = _answered_points(state, grid)
    if points.of_change:
        raise UsageError("These points are of two years. Their figures are in the report on change.")
    with nullcontext(mask) if mask else _sampled_map(state, grid, points) as result:
        return statement_of(Strata(result, None), points, _THIS_SAMPLE)


def _answered_points(state: State, grid: Grid) -> SamplePoints:
    if POINTS not in state.files:
        raise UsageError("The project has no sample. Load one: orthoscribe open IMAGE --points FILE")
    points, _, names, answers = _parse_sample(state.files[POINTS], grid)
    codes: dict[tuple[str, int], int] = {given: code for code, given in answers.items()}
    given = {row: codes[_said(state.answers[name])] for row, name in enumerate(names) if name in state.answers}
    loaded = _answers_in(state.files[POINTS], grid)
    taken_back = {row: UNANSWERED for row, name in enumerate(names) if name in loaded and row not in given}
    return points.with_answers(given | taken_back)
