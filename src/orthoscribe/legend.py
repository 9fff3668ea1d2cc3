"""The classes of a map: their values in a mask, their names and their colours."""

import colorsys
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from orthoscribe.errors import LabelError

NODATA = 255  # in every mask that is written
MOST_CLASSES = 32

_THINGS = {"tree", "crown", "palm", "building", "roof", "house", "car", "vehicle"}
_CUSTOMARY_COLOURS = {
    "#d7301f": {"building", "roof", "house", "built", "urban"},
    "#1b7837": {"tree", "crown", "forest", "wood", "woodland", "canopy"},
    "#a6d96a": {"grass", "lawn", "meadow", "vegetation", "pasture", "open"},
    "#d8b365": {"bare", "soil", "sand", "earth", "barren"},
    "#8c8c96": {"paving", "paved", "road", "street", "asphalt", "impervious"},
    "#2b83ba": {"water", "river", "lake", "pond", "sea"},
    "#fee08b": {"crop", "field", "farmland", "cropland", "agriculture"},
}
_GOLDEN_TURN = 0.381966  # of the circle of hues, so that any number of them lie far apart


class MapClass(NamedTuple):
    """One class of a map."""

    value: int  # in a mask, from 0 to 254
    name: str
    colour: str  # as #rrggbb
    things: bool  # whether it is made of objects that can be counted, as buildings are and grass is not

    @classmethod
    def named(cls, value: int, name: str, taken: set[str]) -> Self:
        """Make a class whose colour, which is none of those `taken`, and whose kind are guessed from its name."""
        return cls(value, name, colour_for(name, taken), bool(_words(name) & _THINGS))

    @property
    def rgb(self) -> tuple[int, ...]:
        """The colour as red, green and blue, each from 0 to 255."""
        return tuple(bytes.fromhex(self.colour[1:]))


@dataclass(frozen=True)
class Legend:
    """The classes of a map. Unfit ones raise `LabelError`.

    The engines know a class by its number, which is its place here counted from 1. Number 0 is ground of no class.
    """

    classes: tuple[MapClass, ...]
    background: bool  # whether ground may be of no class. That is 0 in a mask, so no class can then have that value

    def __post_init__(self) -> None:
        if not 1 <= len(self.classes) <= MOST_CLASSES:
            raise LabelError(f"A map can have from 1 to {MOST_CLASSES} classes, not {len(self.classes)}.")
        if len(self.classes) == 1 and not self.background:
            raise LabelError(f"The only class is '{self.names[0]}', and there is no other ground to tell it from.")
        least = 1 if self.background else 0
        for each in self.classes:
            if not least <= each.value < NODATA:
                raise LabelError(f"'{each.name}' has the value {each.value}, and needs one from {least} to 254.")
            if not each.name.strip() or not re.fullmatch("#[0-9a-f]{6}", each.colour):
                raise LabelError(f"The class with the value {each.value} needs a name, and a colour like #1b7837.")
            if self.names.count(each.name) > 1 or self.values.count(each.value) > 1:
                raise LabelError(f"'{each.name}' shares its name or its value with another class.")

    @classmethod
    def of(cls, names: Mapping[int, str], *, background: bool) -> Self:
        """Make a legend from the name of each value. Colours, and which classes are things, are guessed from those."""
        classes: list[MapClass] = []
        for value, name in sorted(names.items()):
            classes.append(MapClass.named(value, name, {each.colour for each in classes}))
        return cls(tuple(classes), background)

    @property
    def several(self) -> bool:
        """Whether there is more than one class. With one, results speak of the target and its cover."""
        return len(self.classes) > 1

    @property
    def names(self) -> list[str]:
        """The classes' names, in order."""
        return [each.name for each in self.classes]

    @property
    def values(self) -> list[int]:
        """The classes' values in a mask, in order."""
        return [each.value for each in self.classes]

    @property
    def things(self) -> list[int]:
        """The numbers of the classes that are made of objects."""
        return [number for number, each in enumerate(self.classes, 1) if each.things]

    def to_values(self, numbers: np.ndarray) -> np.ndarray:
        """Turn an array of the classes' numbers into a uint8 array of their values. 0 stays 0."""
        if self.values == list(range(1, len(self.classes) + 1)):
            return numbers.astype(np.uint8, copy=False)
        return np.asarray(np.array([0, *self.values], np.uint8)[numbers])


def colour_for(name: str, taken: set[str]) -> str:
    """Return the customary colour of a class with this name, or another if there is none or it is taken."""
    hues = [(0.8 + turn * _GOLDEN_TURN) % 1 for turn in range(len(taken) + 1)]
    others = ["#" + bytes(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.7, 0.95)).hex() for hue in hues]
    return next(colour for colour in customary_colours(name) + others if colour not in taken)


def customary_colours(name: str) -> list[str]:
    """Return the colour of each kind of land cover that a name speaks of. Names of one kind have the same."""
    return [colour for colour, words in _CUSTOMARY_COLOURS.items() if words & _words(name)]


def _words(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall("[a-z]+", name.lower())} | {name.lower()}


TARGET = Legend((MapClass(1, "target", "#ffd23f", things=True),), background=True)
LANDCOVER = Legend.of(
    {1: "building", 2: "tree", 3: "low vegetation", 4: "bare ground", 5: "paving", 6: "water"}, background=False
)
