"""Tracing in the library beside the livewire, with the referee's virtual cartographer; and whole networks."""

import json
import subprocess
import sys

from bench import Bench, command, report, timed

import orthoscribe


def run(bench: Bench) -> None:
    test = bench.data / "roads" / "test"
    for method in ("default", "livewire"):
        scorer = [sys.executable, bench.referee / "score_tracing.py", test, method, "--limit", "2"]
        figures = json.loads(subprocess.check_output(scorer))
        times = "{click_p95_ms:.0f} ms; {hover_p95_ms:.0f} ms".format(**figures)
        report(f"Click; hover, 95th percentiles: `{method}`", "Library", "Two tiles", times)

    output = bench.scratch / "network.gpkg"
    for input_name, image in (
        ("One tile", bench.tiles("roads")[0]),
        ("36 Mpx", bench.mosaic(bench.tiles("roads"), 6000)),
    ):
        report(
            "Open a `Tracer`", "Library", input_name, timed(lambda image=image: orthoscribe.Tracer(image).close(), 3)
        )
        report(
            "`roads`",
            "Library",
            input_name,
            timed(lambda image=image: orthoscribe.roads(image, output, overwrite=True)),
        )
        report("Score lines", "Library", input_name, timed(lambda: orthoscribe.score(output, output)))
    report(
        "`roads`", "CLI", "14 tiles", timed(lambda: command("roads", test / "images", "-o", bench.scratch / "networks"))
    )
    report(
        "Score lines", "CLI", "14 tiles", timed(lambda: command("score", bench.scratch / "networks", test / "labels"))
    )
