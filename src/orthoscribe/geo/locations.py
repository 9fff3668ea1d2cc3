"""Where an image is: at a path, or at a URL."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import quote, unquote, urlencode

_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^?#]*).*", re.IGNORECASE | re.DOTALL)
# A passing fault is tried again, a stalled read is given up, and no sidecar is looked for.
_CURL_OPTIONS = {
    "max_retry": 4,
    "retry_delay": 1,
    "low_speed_time": 60,
    "low_speed_limit": 1,
    "empty_dir": "yes",
    "use_head": "no",  # a link may be signed for GET alone
}


@dataclass(frozen=True, order=True)
class Url:
    """An http or https address, with those methods of a `Path` that images need.

    It is shown without its password and query, which may be keys.
    """

    address: str = field(repr=False)

    def __str__(self) -> str:
        return _URL.sub(r"\1\2", self.address)

    @property
    def for_gdal(self) -> str:
        """The path that GDAL opens. It holds any keys, so it must not be shown."""
        return "/vsicurl?" + urlencode({**_CURL_OPTIONS, "url": self.address.replace(" ", "%20")}, quote_via=quote)

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(str(self))).name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def is_dir(self) -> bool:
        return False

    def resolve(self) -> Self:
        return self

    absolute = resolve


Location = Path | Url


def location_of(given: str | os.PathLike[str]) -> Location:
    """Return a `Url` for text that begins with http:// or https://, and a `Path` for anything else."""
    return Url(given) if isinstance(given, str) and _URL.fullmatch(given) else Path(given)
