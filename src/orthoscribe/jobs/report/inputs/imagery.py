"""The photos behind a map: finding them, saying what they are, and reading them on the map's grid."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from orthoscribe.errors import ImageError
from orthoscribe.geo.footprints import GridIndex
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location
from orthoscribe.geo.raster.image import Image, resample
from orthoscribe.geo.raster.masks.origins import Origin, fingerprint_of
from orthoscribe.geo.raster.mosaics.mosaic import grid_of, open_files, tile_files
from orthoscribe.geo.raster.services.service import bounded_like
from orthoscribe.windows import Box

_SEARCHED_DEPTH = 3  # of subfolders
_SEARCHED_FOLDERS = 500  # below each place where the search starts
_YEAR = re.compile(r"\D*((?:19[3-9]|20[0-4])\d)\D*")  # as a name's only number


class Photos:
    """Photos in any coordinate systems, read as one picture."""

    def __init__(self, files: Sequence[Location]) -> None:
        self.files = list(files)
        self.grids = [grid_of(file) for file in files]

    @classmethod
    def at(cls, source: Location, grids: Sequence[Grid] = ()) -> Self:
        """Take a photo, the tiles in a folder, or what a web service shows of the ground of these grids."""
        return cls(tile_files(bounded_like(source, grids)))

    def check_fit(self, grids: Sequence[Grid], name: Path) -> None:
        """Raise `ImageError` unless they show some of the ground of these grids, which are those of the map `name`."""
        if all(grid.georeferenced for grid in (*self.grids, *grids)):
            index = GridIndex(self.grids)
            if not any(index.near(grid, Box(0, 0, *grid.size)) for grid in grids):
                raise ImageError(f"{self.files[0]} does not show the ground of {name}.")
        elif self.grids != list(grids):
            raise ImageError(f"{self.files[0]} and {name} must both be georeferenced, or neither and of one size.")

    @cached_property
    def origins(self) -> list[Origin]:
        """What each file's name, fingerprint and date are."""
        return [Origin.of_image(file) for file in self.files]

    @property
    def identities(self) -> set[str]:
        """What tells these files from others: their fingerprints or, on the web, their names."""
        return {origin.fingerprint or origin.image for origin in self.origins}

    @cached_property
    def _images(self) -> list[Image]:
        by_system = defaultdict(list)
        for number, (file, grid) in enumerate(zip(self.files, self.grids, strict=True)):
            by_system[number if grid.control_points else grid.crs].append(file)
        images: list[Image] = [open_files(files[0], files) for files in by_system.values()]
        for image in images:
            image.keeps_tiles = False
        return images

    def read(self, grid: Grid, box: Box) -> np.ndarray:
        """Return the (rows, cols, 4) RGBA bytes in a box of any grid. It is clear where they have no data."""
        picture = np.zeros((*box.shape, 4), np.uint8)
        for image in reversed(self._images):
            if GridIndex([image.grid]).near(grid, box):
                with image:  # which closes its files again
                    part = resample(image, grid.affine_to(image.grid, *box.window), *box.shape[::-1])
                np.copyto(picture, part, where=part[..., 3:] > 0)
        return picture


def find_photos(origins: Sequence[Origin], near: Path) -> Photos | None:
    """Look for the very files that masks were made from, around the folder `near` and in the working folder."""
    wanted = {(origin.image, origin.fingerprint) for origin in origins if origin.fingerprint}
    names = {name for name, _ in wanted}
    found: dict[tuple[str, str], Path] = {}
    near = near.absolute()
    for start in dict.fromkeys([near, Path.cwd(), *near.parents[:2]]):
        if len(found) == len(wanted):
            break
        for folder, files in islice(_folders_under(start), _SEARCHED_FOLDERS):
            for name in names.intersection(files):
                if (key := (name, fingerprint_of(folder / name))) in wanted:
                    found.setdefault(key, folder / name)
    return Photos([found[key] for key in sorted(found)]) if found else None


def _folders_under(start: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield a folder and its visible subfolders with the names of their files, the nearest first."""
    level = [start]
    for _ in range(_SEARCHED_DEPTH + 1):
        below = []
        for folder in level:
            _, subfolders, files = next(os.walk(folder), ("", [], []))
            below += [folder / name for name in sorted(subfolders) if not name.startswith(".")]
            yield folder, files
        level = below


@dataclass(frozen=True)
class Imagery:
    """What a report says of the photos behind a map. What is not known is empty."""

    name: str = ""
    date: str = ""
    model: str = ""  # that was run on them

    @classmethod
    def of(cls, origins: Sequence[Origin], places: Sequence[Location], date: str | None = None) -> Self:
        """Sum up the origins of a map's files. If no `date` is given or stated, the `places` may be named by a year."""
        names = sorted({origin.image for origin in origins} - {""})
        name = f"{len(names):,} images, from {names[0]} to {names[-1]}" if len(names) > 2 else " and ".join(names)
        dates = sorted({origin.date for origin in origins} - {""})
        date = date or " to ".join(dict.fromkeys(dates[:1] + dates[-1:])) or _year_in(places)
        return cls(name, date, " and ".join(sorted({origin.model for origin in origins} - {""})))


def _year_in(places: Sequence[Location]) -> str:
    names = [place.stem for place in places] + [place.parent.name for place in places if isinstance(place, Path)]
    return next((found[1] for found in map(_YEAR.fullmatch, names) if found), "")
