"""Times every feature through every door, on small and large inputs, beside its peers. It prints a table in Markdown.

    python benchmarks/speed REFEREE DATA [PART...]

It needs Linux, the `test` extra, Chromium and `mapserv` on PATH, QGIS_RUN as the tests do, and pip, to put detectree
into an environment of its own.
Models are taught on `train`, and all else is timed on `test` and on mosaics of it.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from bench import Bench

PARTS = [
    *("starting", "tracing", "road_models", "segmenting", "ready_made", "outlines", "reports", "services"),
    *("server", "page", "in_qgis", "learners", "large", "large_roads", "peers"),
]

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("referee", type=Path)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="*", help=f"Any of: {', '.join(PARTS)}. By default all, which takes an hour.")
parser.add_argument("--model", type=Path, help="One that was taught on canopy/train, to save teaching it.")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(options.referee.resolve(), options.data.resolve(), Path(scratch), options.model)
    print("| Feature | Door | Input | Result |\n|---|---|---|---|")
    for part in options.parts or PARTS:
        import_module(part).run(bench)
