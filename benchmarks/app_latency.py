"""How fast the app answers over HTTP, saving included, and its memory: on a tile, and on a vast mosaic of that tile.

    python benchmarks/app_latency.py IMAGE LINES

IMAGE is 8-bit RGB, and LINES are its roads. The pointer moves along each at 20 pixels every 50 ms. Linux only.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx
import numpy as np
import shapely

from orthoscribe.geo.grid import Grid
from orthoscribe.geo.mosaic import open_image
from orthoscribe.geo.plane import Frame
from orthoscribe.geo.vector_reading import read_features

COPIES, ROADS = 67, 20


def write_mosaic(image: Path, grid: Grid, path: Path, copies: int = COPIES) -> None:
    size = f'xSize="{grid.width}" ySize="{grid.height}"'
    source = (
        f"<SimpleSource><SourceFilename>{image.resolve()}</SourceFilename><SourceBand>{{}}</SourceBand>"
        f'<SrcRect xOff="0" yOff="0" {size}/><DstRect xOff="{{}}" yOff="{{}}" {size}/></SimpleSource>'
    )
    places = [(x * grid.width, y * grid.height) for x, y in np.ndindex(copies, copies)]
    sources = ("".join(source.format(band, *place) for place in places) for band in (1, 2, 3))
    bands = "".join(f'<VRTRasterBand dataType="Byte">{band}</VRTRasterBand>' for band in sources)
    a, b, c, d, e, f = grid.transform
    place = f"<SRS>{grid.crs}</SRS><GeoTransform>{c},{a},{b},{f},{d},{e}</GeoTransform>"
    whole = f'rasterXSize="{copies * grid.width}" rasterYSize="{copies * grid.height}"'
    path.write_text(f"<VRTDataset {whole}>{place}{bands}</VRTDataset>")


def measure(image: Path, roads: list[shapely.LineString], project: Path) -> None:
    command = [sys.executable, "-m", "orthoscribe", "open", image, "--project", project, "--no-browser"]
    began, seconds = time.perf_counter(), defaultdict(list)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        client = httpx.Client(base_url=server.stdout.readline().strip() + "api/", trust_env=False, timeout=60)
        revision, opening = client.get("state").json()["revision"], time.perf_counter() - began

        def send(name: str, **message: object) -> int:
            began = time.perf_counter()
            answer = client.post(name, json={"revision": revision, **message}).raise_for_status()
            seconds[name].append(time.perf_counter() - began)
            time.sleep(0.05)
            return answer.json()["revision"]

        for road in roads:
            points = shapely.get_coordinates(road.interpolate(np.arange(0, 300, 20))).tolist()
            for point in points[::-1]:
                send("hover", point=point)
            revision = send("click", point=points[0])
            for point in points[1:]:
                send("hover", point=(np.array(point) + 8).tolist())
            revision = send("click", point=points[-1])
            revision = send("finish")
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) // 1024
        server.kill()
    print(f"{image.name}: opens in {opening:.1f} s, at most {peak} MB")
    for name, values in seconds.items():
        print("  {}: median {:.0f} ms, 95th percentile {:.0f} ms".format(name, *1000 * np.percentile(values, [50, 95])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("image", type=Path)
    parser.add_argument("lines", type=Path)
    options = parser.parse_args()
    grid = open_image(options.image).grid
    lines, _ = read_features(options.lines, [grid], "line").in_pixels(Frame(grid), 0)
    longest = sorted(lines, key=lambda line: -line.length)[:ROADS]
    with tempfile.TemporaryDirectory() as folder:
        measure(options.image, longest, Path(folder, "tile.orthoscribe"))
        write_mosaic(options.image, grid, Path(folder, "mosaic.vrt"))
        shifts = [np.array([grid.width, grid.height]) * 3 * index for index in range(ROADS)]
        apart = [shapely.LineString(line.coords + shift) for line, shift in zip(longest, shifts, strict=False)]
        measure(Path(folder, "mosaic.vrt"), apart, Path(folder, "mosaic.orthoscribe"))
