"""The options of `teach`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from orthoscribe.errors import UsageError
from orthoscribe.legend import Legend
from orthoscribe.segment import OPERATORS, Operator
from orthoscribe.segment.teaching.effort import effort_named
from orthoscribe.segment.teaching.teacher import DEPTH


@dataclass(frozen=True, kw_only=True)
class TeachOptions:
    """How the images and labels are read, and how a model is searched for. Unfit values raise `UsageError`."""

    area: str | PathLike[str] | None = None  # a vector file of the plots in which every object is labelled
    layer: str | None = None  # of the labels' file
    area_layer: str | None = None  # of the area's file
    class_field: str | None = None  # the field that has each polygon's class
    classes: str | PathLike[str] | Mapping[Any, Any] | Legend | None = None  # the name of each value
    one_target: bool = False  # whether all that is labelled is one target, whatever classes it seems to have
    background: bool | None = None  # whether ground with no label is of no class. With None, the images decide
    height: Any = None  # a canopy height model: one path, or a path or an array of metres for each image
    bands: Sequence[str] | None = None  # the name of each band in order, where the files' own tags are wrong
    effort: str = "normal"
    depth: int = DEPTH  # the most operators in a sequence
    operators: Sequence[Operator] = OPERATORS
    prune: bool = True  # whether to leave untried what is unlikely to pay
    seed: int = 0

    def __post_init__(self) -> None:
        effort_named(self.effort)  # which refuses an unknown one
        if self.one_target and (self.class_field is not None or self.classes is not None):
            raise UsageError("--one-target merges the classes, so it cannot go with --class-field or --classes.")
        if isinstance(self.classes, Legend) and self.background not in (None, self.classes.background):
            raise UsageError("The legend says whether there is a background, so leave `background` out.")
        if self.depth < 2 or self.seed < 0:
            raise UsageError(f"The depth must be 2 or more and the seed 0 or more, not {self.depth} and {self.seed}.")
