"""Teaching in the app, through the API."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from area_helpers import BARE, PLOT, WHOLE, finished, overlay, paint
from orchards import iou, place, read_band, read_objects
from scenery import write_image
from serving import served

import orthoscribe
from orthoscribe.project.areas import live_preview
from orthoscribe.project.project import Project


@pytest.fixture
def photo(tmp_path):
    return write_image(tmp_path / "trees.tif", PLOT.rgb, transform=place())


def test_a_few_strokes_give_an_overlay_that_undo_and_reopening_restore(photo):
    with served(Project(photo)) as client:
        paint(client, "target", PLOT.crowns[::8, :2])
        assert overlay(client)[0] == "untaught"
        paint(client, "background", BARE[:: len(BARE) // 14])
        status, first = overlay(client)
        assert (status, iou(first > 0, PLOT.mask) > 0.7) == ("strokes", True)
        paint(client, "background", [(190, 190)], radius=150)
        assert iou(overlay(client)[1] > 0, PLOT.mask) < iou(first > 0, PLOT.mask)
    with served(Project(photo)) as client:
        client.act("undo")
        np.testing.assert_array_equal(overlay(client)[1], first)
        doubt, visited = overlay(client, "uncertainty")[1], []
        for _ in range(2):
            visited.append(client.ask("next-place", visited=visited)["point"])
        x, y = map(int, visited[0])
        assert doubt[max(y - 8, 0) : y + 8, max(x - 8, 0) : x + 8].mean() > 2 * doubt.mean()
        assert np.linalg.norm(np.subtract(*visited)) > 40


def test_a_label_that_spans_many_tiles_does_not_crowd_out_the_others(client, monkeypatch):
    monkeypatch.setattr(live_preview, "_MOST_TAUGHT_TILES", 2)
    paint(client, "target", PLOT.crowns[:2, :2], radius=2)
    client.act("brush", kind="background", points=[[0, 380], [380, 380], [380, 0]], radius=2)
    assert overlay(client)[0] == "strokes"


def test_only_what_is_painted_or_in_a_plot_is_labelled(client, tmp_path):
    client.act("outline", kind="object", points=[[20, 20], [40, 20], [40, 40], [20, 40]])
    client.act("outline", kind="object", points=[[40, 20], [60, 20], [60, 40], [40, 40]])
    client.act("outline", kind="plot", points=[[-50, -50], [100, -50], [100, 100], [-50, 100]])
    client.act("brush", kind="target", points=[[200, 200], [300, 200]], radius=5)
    paint(client, "background", [(300, 200)])
    paint(client, "erase", [(250, 200), (58, 30)])
    labels = read_band(client.save("download/labels", tmp_path / "labels.tif"))
    places = [(30, 30), (50, 30), (80, 80), (120, 120), (220, 200), (250, 200), (298, 200)]
    assert [labels[y, x] for x, y in places] == [2, 0, 0, -1, 1, -1, 0]
    assert "encloses nothing" in client.refusal("outline", kind="object", points=[[1, 1], [5, 5], [9, 9]])
    assert "outside" in client.refusal("brush", kind="target", points=[[-99, -99]], radius=5)


def test_teaching_fully_and_running_give_what_the_command_line_does(client, photo, tmp_path, cli):
    for x, y, radius in PLOT.crowns[PLOT.crowns[:, 1] < 215]:
        client.act("outline", kind="object", points=shapely.Point(x, y).buffer(radius, 4).exterior.coords[:])
    client.act("outline", kind="plot", points=[[0, 0], [384, 0], [384, 190], [0, 190]])
    for kind in ("teach", "run"):
        assert finished(client, kind)["status"] == "done"
        client.act("take-job")
    assert overlay(client)[0] == "model"
    cli("teach", photo, client.save("download/labels", tmp_path / "labels.tif"), "-o", "cli.model", "--effort", "low")
    cli("segment", "cli.model", photo, "-o", "cli.tif", "--objects")
    assert client.get("api/download/model").content == (tmp_path / "cli.model").read_bytes()
    with rasterio.open(client.save("download/mask", tmp_path / "app.tif")) as saved, rasterio.open("cli.tif") as made:
        np.testing.assert_equal((saved.read(), dict(saved.profile)), (made.read(), dict(made.profile)))
    (ours, fields), (theirs, their_fields) = map(
        read_objects, (client.save("export-crowns/gpkg", tmp_path / "app.gpkg"), "cli.gpkg")
    )
    np.testing.assert_equal((shapely.to_wkb(ours), fields), (shapely.to_wkb(theirs), their_fields))
    assert iou(read_band("cli.tif") == 1, PLOT.mask) > 0.8

    x, y, _ = min(PLOT.crowns.tolist(), key=lambda crown: np.hypot(crown[0] - 190, crown[1] - 290))
    edits = [("split", [[x, y - 19], [x + 1, y + 19]]), ("merge", [[x - 4, y], [x + 4, y]]), ("delete", [[x, y]])]
    counts = [client.act("edit-crowns", kind=kind, points=points)["crowns"] - len(ours) for kind, points in edits]
    assert counts == [1, 0, -1]
    assert "no polygon" in client.refusal("edit-crowns", kind="delete", points=[[x, y]])
    client.act("undo")
    merged, _ = read_objects(client.save("export-crowns/gpkg", tmp_path / "merged.gpkg"))
    assert shapely.is_valid(merged).all()
    assert shapely.area(merged).sum() == pytest.approx(shapely.area(ours).sum(), rel=0.002)
    assert len(client.ask("crowns", corners=WHOLE)["crowns"]) == len(ours)


def test_a_loaded_model_is_corrected_without_forgetting_the_rest(client, model, tmp_path):
    model.save(tmp_path / "trees.model")
    client.act("load-model", path=str(tmp_path / "trees.model"))
    status, shown = overlay(client)
    assert (status, iou(shown > 0, model.predict(PLOT.rgb) == 1) > 0.97) == ("model", True)
    soil = (PLOT.rgb[0] > 150) & ~PLOT.mask  # which it rightly leaves out, but this user wants
    inner = np.argwhere(cv2.erode(soil.view(np.uint8), np.ones((11, 11))))[:, ::-1]
    paint(client, "target", inner[:: len(inner) // 40], radius=5)
    status, shown = overlay(client)
    assert (status, np.mean(shown[soil] > 0) > 0.5, np.mean(shown[PLOT.mask] > 0) > 0.8) == (
        "corrected model",
        True,
        True,
    )
    assert finished(client, "teach")["status"] == "done"
    client.act("take-job")
    found = orthoscribe.load_model(client.save("download/model", tmp_path / "again.model")).predict(PLOT.rgb) == 1
    assert iou(found, soil | PLOT.mask) > 0.72


def test_a_job_that_fails_or_is_cancelled_changes_nothing(client, tmp_path):
    assert "no model" in client.post("api/start-job", json={"kind": "run"}).json()["message"]
    assert "not a model" in client.refusal("load-model", path=str(write_image(tmp_path / "x.model", PLOT.rgb)))
    paint(client, "target", PLOT.crowns[:3, :2])
    before, job = client.state(), finished(client, "teach")
    assert (job["status"], "only the target" in job["notes"][0]) == ("failed", True)
    client.ask("start-job", kind="teach")
    folder = client.server._workspaces.by_number[1].job._folder
    assert client.ask("cancel-job")["status"] == "idle"
    assert (client.state(), folder.exists()) == (before, False)


def test_ready_made_trees_show_at_once_and_are_corrected_by_paint_run_and_undone(photo, tmp_path):
    with served(Project(photo)) as client:
        client.act("ready-made", name="trees")
        status, first = overlay(client)
        assert (status, iou(first > 0, PLOT.mask) > 0.6) == ("model", True)
        assert finished(client, "run")["status"] == "done"
        client.act("take-job")
        whole = orthoscribe.load_model("trees").predict(PLOT.rgb, pixel_size=0.25)
        assert iou(read_band(client.save("download/mask", tmp_path / "mask.tif")) == 1, whole == 1) > 0.95
        x, y = PLOT.crowns[len(PLOT.crowns) // 2, :2].astype(int)
        paint(client, "background", [(x, y)], radius=14)
        status, corrected = overlay(client)
        assert (status, first[y, x] > 0, corrected[y, x]) == ("corrected model", True, 0)
    with served(Project(photo)) as client:
        client.act("undo")
        np.testing.assert_array_equal(overlay(client)[1], first)
        client.act("ready-made", name="buildings")
        assert np.mean(overlay(client)[1] > 0) < 0.05
