"""The generated scene that the demo traces."""

from pathlib import Path
from typing import NamedTuple

from orthoscribe.errors import OutputError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.scenes import Scene, countryside, countryside_roads
from orthoscribe.scenes.countryside import METRES_PER_PIXEL

_SIZE = 1280  # pixels a side
_SEED = 3


class Demo(NamedTuple):
    """The demo's image, and the place where the page asks for a first click."""

    image: Path
    first_click: tuple[float, float]  # in pixels: where the main road enters


def write_scene(path: Path, scene: Scene) -> Grid:
    """Write a generated scene as a GeoTIFF that has a place on the map, and return its grid."""
    _, height, width = scene.rgb.shape
    grid = Grid(width, height, (METRES_PER_PIXEL, 0, 602_000, 0, -METRES_PER_PIXEL, 5_745_000), "EPSG:25832")
    write_geotiff(path, scene.rgb, grid)
    return grid


def prepare_demo(folder: Path) -> Demo:
    """Write the scene into the folder, unless it is there already."""
    image = folder / "demo.tif"
    if not image.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_scene(image, countryside(_SIZE, _SEED))
        except OSError as error:
            raise OutputError(
                f"The demo cannot be written to {folder}: {error}. Choose another with --folder."
            ) from error
    return Demo(image, tuple(countryside_roads(_SIZE, _SEED)[0].axis[4].tolist()))
