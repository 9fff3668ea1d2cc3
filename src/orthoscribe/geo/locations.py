"""Where an image is: at a path, or at a web address whose keys must never be shown."""

import os
import re
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, Self
from urllib.parse import quote, unquote, unquote_plus, urlencode

from orthoscribe.errors import printable

ServiceKind = Literal["WMS", "WMTS", "XYZ"]
_URL = re.compile(
    r"(?P<scheme>https?://)(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>[^#]*)#?(?P<settings>.*)",
    re.IGNORECASE | re.DOTALL,
)
_HOST = re.compile(r"([\w.{}:,-]*[\w}]|\[[\w:.]+\])(:\d+)?")
_FILE_NAME = re.compile(r"[^;=]*\.(tiff?|jp2|jpe?g|png|webp|img|vrt|sid|ecw)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(\{|%7B)(z|zoom|q|quadkey|TileMatrix)(\}|%7D)", re.IGNORECASE)
# An address within a message, also as a `Path` spells it, and as GDAL does.
_IN_TEXT = re.compile(r"(/vsicurl\S*|https?(:[/\\]|%3A)\S*( \S*\?\S+)?)(?<![.,:;'\")])", re.IGNORECASE)
# What a service is asked for. Any other parameter may be a key.
REQUEST_PARAMETERS = frozenset(
    {"service", "request", "version", "acceptversions", "format", "transparent", "exceptions", "layer", "layers"}
    | {"style", "styles", "crs", "srs", "bbox", "width", "height", "tilematrixset", "tilematrix", "tilerow", "tilecol"}
)
_WHOLE_WORD_UP_TO = 5  # letters. So short a key would otherwise be found within other words
# A passing fault is tried again, a stalled read is given up, and no sidecar is looked for.
_CURL_OPTIONS = {
    "max_retry": 4,
    "retry_delay": 1,
    "low_speed_time": 60,
    "low_speed_limit": 1,
    "empty_dir": "yes",
    "use_head": "no",  # a link may be signed for GET alone
}


class Url:
    """An http or https address, with those methods of a `Path` that images need.

    A key may be in its login, its path or its query. So it is shown with only its host, and the name of its file or
    layer. It is no dataclass, because `dataclasses.asdict` would give the whole address away.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        parts = _URL.fullmatch(address)
        assert parts
        self.scheme, self.host, self.path = parts["scheme"].lower(), parts["host"], parts["path"].replace(" ", "%20")
        self.login = unquote(parts["login"] or "")  # user:password
        self.query = [pair for pair in parts["query"].replace(" ", "%20").split("&") if pair]  # as it was spelt
        self.parameters = _by_name(self.query)
        self.settings = _by_name([pair for pair in parts["settings"].split("&") if pair])  # which follow a #

    def __str__(self) -> str:
        root = self.scheme + self._shown_host
        if self.service:
            return f"{self._layer} at {root}" if self._layer else f"{root}/..."
        if not self._file_name:
            return f"{root}/..."
        return f"{root}{'/...' if self.path.count('/') > 1 else ''}/{self._file_name.replace(' ', '%20')}"

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and self.address == other.address

    def __lt__(self, other: "Url") -> bool:
        return self.address < other.address

    def __hash__(self) -> int:
        return hash(self.address)

    @cached_property
    def service(self) -> ServiceKind | None:
        """The kind of service that is at this address, or None for a file."""
        named, request = (self.parameters.get(name, "").upper() for name in ("service", "request"))
        end = self.path.rstrip("/").rpartition("/")[2].upper()
        if _PLACEHOLDER.search(self.address):
            return "XYZ"
        if named == "WMS" or request == "GETMAP":
            return "WMS"
        if named == "WMTS" or request == "GETTILE" or end in ("WMTSCAPABILITIES.XML", "WMTS"):
            return "WMTS"
        return "WMS" if end in ("WMS", "WMSSERVER") else None

    @property
    def for_gdal(self) -> str:
        """The path at which GDAL opens a file. It holds any keys, so it must not be shown."""
        address = self.address.partition("#")[0].replace(" ", "%20")
        return "/vsicurl?" + urlencode({**_CURL_OPTIONS, "url": address}, quote_via=quote)

    @property
    def whole(self) -> str:
        """The address with all its query, but with no login and no settings."""
        return self.scheme + self.host + self.path + ("?" + "&".join(self.query) if self.query else "")

    @property
    def own_query(self) -> list[str]:
        """The pairs of the query that go with every request to a service, such as keys."""
        return [pair for pair in self.query if pair.partition("=")[0].lower() not in REQUEST_PARAMETERS]

    def asking(self, **parameters: str) -> str:
        """Return the address of a request to the service with these parameters. It holds any keys, but no login."""
        query = [*self.own_query, *(f"{name}={quote(value, safe=':,/{}')}" for name, value in parameters.items())]
        return self.scheme + self.host + self.path + ("?" + "&".join(query) if query else "")

    def with_settings(self, settings: dict[str, str]) -> "Url":
        """Return this address with these settings after its #, in place of any of the same names."""
        return Url(self.address.partition("#")[0] + "#" + urlencode(self.settings | settings, safe=","))

    def without_keys(self, text: str) -> str:
        """Return a message of GDAL's or the server's without any address, nor any part of this that may be a key."""
        text = _IN_TEXT.sub("the address", text)
        spelt = [pair.partition("=")[2] or pair for pair in self.own_query] + re.split("[/;=]", self.path)
        keys = {form(key) for key in spelt for form in (str, unquote, unquote_plus)} | {*self.login.split(":", 1)}
        for key in sorted(keys - {"", self._file_name}, key=len, reverse=True):
            pattern = re.escape(key) if len(key) > _WHOLE_WORD_UP_TO else rf"(?<!\w){re.escape(key)}(?!\w)"
            text = re.sub(pattern, "...", text)
        return text

    @property
    def name(self) -> str:
        """The name of its layer or file, or else its host, fit to be part of a file's name."""
        name = self._layer if self.service else self._file_name
        return re.sub(r'[<>:"/\\|?*]', "-", name or self._shown_host)

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.suffix)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self._file_name).suffix

    def is_dir(self) -> bool:
        return False

    def resolve(self) -> Self:
        return self

    absolute = expanduser = resolve

    @property
    def _shown_host(self) -> str:
        """A password with a bare / or ? in it would be taken for a port."""
        is_host = _HOST.fullmatch(self.host) and not re.search(r":(?!\d+$)", re.sub(r"[{\[].*[}\]]", "", self.host))
        return self.host if is_host else "..."

    @property
    def _layer(self) -> str:
        name = self.parameters.get("layers") or self.parameters.get("layer", "")
        return printable(name)[:60]

    @property
    def _file_name(self) -> str:
        name = unquote(self.path.rpartition("/")[2])
        return name if not self.service and _FILE_NAME.fullmatch(name) else ""


Location = Path | Url


def _by_name(pairs: list[str]) -> dict[str, str]:
    return {name.lower(): unquote_plus(value) for name, _, value in (pair.partition("=") for pair in pairs)}


def location_of(given: str | os.PathLike[str] | Url) -> Location:
    """Return a `Url` for text that begins with http:// or https://, and a `Path` for any other text or path."""
    if isinstance(given, Url):
        return given
    return Url(given.strip()) if isinstance(given, str) and _URL.fullmatch(given.strip()) else Path(given)


def spelt_out(location: Location) -> str:
    """Return the text from which `location_of` gives this back, for another process. It holds any keys."""
    return location.address if isinstance(location, Url) else str(location.absolute())


def without_addresses(message: str) -> str:
    """Return a message with each address in it cut down to what may be shown, as when one was given for a path."""

    def shown(match: re.Match[str]) -> str:
        url = location_of(re.sub(r":/+", "://", match[0].replace("\\", "/"), count=1))
        if not isinstance(url, Url):
            return "the address"
        return match[0] if match[0] == url.scheme + url.host or match[0] == f"{url.scheme}{url.host}/" else str(url)

    return _IN_TEXT.sub(shown, message)
