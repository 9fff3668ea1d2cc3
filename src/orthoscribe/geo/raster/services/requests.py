"""How any server is asked: a few requests at a time, again after a passing fault, and with no key in a message."""

import base64
import http.client
import logging
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from itertools import cycle
from typing import TypeVar
from xml.etree import ElementTree

import certifi
from filelock import FileLock, Timeout
from rasterio.errors import RasterioError

from orthoscribe.errors import ImageError, printable
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.services.cache import cache_folder

Result = TypeVar("Result")
AT_A_TIME = 4  # requests to one host, from all of a user's processes on this machine
TIMEOUT = 60  # seconds for a reply
USER_AGENT = "orthoscribe"
PASSING = r"^(?![\s\S]*HTTP status 40[0-7])"  # all faults but a refusal
_PAUSES = (0, 1, 3, 8)  # seconds before each new try
_POLL = 0.005  # seconds
_MOST_BYTES = 64e6
_NO_TILE = (204, 400, 404)
_LOGGERS = ("rasterio", *(f"rasterio.{name}" for name in ("env", "_env", "_err", "_base", "_io")))
_urls_in_use: set[Url] = set()


def with_retries(attempt: Callable[[], Result], failure: type[Exception], transient: str = "") -> Result:
    """Return what `attempt` gives, and try again up to four times while it raises a `failure`.

    A failure whose message does not match the pattern `transient` gets only one more try, at once.
    """
    for pause in _PAUSES:
        try:
            return attempt()
        except failure as error:
            if not re.search(transient, str(error)):
                break
            time.sleep(pause)
    return attempt()


@contextmanager
def turn_at(url: Url) -> Iterator[None]:
    """Wait until fewer than `AT_A_TIME` requests to that host are under way, and count as one within the block."""
    folder, host = cache_folder("turns"), sha256(url.host.encode(errors="replace")).hexdigest()[:2]
    for lock in cycle([FileLock(folder / f"{host}-{number}.lock") for number in range(AT_A_TIME)]):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            time.sleep(_POLL)
        else:
            break
    try:
        yield
    finally:
        lock.release()


def gdal_message(error: RasterioError, path: Location) -> str:
    """Return GDAL's own words for an error, without the keys that a URL may hold."""
    words = str(error.__cause__ or error)
    return path.without_keys(words) if isinstance(path, Url) else words


def keep_out_of_logs(url: Url) -> None:
    """Take an address's keys out of all that rasterio logs from now on, which includes GDAL's messages."""
    _urls_in_use.add(url)
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_without_keys)


def _without_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = record.getMessage(), ()
    for url in tuple(_urls_in_use):
        record.msg = url.without_keys(record.msg)
    return True


def refusal(status: int) -> str:
    """Return a sentence on a reply with this status."""
    advice = " Check the key or the password in the address." if status in (401, 403) else ""
    return f"It answered with HTTP status {status}.{advice}"


@contextmanager
def _reply(url: Url, request: str, **headers: str) -> Iterator[http.client.HTTPResponse]:
    message = urllib.request.Request(request, headers={"User-Agent": USER_AGENT, **headers})
    if url.login:
        message.add_unredirected_header("Authorization", "Basic " + base64.b64encode(url.login.encode()).decode())
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=_trusted()))
    with turn_at(url), opener.open(message, timeout=TIMEOUT) as reply:
        yield reply


@cache
def _trusted() -> ssl.SSLContext:
    """The system's authorities, and those that GDAL trusts."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def version_of(url: Url) -> tuple[str | None, ...] | None:
    """Return what tells the file at this address from an earlier one, or None if its server does not say."""
    with suppress(OSError, ValueError, http.client.HTTPException), _reply(url, url.whole, Range="bytes=0-0") as reply:
        tag, modified, size = map(reply.getheader, ("ETag", "Last-Modified", "Content-Range"))
        return (tag, modified, size) if tag or modified else None
    return None


def fetch(url: Url, request: str, *, may_lack: bool = False) -> bytes:
    """Return the reply to a `request` to the service at `url`, or raise `ImageError`.

    With `may_lack`, a reply that says that there is no such tile gives no bytes.
    """

    def attempt() -> bytes:
        try:
            with _reply(url, request) as reply:
                content: bytes = reply.read(int(_MOST_BYTES))
                if reply.length:
                    raise http.client.HTTPException("its reply broke off")
                return content
        except urllib.error.HTTPError as error:
            error.close()
            if may_lack and error.code in _NO_TILE:
                return b""
            fault = refusal(error.code)
        except (ValueError, http.client.InvalidURL):
            raise _MisspeltError from None
        except (OSError, http.client.HTTPException) as error:
            fault = f"The connection failed: {url.without_keys(str(getattr(error, 'reason', error)))}."
        raise ImageError(f"{url} could not be read. {fault}")

    try:
        return with_retries(attempt, ImageError, PASSING)
    except _MisspeltError:
        raise ImageError(f"{url} is no valid address. Percent-encode any unusual letters in it.") from None


class _MisspeltError(Exception):
    pass


def capabilities(url: Url, request: str) -> ElementTree.Element:
    """Return a service's description of itself, with no namespaces in its names, or raise `ImageError`."""
    try:
        root = ElementTree.fromstring(fetch(url, request).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError):
        root = ElementTree.Element("")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if "Exception" in root.tag:
        words = url.without_keys(" ".join("".join(root.itertext()).split()))
        raise ImageError(f"{url} could not be read. It says: {printable(words):.300}")
    if "Capabilities" not in root.tag:
        raise ImageError(f"{url} does not answer as a {url.service} does. Check the address.")
    return root
