"""The inputs that the parts share, and their stopwatches."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, product
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import rasterio
import shapely

import orthoscribe
from orthoscribe.geo.frame import Frame
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.geo.vector.writing import write_shapes

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "tests")]


def timed(call: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter) -> float:
    """Call the function so many times, and return the median time in seconds."""
    seconds = []
    for _ in range(repeats):
        began = clock()
        call()
        seconds.append(clock() - began)
    return float(np.median(seconds))


def command(*arguments: object, **environment: str) -> None:
    """Run `orthoscribe` with these arguments, in a process of its own."""
    words = [sys.executable, "-m", "orthoscribe", *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True, env=os.environ | environment)


def format_seconds(seconds: float) -> str:
    """Return a time with its unit, in milliseconds below one second."""
    if seconds < 0.01:
        return f"{seconds * 1000:.2g} ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s"


def report(feature: str, door: str, input_name: str, result: str | float | Sequence[float]) -> None:
    """Print a row of the table. `result` is text, a time in seconds, or many, for their median and 95th percentile."""
    if isinstance(result, str):
        text = result
    elif np.isscalar(result):
        text = format_seconds(result)
    else:
        text = ", ".join(map(format_seconds, np.percentile(result, [50, 95])))
    print(f"| {feature} | {door} | {input_name} | {text} |", flush=True)


@dataclass
class Bench:
    """The folders that the parts read and write, and the inputs that they share."""

    referee: Path
    data: Path
    scratch: Path
    model_file: Path | None

    @cached_property
    def model(self) -> Path:
        """The file of a canopy model. If none was given, one is taught and that is timed."""
        return self.model_file or self.taught("canopy")

    def taught(self, name: str, *options: object) -> Path:
        """Teach a model on a data set's `train`, report the time, and return its file."""
        train, path = self.data / name / "train", self.scratch / f"{name}.model"
        seconds = timed(lambda: command("teach", train / "images", train / "labels", "-o", path, *options))
        report("Teach", "CLI", f"`{name}/train`", seconds)
        return path

    def tiles(self, name: str) -> list[Path]:
        """Return the test images of the data set with this name."""
        return sorted((self.data / name / "test" / "images").glob("*.tif"))

    @cached_property
    def roads(self) -> list[shapely.LineString]:
        """The reference roads of the first of the roads' tiles, in its pixels and the longest first."""
        image = self.tiles("roads")[0]
        grid = grid_of(image)
        labels = next((image.parents[1] / "labels").glob(f"{image.stem}.*"))
        return sorted(read_features(labels, [grid], "line").in_pixels(Frame(grid), 0)[0], key=lambda line: -line.length)

    @cached_property
    def years(self) -> dict[str, list[Path]]:
        """The photos of 2016 and 2020, by the name of their size."""
        tiles = [sorted((self.data / "two-years" / year).glob("*.tif")) for year in ("2016", "2020")]
        return {"One tile": [each[0] for each in tiles], "17 Mpx": [self.mosaic(each, 4096) for each in tiles]}

    def trees(self, image: Path) -> Path:
        """Return a mask of an image's trees, with their crowns beside it."""
        path = self.scratch / f"trees {image.parent.name} {image.stem}.tif"
        if not path.exists():
            orthoscribe.load_model("trees").segment(image, path, objects=True)
        return path

    def wards(self, image: Path) -> Path:
        """Write 40 random wards that cover an image, and return their file."""
        grid, path = grid_of(image), self.scratch / "wards.gpkg"
        seeds = shapely.multipoints(grid.to_map(np.random.default_rng(0).uniform(0, grid.width, (40, 2))))
        cells = shapely.get_parts(shapely.voronoi_polygons(seeds))
        write_shapes(
            path, shapely.intersection(cells, shapely.Polygon(grid.outline)), "Polygon", {}, grid.crs, overwrite=True
        )
        return path

    def mosaic(self, tiles: list[Path], side: int) -> Path:
        """Write a VRT of `side` pixels a side that repeats these tiles, which are squares of one size.

        Return its path.
        """
        with rasterio.open(tiles[0]) as first:
            size, bands = first.width, first.colorinterp
            text = (
                f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{escape(first.crs.to_wkt())}</SRS>'
                f"<GeoTransform>{', '.join(map(repr, first.transform.to_gdal()))}</GeoTransform>"
            )
        for band, colour in enumerate(bands, 1):
            text += f'<VRTRasterBand dataType="Byte" band="{band}"><ColorInterp>{colour.name}</ColorInterp>'
            text += "".join(
                f"<SimpleSource><SourceFilename>{escape(str(tile))}</SourceFilename>"
                f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" xSize="{size}" ySize="{size}"/>'
                f'<DstRect xOff="{left}" yOff="{top}" xSize="{size}" ySize="{size}"/></SimpleSource>'
                for (top, left), tile in zip(product(range(0, side, size), repeat=2), cycle(tiles))
            )
            text += "</VRTRasterBand>"
        path = self.scratch / f"{tiles[0].parent.name}-{tiles[0].stem}-{len(tiles)}-{side}.vrt"
        path.write_text(text + "</VRTDataset>")
        return path
