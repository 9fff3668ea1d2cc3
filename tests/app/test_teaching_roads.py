import time

import numpy as np
import pytest
from browsing import opened
from playwright.sync_api import expect
from serving import served
from tracks import SIZE, track_scene

import orthoscribe
from orthoscribe.project.any_model import load_any_model
from orthoscribe.project.project import Project
from orthoscribe.project.roads import models

WHOLE = [[0, 0], [SIZE, SIZE]]


@pytest.fixture
def tracks(tmp_path):
    return track_scene(tmp_path, seed=4)


def proposed_length(client):
    roads = client.ask("proposals", corners=WHOLE)["roads"]
    return sum(np.linalg.norm(np.diff(road["points"], axis=0), axis=1).sum() for road in roads)


def test_a_project_keeps_its_road_model_and_undo_takes_it_back(tracks, road_model, tmp_path):
    image, _, lines = tracks
    length = sum(line.length for line in lines)
    with served(Project(image)) as client:
        assert proposed_length(client) < 0.3 * length
        assert client.act("load-road-model", path=str(road_model))["road_model"] == "tracks.model"
    with served(Project(image)) as client:
        assert proposed_length(client) > 0.7 * length
        assert client.save("download/road-model", tmp_path / "saved.model").read_bytes() == road_model.read_bytes()
        assert client.act("drop-road-model")["road_model"] is None
        assert proposed_length(client) < 0.3 * length
        client.act("undo")
        assert proposed_length(client) > 0.7 * length


def test_each_mode_refuses_the_model_of_the_other(client, road_model, tmp_path):
    orthoscribe.load_model("trees").save(tmp_path / "trees.model")
    assert "is a model of areas" in client.refusal("load-road-model", path=str(tmp_path / "trees.model"))
    assert "is a road model" in client.refusal("load-model", path=str(road_model))
    assert "no lines to teach from" in client.post("api/start-job", json={"kind": "roads"}).json()["message"]


def test_opening_with_a_model_of_either_kind_loads_it_once(photo, road_model, tmp_path):
    orthoscribe.load_model("buildings").save(tmp_path / "roofs.model")
    with Project(photo) as project:
        for path in (road_model, tmp_path / "roofs.model") * 2:
            load_any_model(project, path)
        assert project.journal.state.position == 2
        assert {"roads.model", "current.model"} <= project.journal.state.files.keys()


def test_loading_a_layer_teaches_from_it_in_the_background(tracks, monkeypatch):
    image, layer, _ = tracks
    with served(Project(image)) as client:
        client.act("load-layer", path=str(layer))
        assert client.get("api/job").json()["status"] == "idle"  # it is too short to be worth it
        client.act("undo")
        monkeypatch.setattr(models, "_WORTH_TEACHING", 500)
        client.act("load-layer", path=str(layer))
        assert client.ask("review", among="differences")["finding"]["kind"] == "not seen"
        while (job := client.get("api/job").json())["status"] == "working":
            time.sleep(0.2)
        assert (job["kind"], job["status"]) == ("roads", "done")
        client.act("undo")
        assert "no longer loaded" in client.refusal("take-job")
        client.act("redo")
        assert client.act("take-job")["road_model"].startswith("Taught here")
        assert client.ask("review", among="differences")["finding"] is None


def test_the_command_saves_a_project_s_lines_as_a_model(tracks, cli, tmp_path):
    image, _, (track, *_) = tracks
    with served(Project(image)) as client:
        project = client.get("api/image").json()["project"]
        assert "no lines to teach from" in cli("export", project, "-o", "own.model")[2]
        client.draw(*track.simplify(0.5).coords)
    assert cli("export", project, "-o", "own.model")[0] == 0
    summary = orthoscribe.load_model(tmp_path / "own.model").summary
    assert summary["seen_after"] > 0.8 > 0.4 > summary["seen_before"]


def test_the_page_teaches_drops_and_exports_a_road_model(browser, tracks, road_model, tmp_path):
    image, layer, _ = tracks
    with opened(browser, "open", image, "--model", road_model) as app:
        expect(app.page.locator("#road-model")).to_have_text("tracks.model")
        expect(app.page.locator("#teach-roads")).to_be_disabled()
        app.press("k", "l")
        app.choose(layer)
        expect(app.page.locator("#road-model")).to_be_hidden()
        app.press("m")
        app.finish_job()
        expect(app.page.locator("#notices")).to_contain_text("The road model sees")
        expect(app.page.locator("#road-model")).to_contain_text("Taught here")
        assert orthoscribe.load_model(app.export(tmp_path, "road-model")).describe()["finds"] == "roads"
