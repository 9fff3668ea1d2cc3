"""What the writers of exchange formats are given, and how they keep a user's text as text."""

import re
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


class LineRecord(NamedTuple):
    """One line, as (N, 2) points, with those of its fields that have a value."""

    points: np.ndarray
    fields: dict[str, object]


def xml_text(value: object) -> str:
    """Return a value as the content of an XML element, or of an attribute in double quotes.

    A control character that XML cannot hold becomes a space.
    """
    return escape(_NOT_IN_XML.sub(" ", str(value)), _ENTITIES)
