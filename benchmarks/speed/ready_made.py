"""The ready-made models and a taught model of five classes, on one tile and on a mosaic.

The forest that they are set against is timed in `peers`.
"""

import time
from functools import partial
from pathlib import Path

import rasterio
from bench import Bench, command, report, timed
from server import TimedClient, served

import orthoscribe

_SETS = {"trees": "canopy", "buildings": "buildings-sweden", "landcover": "landcover"}


def run(bench: Bench) -> None:
    five = bench.taught("landcover", "--classes", bench.data / "landcover" / "train" / "classes.json")
    for name, tiles in (*_SETS.items(), (five, "landcover")):
        title = f"`{name}`" if name in _SETS else "Five taught classes"
        measure(bench, title, name, "One tile", bench.tiles(tiles)[0], 5)
        measure(bench, title, name, "67 Mpx", bench.mosaic(bench.tiles(tiles), 8192), 1)
    first = ["segment", "trees", bench.tiles("canopy")[0], "-o", bench.scratch / "first.tif", "--objects"]
    empty = str(bench.scratch / "no compiled code")
    report(
        "`trees --objects`, the first time", "CLI", "One tile", timed(lambda: command(*first, NUMBA_CACHE_DIR=empty))
    )
    for one, several, tiles in (("trees", "landcover", "canopy"), (one_class(bench), five, "landcover")):
        folder = bench.data / tiles / "test" / "images"
        runs = [[cpu_seconds(bench, model, folder) for model in (one, several)] for _ in range(3)]
        alone, together = map(min, zip(*runs, strict=True))
        title = "`landcover` against `trees`" if one == "trees" else "Five taught classes against one"
        report(title, "Library", f"`{tiles}/test`", f"{together / alone:.2f} times as long")


def one_class(bench: Bench) -> Path:
    """Return a model of the forest alone, taught on the same images as the five classes."""
    labels = bench.scratch / "forest labels"
    labels.mkdir()
    for path in (bench.data / "landcover" / "train" / "labels").glob("*.tif"):
        with rasterio.open(path) as classes, rasterio.open(labels / path.name, "w", **classes.profile) as forest:
            forest.write((classes.read() == 3).astype("uint8"))
    orthoscribe.teach(bench.data / "landcover" / "train" / "images", labels).save(bench.scratch / "forest.model")
    return bench.scratch / "forest.model"


def cpu_seconds(bench: Bench, name: str | Path, images: Path) -> float:
    model, output = orthoscribe.load_model(name), bench.scratch / f"masks of {images.parents[1].name}"
    return timed(lambda: model.segment(images, output, workers=1, overwrite=True), clock=time.process_time)


def measure(bench: Bench, title: str, name: str | Path, input_name: str, image: Path, repeats: int) -> None:
    output = bench.scratch / "ready-made.tif"
    segment = partial(orthoscribe.load_model(name).segment, image, output, overwrite=True)
    report(title, "Library", input_name, timed(segment, repeats))
    words = "segment", name, image, "-o", output, "--overwrite"
    report(title, "CLI", input_name, timed(lambda: command(*words), repeats))
    report(f"{title} with objects", "CLI", input_name, timed(lambda: command(*words, "--objects"), repeats))
    with served(bench, image, "--model", name) as client:
        in_the_app(client, title)
        client.report(input_name)


def in_the_app(client: TimedClient, title: str) -> None:
    client.call("overlay", f"{title}: the overlay", corners=[[0, 0], [1024, 1024]])
    client.run_job("run", f"{title}: the whole image")
