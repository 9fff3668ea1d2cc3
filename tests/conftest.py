import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from browsing import launched
from hypothesis import settings
from orchards import write_plots
from scenery import write_image
from serving import served
from tracks import track_scene

import orthoscribe
from orthoscribe.cli.main import main
from orthoscribe.project.project import Project
from orthoscribe.scenes import countryside, countryside_roads

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_preferences(tmp_path_factory):
    """So that the tests' projects are not listed among the developer's recent ones."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "APPDATA"):
            patch.setenv(name, str(tmp_path_factory.mktemp("preferences")))
        patch.setenv("ORTHOSCRIBE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def require(found, reason):
    """Skip for want of something that CI always has."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    require(folder.is_dir(), "the real imagery is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return require(next(filter(None, map(shutil.which, names)), None), "no Chromium on PATH or in $CHROMIUM")


@pytest.fixture(scope="session")
def mapserv():
    return require(shutil.which("mapserv"), "no mapserv on PATH; Debian has it in cgi-mapserver")


@pytest.fixture
def tile_cache(tmp_path, monkeypatch):
    """An empty cache, no proxy for the loopback, and no waiting before a new try."""
    monkeypatch.setenv("ORTHOSCRIBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("orthoscribe.geo.raster.services.requests._PAUSES", (0, 0, 0, 0))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as browser:
        yield browser


@pytest.fixture(scope="session")
def scene():
    roads = [replace(road, resurfaced_from=None) for road in countryside_roads(640, seed=2)]
    return countryside(640, seed=2, roads=roads)


@pytest.fixture
def photo(scene, tmp_path):
    return write_image(tmp_path / "photo.tif", scene.rgb)


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["orthoscribe", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture(scope="session")
def plots(tmp_path_factory):
    """The folders of some images of trees, and of their labels."""
    return write_plots(tmp_path_factory.mktemp("plots"), range(5))


@pytest.fixture(scope="session")
def model(plots):
    return orthoscribe.teach(*plots, effort="low")


@pytest.fixture
def client(photo):
    with served(Project(photo)) as client:
        yield client


@pytest.fixture
def server(client):
    return client.server


@pytest.fixture(scope="session")
def road_model(tmp_path_factory):
    """The file of a road model that knows the tracks of `track_scene`."""
    folder = tmp_path_factory.mktemp("tracks")
    image, layer, _ = track_scene(folder, seed=1)
    orthoscribe.teach(image, layer, effort="low").save(folder / "tracks.model")
    return folder / "tracks.model"
