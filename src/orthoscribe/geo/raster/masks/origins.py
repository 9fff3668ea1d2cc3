"""What a mask records of the photo that it was made from. That is never a path, since masks get passed on."""

import json
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.datasets import open_dataset

_ORIGIN_TAG = "ORTHOSCRIBE_ORIGIN"
_SAMPLED_BYTES = 16384
# TIFFTAG_DATETIME is left out: it says when the file was written, which may be years after the flight.
_DATE_TAG = re.compile("acquisition_?date|date_?acquired|flight_?date|datetimeoriginal", re.IGNORECASE)
_DATE = re.compile(r"((?:19|20)\d\d)[-:/]?(0[1-9]|1[0-2])[-:/]?([0-3]\d)")


class Origin(NamedTuple):
    """The photo and the model behind a mask. What is not known is empty."""

    image: str = ""  # the file's name
    fingerprint: str = ""  # which tells that file from another year's of the same name
    date: str = ""  # of the flight, as 2024-06-30
    model: str = ""

    @classmethod
    def of_image(cls, image: Location, model: str = "") -> Self:
        """Describe a photo, and the model that is run on it."""
        with open_dataset(image, placed=False) as dataset:
            tags = dataset.tags() | dataset.tags(ns="IMAGERY")
        dates = (_DATE.match(text) for name, text in tags.items() if _DATE_TAG.search(name))
        date = next(("-".join(found.groups()) for found in dates if found), "")
        return cls(image.name, fingerprint_of(image) if isinstance(image, Path) else "", date, model)

    @classmethod
    def of_mask(cls, mask: Path) -> Self:
        """Read what a mask records. All is empty for one that another program wrote."""
        with open_dataset(mask, placed=False) as dataset, suppress(ValueError, TypeError):
            return cls(*map(str, json.loads(dataset.tags().get(_ORIGIN_TAG, "[]"))))
        return cls()

    @property
    def tags(self) -> dict[str, str]:
        """The tags that record it in a GeoTIFF."""
        return {_ORIGIN_TAG: json.dumps(self)}


def fingerprint_of(path: Path) -> str:
    """Return a short hash of a file's size and of eight stretches of it, or nothing if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        size = path.stat().st_size
        digest = sha256(str(size).encode())
        for eighth in range(8):
            file.seek(size * eighth // 8)
            digest.update(file.read(_SAMPLED_BYTES))
        return digest.hexdigest()[:16]
    return ""
