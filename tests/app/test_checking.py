"""Answering a sample's points, and heights, in the app."""

import base64
import time

import cv2
import numpy as np
import pytest
import shapely
from browsing import opened
from class_maps import COVER, TRUTH, write_map
from orchards import iou, orchard, park, place, read_objects
from scenery import UTM, write_image
from serving import served

import orthoscribe
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.project.project import Project

PLOT, LATER = orchard(9), orchard(8)


@pytest.fixture
def survey(tmp_path):
    for name, plot in (("before", PLOT), ("after", LATER)):
        write_image(tmp_path / f"{name}.tif", plot.rgb, transform=place())
        write_image(tmp_path / f"{name}-mask.tif", np.roll(plot.mask, 2)[None].astype("uint8"), transform=place())
    return tmp_path


def truth_at(plot, sample):
    return int(plot.mask[int(sample["point"][1]), int(sample["point"][0])])


def test_answers_are_saved_undone_and_kept_by_the_same_points(survey, cli):
    orthoscribe.sample(survey / "before-mask.tif", points := survey / "points.gpkg", points=40)
    west = write_image(survey / "west.tif", PLOT.rgb[..., :200] * (np.arange(200) < 128), transform=place(), nodata=0)
    with served(Project(west)) as client:
        assert "no point" in client.refusal("answer", answer="target")
        first = sample = client.act("load-points", path=str(points))["sample"]
        assert (first["total"] + first["elsewhere"], first["answered"]) == (40, 0)
        assert "one year" in client.refusal("answer", answer="gain")
        client.act("answer", answer="unsure")
        assert client.act("undo")["sample"] == first
        while sample["point"]:
            sample = client.act("answer", answer=["background", "target"][truth_at(PLOT, sample)])["sample"]
    with served(Project(west)) as client:
        orthoscribe.sample(survey / "before-mask.tif", survey / "others.gpkg", points=40, seed=1)
        assert client.act("load-points", path=str(survey / "others.gpkg"))["sample"]["answered"] == 0
        assert client.act("load-points", path=str(points))["sample"] == sample
    west_of_collar = np.count_nonzero(shapely.get_x(read_objects(points)[0]) < (place() @ (128, 0))[0])
    assert cli("export", "west.orthoscribe", "--points", "-o", "half.geojson")[0] == 0
    with served(Project(survey / "before.tif")) as client:
        sample = client.act("load-points", path=str(survey / "half.geojson"))["sample"]
        assert sample["answered"] == west_of_collar
        while sample["point"]:
            sample = client.act("answer", answer=["background", "target"][truth_at(PLOT, sample)])["sample"]
        answered = client.save("export-points/gpkg", survey / "answered.gpkg")
    found = orthoscribe.score(survey / "before-mask.tif", answered)["statement"]
    assert (found["points"], found["overall_accuracy"]["estimate"] > 0.8) == (40, True)


def test_change_is_answered_with_one_key_a_point(browser, survey):
    masks = {"mask": survey / "before-mask.tif", "later": survey / "after-mask.tif"}
    orthoscribe.sample(**masks, output=survey / "points.gpkg", points=20)
    options = "--points", survey / "points.gpkg", "--later", survey / "after.tif"
    with opened(browser, "open", survey / "before.tif", *options) as app:
        assert app.page.is_visible("#later-map canvas")
        app.press("u")
        app.press("Backspace")
        while (sample := app.state()["sample"])["point"]:
            box = app.page.locator("#map").bounding_box()
            assert app.screen(sample["point"]) == pytest.approx(
                [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2], abs=0.1
            )
            app.press("blgt"[truth_at(PLOT, sample) + 2 * truth_at(LATER, sample)])
        assert "All are answered" in app.page.inner_text("#status")
        answered = app.export(survey, "points", "gpkg")
    found = orthoscribe.score(masks["mask"], answered, later=masks["later"])["statement"]
    assert (found["points"], np.trace(found["error_matrix"]) > 12) == (20, True)


def test_classes_are_answered_with_one_key_each_and_the_statement_is_shown(browser, survey):
    mask = write_map(survey / "map.tif")
    orthoscribe.sample(mask, survey / "points.gpkg", points=20)
    with opened(browser, "open", survey / "before.tif", "--points", survey / "points.gpkg") as app:
        assert app.page.locator("#class-answers button span").all_inner_texts() == COVER.names
        app.press("t", "b")
        assert app.state()["sample"]["answered"] == 0
        while point := app.state()["sample"]["point"]:
            app.press("4567"[COVER.values.index(TRUTH[int(point[1]), int(point[0])])])
        app.press("m")
        app.choose(mask)
        rows = app.page.locator("#statement-classes tr").nth(2).inner_text()
        app.press("Escape")
        answered = app.export(survey, "points", "gpkg")
    found = orthoscribe.score(mask, answered)["statement"]
    assert (found["points"], np.trace(found["error_matrix"]) > 10) == (20, True)
    assert rows.split()[:2] == ["tree", f"{found['class_cover']['tree']['estimate']:.1%}"]


def test_the_last_runs_legend_serves_points_that_list_no_classes(survey):
    mask = write_map(survey / "map.tif")
    shapes, fields = read_objects(orthoscribe.sample(mask, survey / "drawn.gpkg", points=40).file)
    del fields["choices"]
    write_shapes(points := survey / "points.gpkg", shapes, "Point", fields, UTM)
    with served(project := Project(survey / "before.tif")) as client:
        assert "lost the field 'choices'" in client.refusal("load-points", path=str(points))
        project.journal.record("run", files={"mask.tif": mask.read_bytes()})
    with served(Project(survey / "before.tif")) as client:
        sample = client.act("load-points", path=str(points))["sample"]
        assert ([each["name"] for each in sample["classes"]], sample["background"]) == (COVER.names, False)
        for unfit in ({"answer": "target"}, {"answer": "background"}, {"answer": "target", "class_value": 3}):
            assert "one of the sample's classes" in client.refusal("answer", **unfit)
        while point := sample["point"]:
            value = int(TRUTH[int(point[1]), int(point[0])])
            sample = client.act("answer", answer="target", class_value=value)["sample"]
    with served(Project(survey / "before.tif")) as client:
        answered = client.save("export-points/gpkg", survey / "answered.gpkg")
        assert client.ask("statement")["class_cover"] == orthoscribe.score(mask, answered)["statement"]["class_cover"]


def test_heights_serve_the_overlay_teaching_and_the_crowns(tmp_path, cli):
    plot, heights, _ = park(7, 400)
    image = write_image(tmp_path / "park.tif", plot.rgb, transform=place())
    chm = write_image(tmp_path / "chm.tif", heights[None], transform=place())

    def overlay():
        answer = client.ask("overlay", corners=[[0, 0], [400, 400]])
        alpha = cv2.imdecode(np.frombuffer(base64.b64decode(answer["png"]), "u1"), cv2.IMREAD_UNCHANGED)[..., 3]
        return cv2.resize(alpha, (400, 400), interpolation=cv2.INTER_NEAREST) > 0

    def finish(**job):
        client.ask("start-job", **job)
        while (report := client.get("api/job").json())["status"] == "working":
            time.sleep(0.2)
        assert report["status"] == "done", report
        return client.act("take-job")

    with served(Project(image)) as client:
        client.act("outline", kind="plot", points=[[0, 0], [400, 0], [400, 200], [0, 200]])
        turn = np.exp(2j * np.pi * np.arange(16) / 16)
        for x, y, radius in plot.crowns[plot.crowns[:, 1] < 215]:
            client.act(
                "outline",
                kind="object",
                points=np.column_stack([x + radius * turn.real, y + radius * turn.imag]).tolist(),
            )
        assert iou(overlay()[220:], plot.mask[220:]) < 0.5
        assert "one plain band" in client.refusal("load-heights", path=str(image))
        assert client.act("load-heights", path=str(chm))["heights"] == "chm.tif"
        assert iou(overlay()[220:], plot.mask[220:]) > 0.8
        finish(kind="teach", effort="low")
        assert finish(kind="run", min_height=4)["crowns"] > 30
        fields = read_objects(client.save("export-crowns/gpkg", tmp_path / "crowns.gpkg"))[1]
        assert 4 < fields["height_m"].min() < fields["height_m"].max() < 21
    export = "export", tmp_path / "park.orthoscribe", "--polygons", "-o", tmp_path / "cli.gpkg", "--overwrite"
    cli(*export)
    np.testing.assert_array_equal(read_objects(tmp_path / "cli.gpkg")[1]["height_m"], fields["height_m"])
    chm.rename(tmp_path / "moved.tif")
    status, _, said = cli(*export)
    assert (status, "no height_m" in said) == (0, True)
