"""Whole processes that do little."""

import os
import subprocess
import sys
from functools import partial

from bench import Bench, command, report, timed

FIRST_CLICK = """
import sys, orthoscribe, rasterio
with orthoscribe.Tracer(sys.argv[1]) as tracer:
    assert tracer.start(rasterio.open(sys.argv[1]).transform * tuple(map(float, sys.argv[2:]))).length
"""


def run(bench: Bench) -> None:
    tile = bench.tiles("canopy")[0]
    model = bench.model
    output = bench.scratch / "tile.tif"
    report(
        "Import",
        "Library",
        "",
        timed(lambda: subprocess.run([sys.executable, "-c", "import orthoscribe"], check=True), 5),
    )
    first = [sys.executable, "-c", FIRST_CLICK, bench.tiles("roads")[0], *map(str, bench.roads[0].coords[0])]
    for title in ("nothing compiled", "compiled"):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(bench.scratch / "compiled by the first")}
        seconds = timed(partial(subprocess.run, first, env=environment, check=True))
        report("A process that opens a `Tracer` and clicks once", "Library", f"One tile, {title}", seconds)
    for feature, input_name, arguments in [
        ("`--help`", "", ["--help"]),
        ("`info`", "One tile", ["info", tile]),
        ("`info`", "A model", ["info", model]),
        ("`segment`", "One tile", ["segment", model, tile, "-o", output, "--overwrite"]),
        ("`segment --objects`", "One tile", ["segment", model, tile, "-o", output, "--overwrite", "--objects"]),
        (
            "`roads`",
            "One tile",
            ["roads", bench.tiles("roads")[0], "-o", bench.scratch / "tile-roads.gpkg", "--overwrite"],
        ),
    ]:
        report(feature, "CLI", input_name, timed(lambda arguments=arguments: command(*arguments), 5))
