"""A service's imagery at one resolution, and fetching its tiles with GDAL's WMS driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar
from xml.sax.saxutils import escape

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.windows import Window

from orthoscribe.errors import DamagedImageError, UsageError, printable
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Url
from orthoscribe.geo.raster.services import cache, requests

Option = TypeVar("Option")
LONGEST_SIDE = 2**31 - 1  # pixels, of what GDAL can open
_NUDGE = 1e-5  # pixels. MapServer rounds 415.99999 down, and would then draw its imagery a pixel off
_LISTED = 30


@dataclass(frozen=True)
class Level:
    """A grid of tiles. `server` is the XML that tells GDAL how to ask for them, and holds any keys."""

    grid: Grid
    tile_size: tuple[int, int]
    server: str = field(repr=False)
    rows_from_south: bool = False
    limits: tuple[range, range] | None = None  # the columns and rows that exist, if not all do

    def read_tile(self, url: Url, col: int, row: int) -> np.ndarray:
        """Return a tile as (4, rows, cols) RGBA, which is clear where the service has no imagery.

        It comes from the cache if it can. If it cannot be had whole, that is a `DamagedImageError`.
        """
        width, height = self.tile_size
        cols, rows = self.limits or (range(self.grid.width // width), range(self.grid.height // height))
        if col not in cols or row not in rows:
            return np.zeros((4, height, width), np.uint8)
        requests.keep_out_of_logs(url)

        def attempt() -> np.ndarray:
            try:
                # A JPEG that breaks off would end in grey.
                with (
                    rasterio.Env(GDAL_ERROR_ON_LIBJPEG_WARNING=True),
                    rasterio.open(self._description(), driver="WMS") as dataset,
                    requests.turn_at(url),
                ):
                    return np.asarray(dataset.read(window=Window(col * width, row * height, width, height)))
            except RasterioError as error:
                damage = DamagedImageError(f"{url} did not deliver a tile. {_fault(error, url)}")
            damage.path = url
            raise damage  # from here, it does not carry GDAL's error with its keys

        tile = requests.with_retries(attempt, DamagedImageError, requests.PASSING)
        cache.count_read(tile.nbytes)
        return tile

    def _description(self) -> str:
        (left, top), (right, bottom) = self.grid.to_map(np.array([(0, 0), self.grid.size]) - _NUDGE).tolist()
        window = xml(
            UpperLeftX=left,
            UpperLeftY=top,
            LowerRightX=right,
            LowerRightY=bottom,
            SizeX=self.grid.width,
            SizeY=self.grid.height,
            TileLevel=0,
            YOrigin="bottom" if self.rows_from_south else "top",
        )
        kept = xml(Path=cache.cache_folder("tiles"), Unique="false", Expires=cache.LIFETIME, CleanTimeout=0)
        rest = xml(
            BlockSizeX=self.tile_size[0],
            BlockSizeY=self.tile_size[1],
            BandsCount=4,
            OverviewCount=0,
            Timeout=requests.TIMEOUT,
            UserAgent=requests.USER_AGENT,
        )
        return f"<GDAL_WMS>{self.server}<DataWindow>{window}</DataWindow><Cache>{kept}</Cache>{rest}</GDAL_WMS>"


def xml(**elements: object) -> str:
    """Return an element of XML for each keyword, with its value as the text."""
    return "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in elements.items())


def tile_server(template: str, login: str) -> str:
    """Return a `Level`'s `server` for an address with {x} and {y}. Such a server lacks the tiles of empty ground."""
    address = template.replace("{x}", "${x}").replace("{y}", "${y}")
    return f'<Service name="TMS">{xml(ServerUrl=address)}</Service>{xml(UserPwd=login, ZeroBlockHttpCodes="204,404")}'


def ground_size(grid: Grid, point: np.ndarray) -> float:
    """Return the metres that a pixel measures at a point on the map: the mean of its width and height."""
    return float(np.mean(grid.pixel_size(grid.to_pixels(point))))


def chosen(url: Url, parameter: str, options: dict[str, Option]) -> Option:
    """Return the option that a parameter of the address names, or the only one. Otherwise an error lists them."""
    wanted = url.parameters.get(parameter.lower())
    if wanted in options:
        return options[wanted]
    if not wanted and len(options) == 1:
        return next(iter(options.values()))
    raise choice_error(url, parameter, list(options))


def choice_error(url: Url, parameter: str, names: Sequence[str]) -> UsageError:
    """Return the error for a parameter that is missing or names nothing that the service has."""
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    listing = printable(", ".join(names[:_LISTED])) or "none"
    given = url.parameters.get(parameter.lower())
    problem = f"has no {parameter}={printable(given)}" if given else f"needs {parameter}=NAME in its query"
    return UsageError(f"The address of {url} {problem}. The service offers {listing}{more}.")


def _fault(error: BaseException | None, url: Url) -> str:
    """Return a sentence on the cause, which is somewhere in GDAL's chain of errors."""
    messages = []
    while error:
        messages.append(" ".join(str(error).split()))
        error = error.__cause__
    text = printable("|".join(messages))
    if status := re.search(r"HTTP status code: (\d+), error: (.*?)\. Add the", text):
        if int(status[1]) >= 300:
            return requests.refusal(int(status[1]))
        return "Its reply was empty." if int(status[1]) else f"The connection failed: {url.without_keys(status[2])}."
    if said := re.search(r"server returned (?:exception|an? )[^|]*", text):
        return f"The {url.without_keys(said[0]):.300}"
    return "Its reply was not a whole picture of the right size."
