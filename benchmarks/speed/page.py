"""The page in Chromium at 1920 x 1080, from an input event to the frame that shows its answer.

Roads are traced on a mosaic of one tile: in an empty project, and in one with 10,000 copies of its other roads.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import shapely
from bench import Bench, report
from browsing import App, launched, opened
from outlines import roofs_of_a_tile
from serving import running

import orthoscribe
from orthoscribe.legend import LANDCOVER
from orthoscribe.project.project import Project
from orthoscribe.trace import polyline
from orthoscribe.trace.stroke import Mark, Stroke, on_lattice

DRAWN = "() => window.times?.state && window.tiles"
COPIES = 13  # of the tile, along each side of the mosaic
LINES = 10_000
TRACED = 6  # roads
# Each answer is timed from the last input before its request, to just after the next frame. Hovers count after moves.
STOPWATCH = """
window.times = {};
let input = {};
for (const kind of ["pointerrawupdate", "pointermove", "pointerup", "keydown"])
  addEventListener(kind, (event) => (input = event), true);
const plain = fetch;
window.fetch = async (url, ...more) => {
  const [began, name, response] = [input, url.match(/api\\/([\\w-]+)/)[1], await plain(url, ...more)];
  window.tiles ||= name === "tiles";
  if (name.startsWith("hover") && !/move|update/.test(began.type)) return response;
  const read = response.json.bind(response);
  const note = () => (times[name] ??= []).push(performance.now() - began.timeStamp);
  response.json = () => read().finally(() => setTimeout(() => requestAnimationFrame(() => setTimeout(note))));
  return response;
};
"""


def report_times(app: App, input_name: str, *names: str) -> None:
    for name in names:
        report(name.capitalize(), "Browser", input_name, np.divide(app.page.evaluate("times")[name], 1000))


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
        report("Open from the start page", "Browser", title, time.perf_counter() - began)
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
        report_times(app, title, "hover", "click", "undo")
        report("The click that follows loading at once", "Browser", title, app.page.evaluate("times.click[0]") / 1000)


def start(browser, *arguments: object) -> tuple[float, float]:
    """Return the seconds until the map is drawn, and until a click on it is."""
    with browser.new_page(viewport={"width": 1920, "height": 1080}) as page:
        page.add_init_script(STOPWATCH)
        began = time.perf_counter()
        with running("open", *arguments) as (_, url):
            page.goto(url)
            page.wait_for_function(DRAWN, timeout=120_000)
            drawn = time.perf_counter() - began
            page.mouse.click(1100, 500)
            page.wait_for_function("() => times.click", timeout=120_000)
            return drawn, time.perf_counter() - began


def report_start(browser, bench: Bench, title: str, source: Path, *, compiled: bool = True) -> None:
    """Report the median of three starts, each on a new project, or on a copy if the source is one."""
    runs = []
    for _ in range(3):
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        project = folder / "started.orthoscribe"
        arguments = (
            [shutil.copy(source, project)] if source.suffix == project.suffix else [source, "--project", project]
        )
        with patch.dict(os.environ, {} if compiled else {"NUMBA_CACHE_DIR": str(folder)}):
            runs.append(start(browser, *arguments))
    report("`open`: the map; a first click", "Browser", title, "{:.1f} s; {:.1f} s".format(*np.median(runs, axis=0)))


def paint(browser, image: Path, project: Path, classes: str) -> None:
    """`classes` is "one class", "six classes" or "landcover"."""
    with opened(browser, "open", image, "--project", project, size=(1920, 1080)) as app:
        app.page.add_init_script(STOPWATCH)
        app.look_at((512, 512), 1)
        app.press("2")
        if classes == "landcover":
            app.press("x")
        elif classes == "six classes":
            app.press("z")
            for name in LANDCOVER.names:
                app.page.keyboard.type(name + "\n")
            app.press("Escape")
        keys = "tb" if classes == "one class" else "456789"
        app.page.evaluate("times = {}")
        for number, point in enumerate(np.random.default_rng(0).uniform(60, 960, (20, 2))):
            app.press(keys[number % len(keys)])
            app.drag(point, point + 40)
        report_times(app, f"One tile, {classes}", "overlay")


def outline(browser, bench: Bench) -> None:
    tile, roofs = roofs_of_a_tile(bench)
    with opened(browser, "open", tile, "--project", bench.scratch / "roofs.orthoscribe", size=(1920, 1080)) as app:
        app.page.add_init_script(STOPWATCH)
        app.look_at((256, 256), 0.6)
        app.press("2", "i")
        report("`buildings`: the overlay", "Browser", "One tile", app.page.evaluate("times")["overlay"][-1] / 1000)
        app.press("Shift+C")
        for roof in roofs:
            for shift in range(-8, 1, 2):
                app.page.mouse.move(*app.screen(roof + shift))
                time.sleep(0.1)
            app.click(roof)
        report_times(app, "One tile", "hover-object", "pick-object")


def check(browser, bench: Bench) -> None:
    tile, points = bench.tiles("canopy")[0], bench.scratch / "tile-points.gpkg"
    orthoscribe.sample(tile.parents[1] / "labels" / tile.name, points)
    with opened(
        browser, "open", tile, "--project", bench.scratch / "check.orthoscribe", "--points", points, size=(1920, 1080)
    ) as app:
        app.page.add_init_script(STOPWATCH)
        app.look_at((512, 512), 1)
        for key in "tb" * 15:
            app.press(key)
        report_times(app, "1,225 points", "answer")


def run(bench: Bench) -> None:
    tile = bench.tiles("roads")[0]
    roads = [polyline.resample(shapely.get_coordinates(road), 5) for road in bench.roads]
    with launched(shutil.which("chromium")) as browser:
        report_start(browser, bench, "One tile", tile)
        report_start(browser, bench, "One tile, nothing compiled", tile, compiled=False)
        report_start(browser, bench, "40,000 px a side", bench.mosaic(bench.tiles("roads"), 40_000))
        for count in (0, LINES):
            path = bench.scratch / f"{count}.orthoscribe"
            fill(path, bench.mosaic([tile], 1500 * COPIES), roads[TRACED:], np.full(2, 1500), count)
            if count:
                report_start(browser, bench, f"{count:,} lines", path)
            trace(browser, path, roads[:TRACED], f"{count:,} lines")
        for classes in ("one class", "six classes", "landcover"):
            paint(browser, bench.tiles("canopy")[0], bench.scratch / f"{classes}.orthoscribe", classes)
        outline(browser, bench)
        check(browser, bench)
