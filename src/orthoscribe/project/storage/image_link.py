"""How a project finds its image again, and knows that it is the right one."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import shapely

from orthoscribe.errors import MissingAddressError, MissingImageError, ProjectPlaceError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.services.service import SETTINGS


@dataclass(frozen=True)
class ImageLink:
    """Where a project's image is, and the grid that it had. Of an address it has only what may be shown."""

    relative: str  # to the project's folder
    absolute: str
    bands: tuple[str, ...] | None  # as the user named them
    grid: Grid  # so that lines can be exported without the image
    upright: bool = True  # false in a project that was begun on a photograph's stored pixels, whatever its EXIF said
    settings: dict[str, str] | None = None  # those after the # of an address; None for a file

    @classmethod
    def to(
        cls, image: Location, project: Path, bands: tuple[str, ...] | None, grid: Grid, *, upright: bool = True
    ) -> Self:
        """Return a link from a project file to an image. Across Windows drives, both of its paths are absolute."""
        if isinstance(image, Url):
            settings = {name: value for name, value in image.settings.items() if name in SETTINGS}
            return cls(image.name, str(image), bands, grid, upright, settings)
        image = image.parent.resolve() / image.name
        folder = project.resolve().parent
        relative = Path(os.path.relpath(image, folder)) if image.anchor == folder.anchor else image
        return cls(relative.as_posix(), str(image), bands, grid, upright)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote, in this version or an earlier one."""
        saved = json.loads(text)
        bands = saved["bands"] and tuple(saved["bands"])
        grid = Grid.from_dict(saved["grid"])
        return cls(
            saved["relative"], saved["absolute"], bands, grid, saved.get("upright", False), saved.get("settings")
        )

    def to_json(self) -> str:
        """Return the link as the project file holds it."""
        return json.dumps({name: value for name, value in asdict(self).items() if (name, value) != ("settings", None)})

    def find(self, project: Path) -> Path:
        """Return the image's path: relative to the project, or else where it was, or else beside the project.

        Raise `MissingImageError` if it is in none of those places, and `MissingAddressError` if it is on the web.
        """
        if self.settings is not None:
            raise MissingAddressError(
                f"{project.name} is of {self.absolute}, and does not keep that address, which may hold a key. "
                f'Give it again: orthoscribe open ADDRESS --project "{project}"'
            )
        folder = project.resolve().parent
        for place in (folder / self.relative, Path(self.absolute), folder / Path(self.relative).name):
            if place.exists():
                return Path(os.path.normpath(place))
        raise MissingImageError(
            f"The image of {project.name} is no longer at {self.absolute}. Say where it went: "
            f'orthoscribe open IMAGE --project "{project}"'
        )

    def completed(self, url: Url) -> Url:
        """Return an address with this link's bbox and resolution, where it has none of its own."""
        return url.with_settings(self.settings | url.settings) if self.settings else url

    def check(self, image: Location, grid: Grid, project: Path) -> None:
        """Raise `ProjectPlaceError` if the project cannot go on with this image, which has this grid."""
        if difference := self.difference(grid):
            raise ProjectPlaceError(
                f"{project} was not traced on {image}: its image, {Path(self.relative).name}, {difference}. "
                "Open that image, or begin another project (--project)."
            )

    def difference(self, grid: Grid) -> str | None:
        """Return a phrase that says how the linked image differed from one with this grid, or None if either will do.

        Lines are kept in map coordinates, so any image of the same ground in the same system will do.
        """
        before = self.grid
        if before.georeferenced != grid.georeferenced:
            return f"had {'' if before.georeferenced else 'no '}georeferencing"
        if not before.georeferenced and before.size != grid.size:
            return f"was {before.width} x {before.height} pixels, not {grid.width} x {grid.height}"
        if not before.shares_crs(grid):
            return f"was in {before.crs_name or 'no known system'}, not {grid.crs_name or 'no known system'}"
        if not shapely.intersection(shapely.box(*before.bounds), shapely.box(*grid.bounds)).area:
            return "showed other ground"
        return None
