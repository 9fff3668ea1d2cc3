"""The plug-in in real QGIS, offscreen. What is checked within QGIS is in qgis/tests.

QGIS_RUN is the command that runs a program in QGIS's environment, such as `micromamba run -p FOLDER`, or `env`.
"""

import http.server
import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import shapely
from conftest import require
from qgis_programs import own_variables, qgis_environment
from scenery import write_image
from web_services import MERCATOR, ON_TILES, Tiles, hosted, map_server

from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.jobs.roads.demo import write_scene

INSIDE = Path(__file__).parents[2] / "qgis" / "tests"
PATIENCE = 900  # seconds, which only end a fault
# QGIS would fetch its news, ask which datum shift to use, and look for newer plug-ins.
QUIET = r"""
[app]
news-feed\items\httpsfeedqgisorg\disabled=true
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
[projections]
promptWhenMultipleTransformsExist=false
[plugin-manager]
automatically-check-for-updates=false
"""


@pytest.fixture(scope="module")
def environment():
    return qgis_environment(require(os.environ.get("QGIS_RUN"), "$QGIS_RUN does not say how to run QGIS"))


@pytest.fixture
def qgis(environment, scene, tmp_path, cli):
    """A function that starts one of QGIS's programs, among generated files and with the plug-in installed."""
    grid = write_scene(tmp_path / "photo.tif", scene)
    felled = scene.canopy & (np.arange(640) < 400)
    for name, canopy in (("before", scene.canopy), ("after", felled)):
        write_geotiff(tmp_path / f"{name}.tif", canopy[None].astype("uint8"), grid)
    truth = {"houses": scene.houses, "roads": [shapely.LineString(road.axis) for road in scene.roads]}
    texts = {name: [shapely.transform(each, grid.to_map).wkt for each in shapes] for name, shapes in truth.items()}
    Path("truth.json").write_text(json.dumps(texts))
    write_endless_image(Path("endless.vrt"))

    profile = tmp_path / "profiles" / "default"
    assert cli("qgis", "--profile", profile)[0] == 0
    with next(profile.glob("*/QGIS3.ini")).open("a") as settings:
        settings.write(QUIET)
    own = environment | own_variables(tmp_path) | {"ORTHOSCRIBE_TEST": str(tmp_path)}
    yield lambda *words, **variables: subprocess.Popen(words, env=own | variables, stdout=subprocess.PIPE, text=True)
    for process in started_in(tmp_path):
        process.kill()


def write_endless_image(path):
    """The photo enlarged to some square kilometres, so that a job on it is still running when it is stopped."""
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}"><SimpleSource><SourceFilename relativeToVRT="1">photo.tif'
        f'</SourceFilename><SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" xSize="640" ySize="640"/>'
        '<DstRect xOff="0" yOff="0" xSize="20000" ySize="20000"/></SimpleSource></VRTRasterBand>'
        for band in (1, 2, 3)
    )
    place = "<SRS>EPSG:25832</SRS><GeoTransform>602000, 0.2, 0, 5745000, 0, -0.2</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="20000" rasterYSize="20000">{place}{bands}</VRTDataset>')


def started_in(folder):
    """The living processes that come from this test's QGIS, known by a variable that they inherit."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("ORTHOSCRIBE_TEST") == str(folder):
                found.append(process)
    return found


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def run_inside(qgis, *names):
    """Return the log of these tests, which are run in QGIS's window."""
    options = ["--nologo", "--noversioncheck", "--code", INSIDE / "run_inside.py"]
    qgis("qgis", *options, QGIS_TESTS=json.dumps([str(INSIDE), *names])).communicate(timeout=PATIENCE)
    return Path("tests.log").read_text("utf-8")


@pytest.mark.parametrize("name", os.environ.get("QGIS_CHECKS", "check_algorithms check_map_tools").split())
def test_in_the_window(qgis, name, tmp_path):
    log = run_inside(qgis, name)
    print(*(path.read_text() for path in tmp_path.glob("hovers.txt")))
    assert log.endswith("\nOK\n"), log
    wait_for(lambda: not started_in(tmp_path))
    assert not list(tmp_path.rglob("preferences.json"))


def test_a_wms_layer_with_keys_serves_as_imagery(qgis, mapserv, tmp_path):
    with hosted(map_server(mapserv, tmp_path / "photo.tif")) as host:
        Path("service.txt").write_text(host.address("wms"))
        log = run_inside(qgis, "check_services")
    assert log.endswith("\nOK\n"), log


class Ranges(http.server.BaseHTTPRequestHandler):
    """Gives any range of one file."""

    def do_GET(self):
        content = Path("cog.tif").read_bytes()
        start, end = map(int, self.headers.get("Range", f"bytes=0-{len(content)}")[6:].split("-"))
        body = content[start : end + 1]
        self.send_response(404 if ".tif?" not in self.path else 206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", len(body))
        self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def do_HEAD(self):
        self.do_GET()


def test_layers_of_a_wmts_and_of_a_cog_serve_as_imagery(qgis, scene, tmp_path):
    write_image(tmp_path / "cog.tif", scene.rgb, transform=ON_TILES, crs=MERCATOR, driver="COG")
    area = shapely.box(*ON_TILES @ (100, 400), *ON_TILES @ (400, 100))
    with hosted(Tiles(scene.rgb)) as host, http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        served = {
            "wmts": host.address("WMTSCapabilities.xml"),
            "cog": f"http://127.0.0.1:{files.server_port}/cog.tif?token=secret",
            "area": shapely.transform(area, reprojection(MERCATOR, "EPSG:25832")).wkt,
        }
        Path("served.json").write_text(json.dumps(served))
        log = run_inside(qgis, "check_tiles_and_files")
        files.shutdown()
    assert log.endswith("\nOK\n"), log


def test_qgis_process_runs_an_algorithm(qgis):
    process = qgis(
        "qgis_process", "run", "orthoscribe:sample", "--json", "--", "INPUT=before.tif", "OUTPUT=points.gpkg"
    )
    printed, _ = process.communicate(timeout=PATIENCE)
    assert Path(json.loads(printed[printed.index("{") :])["results"]["OUTPUT"]).samefile("points.gpkg")


def test_no_process_outlives_a_killed_qgis(qgis, tmp_path):
    with qgis("qgis_process", "run", "orthoscribe:segment", "--", "INPUT=endless.vrt", "OUTPUT=mask.tif") as process:
        wait_for(lambda: Path("mask.tif.unfinished").exists() or process.poll() is not None)
        assert len(started_in(tmp_path)) > 1
        process.kill()
    wait_for(lambda: not started_in(tmp_path))
    assert not Path("mask.tif").exists()
