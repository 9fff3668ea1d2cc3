"""A road model that is taught on `cities-train`, beside the network that ships, on `cities`."""

import json
import subprocess
import sys

from bench import Bench, command, report, timed
from server import trace

import orthoscribe


def run(bench: Bench) -> None:
    train, cities = bench.data / "roads" / "cities-train", bench.data / "roads" / "cities"
    model = bench.scratch / "cities.model"
    report(
        "Teach roads",
        "CLI",
        "36 tiles",
        timed(lambda: command("teach", train / "images", train / "labels", "-o", model)),
    )
    large, output = bench.mosaic(bench.tiles("roads"), 6000), bench.scratch / "taught.gpkg"
    for title, own in (("the shipped network", None), ("a road model", model)):
        scorer = [sys.executable, bench.referee / "score_tracing.py", cities, own or "default"]
        figures = json.loads(subprocess.check_output(scorer))
        times = "{click_p95_ms:.0f} ms; {hover_p95_ms:.0f} ms".format(**figures)
        report(f"Click; hover, 95th percentiles, with {title}", "Library", "`cities`", times)
        words = ["roads", cities / "images", "-o", bench.scratch / title, *(["--model", own] if own else [])]
        report(f"`roads` with {title}", "CLI", "`cities`", timed(lambda words=words: command(*words)))
        seconds = timed(lambda own=own: orthoscribe.roads(large, output, model=own, overwrite=True))
        report(f"`roads` with {title}", "Library", "36 Mpx", seconds)
    trace(bench, bench.tiles("roads")[0], bench.roads[:12], "One tile, with a road model", "--model", model)
