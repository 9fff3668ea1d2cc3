"""All that follows teaching, on one tile and on a mosaic."""

import numpy as np
import rasterio
from bench import Bench, command, report, timed

import orthoscribe
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints


def run(bench: Bench) -> None:
    report("Load a model", "Library", "", timed(lambda: orthoscribe.load_model(bench.model), 5))
    measure(bench, "One tile", bench.tiles("canopy")[0], 3)
    measure(bench, "67 Mpx", bench.mosaic(bench.tiles("canopy"), 8192), 1)


def measure(bench: Bench, input_name: str, image, repeats: int) -> None:
    model = orthoscribe.load_model(bench.model)
    grid = grid_of(image)
    random = np.random.default_rng(0)
    mask, heights, points = (bench.scratch / name for name in ("m.tif", "chm.tif", "points.gpkg"))
    wards = bench.wards(image)
    lidar = grid.scaled(5, 5)
    write_geotiff(heights, random.gamma(1, 8, (1, lidar.height, lidar.width)).astype(np.float32), lidar)
    with rasterio.open(image) as dataset:
        array = dataset.read()

    def answer() -> None:
        sample = SamplePoints.read(points, [grid])
        sample.with_answers({row: row % 2 for row in range(len(sample.places))}).write(points, overwrite=True)

    def segment(**options: object) -> None:
        model.segment(image, mask, overwrite=True, **options)

    crowns = mask.with_suffix(".gpkg")
    for feature, call in {
        "`predict`": lambda: model.predict(array),
        "`segment`": segment,
        "With zones": lambda: segment(zones=wards),
        "With objects and heights": lambda: segment(objects=True, height=heights, min_height=2),
        "With objects": lambda: segment(objects=True),
        "Score masks": lambda: orthoscribe.score(mask, mask),
        "Score objects": lambda: orthoscribe.score(crowns, crowns),
        "`sample`": lambda: orthoscribe.sample(mask, points, overwrite=True),
    }.items():
        report(feature, "Library", input_name, timed(call, repeats))
    answer()
    report("Score a sample", "Library", input_name, timed(lambda: orthoscribe.score(mask, points), repeats))
    for feature, arguments in {
        "Score a sample": ["score", mask, points],
        "Score masks": ["score", mask, crowns],
        "`sample`": ["sample", mask, "-o", points, "--overwrite"],
        "With zones": ["segment", bench.model, image, "-o", mask, "--zones", wards, "--overwrite"],
    }.items():
        report(feature, "CLI", input_name, timed(lambda arguments=arguments: command(*arguments)))
