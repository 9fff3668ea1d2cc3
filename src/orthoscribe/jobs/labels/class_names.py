"""The names of classes as people write them, in a field or in classes.json."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from orthoscribe.errors import LabelError

BACKGROUND = "background"
UNLABELLED_NAMES = {"unlabelled", "unlabeled", "unclassified", "ignore", "ignored", "void", "nodata", "no data"}
_EXAMPLE = '{"1": "building", "2": "road"}'
_MOST_LISTED = 8
_UNSEEN = re.compile(r"[\x00-\x08\x0e-\x1f\u200b\ufeff\ud800-\udfff]")


def as_text(value: Any) -> str:
    """Return a field's value as tidy text, in which 1, 1.0 and " 1" are all "1". Null and NaN are empty."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = " ".join(_UNSEEN.sub("", unicodedata.normalize("NFC", str(value))).split())
    whole = re.fullmatch(r"\+?(-?\d{1,18})(\.0*)?", text)
    return str(int(whole[1])) if whole else text


def folded(name: str) -> str:
    """Return what all spellings of a name share, such as "Low vegetation" and "low_vegetation"."""
    plain = as_text(unicodedata.normalize("NFKC", name)).casefold()
    return " ".join(re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d])", " ", plain).split()) or name


def listing(texts: list[str]) -> str:
    """Return the first few texts, quoted, for a message."""
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(f"'{text}'" for text in texts[:_MOST_LISTED]) + more


def read_class_names(classes: str | PathLike[str] | Mapping[Any, Any]) -> dict[str, str]:
    """Return the name for each folded code, from classes.json or a mapping like it.

    A code is a mask's value, a colour such as "#ff0000", or a field's value. A null name is returned as "unlabelled".
    A mapping from names to whole numbers is read the other way round.
    """
    if isinstance(classes, Mapping):
        where, pairs = "classes", list(classes.items())
    elif isinstance(classes, str | PathLike):
        where, pairs = str(classes), _pairs_in(Path(classes))
    else:
        raise LabelError(f"classes must be the path of a file, or a mapping such as {_EXAMPLE}.")
    if all(type(name) is int and not as_text(code).isdecimal() and str(code)[:1] != "#" for code, name in pairs):
        pairs = [(code, name) for name, code in pairs]
    names: dict[str, str] = {}
    for written, name in pairs:
        if not isinstance(name, str | int | None) or (name is not None and not as_text(name)):
            raise LabelError(f"In {where}, '{written}' needs a name, as in {_EXAMPLE}.")
        text = as_text(name) or "unlabelled"
        if folded(names.setdefault(_code(written), text)) != folded(text):
            raise LabelError(f"In {where}, '{written}' is both '{names[_code(written)]}' and '{text}'. Keep one.")
    if all(folded(name) in {BACKGROUND, *UNLABELLED_NAMES} for name in names.values()):
        raise LabelError(f"{where} names no class. Write it as in {_EXAMPLE}.")
    return names


def _pairs_in(path: Path) -> list[tuple[Any, Any]]:
    try:
        pairs = json.loads(path.read_bytes(), object_pairs_hook=tuple)  # which keeps a key that is there twice
    except OSError as error:
        raise LabelError(f"{path} could not be read: {error.strerror}.") from error
    except ValueError as error:
        raise LabelError(f"{path} is not JSON in UTF-8 ({error}). Write it as in {_EXAMPLE}.") from error
    if not isinstance(pairs, tuple):
        raise LabelError(f"{path} must give the name of each value, as in {_EXAMPLE}.")
    return list(pairs)


def _code(written: Any) -> str:
    """A colour may also be written as #f00, or as 255,0,0."""
    code = folded(as_text(written))
    if re.fullmatch("#[0-9a-f]{3}", code):
        return "#" + "".join(2 * digit for digit in code[1:])
    if rgb := re.fullmatch(r"(?:rgb)?[(\[]?(\d+), ?(\d+), ?(\d+)[)\]]?", code):
        return "#{:02x}{:02x}{:02x}".format(*map(int, rgb.groups()))
    return code
