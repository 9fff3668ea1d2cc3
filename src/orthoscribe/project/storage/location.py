"""Which project file belongs to an image."""

from contextlib import closing, suppress
from pathlib import Path

from orthoscribe.errors import OrthoscribeError
from orthoscribe.geo.locations import Location, Url
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.raster.services.service import box_of
from orthoscribe.project.storage.database import SUFFIX, Database
from orthoscribe.project.storage.image_link import ImageLink


def default_project(image: Location, folder: Path | None = None) -> Path:
    """Return the path of the project of an image or a folder of tiles, which may not exist yet.

    It is in `folder` or, by default, beside the image or among the tiles. It has the image's stem, or its whole name
    if the stem belongs to the project of another image. That of an address is by default in the working folder.
    """
    if isinstance(image, Url):
        return (folder or Path()) / (image.stem + _place_of(image) + SUFFIX)
    if image.is_dir():
        usual = (folder or image) / (image.resolve().name + SUFFIX)
        # The folder may have been renamed since.
        renamed = (path for path in sorted(image.glob(f"*{SUFFIX}")) if is_project_of(path, image))
        return usual if folder or usual.exists() else next(renamed, usual)
    folder = folder or image.parent
    by_stem = folder / (image.stem + SUFFIX)
    by_name = folder / (image.name + SUFFIX)
    return by_name if by_name.exists() or _is_of_another_image(by_stem, image) else by_stem


def _place_of(url: Url) -> str:
    """One service shows many towns, and each has its own project."""
    if not (url.service and (box := box_of(url))):
        return ""
    east, north = box.shape.centroid.coords[0]
    return f"-{abs(north):.3f}{'N' if north >= 0 else 'S'}-{abs(east):.3f}{'E' if east >= 0 else 'W'}"


def is_project_of(project: Path, image: Location) -> bool:
    """Return whether the project links to this image. It is False if it cannot be read, or its image is lost."""
    with suppress(OrthoscribeError):
        return _link_in(project).find(project).resolve() == image.resolve()
    return False


def _is_of_another_image(project: Path, image: Path) -> bool:
    """Not so for a second copy of the same ground on the map, as in another format, which shares its project."""
    if is_project_of(project, image):
        return False
    try:
        link = _link_in(project)
    except OrthoscribeError:
        return False
    grid = grid_of(image)
    return link.difference(grid) is not None or (not grid.georeferenced and (project.parent / link.relative).exists())


def _link_in(project: Path) -> ImageLink:
    with closing(Database(project)) as database, database.reading() as connection:
        return ImageLink.from_json(connection.execute("SELECT image FROM project").fetchone()[0])
