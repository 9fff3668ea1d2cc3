import io
import socket
import threading
import zipfile
from urllib.parse import urlsplit

import cv2
import httpx
import numpy as np
import pytest
from scenery import at, on_map, read_lines
from serving import Client, running

from orthoscribe.app.server import Server
from orthoscribe.errors import UsageError
from orthoscribe.project.project import Project


def test_it_listens_on_loopback_alone(server):
    assert server._socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("path", ["", "api/state", "api/tiles/0/0/0", "api/export/gpkg"])
def test_nothing_is_served_without_the_token_or_to_another_site(server, client, path):
    root = f"http://{urlsplit(server.url).netloc}"
    assert client.get(path).status_code == 200
    assert client.get(path, headers={"Origin": root}).status_code == 200
    refused = [
        client.get(f"{root}/{path}"),
        client.get(f"{root}/wröng/{path}"),
        client.get(path, headers={"Host": "other.example"}),
        client.get(path, headers={"Origin": "http://other.example"}),
        client.get(path, headers={"Origin": "null"}),
    ]
    assert [response.status_code for response in refused] == [403] * 5


def test_the_address_given_to_the_browser_works_once(server, client):
    assert client.get(server.launch_url).headers["location"] == server.url
    assert client.get(server.launch_url).status_code == 403


def test_a_tile_holds_the_images_own_pixels(client, scene):
    tile = cv2.imdecode(np.frombuffer(client.get("api/tiles/0/2/1").content, "u1"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(tile[:, :128, 2::-1], scene.rgb[:, 256:512, 512:].transpose(1, 2, 0))
    assert not tile[:, 128:, 3].any()


def test_an_action_from_a_stale_tab_or_with_bad_numbers_changes_nothing(client):
    client.act("click", point=[10, 10], straight=True)
    before = client.state()
    assert client.post("api/undo", json={"revision": 0}).status_code == 409
    body = '{"revision": 1, "point": [NaN, 1]}'
    assert client.post("api/click", content=body, headers={"Content-Type": "application/json"}).status_code == 422
    assert "tolerance" in client.get("api/export/gpkg?tolerance=-1").json()["message"]
    assert client.state() == before


def test_a_shapefile_comes_zipped_with_the_unfinished_line(client, tmp_path):
    for point in [(10, 10), (110, 10)]:
        client.act("click", point=point, straight=True)
    zipfile.ZipFile(io.BytesIO(client.get("api/export/shp").content)).extractall(tmp_path / "out")
    (line,), fields, _ = read_lines(tmp_path / "out" / "roads.shp")
    np.testing.assert_allclose(line, on_map([(10, 10), (110, 10)]), rtol=1e-12)
    assert fields["length_m"] == pytest.approx(70, abs=0.1)


def test_a_port_in_use_is_explained(photo):
    with Project(photo) as project, socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UsageError, match="--port"):
            Server(project, port)


def test_a_server_killed_in_mid_line_has_every_acknowledged_action(photo, scene):
    acknowledged = []
    with running("open", photo) as (process, url), Client(url) as client:
        for distance in (20, 80):
            acknowledged.append(client.act("click", point=at(scene.roads[1], distance).tolist()))
        # The kill lands somewhere in a stream of further clicks.
        threading.Timer(0.4, process.kill).start()
        with pytest.raises(httpx.TransportError):
            for step in range(5000):
                acknowledged.append(client.act("click", point=[20 + step % 600, 20 + 40 * (step % 2)], straight=True))

    with running("open", photo) as (_, url), Client(url) as client:
        if client.state()["clicks"] == len(acknowledged) + 1:  # committed, but killed before it could answer
            client.act("undo")
        for answer in reversed(acknowledged):
            state = client.state()
            assert (state["lines"], state["active"], state["clicks"]) == (answer["lines"], 1, answer["clicks"])
            client.act("undo")
        assert client.state()["lines"] == []
