"""The start page's routes, the choice of bands, and the API's description."""

import json
from pathlib import Path

import cv2
import numpy as np
from scenery import write_image
from serving import served


def test_projects_opened_from_the_start_page_stay_apart_and_are_remembered(photo, scene, tmp_path):
    other, preferences = write_image(tmp_path / "other.tif", scene.rgb), tmp_path / ".own" / "preferences.json"
    with served(None, preferences=preferences) as client:
        assert "not open" in client.get("api/state").json()["message"]
        listing = client.get("api/files", params={"folder": str(tmp_path)}).json()
        assert [entry["name"] for entry in listing["entries"]] == ["other.tif", "photo.tif"]
        assert [client.ask("open", path=str(path))["project"] for path in (photo, other, photo)] == [1, 2, 1]
        client.draw((10, 10), (50, 10))
        assert client.get("api/state?project=2").json()["count"] == 0
        client.post("api/hint-seen", json={"tool": "trace"})
    moved = photo.rename(tmp_path / "moved.tif")
    with served(None, preferences=preferences) as client:
        home = client.get("api/home").json()
        assert ([each["name"] for each in home["recent"]], home["hints_seen"]) == (
            ["other.orthoscribe", "photo.orthoscribe"],
            ["trace"],
        )
        project = home["recent"][1]["path"]
        assert client.post("api/open", json={"path": project}).json()["kind"] == "MissingImageError"
        client.ask("open", path=project, image=str(moved))
        assert client.state()["count"] == 1


def test_chosen_bands_are_shown_stretched(client, scene):
    tile = cv2.imdecode(
        np.frombuffer(client.get("api/tiles/0/0/0?band=2&band=0&band=0").content, "u1"), cv2.IMREAD_COLOR
    )
    blue = scene.rgb[2, :256, :256]
    assert np.corrcoef(tile[..., 2].ravel(), blue.ravel())[0, 1] > 0.99
    assert tile[..., 2].std() > 1.5 * blue.std()
    assert client.get("api/tiles/0/0/0?band=3").status_code == 400


def test_the_description_from_which_the_pages_types_are_made_is_the_apis(client):
    """After a change: python -m orthoscribe.app.api > docs/openapi.json"""

    def outline(description):
        schemas = {
            name: sorted(each.get("properties", ())) for name, each in description["components"]["schemas"].items()
        }
        return schemas, {path: list(methods) for path, methods in description["paths"].items()}

    kept = json.loads((Path(__file__).parents[2] / "docs" / "openapi.json").read_text("utf-8"))
    assert outline(client.get("api/openapi.json").json()) == outline(kept)
    assert sorted(client.state()) == outline(kept)[0]["Update"]
