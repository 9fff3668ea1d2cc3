"""Count the referee's virtual cartographer's clicks along shores and woods, with the edge tracer and without.

    python benchmarks/edges.py ../shared/referee ../shared/data/landcover/test [TOOL ...]

The borders are those of the set's classes "water" and "forest", and those of generated scenes. The tools are
`orthoscribe`, `straight` (segments between clicks) and `livewire` (the cheapest path along the colour's gradient).
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import rasterio
import shapely
from affine import Affine
from scipy import ndimage
from skimage.graph import MCP_Geometric
from skimage.measure import find_contours

import orthoscribe
from orthoscribe.scenes.countryside import METRES_PER_PIXEL

sys.path += [sys.argv[1], str(Path(__file__).parents[1] / "tests")]
import baselines
import virtual_user
from score_tracing import Product
from wetlands import wetland

virtual_user.time = SimpleNamespace(perf_counter=time.thread_time)  # other work on the machine is not to count
TOLERANCE, SHORTEST = 5, 100  # pixels. The labels of woods are loose

Case = tuple[str, Path, list[np.ndarray]]


class EdgeTool(Product):
    def __init__(self, image: rasterio.DatasetReader, tolerance: float) -> None:
        self._transform, self._last = image.transform, (image.width - 0.01, image.height - 0.01)
        self._tracer = orthoscribe.EdgeTracer(image.name)


class Livewire:
    """Intelligent scissors (Mortensen and Barrett, 1995), by the size of the gradient alone."""

    def __init__(self, image: rasterio.DatasetReader, tolerance: float) -> None:
        slopes = [ndimage.gaussian_gradient_magnitude(band, 1.5) for band in image.read()[:3].astype(float)]
        slope = np.linalg.norm(slopes, axis=0)
        self._costs = 1 / (0.1 + np.minimum(slope / np.percentile(slope, 95), 1))
        self._paths_from = lru_cache(1)(self._spread)

    def start(self, point: np.ndarray) -> object:
        return baselines._Line(point, self._route)

    def _cell(self, point: np.ndarray) -> tuple[int, ...]:
        return tuple(np.clip(point[::-1], 0, np.subtract(self._costs.shape, 1)).astype(int))

    def _spread(self, cell: tuple[int, ...]) -> MCP_Geometric:
        paths = MCP_Geometric(self._costs)
        paths.find_costs([cell])
        return paths

    def _route(self, anchor: np.ndarray, target: np.ndarray) -> np.ndarray:
        path = np.array(self._paths_from(self._cell(anchor)).traceback(self._cell(target)))[:, ::-1] + 0.5
        return np.vstack([ndimage.gaussian_filter1d(path, 1.5, axis=0, mode="nearest")[1:-1], target])


TOOLS = {"orthoscribe": EdgeTool, "straight": baselines.Straight, "livewire": Livewire}


def labelled(folder: Path) -> Iterator[Case]:
    values = {name: int(value) for value, name in json.loads((folder / "classes.json").read_text()).items()}
    for image in sorted((folder / "images").glob("*.tif")):
        with rasterio.open(next((folder / "labels").glob(f"{image.stem}.*"))) as labels:
            classes = labels.read(1)
        for name in ("water", "forest"):
            contours = find_contours(ndimage.gaussian_filter((classes == values[name]).astype(float), 1.5), 0.5)
            yield name, image, [each[:, ::-1] + 0.5 for each in contours if shapely.LineString(each).length >= SHORTEST]


def generated(folder: Path, seeds: range) -> Iterator[Case]:
    for seed in seeds:
        scene, path = wetland(seed), folder / f"{seed}.tif"
        place = {"crs": "EPSG:32632", "transform": Affine(METRES_PER_PIXEL, 0, 5e5, 0, -METRES_PER_PIXEL, 6e6)}
        with rasterio.open(path, "w", "GTiff", *scene.rgb.shape[::-1], dtype="uint8", **place) as image:
            image.write(scene.rgb)
        yield "generated", path, [scene.banks[seed % 2], *map(shapely.get_coordinates, (scene.pond, scene.wood))]


def measure(tool: type, cases: list[Case]) -> dict[str, virtual_user.Tally]:
    tallies: dict[str, virtual_user.Tally] = {}
    for name, path, borders in cases:
        if borders:
            with rasterio.open(path) as image:
                tally = tallies.setdefault(name, virtual_user.Tally())
                virtual_user.trace_roads(tool(image, TOLERANCE), borders, TOLERANCE, tally)
    return tallies


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cases = [*labelled(Path(sys.argv[2])), *generated(Path(scratch), range(10, 13))]
        for tool in sys.argv[3:] or TOOLS:
            for name, tally in measure(TOOLS[tool], cases).items():
                median = {"hover_median_ms": round(1000 * float(np.median(tally.hover_seconds)), 1)}
                print(tool, name, json.dumps(tally.summary() | median))
