"""The points of a sample with their answers, as a file and as bytes."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.vector_reading import layer_named, read_features, read_fields
from orthoscribe.geo.vector_writing import Rows, write_rows

UNANSWERED, UNSURE = -2, -1  # otherwise an answer is a class
ANSWER_FIELDS = {False: ("reference",), True: ("before", "after")}  # without change, and with it
_WORDS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "target"), 1),
    **dict.fromkeys(("0", "no", "n", "false", "f", "background", "other"), 0),
    **dict.fromkeys(("-1", "?", "unsure"), UNSURE),
    **dict.fromkeys(("", "none", "null", "nan"), UNANSWERED),
}
_PLACES = ("orthoscribe:x", "orthoscribe:y")


@dataclass(frozen=True)
class Points:
    """In the order in which they were drawn, which is random: so the first of them are a sample too."""

    places: np.ndarray  # (N, 2) on the map
    crs: str | None
    fields: pa.Table

    @classmethod
    def read(cls, path: Path, grids: list[Grid], layer: str | None = None) -> Self:
        features = read_features(path, grids, "point", layer=layer)
        _, ids, fields, _ = read_fields(path, layer_named(path, "point", layer, "--layer"))
        if not len(features.ids) or len(set(features.ids.tolist())) < len(features.ids):
            raise LabelError(f"{path} must have one point for each feature. `orthoscribe sample` writes such a file.")
        own = ("point", "draw", *ANSWER_FIELDS[False], *ANSWER_FIELDS[True])
        fields = fields.rename_columns([name.lower() if name.lower() in own else name for name in fields.column_names])
        fields = fields.filter(np.isin(ids, features.ids))
        if "point" not in fields.column_names or not pa.types.is_integer(fields["point"].type):
            fields = fields.drop_columns(["point"] * ("point" in fields.column_names))
            fields = fields.add_column(0, "point", pa.array(np.arange(1, len(fields) + 1)))
        order = np.argsort(fields["point"].to_numpy(), kind="stable")
        crs = features.crs if grids[0].crs else None
        points = cls(shapely.get_coordinates(features.shapes)[order], crs, fields.take(order))
        points.answers(str(path))
        return points

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        table = pa.ipc.open_file(content).read_all()
        places = np.column_stack([table[name] for name in _PLACES])
        return cls(places, json.loads(table.schema.metadata[b"crs"]), table.drop_columns(list(_PLACES)))

    def to_bytes(self) -> bytes:
        table, sink = self.fields.replace_schema_metadata({"crs": json.dumps(self.crs)}), pa.BufferOutputStream()
        for name, values in zip(_PLACES, self.places.T, strict=True):
            table = table.append_column(name, pa.array(values))
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write(table)
        return bytes(sink.getvalue())

    @property
    def of_change(self) -> bool:
        return set(ANSWER_FIELDS[True]) <= set(self.fields.column_names)

    def on_map_of(self, grid: Grid) -> np.ndarray:
        return reprojection(self.crs, grid.crs)(self.places)

    def answers(self, name: str = "The file") -> np.ndarray:
        """(N,): a class of `strata`, or UNSURE, or UNANSWERED."""
        years = []
        for field in ANSWER_FIELDS[self.of_change]:
            if field not in self.fields.column_names:
                raise LabelError(
                    f"{name} has no field '{field}' for the answers, only {', '.join(self.fields.column_names)}. "
                    "Add it, with 1 for the target and 0 for anything else."
                )
            words = [str(value).strip().lower().removesuffix(".0") for value in self.fields[field].to_pylist()]
            if odd := [row for row, word in enumerate(words) if word not in _WORDS]:
                raise LabelError(
                    f"In {name}, point {self.fields['point'][odd[0]]} has '{words[odd[0]]}' for its {field}. Make it 1 "
                    "for the target, 0 for anything else, or -1 if you cannot tell."
                )
            years.append([_WORDS[word] for word in words])
        least = np.min(years, axis=0)
        return np.asarray(np.where(least < 0, least, [1, 2][: len(years)] @ np.array(years)))

    def answered(self, answers: dict[int, int]) -> Self:
        """With new answers for these rows."""
        fields = self.fields
        for year, name in enumerate(ANSWER_FIELDS[self.of_change]):
            values = [_WORDS[str(value).strip().lower().removesuffix(".0")] for value in fields[name].to_pylist()]
            for row, answer in answers.items():
                values[row] = answer if answer < 0 else answer >> year & 1
            column = pa.array(values, pa.int32(), mask=np.equal(values, UNANSWERED))
            fields = fields.set_column(fields.column_names.index(name), name, column)
        return replace(self, fields=fields)

    def write(self, path: Path, *, overwrite: bool) -> None:
        fields = {
            name: self.fields[name].combine_chunks() for name in self.fields.column_names if name.lower() != "fid"
        }
        write_rows(
            path, [Rows(shapely.to_wkb(shapely.points(self.places)), fields)], "Point", self.crs, overwrite=overwrite
        )
