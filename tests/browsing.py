"""The page in a real browser, handled as a user does it."""

from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright
from serving import Client, running

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# No request is under way, and the view and the text have not changed, for some frames on end.
AT_REST = """async () => {
  const look = () => location.hash + document.querySelector("#scale").textContent;
  for (let calm = 0, last = look(); calm < 12; calm++) {
    await new Promise(requestAnimationFrame);
    const busy = document.querySelector("[aria-busy=true]");
    if (busy || last !== (last = look())) calm = 0;
  }
}"""


class App:
    """Points are image pixels. `faults` has the page's errors, and `strays` its requests to any other place."""

    def __init__(self, page, url):
        self.page, self.url, self.client, self.faults, self.strays = page, url, Client(url), [], []
        self.state = self.client.state
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or self.strays.append(sent.url))
        page.goto(url)
        self.settle()

    def settle(self):
        self.page.wait_for_selector("#start:not([hidden]):not([inert]), #map[aria-busy]", timeout=90_000)
        self.page.evaluate(AT_REST)

    def screen(self, point):
        *centre, resolution = map(float, self.page.evaluate("location.hash.slice(1)").split(","))
        box = self.page.locator("#map").bounding_box()
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        return (middle + (np.asarray(point) - centre) / resolution).tolist()

    def look_at(self, point, resolution):
        self.page.evaluate(f"history.replaceState(null, '', '#{point[0]},{point[1]},{resolution}')")
        self.page.reload()
        self.settle()

    def click(self, point, **options):
        self.page.mouse.click(*self.screen(point), **options)
        self.settle()

    def drag(self, *points, settle=True):
        self.page.mouse.move(*self.screen(points[0]))
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*self.screen(point), steps=2)
        self.page.mouse.up()
        if settle:
            self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def choose(self, path):
        """In the open dialog of files."""
        self.settle()
        self.page.fill("#path", str(path))
        self.press("Enter")

    def finish_job(self):
        self.page.locator("#job").wait_for(state="hidden", timeout=240_000)
        self.settle()

    def tip(self):
        state = self.state()
        return np.array(next(line for line in state["lines"] if line["number"] == state["active"])["points"][-1])

    def export(self, folder, what, suffix=None):
        self.page.click("#export")
        self.page.select_option("#export-what", what)
        if suffix:
            self.page.select_option("#format", suffix)
        with self.page.expect_download() as download:
            self.page.click("#download")
        download.value.save_as(folder / download.value.suggested_filename)
        return folder / download.value.suggested_filename


@contextmanager
def launched(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def opened(browser, *arguments, size=(1366, 768)):
    viewport = {"width": size[0], "height": size[1]}
    with (
        running(*arguments) as (process, url),
        browser.new_context(viewport=viewport, reduced_motion="reduce") as context,
    ):
        app = App(context.new_page(), url)
        app.process = process
        yield app
        assert (app.faults, app.strays) == ([], [])
