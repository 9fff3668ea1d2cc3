"""`cover` and `change` by 40 wards, on a place that was photographed in two years and on a mosaic of three such.

The peer is QGIS's zonal histogram, which `in_qgis` times on the same masks.
"""

from functools import partial
from pathlib import Path

from bench import Bench, command, report, timed
from server import served

import orthoscribe


def run(bench: Bench) -> None:
    for input_name, (before, after) in bench.years.items():
        measure(bench, input_name, before, after, 3 if input_name == "One tile" else 1)


def measure(bench: Bench, input_name: str, before: Path, after: Path, repeats: int) -> None:
    wards, masks = bench.wards(before), (bench.trees(before), bench.trees(after))
    for feature, name, sources in (
        ("`cover`", "cover", masks[:1]),
        ("`change` of masks", "change", masks),
        ("`change` of photos", "change", (before, after)),
    ):
        folder = bench.scratch / f"{name} {input_name}"
        call = partial(getattr(orthoscribe, name), *sources, folder, zones=wards, overwrite=True)
        report(feature, "Library", input_name, timed(call, repeats))
        words = partial(command, name, *sources, "-o", folder, "--zones", wards, "--overwrite")
        report(feature, "CLI", input_name, timed(words, repeats))
    with served(bench, before, "--model", "trees", "--later", after) as client:
        client.call("load-wards", path=str(wards))
        client.run_job("run")
        client.fetch("report", "The report of cover", change=False)
        client.run_job("later")
        client.fetch("report", "The report of change", change=True)
        client.report(input_name)
