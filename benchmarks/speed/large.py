"""`segment` and `roads` on mosaics of up to 40,000 pixels a side, as whole processes. Memory is summed over them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
from bench import Bench, report

SIDE, TENTH, QUARTER = 40_000, 12_649, 20_000


def run(bench: Bench) -> None:
    jobs = {
        "`segment --objects`": ("canopy", ["segment", bench.model], ["-o", bench.scratch / "large.tif", "--objects"]),
        "`roads`": ("roads", ["roads"], ["-o", bench.scratch / "large-roads.gpkg"]),
    }
    for feature, (tiles, before, after) in jobs.items():
        for side, cores in ((TENTH, 2), (QUARTER, 1), (QUARTER, 2), (SIDE, 2)):
            result = watched([*before, bench.mosaic(bench.tiles(tiles), side), *after], cores)
            report(feature, "CLI", f"{side:,} px a side, {('one core', 'two cores')[cores - 1]}", result)


def watched(arguments: list[object], cores: int) -> str:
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
    return f"{time.perf_counter() - began:.0f} s, {peak / 1e6:,.0f} MB, {features:,} features"
