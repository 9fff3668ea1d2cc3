"""Other rasters of the same ground: heights, and a later image. The project keeps only where they are."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

import shapely

from orthoscribe.errors import ImageError, MissingAddressError, MissingImageError, ProjectError
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.heights import Heights
from orthoscribe.geo.raster.mosaics.mosaic import open_image
from orthoscribe.geo.raster.services.service import bounded_like
from orthoscribe.project.areas import models
from orthoscribe.project.areas.outdating import record_outdating
from orthoscribe.project.storage.image_link import ImageLink
from orthoscribe.project.storage.journal import Journal, State

LinkedRaster = Literal["heights", "later image"]


def file_of(kind: LinkedRaster) -> str:
    """Return the name of the project's entry that holds the link to this kind of raster."""
    return f"{kind}.json"


def attach(journal: Journal, kind: LinkedRaster, path: Location) -> None:
    """Link a raster to the project, in one action. One that does not show the image's ground is refused.

    Linking the same file again records nothing. New heights put away a run that they would have changed.
    """
    own = journal.frame.grid
    if kind == "heights":
        heights = Heights(path)
        heights.check([own])
        grid = heights.grids[0]
    else:
        path = bounded_like(path, [own])
        with open_image(path) as image:
            grid = image.grid
        if own.georeferenced and grid.georeferenced:
            same_ground = grid.outline_in(own.crs).intersects(shapely.Polygon(own.outline))
        else:
            same_ground = grid == own
        if not same_ground:
            raise ImageError(f"{path} does not show this ground. Check that it is the right file, and georeferenced.")
    link = ImageLink.to(path, journal.path, None, grid).to_json().encode()
    if isinstance(path, Url):
        journal.addresses[link] = path
    if link == journal.state.files.get(file_of(kind)):
        return
    if kind == "heights" and _changes_the_run(journal, path):
        record_outdating(journal, "load heights", {file_of(kind): link})
    else:
        outdated = {models.LATER: None} if kind == "later image" else {}
        journal.record(f"load {kind}", files={file_of(kind): link, **outdated})


def _changes_the_run(journal: Journal, heights: Location) -> bool:
    """Heights that take the place of a file that has moved are taken to be that file."""
    state = journal.state
    earlier = _path_if_present(journal, state, "heights")
    has_moved = earlier is None and file_of("heights") in state.files
    same = earlier.samefile(heights) if isinstance(earlier, Path) and isinstance(heights, Path) else earlier == heights
    return not has_moved and not same and models.heights_matter(state)


def name_of(state: State, kind: LinkedRaster) -> str | None:
    """Return the linked file's name, even if it has moved, or None if there is no link."""
    link = state.files.get(file_of(kind))
    return Path(ImageLink.from_json(link.decode()).relative).name if link else None


def key_of(journal: Journal, state: State, kind: LinkedRaster) -> str | None:
    """Return a text that tells this file from others of its name, or None if there is none or it has moved."""
    path = _path_if_present(journal, state, kind)
    if path is None:
        return None
    return sha256(bytes(path) if isinstance(path, Path) else state.files[file_of(kind)]).hexdigest()[:16]


def _path_if_present(journal: Journal, state: State, kind: LinkedRaster) -> Location | None:
    try:
        return path_of(journal, state, kind)
    except ProjectError:
        return None


def path_of(journal: Journal, state: State, kind: LinkedRaster) -> Location | None:
    """Return where the linked file is, or None if there is no link. Raise `ProjectError` if it has moved."""
    link = state.files.get(file_of(kind))
    if link is None:
        return None
    try:
        return journal.addresses.get(link) or ImageLink.from_json(link.decode()).find(journal.path)
    except MissingAddressError as error:
        raise ProjectError(f"The address of {name_of(state, kind)} is not kept. Load the {kind} again.") from error
    except MissingImageError as error:
        raise ProjectError(f"{name_of(state, kind)} has moved. Load the {kind} again.") from error
