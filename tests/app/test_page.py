"""Tracing in a real browser."""

import json
import shutil

import numpy as np
import rasterio
import shapely
from browsing import opened
from playwright.sync_api import expect
from scenery import at, on_map, read_lines


def test_a_real_road_is_traced_reloaded_undone_and_exported_onto_its_reference(browser, real_data, tmp_path):
    folder = real_data / "roads" / "test"
    image = shutil.copy(folder / "images" / "10678720.tif", tmp_path)
    with rasterio.open(image) as source:
        transform, crs = source.transform, source.crs
    references = [shapely.LineString(line) for line in read_lines(folder / "labels" / "10678720.fgb")[0]]
    reference = max(references, key=lambda line: line.length)
    road = shapely.transform(reference, lambda points: on_map(points, ~transform))
    tolerance = json.loads((folder / "set.json").read_text())["tolerance_px"]

    with opened(browser, "open", image) as app:
        app.look_at(road.interpolate(40).coords[0], 1)
        app.click(road.interpolate(40).coords[0])
        while (reached := road.project(shapely.Point(app.tip()))) < 700:
            app.click(road.interpolate(reached + 60).coords[0])
            points = shapely.points(app.state()["lines"][0]["points"])
            if len(astray := np.flatnonzero(shapely.distance(points, road) > tolerance)):
                good = points[max(astray[0] - 2, 0)].coords[0]
                app.look_at(good, 1)
                app.click(good)
            assert app.state()["clicks"] < 12
        traced = app.state()
        assert 2 in traced["lines"][0]["marks"]

        app.page.keyboard.down("Shift")
        app.click(app.tip() + np.array([60, 60]))
        app.page.keyboard.up("Shift")
        app.page.reload()
        app.settle()
        expect(app.page.locator("#tally")).to_contain_text(f"{traced['clicks'] + 1} clicks")
        app.press("Control+z")
        assert app.state()["lines"] == traced["lines"]
        app.press("Enter")
        (line,), fields, written_crs = read_lines(app.export(tmp_path, "lines", "gpkg"))

    offsets = shapely.distance(shapely.points(shapely.LineString(line).segmentize(1).coords), reference)
    assert written_crs == crs.to_string()
    assert fields["length_m"] > 600
    assert offsets.mean() < 2
    assert offsets.max() <= tolerance + 1


def test_the_keys_and_buttons_do_what_the_list_says(browser, photo, scene):
    lane = scene.roads[1]
    with opened(browser, "open", photo) as app:
        app.click(at(lane, 3))
        expect(app.page.locator("#status b")).to_be_visible()
        expect(app.page.locator("#scale")).to_have_text("100 m")
        app.click(at(lane, 60))
        assert np.linalg.norm(app.tip() - at(lane, 60)) < 3

        app.press("Escape")
        assert [line["finished"] for line in app.state()["lines"]] == [True]
        app.page.click("#undo")
        app.settle()
        app.click(at(lane, 130), click_count=2)
        (line,) = app.state()["lines"]
        assert line["finished"]
        assert np.linalg.norm(line["points"][-1] - at(lane, 130)) < 2

        app.page.mouse.move(*app.screen(at(lane, 40)))
        app.press("Delete")
        assert app.state()["lines"] == []
        app.press("Control+z")
        app.page.click("#erase")
        app.click(at(lane, 40))
        assert app.state()["lines"] == []


def test_a_drag_pans_and_the_view_follows_a_run(browser, photo, scene):
    lane = scene.roads[1]
    with opened(browser, "open", photo) as app:
        app.page.mouse.move(600, 400)
        app.page.mouse.down()
        app.page.mouse.move(700, 450, steps=4)
        app.page.mouse.up()
        app.look_at(at(lane, 50), 0.2)
        assert app.state()["clicks"] == 0
        app.click(at(lane, 3))
        assert np.linalg.norm(app.tip() - at(lane, 50)) > 100
        x, y = app.screen(app.tip())
        assert 256 < x < 1366
        assert 50 < y < 730


def test_the_demo_opens_and_a_stopped_server_is_reported(browser, tmp_path):
    with opened(browser, "demo", "--folder", tmp_path) as app:
        app.click(app.page.evaluate("fetch('api/image').then((answer) => answer.json())")["first_click"])
        assert app.state()["length"] > 300
        app.process.kill()
        app.press("Enter")
        expect(app.page.locator("#notices")).to_contain_text("not running")
        app.faults.clear()  # the browser logs each request that fails


def test_a_file_name_stays_text(browser, photo):
    with opened(browser, "open", photo.rename(photo.with_name("Ж &amp; 'x'.tif"))) as app:
        expect(app.page.locator("h1")).to_have_text("Ж &amp; 'x'.tif")


def test_proposals_are_accepted_and_rejected_by_mouse_and_key(browser, photo, scene):
    def settle():
        app.settle()
        expect(app.page.locator("#proposals")).to_have_attribute("aria-busy", "false", timeout=30_000)

    main, lane, *_ = scene.roads
    with opened(browser, "open", photo) as app:
        app.page.select_option("#propose", "all")
        app.page.fill("#confidence", "0")
        settle()
        assert app.state()["count"] == 0
        app.click(at(lane, 100))
        assert [line["finished"] for line in app.state()["lines"]] == [True]
        settle()
        app.click(at(main, 60), button="right")
        settle()
        app.press("Shift+A")
        lines = shapely.MultiLineString([line["points"] for line in app.state()["lines"]])
        assert lines.distance(shapely.Point(at(main, -60))) < 3
        assert lines.distance(shapely.Point(at(main, 60))) > 30


# The box, on the screen, of all that the preview has drawn.
INKED = """(canvas) => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const inked = [...Array(data.length / 4).keys()].filter((index) => data[4 * index + 3]);
  const [xs, ys] = [inked.map((index) => index % width), inked.map((index) => Math.floor(index / width))];
  const { x, y } = canvas.getBoundingClientRect();
  return [x + Math.min(...xs), y + Math.min(...ys), x + Math.max(...xs), y + Math.max(...ys)];
}"""


def test_the_preview_reaches_from_the_line_to_the_pointer_and_goes_with_it(browser, photo):
    with opened(browser, "open", photo) as app:
        app.client.act("click", point=[300, 320], straight=True)
        app.look_at((320, 320), 0.5)
        app.page.keyboard.down("Shift")
        app.page.mouse.move(*app.screen((380, 260)))
        preview = app.page.locator("canvas.preview")
        expect(preview).to_be_visible()
        corners = [*app.screen((300, 260)), *app.screen((380, 320))]
        np.testing.assert_allclose(preview.evaluate(INKED), corners, atol=7)  # a dash may end short
        app.page.mouse.move(5, 5)
        expect(preview).to_be_hidden()


def test_the_ground_in_view_is_read_before_the_pointer_comes(browser, photo):
    with opened(browser, "open", photo) as app, app.page.expect_request("**/api/hover") as hover:
        app.look_at((200, 400), 0.5)
    np.testing.assert_allclose(hover.value.post_data_json["point"], (200, 400))
