"""The app over HTTP, saving included: on a tile, and on a vast mosaic in which each road lies on unread ground."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from bench import Bench, report, timed
from serving import Client, running

COPIES = 67  # of the tile, along each side of the mosaic
ROADS = 12


def run(bench: Bench) -> None:
    tile, roads = bench.tiles("roads")[0], bench.roads[:ROADS]
    trace(bench, tile, roads, "One tile")
    apart = [shapely.LineString(np.array(road.coords) + 4500 * index) for index, road in enumerate(roads)]
    trace(bench, bench.mosaic([tile], 1500 * COPIES), apart, "100,500 px a side")
    paint(bench, bench.tiles("canopy")[0], "One tile")
    paint(bench, bench.mosaic(bench.tiles("canopy"), 8192), "67 Mpx")


class TimedClient(Client):
    """A client that times its requests. It leaves 50 ms between them, as a hand would."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.seconds = defaultdict(list)
        self.revision = 0

    def call(self, route: str, title: str | None = None, **message: object) -> dict:
        began = time.perf_counter()
        answer = self.post(f"api/{route}", json={"revision": self.revision, **message}).raise_for_status().json()
        self.seconds[title].append(time.perf_counter() - began)
        self.revision = answer.get("revision", self.revision)
        time.sleep(0.05)
        return answer

    def fetch(self, route: str, title: str, **message: object) -> None:
        """Time a request for a file. With a message, it is posted."""
        ask = partial(self.post, json=message) if message else self.get
        self.seconds[title].append(timed(lambda: ask(f"api/{route}").raise_for_status()))

    def run_job(self, kind: str, title: str | None = None) -> None:
        """Start a job in the background, wait for it, and take its result."""
        began = time.perf_counter()
        self.call("start-job", kind=kind)
        while self.get("api/job").json()["status"] == "working":
            time.sleep(0.05)
        self.call("take-job")
        self.seconds[title].append(time.perf_counter() - began)

    def report(self, input_name: str) -> None:
        for title, seconds in self.seconds.items():
            if title:
                report(title, "HTTP", input_name, seconds if len(seconds) > 1 else seconds[0])


@contextmanager
def served(bench: Bench, image: Path | str, *options: object) -> Iterator[TimedClient]:
    """Open an image in a new project, and yield a client once a user would have found what to click on."""
    project = Path(tempfile.mkdtemp(dir=bench.scratch), "timed.orthoscribe")
    with running("open", image, "--project", project, *options) as (_, url), TimedClient(url) as client:
        client.revision = client.state()["revision"]
        time.sleep(2)
        yield client


def trace(bench: Bench, image: Path, roads: list[shapely.LineString], input_name: str, *options: object) -> None:
    with served(bench, image, *options) as client:
        for road in roads:
            points = shapely.get_coordinates(road.interpolate(np.arange(0, 300, 20))).tolist()
            for level in range(3):
                col, row = (int(coordinate) // (256 * 2**level) for coordinate in points[0])
                client.fetch(f"tiles/{level}/{col}/{row}", "Tile")
            for point in points[::-1]:
                client.call("hover", "Hover", point=point)
            client.call("click", "Click", point=points[0])
            for point in points[1:]:
                client.call("hover", "Hover", point=(np.array(point) + 8).tolist())
            client.call("click", "Click", point=points[-1])
            client.call("finish")
        client.call("proposals", "Proposals for a view", corners=[[0, 0], [1500, 1000]])
        client.call("review", "Review")
        client.fetch("export/gpkg", "Export lines")
        for _ in roads:
            client.call("undo", "Undo")
        client.report(input_name)


def paint(bench: Bench, image: Path, input_name: str) -> None:
    view = {"corners": [[0, 0], [1024, 1024]]}
    with served(bench, image) as client:
        for number, point in enumerate(np.random.default_rng(0).uniform(60, 960, (12, 2))):
            kind = "background" if number % 2 else "target"
            client.call("brush", "Stroke", kind=kind, points=[point.tolist(), (point + 40).tolist()], radius=8)
            client.call("overlay", "Overlay" if number > 1 else "The first overlays", **view)
        client.call("load-model", "Load a model", path=str(bench.model))
        client.call("overlay", "A model's overlay", **view)
        client.run_job("run", "Run on the whole image")
        client.fetch("export-crowns/gpkg", "Export crowns")
        client.report(input_name)
