"""How a project finds its image again, and knows that it is the right one."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import shapely

from orthoscribe.errors import MissingImageError, ProjectPlaceError
from orthoscribe.geo.grid import Grid


@dataclass(frozen=True)
class ImageLink:
    """Where a project's image is, and the grid that it had."""

    relative: str  # to the project's folder
    absolute: str
    bands: tuple[str, ...] | None  # as the user named them
    grid: Grid  # so that lines can be exported without the image
    upright: bool = True  # false in a project that was begun on a photograph's stored pixels, whatever its EXIF said

    @classmethod
    def to(cls, image: Path, project: Path, bands: tuple[str, ...] | None, grid: Grid, *, upright: bool = True) -> Self:
        """Return a link from a project file to an image. Across Windows drives, both of its paths are absolute."""
        image = image.parent.resolve() / image.name
        folder = project.resolve().parent
        relative = Path(os.path.relpath(image, folder)) if image.anchor == folder.anchor else image
        return cls(relative.as_posix(), str(image), bands, grid, upright)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote, in this version or an earlier one."""
        saved = json.loads(text)
        bands = saved["bands"] and tuple(saved["bands"])
        return cls(
            saved["relative"], saved["absolute"], bands, Grid.from_dict(saved["grid"]), saved.get("upright", False)
        )

    def to_json(self) -> str:
        """Return the link as the project file holds it."""
        return json.dumps(asdict(self))

    def find(self, project: Path) -> Path:
        """Return the image's path: relative to the project, or else where it was, or else beside the project.

        Raise `MissingImageError` if it is in none of those places.
        """
        folder = project.resolve().parent
        for place in (folder / self.relative, Path(self.absolute), folder / Path(self.relative).name):
            if place.exists():
                return Path(os.path.normpath(place))
        raise MissingImageError(
            f"The image of {project.name} is no longer at {self.absolute}. Say where it went: "
            f'orthoscribe open IMAGE --project "{project}"'
        )

    def check(self, image: Path, grid: Grid, project: Path) -> None:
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
