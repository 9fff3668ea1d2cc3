"""Use an installed orthoscribe in the given folder, as a newcomer would: the demo, a trace, `teach` and `segment`."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import orthoscribe
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.jobs.roads.demo import write_scene
from orthoscribe.scenes import countryside

os.chdir(sys.argv[1])
program = Path(sys.executable).with_name("orthoscribe")
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def run(*arguments: str) -> dict:
    """Run a command, and return what it prints as JSON."""
    return json.loads(subprocess.check_output([program, *arguments, "--json"]))


with subprocess.Popen([program, "demo", "--no-browser", "--folder", "."], stdout=subprocess.PIPE, text=True) as server:
    try:
        url = server.stdout.readline().strip()
        assets = re.findall(r'"\./(assets/[^"]+)"', fetch(url).read().decode())
        assert any(asset.endswith(".js") for asset in assets), "the page has no script"
        for path in [*assets, "api/tiles/0/0/0"]:
            assert fetch(url + path).read(), f"{path} is empty"
        click = json.dumps({"revision": 0, "point": json.load(fetch(url + "api/image"))["first_click"]}).encode()
        fetch(urllib.request.Request(url + "api/click", click, {"Content-Type": "application/json"}))
    finally:
        server.kill()
assert run("export", "demo.orthoscribe", "-o", "lines.gpkg")["length"] > 50, "the line did not run ahead"
assert run("roads", "demo.tif", "-o", "roads.gpkg")["roads"] > 3

scene = countryside(640, seed=1)
write_geotiff(Path("labels.tif"), scene.canopy[None].astype("uint8"), write_scene(Path("plot.tif"), scene))
assert run("segment", "trees", "demo.tif", "-o", "ready-made.tif")["cover"] > 0.02
assert run("teach", "plot.tif", "labels.tif", "-o", "trees.model", "--effort", "low")["iou"] > 0.6
assert run("segment", "trees.model", "demo.tif", "-o", "trees.tif", "--objects")["objects"] > 10
assert run("sample", "trees.tif", "-o", "points.gpkg")["points"] > 1000

subprocess.run([program, "qgis", "--profile", "profile"], check=True)
assert Path("profile/python/plugins/orthoscribe/map_tools/tool.py").exists(), "the wheel lacks the plug-in"

refused = subprocess.run([program, "reproduce", "streams", "--quick"], capture_output=True, text=True)
assert refused.returncode == 2, "reproduce should need its extra"
assert 'pip install ".[reproduce]"' in refused.stderr, refused.stderr
print(f"orthoscribe {orthoscribe.__version__} works, on Python {sys.version.split()[0]}.")
