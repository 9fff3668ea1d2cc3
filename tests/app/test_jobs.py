"""A cartographer's job and a forester's, from the start page to the export, in a real browser and on real tiles."""

import shutil

import cv2
import numpy as np
import pyarrow as pa
import pyogrio.raw
import rasterio
import shapely
import skimage.measure
from browsing import opened
from orchards import iou, read_band, read_objects
from playwright.sync_api import expect
from road_helpers import read_layer
from scenery import on_map


def open_from_start(app, image):
    app.page.click("#browse")
    app.choose(image.parent)
    app.page.click(f"text={image.name}")
    app.page.wait_for_url("**/?project=1*", timeout=90_000)
    app.settle()


def test_a_road_layer_is_revised(browser, real_data, tmp_path):
    folder, image = real_data / "roads" / "test", tmp_path / "town.tif"
    shutil.copy(folder / "images" / "10678720.tif", image)
    meta, _, stored, _ = pyogrio.raw.read(folder / "labels" / "10678720.fgb")
    roads = sorted(shapely.from_wkb(stored), key=lambda road: -road.length)
    with rasterio.open(image) as source:
        forgotten, long, other = (shapely.transform(r, lambda xy: on_map(xy, ~source.transform)) for r in roads[2::-1])
    del roads[2]
    table = pa.table({"name": [f"Road {k}" for k in range(len(roads))], "shape": shapely.to_wkb(roads).tolist()})
    pyogrio.write_arrow(
        table, tmp_path / "streets.gpkg", geometry_name="shape", geometry_type="LineString", crs=meta["crs"]
    )

    def on(road, distance):
        return np.array(road.interpolate(distance).coords[0])

    with opened(browser) as app:
        open_from_start(app, image)
        expect(app.page.locator("#hint")).to_contain_text("Click the middle of a road")
        app.press("l")
        app.page.click("text=streets.gpkg")
        expect(app.page.locator("#layer")).to_contain_text(f"{len(roads)} features")

        app.look_at(on(forgotten, 150), 0.5)
        app.click(on(forgotten, 100))
        app.click(on(forgotten, 160))
        app.press("e")  # a tool key in mid-line loses nothing
        assert (app.state()["active"], app.state()["count"]) == (None, len(roads) + 1)
        app.look_at(on(forgotten, 130), 0.5)
        app.press("e")
        app.click(on(forgotten, 130))
        app.press("i")
        app.page.keyboard.type("Rue <b>Été</b>\n")
        app.settle()

        app.look_at(on(long, 300), 0.4)
        app.press("e")
        app.click(on(long, 300))
        app.drag(on(long, 300), on(long, 300) + 15)
        assert shapely.LineString(app.client.lines()[2]["points"]).distance(shapely.Point(on(long, 300) + 15)) < 1
        app.press("g")
        for distance in (230, 300, 370):
            moved = shapely.LineString(app.client.lines()[2]["points"])
            app.click(on(long, distance) if distance == 300 else on(moved, distance))
        assert shapely.LineString(app.client.lines()[2]["points"]).distance(shapely.Point(on(long, 300))) < 3

        app.look_at(on(other, 200), 0.5)
        app.press("s")
        app.click(on(other, 200))
        app.press("j")
        app.click(on(other, 240))
        assert app.state()["count"] == len(roads) + 1
        app.page.select_option("#among", "differences")
        for _ in range(10):
            app.press("n")
            if "has no line" in app.page.inner_text("#finding-text"):
                break
        app.press("a")
        expect(app.page.locator("#finding-text")).to_contain_text("Done")
        fields, shapes, *_ = read_layer(app.export(tmp_path, "lines", "gpkg"))

    changes = np.array(fields["change"].to_pylist())
    assert changes[1] == "changed"
    assert set(changes[len(roads) :]) == {"new"}
    assert fields["name"].to_pylist()[len(roads) : len(roads) + 2] == ["Rue <b>Été</b>", None]
    assert np.mean(changes == "kept") > 0.7
    assert all(shapes[row].wkb == roads[row].wkb for row in np.flatnonzero(changes == "kept"))


def test_canopy_is_painted_taught_run_corrected_and_exported(browser, real_data, tmp_path):
    folder, image = real_data / "canopy" / "test", tmp_path / "park.tif"
    shutil.copy(folder / "images" / "24.tif", image)
    crowns, random = (
        skimage.measure.label(read_band(folder / "labels" / "24.tif"), connectivity=1),
        np.random.default_rng(0),
    )

    with opened(browser, size=(1920, 1080)) as app:
        open_from_start(app, image)
        app.press("2")
        expect(app.page.locator("#overlay")).to_contain_text("Choose Trees or Buildings")
        app.page.click("#find-trees")
        expect(app.page.locator("#overlay")).to_contain_text("The model's result")
        app.press("i")
        expect(app.page.locator("#model")).to_have_text("Ready-made: buildings")
        app.press("k")
        for key, ground in (("t", crowns > 0), ("b", crowns == 0)):
            app.press(key)
            clear = np.argwhere(cv2.distanceTransform(ground.view(np.uint8), cv2.DIST_L2, 3) > 22)[:, ::-1]
            for point in random.choice(clear, 10):
                app.drag(point - 8, point + 8, settle=False)
        app.settle()
        expect(app.page.locator("#overlay")).to_contain_text("quick guess")
        app.press("u", "n")
        app.press("u", "f", "o")
        top = np.unique(crowns[:420])[1:]
        for number in top:
            (ring, *_), _ = cv2.findContours(
                (crowns == number).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            if len(ring := cv2.approxPolyDP(ring, 4, closed=True)[:, 0]) > 2:
                app.drag(*ring, settle=False)
        app.press("p")
        app.drag((1, 1), (1023, 420))
        assert app.state()["own_polygons"] >= len(top) - 2

        app.page.select_option("#effort", "low")
        app.page.click("#teach")
        expect(app.page.locator("#job")).to_be_visible()
        app.press("q")
        app.finish_job()
        assert app.state()["model"] is None
        app.press("g")
        app.page.reload()  # the job goes on
        app.settle()
        app.finish_job()
        app.press("r")
        app.finish_job()
        count = app.state()["crowns"]
        largest = max(
            (shapely.Polygon(p[0][0]) for p in app.client.ask("crowns", corners=[[0, 0], [1024, 1024]])["crowns"]),
            key=shapely.area,
        )
        mask = read_band(app.export(tmp_path, "mask"))
        app.press("d")
        app.click(largest.point_on_surface().coords[0])
        shapes, _ = read_objects(app.export(tmp_path, "crowns", "gpkg"))

    assert len(shapes) == count - 1 > 10
    assert iou(mask[420:] == 1, crowns[420:] > 0) > 0.55


def test_a_line_is_drawn_and_a_stroke_painted_by_keyboard_alone(browser, photo):
    with opened(browser, "open", photo) as app:
        app.page.keyboard.down("Shift")
        app.press("Space", *["ArrowRight"] * 30, "Space")
        app.page.keyboard.up("Shift")
        app.press("Enter", "2")
        (start, end), scale = app.state()["lines"][0]["points"], float(app.page.url.split(",")[-1])
        np.testing.assert_allclose([start, end], [[320, 320], [320 + 60 * scale, 320]], atol=0.1)
        app.page.keyboard.down("Space")
        app.press("ArrowDown", "ArrowDown")
        app.page.keyboard.up("Space")
        app.settle()
        (label,) = app.state()["labels"]
        np.testing.assert_allclose(np.ptp(label["polygons"][0][0], axis=0), np.array([16, 64]) * scale, atol=0.5)
        app.page.keyboard.down("h")
        expect(app.page.locator(".drawn").first).to_be_hidden()
