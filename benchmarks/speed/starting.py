"""Whole processes that do little."""

import subprocess
import sys

from bench import Bench, command, report, timed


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
