"""How fast the page is in Chromium at 1920 x 1080, from an input event to the frame that shows its answer.

    python benchmarks/page_latency.py ROAD_IMAGE LINES TREE_IMAGE

Roads are traced on a mosaic of the first image: in an empty project, and in one with 10,000 copies of its other roads.
Then strokes are painted on the last. It needs the `test` extra, and Chromium on PATH.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from app_latency import write_mosaic

from orthoscribe.geo.mosaic import open_image
from orthoscribe.geo.plane import Frame
from orthoscribe.geo.vector_reading import read_features
from orthoscribe.project.project import Project
from orthoscribe.trace import polyline
from orthoscribe.trace.stroke import Mark, Stroke, on_lattice

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import App, launched, opened
from serving import running

DRAWN = "() => window.times?.state"
COPIES, LINES, TRACED = 13, 10_000, 6
# Each answer is timed from the last input before its request, to just after the next frame. Hovers count after moves.
STOPWATCH = """
window.times = {};
let input = {};
for (const kind of ["pointermove", "pointerup", "keydown"]) addEventListener(kind, (event) => (input = event), true);
const plain = fetch;
window.fetch = async (url, ...more) => {
  const [began, name, response] = [input, url.match(/api\\/([\\w-]+)/)[1], await plain(url, ...more)];
  if (name === "hover" && began.type !== "pointermove") return response;
  const read = response.json.bind(response);
  const note = () => (times[name] ??= []).push(performance.now() - began.timeStamp);
  response.json = () => read().finally(() => setTimeout(() => requestAnimationFrame(() => setTimeout(note))));
  return response;
};
"""


def report(app: App, title: str, *names: str) -> None:
    times = app.page.evaluate("times")
    for name in names:
        print(
            "{}, {}: median {:.0f} ms, 95th percentile {:.0f} ms".format(
                title, name, *np.percentile(times[name], [50, 95])
            )
        )


def fill(path: Path, image: Path, roads: list[np.ndarray], size: np.ndarray, count: int) -> None:
    copies = [on_lattice(road + size * place) for place in np.ndindex(COPIES, COPIES) for road in roads][:count]
    lines = [
        Stroke(each, np.array([Mark.CLICK] + [Mark.RUN] * (len(each) - 1), np.uint8), 7.0, None, True)
        for each in copies
    ]
    with Project(image, path) as project:
        project.journal.record("accept", project.sketch.with_lines(dict(enumerate(lines, 1))))


def trace(browser, project: Path, roads: list[np.ndarray], title: str) -> None:
    with opened(browser, size=(1920, 1080)) as app:
        app.page.add_init_script(STOPWATCH)
        app.page.click("#browse")
        time.sleep(2)  # a user takes that long to choose
        began = time.perf_counter()
        app.page.fill("#path", str(project))
        app.page.keyboard.press("Enter")
        app.page.wait_for_function(DRAWN, timeout=60_000)
        print(f"{title}: opens from the start page in {time.perf_counter() - began:.1f} s")
        app.look_at((750, 750), 1.6)
        for road in roads:
            points = polyline.points_at(road, np.arange(20, 300, 10))
            for click in (0, 14):
                app.click(points[click])
                for point in points[click + 1 :] + 8:
                    app.page.mouse.move(*app.screen(point))
                    time.sleep(0.06)
            app.press("Enter")
        for _ in range(2 * len(roads)):
            app.press("Control+z")
        report(app, title, "hover", "click", "undo")


def start(browser, project: Path, title: str) -> None:
    with browser.new_page(viewport={"width": 1920, "height": 1080}) as page:
        page.add_init_script(STOPWATCH)
        began = time.perf_counter()
        with running("open", project) as (_, url):
            page.goto(url)
            page.wait_for_function(DRAWN, timeout=60_000)
            print(f"{title}: opens from the command in {time.perf_counter() - began:.1f} s")


def paint(browser, image: Path, project: Path) -> None:
    with opened(browser, "open", image, "--project", project, size=(1920, 1080)) as app:
        app.page.add_init_script(STOPWATCH)
        app.look_at((512, 512), 1)
        app.press("2")
        app.page.evaluate("times = {}")
        for number, point in enumerate(np.random.default_rng(0).uniform(60, 960, (20, 2))):
            app.press("tb"[number % 2])
            app.drag(point, point + 40)
        report(app, "Painting", "overlay")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("image", "lines", "trees"):
        parser.add_argument(argument, type=Path)
    options = parser.parse_args()
    grid = open_image(options.image).grid
    shapes, _ = read_features(options.lines, [grid], "line").in_pixels(Frame(grid), 0)
    roads = [
        polyline.resampled(shapely.get_coordinates(each), 5) for each in sorted(shapes, key=lambda each: -each.length)
    ]
    with tempfile.TemporaryDirectory() as folder, launched(shutil.which("chromium")) as browser:
        write_mosaic(options.image, grid, mosaic := Path(folder, "mosaic.vrt"), COPIES)
        for count in (0, LINES):
            fill(
                path := Path(folder, f"{count}.orthoscribe"),
                mosaic,
                roads[TRACED:],
                np.array([grid.width, grid.height]),
                count,
            )
            start(browser, path, f"{count:,} lines")
            trace(browser, path, roads[:TRACED], f"{count:,} lines")
        paint(browser, options.trees, Path(folder, "trees.orthoscribe"))
