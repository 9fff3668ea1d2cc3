"""The plug-in in QGIS, offscreen: its algorithms in `qgis_process` beside QGIS's own, and its map tools.

It needs QGIS_RUN, as the tests do.
"""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

from bench import Bench, command, report, timed
from qgis_programs import own_variables, qgis_environment


def run(bench: Bench) -> None:
    home = bench.scratch / "qgis"
    command("qgis", "--profile", home / "profiles" / "default")
    environment = qgis_environment(os.environ["QGIS_RUN"]) | own_variables(home)
    environment["GDAL_PAM_ENABLED"] = "NO"  # or QGIS would leave its statistics beside the data

    def algorithm(name: str, **parameters: object) -> None:
        words = ["qgis_process", "run", name, "--", *(f"{key}={value}" for key, value in parameters.items())]
        subprocess.run(words, env=environment, check=True, capture_output=True)

    roads = bench.tiles("roads")
    for number, (input_name, (before, after)) in enumerate(bench.years.items()):
        mask, later, wards, out = bench.trees(before), bench.trees(after), bench.wards(before), home / str(number)
        out.mkdir()
        photo = bench.mosaic(roads, 6000) if number else roads[0]
        for title, name, parameters in (
            ("`trees`", "orthoscribe:segment", {"INPUT": before, "OUTPUT": out / "trees.tif"}),
            ("`roads`", "orthoscribe:roads", {"INPUT": photo, "OUTPUT": out / "roads.gpkg"}),
            ("`cover`", "orthoscribe:cover", {"INPUT": mask, "ZONES": wards, "OUTPUT": out / "cover"}),
            ("`change` of masks", "orthoscribe:change", {"INPUT": mask, "LATER": later, "OUTPUT": out / "change"}),
            (
                "QGIS's zonal histogram",
                "native:zonalhistogram",
                {"INPUT_RASTER": mask, "RASTER_BAND": 1, "INPUT_VECTOR": wards, "OUTPUT": out / "histogram.gpkg"},
            ),
        ):
            size = "36 Mpx" if number and title == "`roads`" else input_name
            report(title, "QGIS", size, timed(partial(algorithm, name, **parameters)))
    tests = Path(__file__).parents[2] / "tests" / "qgis_plugin"
    hovers = [sys.executable, "-m", "pytest", "-q", "-s", tests, "-k", "window"]
    printed = subprocess.check_output(hovers, env=os.environ | {"QGIS_CHECKS": "hover_speed"}, text=True)
    for name, times in re.findall(r"(A[\w ]+): (median .*)", printed):
        report(f"Hover: {name.lower()}", "QGIS", "A generated photo", times)
