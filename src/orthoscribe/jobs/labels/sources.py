"""An image's labels as their file has them, before it is settled which classes they stand for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import shapely

from orthoscribe.errors import LabelError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.masks.codes import ClassMask, MaskCodes
from orthoscribe.geo.raster.masks.legends import read_legend
from orthoscribe.geo.raster.masks.reading import UNLABELLED, LabelRaster, Mask
from orthoscribe.geo.raster.masks.values import VOIDS
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.jobs.labels.class_fields import field_fitting, marks_in
from orthoscribe.jobs.labels.class_key import ClassKey, Mark
from orthoscribe.jobs.labels.class_names import listing
from orthoscribe.jobs.labels.labels import ImageLabels, labels_of_mask, labels_of_outlines

_BLANK = {"", "0", "#000000", "#ffffff"}  # what nothing was painted on, unless it is named
# Soft edges have many values, unlike a thin class, and take a small share of a mask.
_LEAST_STRAY_VALUES, _MOST_STRAYS = 10, 0.25


@dataclass(frozen=True)
class OutlineSource:
    """The polygons that lie on an image."""

    file: str
    grid: Grid
    outlines: np.ndarray  # in the grid's pixels
    fields: Callable[[], pa.Table] | None = None  # of a vector file, with a row for each outline
    drawn_as: list[Mark] | None = None  # in a labelling tool, which has one class for each outline and no fields
    ignored: shapely.Geometry | None = None  # ground that was marked as unlabelled

    def field_names(self) -> list[str]:
        """Return the fields that might hold a class. A labelling tool's classes count as the field `label`."""
        if self.fields is None:
            return ["label"]
        plain = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_floating)
        return [field.name for field in self.fields().schema if any(is_plain(field.type) for is_plain in plain)]

    def marks(self, field: str) -> list[Mark]:
        """Return what the field says of each outline."""
        if self.fields is None or not len(self.outlines):
            return self.drawn_as or []
        return marks_in(self.fields(), field, self.file)

    def labels(self, key: ClassKey) -> ImageLabels:
        """Return the labels. An outline with no class is unlabelled, and one of an unknown class is refused."""
        numbers = self._numbers(key)
        labels = labels_of_outlines(self.outlines, numbers, key.rest, self.grid)
        return labels if self.ignored is None else labels.within(labels.plots - self.ignored)

    def numbers(self, key: ClassKey) -> set[int]:
        """Return the numbers that the key gives the outlines."""
        return set(self._numbers(key).tolist())

    def overlaps(self, key: ClassKey) -> int:
        """Return how many outlines have their middle within a larger one of another class."""
        numbers, areas = self._numbers(key), shapely.area(self.outlines)
        outer, inner = shapely.STRtree(shapely.point_on_surface(self.outlines)).query(self.outlines, "contains")
        differ = (numbers[inner] != numbers[outer]) & (np.minimum(numbers[inner], numbers[outer]) > 0)
        return len(np.unique(inner[differ & (areas[inner] <= areas[outer])]))

    def field_for(self, key: ClassKey) -> str:
        """Return the name of the field that has the classes, which is empty if there is none to choose."""
        if key.field is None and self.fields is not None and len(self.outlines):
            return field_fitting(self.fields(), key, self.file)
        return key.field or ""

    def _numbers(self, key: ClassKey) -> np.ndarray:
        if key.merges:
            return np.ones(len(self.outlines), int)
        marks = self.marks(self.field_for(key))
        numbers = {mark: key.number(mark) if any(mark) else UNLABELLED for mark in set(marks)}
        if unknown := sorted(mark.name or mark.code for mark, number in numbers.items() if number is None):
            raise _unknown_classes(self.file, unknown, key)
        return np.array([numbers[mark] for mark in marks], int)


class MaskFile:
    """A mask, which is read through once however many images it serves."""

    def __init__(self, raster: Raster, voids: Callable[[], set[float | None]] = set) -> None:
        """`voids` gives the values that mark unlabelled ground in the other masks of its set."""
        self.raster = raster
        self._voids = voids
        self._class_masks: dict[tuple[int, ...], ClassMask] = {}  # each remembers where it is labelled
        with raster, raster.dataset() as dataset:
            self.legend = read_legend(dataset)

    @cached_property
    def of_target(self) -> Mask:
        """The mask, as one whose values only tell objects apart."""
        with self.raster:
            return Mask(self.raster)

    @cached_property
    def codes(self) -> MaskCodes:
        """The values that it has."""
        return MaskCodes(self.raster)

    def marks(self, key: ClassKey) -> dict[float, Mark]:
        """Return what each raw value says."""
        own = {str(each.value): each.name for each in self.legend.classes} if self.legend else {}
        codes = self.codes.codes(own or key.codes)
        return {value: Mark(code, own.get(code, "")) for value, code in codes.items()}

    def blank_pixels(self, key: ClassKey) -> int:
        """Return how many pixels are 0, black, white or clear, without that being named."""
        blank = [value for value, mark in self.marks(key).items() if self._is_blank(mark, key)]
        return sum(self.codes.counts[value] for value in blank)

    def read_by(self, key: ClassKey) -> LabelRaster:
        """Return the mask as the key reads it."""
        if key.merges:
            mask = self.of_target
            if mask.possible_void and mask.possible_void in self._voids():
                mask.void = mask.possible_void
            return mask
        numbers = self.numbers(key)
        return self._class_masks.setdefault(tuple(numbers.values()), ClassMask(self.codes, numbers))

    def _is_blank(self, mark: Mark, key: ClassKey) -> bool:
        if self.legend and not mark.name:  # its 0 is no class, whatever has that value in the key's legend
            return mark.code in _BLANK
        return mark.code in _BLANK and key.number(mark) is None

    def numbers(self, key: ClassKey) -> dict[float, int]:
        """Return the number of each raw value. One that the key does not know is refused, except along soft edges."""
        marks, counts = self.marks(key), self.codes.counts
        numbers = {value: key.rest if self._is_blank(mark, key) else key.number(mark) for value, mark in marks.items()}
        voids = {str(void) for void in VOIDS}
        unknown = [
            value
            for value, (code, _) in marks.items()
            if numbers[value] is None and code not in voids and not code.startswith("-")
        ]
        if (
            len(unknown) >= _LEAST_STRAY_VALUES
            and sum(counts[value] for value in unknown) < _MOST_STRAYS * counts.total()
        ):
            unknown = [value for value in unknown if value in self.codes.solid]
        if unknown:
            most_first = [marks[value] for value in sorted(unknown, key=lambda value: (-counts[value], value))]
            raise _unknown_classes(str(self.raster.path), [mark.name or mark.code for mark in most_first], key)
        return {value: UNLABELLED if number is None else number for value, number in numbers.items()}


@dataclass(frozen=True)
class MaskSource:
    """A mask that lies on an image."""

    mask: MaskFile
    placed: Grid  # on which the mask lies, as `grid_for` gives it
    grid: Grid  # on which it is read

    def labels(self, key: ClassKey) -> ImageLabels:
        """Return the labels."""
        return labels_of_mask(self.mask.read_by(key), self.placed, self.grid)

    def labels_by_level(self, levels: np.ndarray) -> ImageLabels:
        """Return the labels as they are read for one target, but with each of the sorted `levels` for a class."""
        return labels_of_mask(self.mask.of_target.by_level(levels), self.placed, self.grid)

    def numbers(self, key: ClassKey) -> set[int]:
        """Return the numbers that the key gives the mask's values."""
        return set(self.mask.numbers(key).values())


LabelSource = OutlineSource | MaskSource


def _unknown_classes(file: str, unknown: list[str], key: ClassKey) -> LabelError:
    return LabelError(
        f"{file} has {listing(unknown)}, and the classes are {listing(key.legend.names)}. Name each value in the file "
        f'that --classes gives, as in {{"{unknown[0]}": "{key.legend.names[0]}"}}. The name "unlabelled" leaves it out.'
    )
