"""`roads` on mosaics of up to 40,000 pixels a side, as whole processes."""

from bench import Bench
from large import measure


def run(bench: Bench) -> None:
    measure(bench, "`roads`", "roads", ["roads"], ["-o", bench.scratch / "large-roads.gpkg"])
