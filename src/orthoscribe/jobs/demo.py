"""The generated scene that the demo traces."""

from pathlib import Path
from typing import NamedTuple

from orthoscribe.errors import OutputError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster_writing import write_geotiff
from orthoscribe.scenes import countryside, countryside_roads
from orthoscribe.scenes.countryside import METRES_PER_PIXEL

_SIZE, _SEED = 1280, 3
_GRID = Grid(_SIZE, _SIZE, (METRES_PER_PIXEL, 0, 602_000, 0, -METRES_PER_PIXEL, 5_745_000), "EPSG:25832")


class Demo(NamedTuple):
    image: Path
    first_click: list[float]  # in pixels: where the main road enters


def prepare_demo(folder: Path) -> Demo:
    """Write the scene into the folder, unless it is there already."""
    image = folder / "demo.tif"
    if not image.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_geotiff(image, countryside(_SIZE, _SEED).rgb, _GRID)
        except OSError as error:
            raise OutputError(
                f"The demo cannot be written to {folder}: {error}. Choose another with --folder."
            ) from error
    return Demo(image, countryside_roads(_SIZE, _SEED)[0].axis[4].tolist())
