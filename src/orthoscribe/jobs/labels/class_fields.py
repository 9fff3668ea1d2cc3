"""The field of a vector file that holds each polygon's class."""

import re

import pyarrow as pa

from orthoscribe.errors import LabelError
from orthoscribe.jobs.labels.class_key import ClassKey, Mark
from orthoscribe.jobs.labels.class_names import as_text, folded, listing
from orthoscribe.legend import MapClass

_SHAPEFILE_NAME_BYTES = 10
_CLASS_FIELDS = {"class", "classes", "classname", "classid", "classvalue", "classcode", "klasse", "classe", "clase"}
_CLASS_FIELDS |= {
    "label",
    "labels",
    "category",
    "categoryid",
    "cover",
    "covertype",
    "landcover",
    "landuse",
    "lulc",
    "lc",
}
_KIND_WORDS = {"species", "genus", "taxon", "spp", "cultivar", "variety"}


def words_of(name: str) -> set[str]:
    """Return the words of a field's name, in lower case."""
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def holds_kinds_of_thing(name: str) -> bool:
    """Tell whether a field's name says that all polygons are objects of one sort, as `species` and `roof_type` do."""
    words = words_of(name)
    return bool(words & _KIND_WORDS) or any(MapClass.named(1, word, set()).things for word in words)


def is_class_field(name: str) -> bool:
    """Tell whether a field's name says that it holds classes, as `class_id` and `LandCover` do."""
    words = folded(name).split()
    return "".join(words) in _CLASS_FIELDS or (len(words) == 2 and words[0] in ("lc", "lulc", "landcover"))


def marks_in(fields: pa.Table, wanted: str, file: str) -> list[Mark]:
    """Return each row's value in a field, whose name may differ in case, or have been cut short by a Shapefile."""
    names = fields.column_names
    cut = wanted.encode()[:_SHAPEFILE_NAME_BYTES].decode(errors="ignore")
    for spelling in (wanted, cut):
        if alike := [number for number, name in enumerate(names) if folded(name) == folded(spelling)]:
            # Layers that were merged may have both `class` and `Class`, with each row's value in one of them.
            alike.sort(key=lambda number: names[number] != wanted)
            rows = zip(*(map(as_text, fields.column(number).to_pylist()) for number in alike), strict=True)
            return [Mark(next(filter(None, row), "")) for row in rows]
    raise LabelError(f"{file} has no field '{wanted}'. Its fields: {', '.join(names) or 'none'}.")


def field_fitting(fields: pa.Table, key: ClassKey, file: str) -> str:
    """Return the field whose values are the key's classes. Numbers count only in a field that is named for classes."""
    shares: dict[str, tuple[int, int, bool]] = {}
    for name in fields.column_names:
        marks = marks_in(fields, name, file)
        known = {mark for mark in set(marks) if mark.code and key.number(mark) is not None}
        named = sum(mark in known and not mark.code.isdecimal() for mark in marks)
        if named or (known and is_class_field(name)):
            shares[name] = (named, sum(mark in known for mark in marks), is_class_field(name))
    if not shares:
        raise LabelError(
            f"No field of {file} has the names of the classes, which are {listing(key.legend.names)}. Choose the one "
            f"that has their values with --class-field. Its fields: {', '.join(fields.column_names) or 'none'}."
        )
    return max(shares, key=shares.__getitem__)
