"""From a run, through corrections and a sample, to the report."""

import csv
import io
import json
import shutil
import zipfile
from contextlib import contextmanager

import cv2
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
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.legend import TARGET, Legend
from orthoscribe.project.areas import models, results
from orthoscribe.project.areas.classes import legend_file
from orthoscribe.project.project import Project
from orthoscribe.project.storage.shapes import Area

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


def page_of(client, **options):
    return client.post("api/report", json=options).raise_for_status().text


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
    felled = PLOT.numbers == 12
    with_shadow = (cv2.dilate(felled.view(np.uint8), np.ones((21, 21), np.uint8)) > 0) & (felled | ~PLOT.mask)
    rgb[:, with_shadow] = np.median(PLOT.rgb[:, ~PLOT.mask], axis=1, keepdims=True)
    assert "later year has no map" in client.refusal("draw-sample", change=True)
    client.act("load-later", path=str(write_image(tmp_path / "later.tif", rgb, transform=place())))
    assert take(client, "later")["later_mapped"]
    (whole,) = report(client, change=True)
    assert float(whole["loss_area_m2"]) == pytest.approx(felled.sum() * METRES**2, rel=0.3)
    assert (whole["lost_objects"], whole["new_objects"]) == ("1", "0")
    state = client.act("draw-sample", precision=20, change=True)
    assert state["sample"]["of_change"]
    answer_some(client, 1)
    assert "Answer more" in page_of(client, change=True)
    assert "The sample is of two years" in page_of(client)
    client.act("draw-polygon", points=[[10, 10], [90, 10], [90, 40], [10, 40]])
    assert "has changed since" in page_of(client, change=True)
    assert not client.act("drop-model")["later_mapped"]


def test_polygons_that_were_only_drawn_are_reported_on(client):
    assert "no map to report on" in client.post("api/report", json={}).json()["message"]
    client.act("draw-polygon", points=[[0, 0], [320, 0], [320, 320], [0, 320]])
    (whole,) = report(client)
    assert (float(whole["cover_percent"]), float(whole["objects"])) == (25, 1)
    assert "earlier year has no run" in client.post("api/report", json={"change": True}).json()["message"]
    client.act("change-class", value=1, name="millpond")
    client.act("add-class", name="shed")
    assert "millpond" in client.post("api/report", json={}).raise_for_status().text


@contextmanager
def with_squares(tmp_path, legend, rgb=PLOT.rgb, subject=None):
    """A project whose run found a square of 1,600 pixels for each class."""
    project = Project(write_image(tmp_path / "plot.tif", rgb, transform=place(), nodata=0))
    grid, mask, crowns = project.image.grid, np.where(rgb.any(axis=0), 0, 255).astype(np.uint8), []
    for value in legend.values:
        mask[50 * value : 50 * value + 40, 10:50] = value
        square = shapely.box(10, 50 * value, 50, 50 * value + 40)
        crowns.append(Area(shapely.transform(square, grid.to_map), "crown", 0.9, value))
    with geotiff(tmp_path / "mask.tif", grid, 1, "uint8", nodata=255, legend=legend) as write:
        write(mask[None], 0, 0)
    if subject:
        results.load_model(project.journal, models.ready_made_file(subject), subject)
    project.journal.record("add class", files=legend_file(legend))
    figures = {"areas": [(value, 100) for value in legend.values], "imaged": int((mask < 255).sum()) * METRES**2}
    files = {models.MASK: (tmp_path / "mask.tif").read_bytes(), models.FIGURES: json.dumps(figures).encode()}
    results.take_run(project.journal, project.journal.state, None, files, crowns)
    with served(project) as client:
        yield client


def answer_some(client, count, **details):
    for _ in range(count):
        client.act("answer", answer="target", **details)


def test_a_class_that_is_renamed_after_the_run_and_the_sample_is_reported_on(tmp_path):
    with with_squares(tmp_path, Legend.of({1: "tree", 2: "building"}, background=True)) as client:
        client.act("draw-sample", precision=20)
        answer_some(client, 20, class_value=1)
        client.act("change-class", value=1, name="oak")
        (whole,) = report(client)
        assert (whole["oak_objects"], whole["sample_points"]) == ("1", "20")


def test_a_report_says_that_answers_are_too_few_and_leaves_out_those_about_other_things(tmp_path):
    corner = [[100, 100], [150, 100], [150, 150]]
    with with_squares(tmp_path, TARGET, subject="trees") as client:
        client.act("draw-sample", precision=20)
        answer_some(client, 1)
        client.act("draw-polygon", points=corner)
        assert "Answer more" in page_of(client)
        assert "sample_points" not in report(client)[0]
        answer_some(client, 14)
        assert report(client)[0]["sample_points"] == "15"
        assert "No figure is corrected" not in page_of(client)
        client.act("add-class", name="pond")
        assert "other classes" in page_of(client)
        assert "sample_points" not in report(client)[0]
        client.act("undo")
        (tmp_path / "buildings.model").write_bytes(models.ready_made_file("buildings"))
        client.act("load-model", path=str(tmp_path / "buildings.model"))
        assert "sample_points" not in report(client)[0]


def test_no_figure_or_export_has_cover_where_the_image_has_no_data(tmp_path, cli):
    rgb = PLOT.rgb.clip(1)
    rgb[:, :, 128:] = 0
    with with_squares(tmp_path, TARGET, rgb) as client:
        client.act("draw-polygon", points=[[200, 200], [250, 200], [250, 250]])
        (target,) = client.act("draw-polygon", points=[[108, 0], [256, 0], [256, 100], [108, 100]])["classes"]
        assert target["share"] == pytest.approx((1600 + 2000) / (128 * 256), rel=0.005)
        assert column(report(client), "cover_percent") == pytest.approx([100 * target["share"]], abs=0.05)
        shapes, fields = read_objects(client.save("export-crowns/gpkg", tmp_path / "layer.gpkg"))
        assert (shapely.area(shapes) / METRES**2).tolist() == pytest.approx([1600, 2000])
        assert fields["area_m2"].sum() == pytest.approx(target["area"], rel=0.001)
        assert column(report(client), "objects") == [2]
        assert "2 polygons" in cli("export", tmp_path / "plot.orthoscribe", "--polygons", "-o", tmp_path / "a.gpkg")[1]
        assert client.act("undo")["classes"][0]["area"] == pytest.approx(100, rel=0.005)


def test_heights_put_away_a_run_of_trees_and_keep_a_year_without_them_from_being_compared(tmp_path):
    heights = write_image(tmp_path / "chm.tif", 12 * PLOT.mask[None].astype(np.float32), transform=place())
    with with_squares(tmp_path, TARGET, subject="trees") as client:
        assert "mask" not in client.act("load-heights", path=str(heights))["downloads"]
        client.act("load-later", path=str(write_image(tmp_path / "later.tif", PLOT.rgb, transform=place())))
        assert "no heights" in client.post("api/start-job", json={"kind": "later"}).json()["message"]
        assert "mask" in take(client, "run")["downloads"]
        assert "mask" not in client.act("drop-heights")["downloads"]


def test_an_export_never_replaces_the_wards(tmp_path, cli):
    write_wards(wards := tmp_path / "wards.gpkg", (500_000, 6_650_000 - 64, 500_064, 6_650_000))
    with with_squares(tmp_path, TARGET) as client:
        client.act("load-wards", path=str(wards))
    before = wards.read_bytes()
    status, _, _ = cli("export", tmp_path / "plot.orthoscribe", "--polygons", "-o", wards, "--overwrite")
    assert (status, wards.read_bytes()) == (2, before)


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_run_of_format_2_has_its_cover(tmp_path, in_folder):
    project = Project(write_image(tmp_path / "plot.tif", PLOT.rgb, transform=place()))
    values = np.repeat(np.array([1, 0, 0, 255], np.uint8), 64) * np.ones((1, 256, 1), np.uint8)
    mask = write_image(tmp_path / "mask.tif", values, transform=place(), nodata=255)
    with zipfile.ZipFile(tmp_path / "masks.zip", "w") as masks:
        masks.write(mask, "plot.tif")
    name = models.MASKS if in_folder else models.MASK
    project.journal.record("run", files={name: (tmp_path / name).read_bytes()})
    with served(project) as client:
        (target,) = client.state()["classes"]
    assert (target["share"], target["area"]) == pytest.approx((1 / 3, 64 * 256 * METRES**2), rel=0.005)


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
