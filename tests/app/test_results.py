"""The overlay, the figures and the exports all belong to the project's present model and heights."""

import numpy as np
import pytest
import shapely
from area_helpers import BARE, PLOT, finished, overlay, paint, take
from browsing import App, opened
from orchards import iou, place, read_band
from playwright.sync_api import expect
from scenery import write_image
from serving import served

import orthoscribe
from orthoscribe.project.areas import crowns
from orthoscribe.project.project import Project
from orthoscribe.project.storage.shapes import Area, Areas


@pytest.fixture
def photo(tmp_path):
    return write_image(tmp_path / "trees.tif", PLOT.rgb, transform=place())


@pytest.fixture
def model_file(model, tmp_path):
    model.save(tmp_path / "trees.model")
    return str(tmp_path / "trees.model")


@pytest.fixture
def heights(tmp_path):
    """The trees are 3 m tall in the west, and 12 m in the east."""
    metres = PLOT.mask * np.where(np.arange(384) < 192, 3, 12)
    return write_image(tmp_path / "chm.tif", metres[None].astype("float32"), transform=place())


def test_a_new_model_puts_away_the_last_run_but_keeps_corrected_crowns(client, model_file, tmp_path):
    client.act("load-model", path=model_file)
    count = take(client, "run")["crowns"]
    dropped = client.act("drop-model")
    assert (dropped["model"], dropped["crowns"], dropped["downloads"]) == (None, 0, [])
    assert client.act("drop-model")["revision"] == dropped["revision"]
    assert client.act("undo")["downloads"] == ["model", "mask"]

    client.act("edit-crowns", kind="delete", points=[PLOT.crowns[20, :2].tolist()])
    paint(client, "background", BARE[::4000])
    notes = finished(client, "teach")["notes"]
    taught = client.act("take-job")
    assert (taught["crowns"], taught["earlier_crowns"]) == (count - 1, True)
    assert client.get("api/download/mask").status_code == 400
    # It was taught from its forerunner's results, so it has no score and no report.
    assert (taught["model"]["iou"], taught["downloads"]) == (None, ["model", "labels"])
    assert "IoU" not in " ".join(notes)
    assert "iou" not in orthoscribe.load_model(client.save("download/model", tmp_path / "again.model")).describe()

    assert finished(client, "run")["status"] == "done"
    client.act("load-model", path=model_file)
    assert "have changed" in client.refusal("take-job")
    client.act("undo")
    assert not client.act("take-job")["earlier_crowns"]
    assert "no result" in client.refusal("take-job")


def test_labels_from_before_a_model_was_loaded_correct_it(client, model_file):
    paint(client, "background", PLOT.crowns[:6, :2])
    client.act("load-model", path=model_file)
    assert overlay(client)[0] == "corrected model"


def test_the_least_height_is_saved_and_serves_the_overlay_and_the_run(photo, model_file, heights, tmp_path):
    with served(Project(photo)) as client:
        client.act("load-model", path=model_file)
        assert "Load the heights" in client.refusal("least-height", metres=5)
        client.act("load-heights", path=str(heights))
        assert client.act("least-height", metres=5)["lesson_changed"]
    with served(Project(photo)) as client:
        assert client.state()["least_height"] == 5
        shown = overlay(client)[1] > 0
        take(client, "run")
        assert not shown[:, :188].any()
        assert iou(shown, read_band(client.save("download/mask", tmp_path / "mask.tif")) == 1) > 0.95

        heights.rename(tmp_path / "moved.tif")
        assert "mask" in client.act("load-heights", path=str(tmp_path / "moved.tif"))["downloads"]
        others = write_image(tmp_path / "others.tif", 8 * PLOT.mask[None].astype("float32"), transform=place())
        assert "mask" not in client.act("load-heights", path=str(others))["downloads"]
        client.act("undo")
        dropped = client.act("drop-heights")
        assert (dropped["heights"], dropped["least_height"], dropped["downloads"]) == (None, None, ["model"])
        assert overlay(client)[1][:, :188].any()
        assert client.act("drop-heights")["revision"] == dropped["revision"]
        assert client.act("undo")["least_height"] == 5


def test_splitting_leaves_no_slivers():
    pair = Areas({1: Area(shapely.box(0, 0, 4, 4), "crown"), 2: Area(shapely.box(0, 5, 4, 9), "crown")})
    # Through the middle of the first, back across its corner, and along the edge of the second.
    cut = shapely.LineString([(2, 4.5), (2, -1), (4.3, 0.7), (4.3, 4.5), (3.98, 4.6), (3.98, 10)])
    ((number, pieces),) = crowns.split(pair, cut, 0.01).items()
    assert (number, shapely.area(pieces).tolist()) == (1, pytest.approx([8, 8]))
    with pytest.raises(orthoscribe.OrthoscribeError, match="along its edge"):
        crowns.split(pair, shapely.LineString([(3.9, -1), (3.9, 4.5)]), 0.01)


def test_one_tree_can_be_cut_from_a_wood():
    shapes = [shapely.box(0, 0, 200, 4), shapely.box(0, 5, 4, 9), shapely.box(5, 5, 9, 9)]
    wood = Areas({number: Area(shape, "crown") for number, shape in enumerate(shapes, 1)})
    assert len(crowns.split(wood, shapely.LineString([(4, -1), (4, 4.5)]), 0.01)[1]) == 2


def test_the_panel_fits_a_small_screen_and_follows_another_tab(browser, photo, model_file, heights):
    with opened(browser, "open", photo, "--height", heights, size=(1366, 650)) as app:
        app.press("2", "l")
        app.choose(model_file)
        app.page.click("#teach-step summary")
        app.page.fill("#min-height", "5")
        app.page.click("#find-step summary")
        app.page.click("#run")
        app.finish_job()
        app.page.reload()
        app.settle()
        expect(app.page.locator("#min-height")).to_have_value("5")
        expect(app.page.locator("#cover")).to_contain_text("Cover")
        expect(app.page.locator("[data-tool=merge]")).to_be_in_viewport(ratio=1)

        app.press("b")
        app.click((100, 100))
        app.press("Control+z", "r")  # so that using the result would end what can be redone
        expect(app.page.locator("#take-job")).to_be_visible(timeout=120_000)
        App(app.page.context.new_page(), app.url).press("q")
        expect(app.page.locator("#notices")).to_contain_text("cancelled in another tab")
        expect(app.page.locator("#job")).to_be_hidden()
