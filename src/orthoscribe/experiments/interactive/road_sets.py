"""Images with reference roads, real or generated, and what it takes to trace them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import shapely
from pydantic import BaseModel, PositiveFloat, ValidationError

from orthoscribe.errors import LabelError
from orthoscribe.experiments.interactive.virtual_user import TracedRoad, trace_roads
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.mosaics.mosaic import image_files
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.jobs.labels.files import LabelFiles
from orthoscribe.jobs.roads.demo import write_scene
from orthoscribe.jobs.roads.tracer import Tracer
from orthoscribe.scenes import countryside


class _Rules(BaseModel):
    tolerance_px: PositiveFloat = 5
    shortest_px: PositiveFloat = 300


class RoadImage(NamedTuple):
    """An image and its reference roads. A traced line is right within `tolerance` pixels of its road."""

    path: Path
    grid: Grid
    roads: list[np.ndarray]  # in pixels
    tolerance: float


class Tool(NamedTuple):
    """A tracing method by name, and perhaps a mix of features for it."""

    method: str
    features: Mapping[str, float] | None = None


class ActionCount(NamedTuple):
    """How much work some roads took to trace, and how accurate the lines are."""

    efficiency: float  # the share of the clicks of careful drawing by hand that is saved
    offset: float  # pixels
    actions: float  # for 1000 pixels

    @classmethod
    def of(cls, roads: Sequence[TracedRoad]) -> "ActionCount":
        """Pool the counts of one or more traced roads."""
        clicks = sum(len(road.clicks) for road in roads)
        return cls(
            1 - clicks / sum(road.by_hand for road in roads),
            float(np.concatenate([road.offsets for road in roads]).mean()),
            1000 * clicks / sum(road.length for road in roads),
        )


TracingWork = list[list[list[TracedRoad]]]  # of one tool: by user, then by image


@contextmanager
def road_set(folder: Path | None, options: ExperimentOptions) -> Iterator[list[RoadImage]]:
    """Yield the images of a road set, or of generated scenes if `folder` is None.

    The folder holds images/, labels/ with the same stems, and perhaps set.json.
    """
    if folder:
        yield _read(folder)[: 1 if options.quick else None]
        return
    with TemporaryDirectory() as scratch:
        count, size = (1, 400) if options.quick else (6, 1280)
        images = []
        for number in range(count):
            scene = countryside(size, count * options.seed + number, dry=number % 3 == 2)
            path = Path(scratch, f"{number}.tif")
            roads = [road.axis for road in scene.roads[: 2 if options.quick else None]]
            images.append(RoadImage(path, write_scene(path, scene), roads, _Rules().tolerance_px))
        yield images


def _read(folder: Path) -> list[RoadImage]:
    if not (folder / "images").is_dir() or not (folder / "labels").is_dir():
        raise LabelError(f"{folder} is not a road set. It must hold images/, and labels/ with lines for each image.")
    try:
        stated = folder / "set.json"
        rules = _Rules.model_validate_json(stated.read_text("utf-8-sig") if stated.exists() else "{}")
    except (ValidationError, UnicodeError) as error:
        raise LabelError(f'{stated} must be like {{"tolerance_px": 5, "shortest_px": 300}}.') from error
    images = []
    labels = LabelFiles(folder / "labels", [])
    for path in image_files(folder / "images"):
        if file := labels.file_for(path):
            with Raster(path) as raster:
                grid = raster.grid
            lines = shapely.transform(read_features(file, [grid], "line").on_map_of(grid), grid.to_pixels)
            inside = shapely.clip_by_rect(shapely.multilinestrings(lines), 0, 0, grid.width, grid.height)
            whole = [line for line in shapely.get_parts(shapely.line_merge(inside)) if line.length >= rules.shortest_px]
            if whole:
                images.append(RoadImage(path, grid, list(map(shapely.get_coordinates, whole)), rules.tolerance_px))
    if not images:
        raise LabelError(f"No image in {folder} has a labelled road of {rules.shortest_px:g} pixels or more.")
    return images


def work_of(
    tools: Mapping[str, Tool], images: list[RoadImage], users: int, options: ExperimentOptions
) -> dict[str, TracingWork]:
    """Have each virtual user trace every image with each tool, and return the traced roads by the tool's name."""
    seeds = range(users * options.seed, users * (options.seed + 1))
    done = iter(options.each(_trace, product(tools.values(), seeds, images), "Tracing", 1))
    return {name: [[next(done) for _ in images] for _ in seeds] for name in tools}


def by_user(work: TracingWork) -> np.ndarray:
    """Return a (users, 3) array, whose columns are the fields of `ActionCount`."""
    return np.array([ActionCount.of([road for image in user for road in image]) for user in work])


def _trace(tool: Tool, seed: int, image: RoadImage) -> list[TracedRoad]:
    with Tracer(image.path, tool.method, features=tool.features) as tracer:
        return trace_roads(tracer, image.grid, image.roads, image.tolerance, seed)
