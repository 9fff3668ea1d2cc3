"""The server under generated requests, oversized ones, kills, and a second server."""

import os
import random
import threading
from contextlib import suppress

import cv2
import httpx
import numpy as np
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis.errors import Unsatisfiable
from scenery import write_image
from serving import Client, running, served

import orthoscribe
from orthoscribe.app.display import overviews
from orthoscribe.errors import ImageError, UsageError
from orthoscribe.project.project import Project

ROUNDS = int(os.environ.get("ROUNDS", 1))  # for a longer search than CI has time for


def test_no_generated_request_fails_inside_the_server(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # relative paths in requests lead here
    schema = schemathesis.openapi.from_dict(client.get("api/openapi.json").json())
    client.draw((20, 20), (300, 40), (320, 300))
    client.act("brush", kind="target", points=[[50, 50], [90, 90]], radius=6)
    client.act("brush", kind="background", points=[[200, 50], [290, 90]], radius=6)
    statuses = set()

    def try_out(operation, mode):
        @settings(max_examples=12 * ROUNDS, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def attempt(case):
            # Aimed at the open project as it is, so that they get past the door; and at no file but this test's.
            if isinstance(case.query, dict):
                case.query.pop("project", None)
            for values in (case.body, case.query):
                if isinstance(values, dict):
                    if "revision" in values:
                        values["revision"] = client.state()["revision"]
                    for name in {"path", "image", "folder", "area"} & values.keys():
                        values[name] = f"./{values[name]}".replace("..", "") if isinstance(values[name], str) else 0
            response = case.call(base_url=client.server.url)
            statuses.add(response.status_code)
            assert response.status_code < 500, case.as_curl_command()

        with suppress(Unsatisfiable):  # a route without parameters has no invalid request
            attempt()

    for operation in schema.get_all_operations():
        for mode in schemathesis.GenerationMode:
            try_out(operation.ok(), mode)
    assert {200, 400, 422} <= statuses


def test_an_oversized_request_is_refused_and_changes_nothing(client):
    before, json = client.state(), {"Content-Type": "application/json"}
    assert "64 MB" in client.post("api/brush", content=b" " * 68_000_000, headers=json).json()["message"]
    assert client.post("api/undo", content=iter([b'{"revision": 0}']), headers=json).status_code == 413
    endless = {"revision": 0, "kind": "target", "radius": 1, "points": [[1, 1]] * 100_001}
    assert "100000" in client.post("api/brush", json=endless).json()["message"]
    assert client.state() == before


def test_too_many_bands_are_refused(tmp_path):
    with pytest.raises(ImageError, match="limit is 512"):
        Project(write_image(tmp_path / "cube.tif", np.zeros((513, 8, 8), np.uint8)))
    with pytest.raises(UsageError, match="can take 64"):
        orthoscribe.teach(write_image(tmp_path / "cube.tif", np.zeros((65, 8, 8), np.uint8)), np.eye(8))


def edit(client, chance, revision):
    point = [chance.uniform(0, 640), chance.uniform(0, 640)]
    action, details = chance.choice(
        [
            *[("click", {"point": point, "straight": True})] * 4,
            ("finish", {}),
            ("undo", {}),
            ("redo", {}),
            ("delete", {"line": chance.randint(1, 9)}),
            ("brush", {"kind": "target", "points": [point, point[::-1]], "radius": 4}),
        ]
    )
    return client.post(f"api/{action}", json={"revision": revision, **details})


def whole(client):
    """Without the labels' numbers: one that was undone is free again only after a restart."""
    state = client.state()
    labels = [
        (label["kind"], label["polygons"]) for label in sorted(state["labels"], key=lambda label: label["number"])
    ]
    return {"revision": state["revision"], "lines": client.lines(), "labels": labels}


def test_kills_at_random_moments_lose_no_acknowledged_action(photo, tmp_path):
    """A twin that is never killed does the same. An action that got no answer may have been done, or not."""
    twin_photo = tmp_path / "twin.tif"
    twin_photo.write_bytes(photo.read_bytes())
    seeds, unanswered = iter(range(10**9)), None
    with served(Project(twin_photo)) as twin:
        for kill in range(4 * ROUNDS + 1):
            with running("open", photo) as (process, url), Client(url) as client:
                if whole(client)["revision"] > whole(twin)["revision"]:
                    edit(twin, random.Random(unanswered), whole(twin)["revision"])
                assert whole(client) == whole(twin)
                done = [next(seeds) for _ in range(5)]  # so that some are done, however slow the machine
                for seed in done:
                    edit(client, random.Random(seed), client.state()["revision"])
                revision = client.state()["revision"]
                threading.Timer(random.Random(kill).uniform(0, 0.3), process.kill).start()
                with suppress(httpx.TransportError):
                    for unanswered in seeds:
                        revision = edit(client, random.Random(unanswered), revision).json().get("revision", revision)
                        done.append(unanswered)
            for seed in done:
                edit(twin, random.Random(seed), twin.state()["revision"])
        assert whole(twin)["revision"] > 10


def test_two_servers_on_one_project_keep_every_acknowledged_action(photo):
    acknowledged = []

    def paint(url, row):
        with Client(url) as client:
            for col in range(40):
                stroke = {"kind": "target", "points": [[10 + 15 * col, row]], "radius": 3}
                answer = client.post("api/brush", json={"revision": client.state()["revision"], **stroke})
                assert answer.status_code in (200, 409)
                acknowledged.extend(answer.json().get("labels", []))

    with running("open", photo) as (_, first), running("open", photo) as (_, second):
        painters = [threading.Thread(target=paint, args=each) for each in ((first, 100), (second, 200))]
        [painter.start() for painter in painters]
        [painter.join() for painter in painters]
        assert Client(first).state()["labels"] == sorted(acknowledged, key=lambda label: label["number"])
    assert len(acknowledged) >= 40


def test_a_wide_view_of_an_image_without_overviews_comes_at_once_and_fills_in(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(overviews, "_QUICK_SIDE", 256)
    rgb = np.tile(scene.rgb, (1, 2, 3))[:, :1100, :1900]
    with served(Project(write_image(tmp_path / "wide.tif", rgb))) as client:
        assert "Unfinished" in (tile := client.get("api/tiles/3/0/0")).headers
        for _ in range(10_000):
            if "Unfinished" not in (tile := client.get("api/tiles/3/0/0")).headers:
                break
        assert "Unfinished" not in client.get("api/tiles/2/1/1").headers
    shown = cv2.imdecode(np.frombuffer(tile.content, "u1"), cv2.IMREAD_UNCHANGED)
    expected = rgb[:, :1096, :1896].reshape(3, 137, 8, 237, 8).mean(axis=(2, 4)).transpose(1, 2, 0)
    np.testing.assert_allclose(shown[:137, :237, 2::-1], expected, atol=2)
    assert not shown[138:, :, 3].any()
