"""Maps of several classes in the app."""

import base64
import io
import zipfile
from functools import cache

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from area_helpers import PLOT, WHOLE, finished
from browsing import opened
from orchards import iou, place, read_band, read_objects
from playwright.sync_api import expect
from scenery import write_image
from serving import served

import orthoscribe
from orthoscribe.geo.raster.masks.legends import read_legend
from orthoscribe.legend import LANDCOVER
from orthoscribe.project.project import Project
from orthoscribe.segment import live

NAMES = ["tree", "lawn", "<b>sand</b> & Ж", "pond"]


@cache
def garden():
    """The orchard with a pond in it, and the number among NAMES of each pixel's class."""
    rgb, (rows, cols) = PLOT.rgb.copy(), np.indices(PLOT.mask.shape)
    pond = (np.hypot(cols - 100, rows - 110) < 45) | (np.hypot(cols - 290, rows - 280) < 40)
    rgb[:, pond] = np.clip(np.random.default_rng(0).normal([[40], [70], [140]], 3, (3, pond.sum())), 0, 255)
    return rgb, np.select([pond, PLOT.mask, PLOT.rgb[0] > 150], [4, 1, 3], 2)


def places(number, count=6):
    inner = np.argwhere(cv2.distanceTransform((garden()[1] == number).view(np.uint8), cv2.DIST_L2, 3) > 7)[:, ::-1]
    return np.random.default_rng(number).choice(inner, count).tolist()


@pytest.fixture
def photo(tmp_path):
    return write_image(tmp_path / "garden.tif", garden()[0], transform=place())


def paint(client, value, points):
    for point in points:
        client.act("brush", kind="target", class_value=value, points=[point], radius=6)


def paint_the_garden(client):
    for value, name in enumerate(NAMES, 1):
        client.act("add-class", name=name)
        paint(client, value, places(value))


def shown_values(client, **options):
    """The value of the class whose colour the overlay has at each pixel, or 0 where it is clear."""
    png = base64.b64decode(client.ask("overlay", corners=WHOLE, **options)["png"])
    bgra = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    bgra = cv2.resize(bgra, (384, 384), interpolation=cv2.INTER_NEAREST)
    values = np.zeros((384, 384), int)
    for each in client.state()["classes"]:
        values[(bgra[..., 2::-1] == list(bytes.fromhex(each["colour"][1:]))).all(axis=2)] = each["value"]
    return values * (bgra[..., 3] > 0)


def named(state):
    return {each["value"]: each["name"] for each in state["classes"]}


def take(client, kind):
    assert (job := finished(client, kind))["status"] == "done", job
    return client.act("take-job")


def legend_in(path):
    with rasterio.open(path) as dataset:
        return read_legend(dataset), dataset.colormap(1)


def test_classes_are_added_changed_removed_saved_and_undone(photo):
    with served(Project(photo)) as client:
        assert named(client.state()) == {1: "target"}
        assert "at least one" in client.refusal("remove-class", value=1)
        paint_the_garden(client)
        assert named(client.state()) == dict(enumerate(NAMES, 1))
        first = shown_values(client)
        assert min(iou(first == value, garden()[1] == value) for value in (1, 2, 3, 4)) > 0.55
        np.testing.assert_array_equal(shown_values(client, hidden=[2]), np.where(first == 2, 0, first))

        assert "already" in client.refusal("add-class", name=" Lawn ")
        assert "needs a name" in client.refusal("change-class", value=2, name=" ")
        assert "No class" in client.refusal("brush", kind="target", class_value=9, points=[[9, 9]], radius=5)
        client.act("change-class", value=2, name="grass", colour="#00FF00")
        np.testing.assert_array_equal(shown_values(client), first)
        assert len(client.act("remove-class", value=1)["removed_labels"]) == 6
        assert iou(shown_values(client) == 4, garden()[1] == 4) > 0.55
    with served(Project(photo)) as client:
        assert named(client.state()) == {2: "grass", 3: NAMES[2], 4: "pond"}
        assert client.act("undo")["to_redo"] == "removing a class"
        np.testing.assert_array_equal(shown_values(client), first)
        client.act("brush", kind="background", points=places(4), radius=0.3)
        for number in range(5, 33):
            client.act("add-class", name=f"class {number}")
        assert "32 classes" in client.refusal("add-class", name="one too many")


def test_a_painted_map_is_taught_run_corrected_and_exported(client, photo, tmp_path, cli):
    paint_the_garden(client)
    client.act("add-class", name="never painted")
    assert "no examples of never painted" in finished(client, "teach")["notes"][-1]
    client.act("take-job")
    labels = client.save("download/labels", tmp_path / "labels.tif")
    cli("teach", photo, labels, "-o", "cli.model", "--effort", "low")
    assert client.get("api/download/model").content == (tmp_path / "cli.model").read_bytes()
    assert client.ask("overlay", corners=WHOLE)["status"] == "model"
    take(client, "run")
    state = client.act("change-class", value=4, name="lake", colour="#010203")

    mask = read_band(client.save("download/mask", tmp_path / "mask.tif"))
    assert np.mean(mask == garden()[1]) > 0.8
    assert np.mean(mask == shown_values(client)) > 0.97
    names = [*NAMES[:3], "lake"]
    legend, colours = legend_in(tmp_path / "mask.tif")
    assert (legend.names, colours[4][:3]) == (names, (1, 2, 3))
    assert orthoscribe.load_model(client.save("download/model", tmp_path / "app.model")).legend == legend
    *found, unpainted = state["classes"]
    assert unpainted["area"] is None
    for each in found:
        pixels = mask == each["value"]
        assert (each["share"], each["area"]) == pytest.approx((pixels.mean(), pixels.sum() / 16), rel=0.01)

    def exported():
        shapes, fields = read_objects(client.save("export-crowns/gpkg", tmp_path / "objects.gpkg"))
        return {name: shapely.area(shapes[fields["class"] == name]) for name in names}

    before = exported()
    assert before["lake"].sum() == pytest.approx(found[3]["area"], rel=0.05)
    assert 2 not in client.ask("crowns", corners=WHOLE, hidden=[2])["class_values"]
    client.act("edit-crowns", kind="delete", points=[[100, 110], [290, 280]])  # from pond to pond, over all the rest
    assert [len(before[name]) - len(areas) for name, areas in exported().items()] == [0, 0, 0, 2]

    state = client.act("remove-class", value=1)
    assert ("mask" in state["downloads"], state["model"]["fits_classes"], len(exported()["tree"])) == (False, False, 0)
    assert "Teach fully" in client.post("api/start-job", json={"kind": "run"}).json()["message"]
    assert client.act("add-class", name="shrub")["classes"][-1]["value"] == 6  # the model still takes 1 for trees


def test_touching_objects_stay_apart_in_the_labels(client, tmp_path):
    for name in ("roof", "lawn"):
        client.act("add-class", name=name)
    for left in (20, 40):
        client.act("outline", kind="object", points=shapely.box(left, 20, left + 20, 40).exterior.coords[:])
    assert "only 'roof'" in finished(client, "teach")["notes"][0]
    paint(client, 2, [[100, 100]])
    labels = read_band(client.save("download/labels", tmp_path / "labels.tif"))
    assert (labels[30, 38:41].tolist(), labels[100, 100], labels[200, 200]) == ([1, 255, 1], 2, 255)
    assert not legend_in(tmp_path / "labels.tif")[0].background


def test_land_cover_is_corrected_given_a_further_class_and_taught(client, tmp_path):
    state = client.act("ready-made", name="landcover")
    assert (list(named(state).values()), state["background"]) == (LANDCOVER.names, False)
    first = shown_values(client)
    assert np.mean(first == orthoscribe.load_model("landcover").predict(garden()[0], pixel_size=0.25)) > 0.97
    assert "all ground has a class" in client.refusal("brush", kind="background", points=[[9, 9]], radius=5)

    client.act("add-class", name="pool")
    paint(client, 7, [[90, 100], [110, 120], [70, 85]])
    pond, corrected = garden()[1] == 4, shown_values(client)
    assert iou(corrected == 7, pond) > 0.8  # the other pond too
    assert np.mean((corrected == first)[~pond]) > 0.93

    client.act("remove-class", value=3)
    assert set(np.unique(shown_values(client))) <= {1, 2, 4, 5, 6, 7}
    client.act("undo")
    take(client, "teach")
    model = orthoscribe.load_model(client.save("download/model", tmp_path / "pools.model"))
    assert not {"iou", "class_ious", "confusion"} & model.summary.keys()
    found = model.predict(garden()[0])
    assert (iou(found == 7, pond) > 0.7, np.mean((found == first)[~pond]) > 0.7) == (True, True)


def test_labels_keep_their_meaning_as_models_come_and_go(client):
    def painted():
        state = client.state()
        return [named(state).get(label["class_value"]) for label in state["labels"]]

    client.act("ready-made", name="landcover")
    assert named(client.act("ready-made", name="trees")) == {1: "target"}
    paint(client, 1, places(1, 1))
    client.act("brush", kind="background", points=places(2, 1), radius=6)
    client.act("ready-made", name="landcover")
    assert painted() == ["tree", None]
    assert shown_values(client).all()  # "not a tree" makes no hole in a map of all the ground
    client.act("add-class", name="pool")
    paint(client, 7, places(4, 1))
    client.act("change-class", value=2, name="wood")
    client.act("ready-made", name="landcover")
    assert painted() == ["tree", None, "pool"]
    state = client.act("drop-model")
    assert (named(state), state["background"]) == ({2: "tree", 7: "pool"}, True)
    assert named(client.act("ready-made", name="buildings")) == {1: "building", 2: "tree", 7: "pool"}
    assert painted() == ["tree", None, "pool"]


def test_one_class_keeps_its_name_through_a_run_on_a_folder(tmp_path):
    (tmp_path / "tiles").mkdir()
    for left in (0, 128):
        write_image(tmp_path / f"tiles/{left}.tif", PLOT.rgb[:, :128, left : left + 128], transform=place(0, left))
    with served(Project(tmp_path / "tiles")) as client:
        client.act("ready-made", name="trees")
        take(client, "run")
        client.act("change-class", value=1, name="apple")
        with zipfile.ZipFile(io.BytesIO(client.get("api/download/masks").content)) as masks:
            masks.extractall(tmp_path / "masks")
    assert [legend_in(path)[0].names for path in (tmp_path / "masks").glob("*.tif")] == [["apple"]] * 2


def test_no_features_are_made_for_tiles_without_data(tmp_path, monkeypatch):
    rgb = np.zeros((3, 384, 1536), np.uint8)
    rgb[..., :384] = np.maximum(PLOT.rgb, 1)
    scenes, channels = [], live.LiveLearner._channels
    monkeypatch.setattr(
        live.LiveLearner, "_channels", lambda self, scene: scenes.append(scene) or channels(self, scene)
    )
    with served(Project(write_image(tmp_path / "strip.tif", rgb, transform=place(), nodata=0))) as client:
        client.act("brush", kind="target", points=places(1, 1), radius=4)
        client.act("brush", kind="background", points=[*places(2, 1), [1400, 200]], radius=4)
        found = client.ask("overlay", corners=[[0, 0], [1536, 384]])
    alpha = cv2.imdecode(np.frombuffer(base64.b64decode(found["png"]), np.uint8), cv2.IMREAD_UNCHANGED)[..., 3]
    assert (alpha.any(), alpha[:, alpha.shape[1] // 4 + 2 :].any()) == (True, False)
    assert [scene.valid.any() for scene in scenes] == [True] * len(scenes) != []


def test_classes_in_the_page(browser, photo):
    with opened(browser, "open", photo) as app:
        app.press("2")
        expect(app.page.locator("#class-list")).to_be_hidden()
        app.press("z")
        for name in NAMES:
            app.page.keyboard.type(name)
            app.press("Enter")
        app.page.get_by_label("Name of class 2").fill("grass")
        app.page.get_by_label("Colour of pond").fill("#0000ff")
        app.page.click("#classes-done")
        app.settle()
        expect(app.page.locator("#class-list span")).to_have_text(["tree", "grass", NAMES[2], "pond"])
        for key, number in zip("4567", (1, 2, 3, 4), strict=True):
            app.press(key)
            app.click(places(number)[0])
        state = app.state()
        assert ([label["class_value"] for label in state["labels"]], state["classes"][3]["colour"]) == (
            [1, 2, 3, 4],
            "#0000ff",
        )
        expect(app.page.locator("#overlay")).to_contain_text("quick guess")

        with app.page.expect_request("**/api/overlay") as asked:
            app.page.get_by_title("Show grass").uncheck()
        assert asked.value.post_data_json["hidden"] == [2]
        app.press("5")
        expect(app.page.get_by_title("Show grass")).to_be_checked()

        app.press("z")
        app.page.get_by_label("Remove pond").click()
        app.press("Escape")
        expect(app.page.locator("#class-list li")).to_have_count(3)
        app.press("x")
        expect(app.page.locator("#class-list span")).to_have_text([*LANDCOVER.names, "grass", NAMES[2]])
        expect(app.page.locator("[data-tool=background]")).to_be_hidden()
