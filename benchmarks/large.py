"""Time and peak memory of `segment` or `roads` on mosaics of real tiles, as whole processes on Linux.

    python benchmarks/large.py TILES [--model MODEL] [--side 40000] [-- MORE OPTIONS]

TILES is a folder of images of one size, which are repeated in a VRT. Without a model it runs `roads`. It runs on a
tenth of the area with one core and with two, and then on all of it with two. Memory is summed over the processes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, product
from pathlib import Path
from xml.sax.saxutils import escape

import psutil
import rasterio


def write_vrt(path: Path, tiles: list[Path], side: int) -> Path:
    with rasterio.open(tiles[0]) as first:
        size, bands = first.width, first.colorinterp
        place = (
            f"<SRS>{escape(first.crs.to_wkt())}</SRS>"
            f"<GeoTransform>{', '.join(map(repr, first.transform.to_gdal()))}</GeoTransform>"
        )
    corners = list(product(range(0, side, size), repeat=2))
    text = f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{place}'
    for band, colour in enumerate(bands, 1):
        text += f'<VRTRasterBand dataType="Byte" band="{band}"><ColorInterp>{colour.name}</ColorInterp>'
        for (top, left), tile in zip(corners, cycle(tiles)):
            text += (
                f"<SimpleSource><SourceFilename>{escape(str(tile.resolve()))}</SourceFilename>"
                f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" xSize="{size}" ySize="{size}"/>'
                f'<DstRect xOff="{left}" yOff="{top}" xSize="{size}" ySize="{size}"/></SimpleSource>'
            )
        text += "</VRTRasterBand>"
    path.write_text(text + "</VRTDataset>")
    return path


def watched(arguments: list[object], cores: int) -> dict:
    allowed, began, peak = sorted(os.sched_getaffinity(0))[:cores], time.perf_counter(), 0
    command = [sys.executable, "-m", "orthoscribe", *map(str, arguments), "--json", "--overwrite"]
    with tempfile.TemporaryFile() as printed:
        process = psutil.Popen(command, stdout=printed, preexec_fn=lambda: os.sched_setaffinity(0, allowed))
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        printed.seek(0)
        result = json.load(printed)
    features = result.get("roads", result.get("objects"))
    return {"seconds": round(time.perf_counter() - began, 1), "peak_mb": round(peak / 1e6), "features": features}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiles", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--side", type=int, default=40_000)
    parser.add_argument("more", nargs="*")
    options = parser.parse_intermixed_args()
    tenth = round(options.side / 10**0.5)
    with tempfile.TemporaryDirectory() as scratch:
        for side, cores in ((tenth, 1), (tenth, 2), (options.side, 2)):
            image = write_vrt(Path(scratch, "mosaic.vrt"), sorted(options.tiles.glob("*.tif")), side)
            job = ["segment", options.model, image] if options.model else ["roads", image]
            output = Path(scratch, "out.tif" if options.model else "out.gpkg")
            print(side, "px,", cores, "cores:", watched([*job, "-o", output, *options.more], cores), flush=True)
