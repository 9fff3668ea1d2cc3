"""Tracing in the library beside the livewire, with the referee's virtual cartographer; and whole networks."""

import json
import shutil
import subprocess
import sys

from bench import Bench, command, report, timed

import orthoscribe


def run(bench: Bench) -> None:
    test, few = bench.data / "roads" / "test", bench.scratch / "two tiles"
    for part in ("images", "labels"):
        (few / part).mkdir(parents=True)
        for tile in bench.tiles("roads")[:2]:
            shutil.copy(next((test / part).glob(f"{tile.stem}.*")), few / part)
    shutil.copy(test / "set.json", few)
    for method in ("default", "livewire"):
        printed = subprocess.check_output([sys.executable, bench.referee / "score_tracing.py", few, method])
        figures = json.loads(printed)
        report(f"Click, hover: `{method}`", "Library", "Two tiles", str(figures))

    output = bench.scratch / "network.gpkg"
    for given, image in (("One tile", bench.tiles("roads")[0]), ("36 Mpx", bench.mosaic(bench.tiles("roads"), 6000))):
        report("Open a `Tracer`", "Library", given, timed(lambda image=image: orthoscribe.Tracer(image).close(), 3))
        report("`roads`", "Library", given, timed(lambda image=image: orthoscribe.roads(image, output, overwrite=True)))
        report("Score lines", "Library", given, timed(lambda: orthoscribe.score(output, output)))
    report(
        "`roads`", "CLI", "14 tiles", timed(lambda: command("roads", test / "images", "-o", bench.scratch / "networks"))
    )
    report(
        "Score lines", "CLI", "14 tiles", timed(lambda: command("score", bench.scratch / "networks", test / "labels"))
    )
