"""From a run, through corrections and a sample, to the report."""

import csv
import io
import shutil
import zipfile

import numpy as np
import pytest
import rasterio
import shapely
from area_helpers import take
from browsing import opened
from orchards import METRES, orchard, place, read_band, read_objects
from playwright.sync_api import expect
from scenery import UTM, write_image
from serving import served

import orthoscribe
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.project.project import Project

PLOT = orchard(8)
VIEW = [[0, 0], [256, 256]]


def write_wards(path, bounds, crs=UTM):
    left, bottom, right, top = bounds
    halves = shapely.box([left, (left + right) / 2], bottom, [(left + right) / 2, right], top)
    write_shapes(path, halves, "Polygon", {"name": np.array(["West", "East"], object)}, crs)
    return halves


def table_in(archive):
    with zipfile.ZipFile(archive) as files:
        return list(csv.DictReader(io.StringIO(files.read("zones.csv").decode("utf-8-sig"))))


def report(client, **options):
    return table_in(
        io.BytesIO(client.post("api/report", json={"all_files": True, **options}).raise_for_status().content)
    )


def column(rows, name):
    return [float(row[name]) for row in rows]


@pytest.fixture
def mapped(model, tmp_path):
    model.save(tmp_path / "crowns.model")
    with served(Project(write_image(tmp_path / "plot.tif", PLOT.rgb, transform=place()))) as client:
        client.act("load-model", path=str(tmp_path / "crowns.model"))
        take(client, "run")
        yield client


def test_corrections_change_the_mask_and_every_figure_and_spoil_no_answer(mapped, tmp_path):
    client = mapped
    wards = write_wards(tmp_path / "wards.gpkg", (500_000, 6_650_000 - 64, 500_064, 6_650_000))
    assert client.act("load-wards", path=str(tmp_path / "wards.gpkg"))["wards"]["count"] == 2
    found, (target,) = read_band(client.save("download/mask", tmp_path / "found.tif")), client.state()["classes"]
    assert target["share"] == pytest.approx(found.mean())

    state = client.act("draw-sample", precision=10)
    while point := state["sample"]["point"]:
        state = client.act("answer", answer="target" if PLOT.mask[int(point[1]), int(point[0])] else "background")
    before = client.ask("statement")

    x, y = PLOT.crowns[len(PLOT.crowns) // 2, :2].astype(int).tolist()
    client.act("edit-crowns", kind="delete", points=[[x, y]])
    (target,) = client.act("draw-polygon", points=[[10, 10], [90, 10], [90, 40], [10, 40]])["classes"]
    mask = read_band(client.save("download/mask", tmp_path / "corrected.tif"))
    assert (found[y, x], mask[y, x], mask[10:40, 10:90].min()) == (1, 0, 1)
    assert target["area"] == pytest.approx(mask.sum() * METRES**2, rel=0.006)  # as the map's scale is not quite 1

    shapes, _ = read_objects(client.save("export-crowns/gpkg", tmp_path / "layer.gpkg"))
    rows = report(client)
    assert column(rows, "cover_percent") == pytest.approx([100 * half.mean() for half in np.hsplit(mask, 2)], abs=0.01)
    assert column(rows, "objects") == [shapely.within(shapely.centroid(shapes), ward).sum() for ward in wards]
    assert sum(column(rows, "sample_points")) == state["sample"]["total"]
    assert client.ask("statement") == before

    client.act("undo")
    client.act("undo")
    np.testing.assert_array_equal(read_band(client.save("download/mask", tmp_path / "undone.tif")), found)
    (tmp_path / "wards.gpkg").unlink()
    assert "wards.gpkg has moved" in client.post("api/report", json={}).json()["message"]


def test_the_later_year_is_mapped_sampled_and_compared(mapped, tmp_path):
    client, rgb = mapped, PLOT.rgb.copy()
    felled = np.isin(PLOT.numbers, [12, 25])
    rgb[:, felled] = np.random.default_rng(0).normal((104, 126, 72), 3, (felled.sum(), 3)).T
    assert "later year has no map" in client.refusal("draw-sample", change=True)
    client.act("load-later", path=str(write_image(tmp_path / "later.tif", rgb, transform=place())))
    assert take(client, "later")["later_mapped"]
    (whole,) = report(client, change=True)
    assert float(whole["loss_area_m2"]) == pytest.approx(felled.sum() * METRES**2, rel=0.4)
    assert int(whole["lost_objects"]) > int(whole["new_objects"]) == 0
    state = client.act("draw-sample", precision=20, change=True)
    assert state["sample"]["of_change"]
    assert not client.act("drop-model")["later_mapped"]


def test_polygons_that_were_only_drawn_are_reported_on(client):
    assert "no map to report on" in client.post("api/report", json={}).json()["message"]
    client.act("draw-polygon", points=[[0, 0], [320, 0], [320, 320], [0, 320]])
    (whole,) = report(client)
    assert (float(whole["cover_percent"]), float(whole["objects"])) == (25, 1)


def test_from_a_real_photo_to_the_report_with_no_command_but_open(browser, real_data, tmp_path):
    photo = shutil.copy(real_data / "rasters/santa_monica_2020_41.tif", tmp_path / "photo.tif")
    with rasterio.open(photo) as image:
        wards = write_wards(tmp_path / "wards.gpkg", image.bounds, image.crs.to_wkt())
    with opened(browser, "open", photo) as app:
        app.press("2", "a")
        app.press("r")
        app.finish_job()
        as_found = app.page.inner_text("#cover")
        crowns = [shapely.Polygon(parts[0][0]) for parts in app.client.ask("crowns", corners=VIEW)["crowns"]]
        app.press("d", "y")
        app.click(max(crowns, key=shapely.area).point_on_surface().coords[0])
        app.press("o", "y")
        app.drag((60, 30), (80, 30), (80, 45), (60, 45))
        expect(app.page.locator("#cover")).not_to_have_text(as_found)

        app.page.click("#check-step summary")
        app.page.select_option("#precision", "10")
        app.page.click("#draw-sample")
        expect(app.page.locator("#answers")).to_be_visible()
        for _ in range(app.state()["sample"]["total"] - 1):
            app.client.act("answer", answer="background")
        app.page.reload()
        app.settle()
        while app.state()["sample"]["point"]:  # a key that comes before its point can be seen is not taken
            app.press("t")

        app.press("2")
        app.page.click("#load-wards")
        app.choose(tmp_path / "wards.gpkg")
        app.page.fill("#report-title", "Trees of <the> town")
        for button, name in (("#get-report", "report.html"), ("#get-tables", "report.zip")):
            with app.page.expect_download(timeout=120_000) as download:
                app.page.click(button)
            download.value.save_as(tmp_path / name)
        layer, cover = app.export(tmp_path, "crowns", "gpkg"), app.page.inner_text("#cover")

    shapes, _ = read_objects(layer)
    rows, page = table_in(tmp_path / "report.zip"), (tmp_path / "report.html").read_text("utf-8")
    shares = shapely.area(shapely.intersection(shapely.union_all(shapes), wards)) / shapely.area(wards)
    assert column(rows, "cover_percent") == pytest.approx(100 * shares, abs=0.25)  # a pixel is in or out
    assert column(rows, "objects") == [shapely.within(shapely.centroid(shapes), ward).sum() for ward in wards]
    zones = orthoscribe.cover(layer, tmp_path / "again", zones=tmp_path / "wards.gpkg", image=photo).zones
    assert column(rows, "cover_percent") == [round(100 * zone.cover, 2) for zone in zones]
    assert float(cover.split()[1].rstrip("%")) == pytest.approx(100 * shares.mean(), abs=0.06)
    assert all(text in page for text in ("Trees of &lt;the&gt; town", "West", f"{100 * zones[0].cover:.1f}"))
