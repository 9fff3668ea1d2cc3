"""Imagery from MapServer on the loopback, beside the same file, and beside GDAL's copy of the same service.

MapServer starts once for each tile, on the same cores, so it is most of a first run's time.
"""

import os
import shutil
from functools import partial
from unittest.mock import patch

import rasterio
import rasterio.shutil
import shapely
from bench import Bench, command, report, timed
from server import served
from web_services import hosted, map_server, write_area

import orthoscribe


def run(bench: Bench) -> None:
    for input_name, side in (("One tile", 1024), ("17 Mpx", 4096)):
        photo = bench.scratch / f"served {side}.tif"
        rasterio.shutil.copy(f"vrt://{bench.mosaic(bench.tiles('canopy'), side)}?bands=1,2,3", photo, tiled=True)
        with rasterio.open(photo) as image:
            whole = shapely.box(0, 0, side, side)
            area = write_area(photo.with_suffix(".gpkg"), whole, image.transform, image.crs.to_string())
            crs, bounds = image.crs.to_string(), ",".join(map(repr, image.bounds))
        output = bench.scratch / "served.tif"
        segment = partial(orthoscribe.load_model("trees").segment, output=output, area=area, overwrite=True)
        report("`trees` from the file", "Library", input_name, timed(partial(segment, photo)))
        for door in ("Library", "CLI", "HTTP", "GDAL"):
            cache = {"XDG_CACHE_HOME": str(bench.scratch / f"cache {door} {side}")}
            with hosted(map_server(shutil.which("mapserv"), photo)) as host, patch.dict(os.environ, cache):
                url = host.address("wms", f"LAYERS=ortho&CRS={crs}", "resolution=0.1")
                if door == "HTTP":
                    view(bench, url, area, input_name)
                elif door == "GDAL":
                    query = f"SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&LAYERS=ortho&SRS={crs}&BBOX={bounds}"
                    source = f"WMS:{host.address('wms', query)}&MINRESOLUTION=0.1"
                    copy = partial(rasterio.shutil.copy, source, bench.scratch / "copy.tif")
                    report("Copying the service, by GDAL alone", "Library", input_name, timed(copy))
                else:
                    words = partial(command, "segment", "trees", url, "--area", area, "-o", output, "--overwrite")
                    for title in ("`trees` from a WMS", "The same again, from the cache"):
                        report(title, door, input_name, timed(words if door == "CLI" else partial(segment, url)))


def view(bench: Bench, url: str, area: os.PathLike, input_name: str) -> None:
    with served(bench, url, "--area", area) as client:
        for col in range(4):
            for row in range(4):
                client.fetch(f"tiles/0/{col}/{row}", "A tile from a WMS")
        client.report(input_name)
