"""Projects on imagery from the web, whose addresses they do not keep."""

import pytest
import shapely
from area_helpers import finished
from playwright.sync_api import expect
from serving import Client, running, served
from web_services import Tiles, bbox, hosted, leaks, write_area

from orthoscribe.errors import ProjectError
from orthoscribe.geo.locations import Url
from orthoscribe.project import linked_rasters
from orthoscribe.project.project import Project

pytestmark = pytest.mark.usefixtures("tile_cache")
XYZ = "{z}/{x}/{y}.png"


@pytest.fixture
def tiles(scene):
    with hosted(Tiles(scene.rgb)) as host:
        yield host


@pytest.fixture
def town(tmp_path):
    return write_area(tmp_path / "town.gpkg", shapely.Point(300, 200).buffer(150))


def test_a_project_reopens_once_its_address_is_given_again(tiles, town, tmp_path, cli):
    address = tiles.address(XYZ)
    with served(None) as client:
        assert client.post("api/open", json={"path": address}).json()["kind"] == "MissingAreaError"
        assert client.ask("open", path=address, area=str(town)) == client.ask("open", path=address, area=str(town))
        facts = client.get("api/image").json()
        assert (facts["width"], facts["height"]) == pytest.approx((300, 300), abs=2)
        assert client.get("api/tiles/1/0/0").status_code == 200
        client.draw((10, 10), (200, 100))
        drawn = client.lines()
    (project,) = tmp_path.glob("*.orthoscribe")
    with served(None) as client:
        refusal = client.post("api/open", json={"path": str(project)}).json()
        assert refusal["kind"] == "MissingAddressError"
        client.ask("open", path=str(project), image=address)
        assert client.get("api/image").json() == facts
        assert client.lines() == drawn
    runs = [cli("info", project), cli("export", project, "-o", "roads.gpkg"), cli("open", project)]
    assert [status for status, *_ in runs] == [0, 0, 2]
    assert "open ADDRESS --project" in runs[2][2]
    assert not leaks(repr((facts, refusal, runs)), tmp_path)


def test_a_ready_made_model_runs_on_the_projects_ground(tiles, tmp_path):
    project = Project(Url(tiles.address(XYZ, "", bbox(0, 0, 80, 60))), tmp_path / "a.orthoscribe")
    with served(project) as client:
        client.act("ready-made", name="trees")
        job = finished(client, "run")
        assert job["status"] == "done", job
        client.act("take-job")
    assert not leaks(repr(job), tmp_path)


def test_a_later_image_from_a_service_needs_no_area_and_is_not_kept(tiles, tmp_path):
    first, later = Url(tiles.address(XYZ, "", bbox(0, 0, 200, 200))), Url(tiles.address(XYZ, "time=2024"))
    with served(project := Project(first, tmp_path / "a.orthoscribe")) as client:
        client.act("load-later", path=later.address)
        assert len(client.get("api/later-tiles/0/0/0").raise_for_status().content) > 1000
    project.close()
    with Project(first, project.path) as project, pytest.raises(ProjectError, match="Load the later image again"):
        linked_rasters.path_of(project.journal, project.journal.state, "later image")
    assert not leaks(tmp_path)


def test_the_command_opens_an_area_of_a_service(tiles, town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with running("open", tiles.address(XYZ), "--area", town) as (_, url), Client(url) as client:
        assert client.get("api/image").json()["project"].endswith("-59.926N-9.001E.orthoscribe")


def test_the_start_page_takes_an_address_and_asks_for_an_area(browser, tiles, town):
    page = browser.new_page()
    for known in (False, True):
        with served(None, preferences=town.with_name("preferences.json")) as client:
            page.goto(client.server.url)
            if known:
                page.locator("#recent button").click()
                expect(page.locator("#address-label")).to_contain_text("does not keep that address")
            page.fill("#address", tiles.address(XYZ))
            page.press("#address", "Enter")
            if not known:
                expect(page.locator("#files-title")).to_contain_text("A service has no edge")
                page.fill("#path", str(town))
                page.press("#path", "Enter")
            expect(page.locator("#name")).to_contain_text("127.0.0.1", timeout=60_000)
    assert not leaks(page.content(), page.url, town.parent)
