"""The answers that a sample's point can have, and the words that stand for them in a file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import unquote

from orthoscribe.errors import LabelError
from orthoscribe.legend import Legend

UNANSWERED, UNSURE = -2, -1  # otherwise an answer is the index of a choice
_CANNOT_TELL = ("unsure", "?", "-1")
_OF_ANY_SAMPLE = dict.fromkeys(_CANNOT_TELL, UNSURE) | dict.fromkeys(("", "none", "null", "nan"), UNANSWERED)
_OF_BACKGROUND = dict.fromkeys(("background", "other"), 0)
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "t"), 1) | dict.fromkeys(("no", "n", "false", "f"), 0)
_LONGEST_TEXT = 254  # bytes in a field of a Shapefile
_NO_CLASS = "no class"


def cell_text(cell: object) -> str:
    """Return a cell as text, which is the same whether a GIS saved text, whole numbers or reals. A blank is empty."""
    if cell is None or cell != cell:  # only NaN differs from itself
        return ""
    return re.sub(r"(?<=\d)[.,]0+$", "", unicodedata.normalize("NFC", " ".join(str(cell).split())))


def background_name(legend: Legend) -> str:
    """Return what ground of no class is called beside these classes."""
    name = _NO_CLASS
    while name in legend.names:
        name += " (0)"
    return name


@dataclass(frozen=True)
class Choices:
    """All that the ground can be in one year: a legend's classes and any background, in the order of their values."""

    values: tuple[int, ...]  # as in the mask
    names: tuple[str, ...]

    @classmethod
    def of(cls, legend: Legend) -> "Choices":
        """Return the choices for a map with this legend. Those of any single class are TARGET_OR_NOT."""
        if not legend.several:
            return TARGET_OR_NOT
        names = dict(zip(legend.values, legend.names, strict=True))
        if legend.background:
            names[0] = background_name(legend)
        return cls(*zip(*sorted(names.items()), strict=True))

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> Self | None:
        """Read what `to_texts` gave, or return None if the texts are anything else."""
        entries = [re.fullmatch(r"(\d{1,3})=(.+)", entry.strip(), re.DOTALL) for entry in ";".join(texts).split(";")]
        names = {int(entry[1]): unquote(entry[2]) for entry in entries if entry}
        if len(names) < len(entries):
            return None
        choices = cls(*zip(*sorted(names.items()), strict=True))
        try:
            return choices if choices.to_legend().several else None
        except LabelError:
            return None

    def to_texts(self) -> list[str]:
        """List them as in "1=building; 2=tree", in as few texts as fit the fields of any format."""
        texts: list[str] = []
        for value, name in zip(self.values, self.names, strict=True):
            entry = f"{value}={name.replace('%', '%25').replace(';', '%3B')}"
            if texts and len(f"{texts[-1]}; {entry}".encode()) <= _LONGEST_TEXT:
                texts[-1] += f"; {entry}"
            else:
                texts.append(entry)
        return texts

    @property
    def several(self) -> bool:
        """Whether they are those of a map of several classes."""
        return self != TARGET_OR_NOT

    @property
    def background(self) -> bool:
        """Whether the first choice is ground of no class."""
        return not self.several or (self.values[0] == 0 and self.names[0].startswith(_NO_CLASS))

    def to_legend(self) -> Legend:
        """Return the classes as a legend, whose colours are guessed from their names."""
        classes = list(zip(self.values, self.names, strict=True))[self.background :]
        return Legend.of(dict(classes), background=self.background)

    @property
    def advice(self) -> str:
        """What may be written as an answer, as a part of a sentence."""
        if self.several:
            return f"the name or value of a class ({'; '.join(self.to_texts())})"
        return "1 for the target, 0 for anything else"

    def answer_for(self, cell: object) -> int | None:
        """Return the answer that a cell stands for, or None if it is unknown. Names count in any case."""
        text = cell_text(cell)
        return self._by_name.get(text, self._by_word.get(text.casefold()))

    def text_for(self, answer: int) -> str | None:
        """Return the text that stands for an answer, or None for UNANSWERED."""
        if answer == UNSURE:
            return next((word for word in _CANNOT_TELL if self.answer_for(word) == UNSURE), None)
        return None if answer == UNANSWERED else self.names[answer]

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {cell_text(name): index for index, name in enumerate(self.names)}

    @cached_property
    def _by_word(self) -> dict[str, int]:
        """Names come before all else. A word that could mean two classes means neither."""
        uses = Counter(name.casefold() for name in self._by_name)
        names = {name.casefold(): index for name, index in self._by_name.items() if uses[name.casefold()] == 1}
        values = {str(value): index for index, value in enumerate(self.values)}
        if any(values.get(name, index) != index for name, index in names.items()):
            values = {}  # the classes are named by numbers, which are not their values
        words = _OF_BACKGROUND if self.background else {}
        return _OF_ANY_SAMPLE | words | ({} if self.several else _YES_OR_NO) | values | names


TARGET_OR_NOT = Choices((0, 1), ("background", "target"))
