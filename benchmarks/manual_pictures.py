"""Follow the manual's first lesson in Chromium, and take the pictures of the README and of each of the app's modes.

    python benchmarks/manual_pictures.py docs

It needs the `test` extra, and prints what the app says at each step, to compare with docs/first-lesson.md.
The imagery is the demo's generated scene.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browsing import App, launched, opened

WINDOW = (1100, 760)
# Places on the demo's scene, in pixels.
VILLAGE = (280, 370, 900, 830)
ROAD_CLICKS = [(6, 779), (1210, 420)]
TREES = [
    [(860, 210), (980, 200), (900, 380)],
    [(200, 460), (340, 470), (310, 550)],
    [(100, 208), (230, 278)],
    [(520, 778), (645, 822)],
]
OTHER_GROUND = [
    [(330, 100), (400, 250), (540, 280), (740, 310), (680, 480)],
    [(60, 300), (130, 340), (250, 370)],
    [(1060, 270), (1120, 310), (1150, 520), (1240, 580)],
    [(130, 950), (220, 920), (190, 760), (300, 640)],
    [(430, 480), (560, 620), (560, 730), (720, 615), (860, 680), (1000, 850)],
]


def report(app: App, *selectors: str) -> None:
    print(" | ".join(app.page.inner_text(selector) for selector in selectors), flush=True)


def click_button(app: App, name: str) -> None:
    app.page.get_by_role("button", name=name).click()
    app.settle()


def take_picture(app: App, path: Path) -> None:
    if app.page.is_visible("#hint"):
        app.press("y")
    app.page.mouse.move(0, 0)
    app.page.wait_for_function("() => !document.querySelector('#notices').innerText", timeout=90_000)
    app.page.wait_for_load_state("networkidle")
    app.settle()
    app.page.screenshot(path=path, type="jpeg", quality=70)


def trace_a_road(app: App, folder: Path, pictures: Path) -> None:
    report(app, "#hint")
    for point in ROAD_CLICKS:
        app.click(point)
        report(app, "#status", "#tally")
    app.press("Enter", "p")
    report(app, "#status", "#tally", "#accept-all")
    take_picture(app, pictures / "roads.jpg")
    click_button(app, "Accept 4 of 70% or more")
    report(app, "#status", "#tally")
    print(app.export(folder, "lines", "gpkg").name)


def paint_trees(app: App, folder: Path, pictures: Path) -> Path:
    """Return the exported mask."""
    click_button(app, "Areas")
    click_button(app, "Land cover")
    report(app, "#overlay")
    app.press("Control+z")
    app.page.click("#teach-step summary")
    app.press(*"[" * 5)  # a brush as narrow as the hedges
    for tool, strokes in (("Target", TREES), ("Other", OTHER_GROUND)):
        click_button(app, tool)
        for stroke in strokes:
            app.drag(*stroke)
        report(app, "#overlay")
    take_picture(app, pictures / "areas.jpg")
    for job in ("Teach fully", "Run on the whole image"):
        click_button(app, job)
        app.finish_job()
        report(app, "#notices", "#overlay", "#cover")
    return app.export(folder, "mask")


def check_a_point(app: App, mask: Path, pictures: Path) -> None:
    points = mask.with_name("points.gpkg")
    command = [sys.executable, "-m", "orthoscribe", "sample", mask, "-o", points, "--precision", "5", "--seed", "1"]
    subprocess.run(command, check=True)
    app.press("3", "p")
    app.choose(points)
    report(app, "#answers")
    take_picture(app, pictures / "check.jpg")


def map_land_cover(photo: Path, pictures: Path) -> None:
    """Put the village beside the map that one command makes of it, in the colours of the file's own table."""
    mask = photo.with_name("map.tif")
    subprocess.run([sys.executable, "-m", "orthoscribe", "segment", "landcover", photo, "-o", mask], check=True)
    with Image.open(photo) as left, Image.open(mask) as right:
        halves = [np.asarray(each.convert("RGB").crop(VILLAGE)) for each in (left, right)]
    gap = np.full((len(halves[0]), 8, 3), 255, np.uint8)
    Image.fromarray(np.hstack([halves[0], gap, halves[1]])).save(pictures / "landcover.jpg", quality=80)


def main(pictures: Path) -> None:
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    with (
        tempfile.TemporaryDirectory() as folder,
        launched(chromium) as browser,
        opened(browser, "demo", "--folder", folder, size=WINDOW) as app,
    ):
        map_land_cover(Path(folder, "demo.tif"), pictures)
        trace_a_road(app, Path(folder), pictures)
        mask = paint_trees(app, Path(folder), pictures)
        check_a_point(app, mask, pictures)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
