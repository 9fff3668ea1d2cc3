"""`segment` on mosaics of up to 40,000 pixels a side, as whole processes. Memory is summed over them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count

import psutil
from bench import Bench, report

SIDE, TENTH, QUARTER = 40_000, 12_649, 20_000
CORES = {1: "one core", 2: "two cores"}


def run(bench: Bench) -> None:
    after = ["-o", bench.scratch / "large.tif", "--objects"]
    measure(bench, "`segment --objects`", "canopy", ["segment", bench.model], after)


def measure(bench: Bench, feature: str, tiles: str, before: list[object], after: list[object]) -> None:
    """Report a command on each size of mosaic. `before` and `after` are its words around the mosaic's name."""
    for side, cores in ((TENTH, 2), (QUARTER, 1), (QUARTER, 2), (SIDE, 2)):
        result = time_and_memory([*before, bench.mosaic(bench.tiles(tiles), side), *after], cores)
        report(feature, "CLI", f"{side:,} px a side, {CORES[cores]}", result)


def time_and_memory(arguments: list[object], cores: int) -> str:
    """Run a command on so many cores. Return its time, its peak memory and its count of features, as text."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    began = time.perf_counter()
    peak = 0
    command = [sys.executable, "-m", "orthoscribe", *map(str, arguments), "--json", "--overwrite"]
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, preexec_fn=lambda: os.sched_setaffinity(0, allowed))
        for tick in count():
            if process.poll() is not None:
                break
            with suppress(psutil.NoSuchProcess):
                if tick % 10 == 0:  # listing them takes long enough to slow a run that has both cores
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        result = json.load(output)
    features = result.get("roads", result.get("objects"))
    return f"{time.perf_counter() - began:.0f} s, {peak / 1e6:,.0f} MB, {features:,} features"
