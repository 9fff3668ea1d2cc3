"""The points of a sample with their answers, as a file and as bytes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector.arrow_bytes import table_from_bytes, table_to_bytes
from orthoscribe.geo.vector.reading import read_table
from orthoscribe.geo.vector.writing import FeatureBatch, write_batches
from orthoscribe.jobs.assess.choices import TARGET_OR_NOT, UNANSWERED, Choices, cell_text
from orthoscribe.jobs.assess.samples.sample_csv import read_sample_csv

COVER_FIELDS = ("reference",)  # those for the answers, in a sample of one year
CHANGE_FIELDS = ("before", "after")  # and in one of change
TARGET_CODE, CLASSES_CODE = "d", "c"  # the first letter of the field `draw`
UNNUMBERED = 10**9  # points that were added without a number are numbered from here
_PLACES = ("orthoscribe:x", "orthoscribe:y")
_BY_CHANCE = 1e-6  # answers that are less likely than this were not given by anyone


def _choices_field(number: int) -> str:
    """A long list of choices goes on in further fields."""
    return "choices" if number == 1 else f"choices_{number}"


@dataclass(frozen=True)
class SamplePoints:
    """The points of a sample with their fields.

    They are in the order in which they were drawn. That is random, so the first of them are a sample too.
    """

    places: np.ndarray  # (N, 2) on the map; NaN if the file did not say
    crs: str | None
    fields: pa.Table

    @classmethod
    def read(
        cls,
        path: Path,
        grids: list[Grid],
        layer: str | None = None,
        *,
        choices: Choices = TARGET_OR_NOT,
        need_places: bool = True,
    ) -> Self:
        """Read a vector file or CSV. Unless `need_places` is off, a CSV must have coordinates that lie on the grids.

        The map's `choices` serve for a file that neither lists its own nor shows that it is of a single target.
        """
        if path.suffix.lower() == ".csv":
            places, crs, fields = read_sample_csv(path, grids)
        else:
            features, fields, _ = read_table(path, grids, "point", layer)
            if not 0 < len(features.ids) == len(fields):
                raise LabelError(
                    f"{path} must have one point for each feature. `orthoscribe sample` writes such a file."
                )
            places, crs = shapely.get_coordinates(features.shapes), features.crs
        own = ("point", "draw", *COVER_FIELDS, *CHANGE_FIELDS, *map(_choices_field, range(1, fields.num_columns)))
        fields = fields.rename_columns([name.lower() if name.lower() in own else name for name in fields.column_names])
        numbers = np.arange(1, len(fields) + 1)
        if "draw" in fields.column_names and "point" in fields.column_names:
            words = map(cell_text, fields["point"].to_pylist())  # a point that was added has none
            numbers = np.array([int(word) if word.isdecimal() else UNNUMBERED + k for k, word in enumerate(words)])
        fields = fields.select([name for name in fields.column_names if name != "point"])
        fields = fields.add_column(0, "point", pa.array(numbers, pa.int64()))
        points = cls(places, crs if grids[0].crs else None, fields)
        if not points.has_places and (need_places or not points.has_draw_codes):
            raise LabelError(
                f"{path} does not say where its points lie on the image. Give it the columns X and Y, in the "
                "image's coordinate system or in degrees."
            )
        points = points._with_known_choices(choices, path)._without_copies(path)
        points.check_last_zeros(path, np.zeros(len(points.places), int))
        return points

    def _with_known_choices(self, of_map: Choices, path: Path) -> Self:
        letters = {code[:1] for code in self.draw_codes}
        if self.choices.several or self.of_change or (TARGET_CODE in letters and CLASSES_CODE not in letters):
            return self
        if CLASSES_CODE in letters and not of_map.several:
            raise LabelError(
                f"{path} was drawn from a map of several classes, and has lost the field 'choices' that lists them. "
                "Save it with that field, or use it with the map that it was drawn from."
            )
        return self.with_choices(of_map)

    def with_choices(self, choices: Choices) -> Self:
        """Return a copy whose fields list these choices. Those of a single target need no list."""
        if not choices.several:
            return self
        fields = self.fields.drop_columns(self._choices_fields)
        for number, text in enumerate(choices.to_texts(), 1):
            fields = fields.append_column(_choices_field(number), pa.repeat(text, len(fields)))
        return replace(self, fields=fields)

    def check_last_zeros(self, path: Path, strata: np.ndarray) -> None:
        """Refuse answers that end in more 0s than chance allows, given the (N,) stratum of each point.

        A Shapefile has no blank for a number, so ArcGIS gives 0 for the points that nobody has reached yet.
        """
        answers = self.answers(str(path))
        if not self.has_draw_codes or self.choices.values[0] != 0 or (answers == UNANSWERED).any():
            return
        start = np.flatnonzero(answers).max(initial=-1) + 1
        shares = np.bincount(strata, answers == 0) / np.maximum(np.bincount(strata), 1)
        chances = shares[strata[start:]] if start else np.full(len(answers), 0.5)
        if np.prod(chances) < _BY_CHANCE:
            raise LabelError(
                f"In {path}, every answer from point {self.fields['point'][start]} on is 0. A Shapefile turns blanks "
                "into 0, so these seem to be unanswered. Answer them, or delete those that are not answered."
            )

    def _without_copies(self, path: Path) -> Self:
        """Return the points by their numbers, each once. Files that several people answered may have been merged."""
        answers = self.answers(str(path))
        numbers = self.fields["point"].to_numpy()
        order = np.lexsort([-answers, numbers])  # of the copies of a point, one with an answer comes first
        repeats = np.diff(numbers[order], prepend=-1) == 0
        if repeats.any():
            copies = order[repeats]
            firsts = order[np.searchsorted(numbers[order], numbers[copies])]
            codes = np.array(self.fields["draw"].to_pylist())
            other_answer = (answers[copies] >= 0) & (answers[copies] != answers[firsts])
            conflicts = copies[(codes[copies] != codes[firsts]) | other_answer]
            if len(conflicts):
                raise LabelError(
                    f"{path} has point {numbers[conflicts[0]]} twice, with other answers or from another sample."
                )
        return replace(self, places=self.places[order[~repeats]], fields=self.fields.take(order[~repeats]))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Read what `to_bytes` gave."""
        table, metadata = table_from_bytes(content)
        return cls(
            np.column_stack([table[name] for name in _PLACES]), metadata["crs"], table.drop_columns(list(_PLACES))
        )

    def to_bytes(self) -> bytes:
        """Return the points and their fields as an Arrow file, which is how a project keeps them."""
        table = self.fields
        for name, values in zip(_PLACES, self.places.T, strict=True):
            table = table.append_column(name, pa.array(values))
        return table_to_bytes(table, {"crs": self.crs})

    @property
    def has_places(self) -> bool:
        """Whether it is known where the points lie."""
        return bool(np.isfinite(self.places).all())

    @property
    def has_draw_codes(self) -> bool:
        """Whether the points have the codes that `sample` gave them."""
        return "draw" in self.fields.column_names

    @property
    def draw_codes(self) -> list[str]:
        """Each point's code, without the part that tells its sample from others. It is empty if they have none."""
        codes = self.fields["draw"].to_pylist() if self.has_draw_codes else []
        return [str(code).partition("-")[0].lower() for code in codes]

    @cached_property
    def choices(self) -> Choices:
        """What the answers can be. A sample of several classes lists them, so that the app needs no map."""
        texts = [next(filter(None, self.fields[name].to_pylist()), "") for name in self._choices_fields]
        return Choices.from_texts(map(str, texts)) or TARGET_OR_NOT

    @property
    def _choices_fields(self) -> list[str]:
        return list(takewhile(self.fields.column_names.__contains__, map(_choices_field, count(1))))

    @property
    def of_change(self) -> bool:
        """Whether the points have answers for two years."""
        return set(CHANGE_FIELDS) <= set(self.fields.column_names)

    @property
    def answer_fields(self) -> tuple[str, ...]:
        """The names of the fields for the answers, one for each year."""
        return CHANGE_FIELDS if self.of_change else COVER_FIELDS

    def on_map_of(self, grid: Grid) -> np.ndarray:
        """Return the (N, 2) places in the grid's coordinate system."""
        return reprojection(self.crs, grid.crs)(self.places)

    def answers(self, name: str = "The file") -> np.ndarray:
        """Return each point's answer as (N,) integers: a class of `Strata`, or UNSURE, or UNANSWERED.

        A missing field or an unknown word raises `LabelError`, in which the file is called `name`.
        """
        years = [self._answers_in(field, name) for field in self.answer_fields]
        least = np.min(years, axis=0)
        classes = np.array(years[0])
        if self.of_change:
            classes += 2 * np.array(years[1])
        return np.asarray(np.where(least < 0, least, classes))

    def _answers_in(self, field: str, name: str = "The file") -> list[int]:
        if field not in self.fields.column_names:
            raise LabelError(
                f"{name} has no field '{field}' for the answers, only {', '.join(self.fields.column_names)}. "
                f"Add it, with {self.choices.advice}."
            )
        answers = []
        for row, cell in enumerate(self.fields[field].to_pylist()):
            if (answer := self.choices.answer_for(cell)) is None:
                text = cell_text(cell)
                cause = " A Shapefile turns a blank number into 0." if text == "0" else ""
                raise LabelError(
                    f"In {name}, point {self.fields['point'][row]} has '{text}' for its {field}. Make it "
                    f"{self.choices.advice}, or -1 if you cannot tell.{cause}"
                )
            answers.append(answer)
        return answers

    def with_answers(self, answers: dict[int, int]) -> Self:
        """Return a copy in which the rows that are the keys of `answers` have those answers."""
        fields = self.fields
        for year, name in enumerate(self.answer_fields):
            values = self._answers_in(name)
            for row, answer in answers.items():
                # A class of change has one bit for each year.
                values[row] = (answer >> year) & 1 if self.of_change and answer >= 0 else answer
            if self.choices.several:
                column = pa.array(map(self.choices.text_for, values), pa.string())
            else:
                column = pa.array(values, pa.int32(), mask=np.equal(values, UNANSWERED))
            fields = fields.set_column(fields.column_names.index(name), name, column)
        return replace(self, fields=fields)

    def write(self, path: Path, *, overwrite: bool) -> None:
        """Write the points and their fields, in the format that the suffix names."""
        fields = {
            name: self.fields[name].combine_chunks() for name in self.fields.column_names if name.lower() != "fid"
        }
        if path.suffix.lower() == ".shp":  # only as text does a blank stay one there
            fields |= {name: fields[name].cast(pa.string()) for name in self.answer_fields}
        write_batches(
            path,
            [FeatureBatch(shapely.to_wkb(shapely.points(self.places)), fields)],
            "Point",
            self.crs,
            overwrite=overwrite,
        )
