"""Opening images and projects, and what the page remembers and says."""

import ast
import re
import shutil
import socket
import sqlite3
import zipfile
from pathlib import Path

import cv2
import numpy as np
from affine import Affine
from browsing import App, opened
from scenery import TRANSFORM, at, write_image
from serving import running, served

import orthoscribe
from orthoscribe.app.messages.wording import without_options
from orthoscribe.scenes import Road, countryside


def count_in(client, path, **options):
    return client.get(f"api/state?project={client.ask('open', path=str(path), **options)['project']}").json()["count"]


def test_a_renamed_folder_keeps_its_project(photo, tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    photo.rename(tiles / "a.tif")
    with served(None) as client:
        client.ask("open", path=str(tiles))
        client.draw((10, 10), (50, 10))
    with served(None) as client:
        assert count_in(client, renamed := tiles.rename(tmp_path / "survey.2024")) == 1
    assert [path.name for path in renamed.glob("*.orthoscribe")] == ["tiles.orthoscribe"]


def test_images_of_one_stem_have_their_own_projects_unless_they_are_the_same_ground(scene, tmp_path):
    plain = {"crs": None, "transform": None}
    with served(None) as client:
        client.ask("open", path=str(write_image(tmp_path / "a.tif", scene.rgb)))
        client.draw((10, 10), (50, 10))
        assert count_in(client, write_image(tmp_path / "a.png", scene.rgb, driver="PNG", **plain)) == 0
        elsewhere = TRANSFORM @ Affine.translation(5000, 0)
        assert count_in(client, write_image(tmp_path / "a.tiff", scene.rgb, transform=elsewhere)) == 0
        assert count_in(client, write_image(tmp_path / "a.img", scene.rgb, driver="HFA")) == 1
    assert sorted(path.stem for path in tmp_path.glob("*.orthoscribe")) == ["a", "a.png", "a.tiff"]


def test_an_image_in_a_read_only_folder_keeps_its_project_elsewhere(photo, tmp_path, monkeypatch):
    def connect(path, connect=sqlite3.connect, **options):  # permissions do not bind the superuser
        if Path(path).parent == tmp_path:
            raise sqlite3.OperationalError("unable to open database file")
        return connect(path, **options)

    monkeypatch.setattr(sqlite3, "connect", connect)
    (own := tmp_path / "own").mkdir()
    with served(None, preferences=own / "preferences.json") as client:
        refusal = client.post("api/open", json={"path": str(photo)}).json()
        assert (refusal["kind"], refusal["message"][-21:]) == ("ProjectPlaceError", "Choose another place.")
        client.ask("open", path=str(photo), folder=str(own))
        client.draw((10, 10), (50, 10))
    with served(None, preferences=own / "preferences.json") as client:
        assert count_in(client, photo) == 1


def test_opening_again_shows_what_is_on_the_disk(photo, scene, tmp_path):
    project = photo.with_suffix(".orthoscribe")
    with served(None) as client:
        client.ask("open", path=str(photo))
        client.draw((10, 10), (50, 10))
        shutil.copy(project, tmp_path / "copy")
        project.unlink()
        assert (count_in(client, photo), project.exists()) == (0, True)
        (tmp_path / "copy").replace(project)
        assert count_in(client, project) == 1
        write_image(photo, scene.rgb[:, :500])
        assert client.get(f"api/image?project={client.ask('open', path=str(photo))['project']}").json()["height"] == 500


def test_no_message_of_the_app_names_an_option_or_a_field(client):
    refusal = client.post("api/start-job", json={"kind": "run", "min_height": 500}).json()
    assert refusal["message"] == "The least height should be less than or equal to 100."
    package, texts = Path(orthoscribe.__file__).parent, []
    shared = [
        "jobs/segment/inference.py",
        "jobs/teach/teaching_set.py",
        "jobs/teach/teaching.py",
        "jobs/run/workers.py",
    ]
    for path in [
        path for part in ("geo/**/*.py", "project/**/*.py", "segment/**/*.py", *shared) for path in package.glob(part)
    ]:
        tree = ast.parse(path.read_text("utf-8"))
        parts = {id(part) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in node.values}
        parts |= {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # docstrings
        for node in ast.walk(tree):
            if isinstance(node, ast.JoinedStr):
                texts.append("".join(each.value if isinstance(each, ast.Constant) else "X" for each in node.values))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in parts:
                texts.append(node.value)
    naming = [text for text in texts if re.search(r".--[a-z]", text)]
    assert len(naming) > 5
    assert [text for text in map(without_options, naming) if "--" in text or "If not" in text] == []


def test_the_dialog_of_files_opens_what_was_meant(browser, photo, tmp_path):
    (tiles := tmp_path / "survey.2024" / "tiles").mkdir(parents=True)
    for path in (tiles / "a.tif", tiles / "b.tif", tiles.parent / "z.tif"):
        shutil.copy(photo, path)
    with opened(browser) as app:
        app.page.click("#browse")
        app.choose(tiles.parent)
        app.page.dblclick("#entries button.folder:has-text('tiles')", delay=150)
        app.settle()
        assert app.page.locator("#entries span").all_inner_texts() == ["..", "a.tif", "b.tif"]
        app.choose(tmp_path)
        app.page.fill("#path", f'"{tiles}"')
        app.page.click("#choose-folder")
        app.page.wait_for_selector("#map[aria-busy]", timeout=90_000)
        assert app.page.inner_text("#name") == "tiles"
    assert [path.name for path in tmp_path.rglob("*.orthoscribe")] == ["tiles.orthoscribe"]


def test_tools_keys_and_bands_cost_no_work(browser, photo, scene, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with opened(browser, "open", photo, "--port", port) as app:
        for distance in (150, 230):
            app.click(at(scene.roads[0], distance))
        app.press("Enter", "Control+z", "Control+z")
        before = app.state()
        app.press("e", "2", "3", "1")
        assert (app.state(), before["can_redo"]) == (before, True)
        app.page.focus("#undo")
        app.press("ArrowLeft", " ")
        assert app.state()["clicks"] == before["clicks"] + 1
        app.click(at(scene.roads[0], 300))
        assert "photo-roads.shp" in zipfile.ZipFile(app.export(tmp_path, "lines", "shp")).namelist()
        app.press("v")
        app.page.select_option("#display-mode", "1")
        app.page.select_option("#bands select >> nth=0", "2")
        app.settle()
        app.page.goto("about:blank")  # or tiles that are still on their way would fail
        app.process.kill()
        app.process.wait()
        with running("open", write_image(tmp_path / "grey.tif", scene.rgb[:1]), "--port", port) as (_, url):
            other = App(app.page, url)
            assert (other.page.input_value("#display-mode"), other.faults) == ("0", [])
        app.strays.clear()


def test_a_stop_label_stays_within_the_window(browser, tmp_path):
    scene = countryside(640, 1, roads=[Road(Road.through([(20, 0), (20, 320), (20, 640)]))])
    with opened(browser, "open", write_image(tmp_path / "a.tif", scene.rgb)) as app:
        app.click((20, 0))
        width = app.page.locator("#map").bounding_box()["width"]
        for across in (20, width - 20):
            app.look_at(np.add(app.tip(), [width / 2 - across, 0]), 1)
            picture = cv2.imdecode(np.frombuffer(app.page.locator("#map").screenshot(), "u1"), cv2.IMREAD_COLOR)
            columns = np.flatnonzero((np.abs(picture - np.array([255, 211, 143])).max(axis=2) < 12).any(axis=0))
            assert np.ptp(columns) > 100  # the ring and all of "Edge of the image"
