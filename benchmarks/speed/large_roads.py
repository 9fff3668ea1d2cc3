"""`roads` on mosaics of up to 40,000 pixels a side, as whole processes.

    python benchmarks/speed/large_roads.py DATA SIDE [--repeat]

runs one size in one process. With --repeat, only four blocks are searched, their roads are repeated over the whole
mosaic, and no width is measured. That leaves the part of the work that sees the whole network, in a fifth of the time.
"""

import argparse
import resource
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from bench import Bench
from large import measure

import orthoscribe
from orthoscribe.jobs.roads.tasks import RoadTasks
from orthoscribe.trace.network import assembly, graph


def run(bench: Bench) -> None:
    measure(bench, "`roads`", "roads", ["roads"], ["-o", bench.scratch / "large-roads.gpkg"])


def repeat_first_region() -> None:
    """Make every region of an image hold the roads of its first."""
    searched = cache(RoadTasks.block)

    def repeated(tasks: RoadTasks, corner: tuple[int, int]) -> np.ndarray:
        within = np.mod(corner, assembly.REGION)
        roads = searched(tasks, tuple(within.tolist()))
        roads = shapely.transform(roads, lambda xyz: xyz + np.append(corner - within, 0), include_z=True)
        return graph.line_parts(
            shapely.intersection(roads, shapely.box(-1, -1, *tasks.plane.size / tasks.view.cell - 1))
        )

    RoadTasks.block = repeated
    RoadTasks.store_block = lambda *_: None
    RoadTasks._widths = lambda _, roads: np.ones(len(roads))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("side", type=int)
    parser.add_argument("--repeat", action="store_true")
    arguments = parser.parse_args()
    if arguments.repeat:
        repeat_first_region()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(), arguments.data, Path(scratch), None)
        found = orthoscribe.roads(
            bench.mosaic(bench.tiles("roads"), arguments.side), Path(scratch, "r.gpkg"), workers=1
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{arguments.side:,} px: {time.process_time():.0f} CPU-s, {peak / 1e6:,.0f} MB, {found.roads:,} roads")
