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

from orthoscribe.geo.frame import Frame
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.vector.reading import read_features

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "tests")]


def timed(call: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter) -> float:
    """The median, in seconds."""
    seconds = []
    for _ in range(repeats):
        began = clock()
        call()
        seconds.append(clock() - began)
    return float(np.median(seconds))


def command(*arguments: object, **environment: str) -> None:
    words = [sys.executable, "-m", "orthoscribe", *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True, env=os.environ | environment)


def worded(seconds: float) -> str:
    return (
        f"{seconds * 1000:.2g} ms"
        if seconds < 0.01
        else f"{seconds * 1000:.0f} ms"
        if seconds < 1
        else f"{seconds:.1f} s"
    )


def report(feature: str, door: str, given: str, result: str | float | Sequence[float]) -> None:
    """A time; or many, of which it gives the median and the 95th percentile; or words."""
    if not isinstance(result, str):
        result = worded(result) if np.isscalar(result) else ", ".join(map(worded, np.percentile(result, [50, 95])))
    print(f"| {feature} | {door} | {given} | {result} |", flush=True)


@dataclass
class Bench:
    referee: Path
    data: Path
    scratch: Path
    taught: Path | None

    @cached_property
    def model(self) -> Path:
        if self.taught is None:
            train, self.taught = self.data / "canopy" / "train", self.scratch / "canopy.model"
            seconds = timed(lambda: command("teach", train / "images", train / "labels", "-o", self.taught))
            report("Teach", "CLI", "19 tiles", seconds)
        return self.taught

    def tiles(self, name: str) -> list[Path]:
        return sorted((self.data / name / "test" / "images").glob("*.tif"))

    @cached_property
    def roads(self) -> list[shapely.LineString]:
        """Those of the first of the roads' tiles, in its pixels and the longest first."""
        image = self.tiles("roads")[0]
        grid, labels = grid_of(image), next((image.parents[1] / "labels").glob(f"{image.stem}.*"))
        return sorted(read_features(labels, [grid], "line").in_pixels(Frame(grid), 0)[0], key=lambda line: -line.length)

    def mosaic(self, tiles: list[Path], side: int) -> Path:
        """A VRT that repeats these tiles, which are squares of one size."""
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
        path = self.scratch / f"{tiles[0].stem}-{len(tiles)}-{side}.vrt"
        path.write_text(text + "</VRTDataset>")
        return path
