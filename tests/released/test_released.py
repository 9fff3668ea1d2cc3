"""Files that released versions saved, with what those versions made of them. Never make any of them again.

Commit 45c8c9f saved project 1. Commit 2c0cc54 saved project 2, model 1 and online save 1.
"""

import shutil
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
import shapely
from orchards import orchard, park, place, read_band, read_objects
from scenery import write_image
from serving import served

import orthoscribe
from orthoscribe import online
from orthoscribe.project.project import Pointer, Project

HERE = Path(__file__).parent


def test_the_files_are_still_the_released_ones():
    files = sorted(path for path in HERE.rglob("*") if path.suffix in (".npz", ".model", ".sqlite"))
    assert sha256(b"".join(path.read_bytes() for path in files)).hexdigest().startswith("e972b827729970dd")


def test_model_1_gives_what_it_gave():
    model, then = orthoscribe.load_model(HERE / "model-1.model"), np.load(HERE / "model-1.npz")
    assert np.mean(model.predict(then["rgb"]) != then["mask"]) < 0.001  # the last bits depend on the processor
    np.testing.assert_allclose(model.predict(then["rgb"], probability=True), then["probability"], atol=0.02)


@pytest.mark.parametrize("kind", ["classifier", "nearest", "ranker", "regressor"])
def test_a_learner_of_online_save_1_goes_on_as_it_did(kind):
    then, learner = np.load(HERE / "online-1/expected.npz"), online.load(HERE / f"online-1/{kind}.npz")
    np.testing.assert_allclose(learner.learn_many(then[f"{kind}-xs"], then[f"{kind}-ys"]), then[f"{kind}-next"])


def test_a_session_of_online_save_1_goes_on_as_it_did():
    then, session = np.load(HERE / "online-1/expected.npz"), online.load(HERE / "online-1/session.npz")
    np.testing.assert_array_equal(session.run(then["classifier-xs"], then["classifier-ys"]), then["session-next"])


def test_project_2_opens_whole(tmp_path):
    photo = write_image(tmp_path / "photo.tif", orchard(11).rgb, transform=place())
    write_image(tmp_path / "chm.tif", park(7)[1][None], transform=place())
    shutil.copy(HERE / "project-2.sqlite", tmp_path / "photo.orthoscribe")
    with served(Project(photo)) as client:
        state = client.state()
        assert [line["bridges"] for line in state["lines"]] == [[], [[120, 104.76]], [[120, 104.76]], []]
        assert (len(state["labels"]), state["heights"], state["model"]["name"]) == (22, "chm.tif", "Taught here")
        assert client.ask("overlay", corners=[[0, 0], [256, 256]])["status"] == "model"
        assert len(client.get("api/download/report").content) == 250_416
        assert np.count_nonzero(read_band(client.save("download/mask", tmp_path / "mask.tif")) == 1) == 20_036

        lines, fields = read_objects(client.save("export/gpkg", tmp_path / "lines.gpkg"))
        assert shapely.length(lines).sum() == pytest.approx(175.68, abs=0.01)
        assert fields["name"].tolist() == ["Hauptstraße", "Mill Lane", "Улица", None]
        assert fields["change"].tolist() == ["kept", "kept", "new", "new"]
        np.testing.assert_array_equal(fields["lanes"], [2, 1, np.nan, np.nan])
        crowns, _ = read_objects(client.save("export-crowns/gpkg", tmp_path / "crowns.gpkg"))
        assert (len(crowns), shapely.area(crowns).sum()) == (37, pytest.approx(1201.76, abs=0.01))

        client.act("redo")
        _, fields = read_objects(client.save("export-points/gpkg", tmp_path / "points.gpkg"))
        np.testing.assert_array_equal(fields["reference"][:5], [1, 0, -1, 1, np.nan])
        while (state := client.act("undo"))["can_undo"]:
            pass
        assert (client.state()["lines"], client.state()["labels"], state["crowns"]) == ([], [], 0)


def test_tracing_goes_on_in_project_2_though_its_learner_had_other_features(tmp_path):
    photo = write_image(tmp_path / "photo.tif", orchard(11).rgb, transform=place())
    write_image(tmp_path / "chm.tif", park(7)[1][None], transform=place())
    shutil.copy(HERE / "project-2.sqlite", tmp_path / "photo.orthoscribe")
    with Project(photo) as project:
        saved = project.sketch.sessions[-1]
        learner = project.editor.follower.belief(project.sketch).learner
        assert (saved.support_vectors.shape[1], learner.support_vectors.shape[1]) == (16, 48)
        for point in ([20.0, 20.0], [90.0, 30.0]):
            project.click(Pointer(np.array(point), 0))
        assert project.sketch.sessions[-1].support_vectors.shape[1] == 48
        assert saved in project.sketch.sessions
