"""Which class of a legend each value in the labels stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, Self

from orthoscribe.geo.raster.masks.reading import UNLABELLED
from orthoscribe.jobs.labels.class_names import BACKGROUND, UNLABELLED_NAMES, folded, read_class_names
from orthoscribe.legend import TARGET, Legend


class Mark(NamedTuple):
    """What a file says of a shape or a pixel."""

    code: str  # a field's value, a mask's value or colour, or a category's id; empty if it has none
    name: str = ""  # what the file itself calls that code, if it says


@dataclass(frozen=True)
class ClassKey:
    """How labels are read as the classes of a `legend`: by name where they have names, and otherwise by value."""

    legend: Legend
    names: Mapping[str, str] | None = None  # by folded code, as in classes.json
    field: str | None = None  # that holds a polygon's class. With None, it is the one whose values fit the legend
    rest: int = 0  # the number of ground that has no label: 0 for background, or UNLABELLED
    dropped: frozenset[str] = frozenset()  # the folded names of classes that are left unlabelled

    @classmethod
    def of(
        cls,
        legend: Legend,
        *,
        classes: str | PathLike[str] | Mapping[Any, Any] | None = None,
        class_field: str | None = None,
    ) -> Self:
        """Return the key for reading labels by a given legend. `classes` names their values, if those are others.

        Ground that has no label is background if the legend has one, and is otherwise unlabelled.
        """
        names = None if classes is None else read_class_names(classes)
        return cls(legend, names, class_field, 0 if legend.background else UNLABELLED)

    @property
    def merges(self) -> bool:
        """Whether all that is labelled is the one class, so that a mask's values only tell objects apart."""
        return not self.legend.several and self.names is None and self.field is None

    @cached_property
    def codes(self) -> set[str]:
        """The values and colours that a mask may have."""
        return set(self._by_value if self.names is None else self.names)

    def number(self, mark: Mark) -> int | None:
        """Return the number of the mark's class, 0 for the background, UNLABELLED, or None if it is unknown."""
        code, own = folded(mark.code), folded(mark.name)
        given = folded((self.names or {}).get(code, ""))
        for name in (own, given or own or code):
            if name in self._by_name:
                return self._by_name[name]
        return None if own or given or self.names is not None else self._by_value.get(code)

    @cached_property
    def _by_name(self) -> dict[str, int]:
        numbers = {folded(name): number for number, name in enumerate(self.legend.names, 1)}
        return dict.fromkeys([*UNLABELLED_NAMES, *self.dropped], UNLABELLED) | {BACKGROUND: 0} | numbers

    @cached_property
    def _by_value(self) -> dict[str, int]:
        classes = enumerate(self.legend.classes, 1)
        return {code: number for number, each in classes for code in (str(each.value), each.colour)}


ONE_TARGET = ClassKey(TARGET)
