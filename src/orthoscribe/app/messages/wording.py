"""Errors and notes as the app shows them. Its user has no command line, and has never seen a field's name."""

import re
from collections.abc import Mapping
from typing import Any

# Wherever a message names an option, it does so in brackets or in a sentence that says nothing else.
_OPTION = r"(?<!\S)--[a-z]"
_IN_BRACKETS = re.compile(r" \(--[a-z][^)]*\)")
_FIELDS = {"min_height": "least height", "kind": "class", "via": "list of clicks", "points": "list of points"}


def without_options(message: str) -> str:
    """Return the message without its advice for the command line."""
    first, *others = re.split(r"(?<=\.) (?=[A-Z])", _IN_BRACKETS.sub("", message))
    return " ".join([first, *(sentence for sentence in others if not re.search(_OPTION, sentence))])


def invalid_value(error: Mapping[str, Any]) -> str:
    """Return a sentence for one of Pydantic's errors, such as "The name is missing.", in the app's words."""
    field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "body")
    name = "request" if field == "body" else _FIELDS.get(field, field.replace("_", " "))
    if error["type"] == "missing":
        return f"The {name} is missing."
    if error["type"] == "string_pattern_mismatch":
        return f"The {name} has a character that it may not have."
    _, should, demand = error["msg"].partition(" should ")
    return f"The {name} should {demand}." if should else f"The {name} cannot be used: {error['msg']}."
