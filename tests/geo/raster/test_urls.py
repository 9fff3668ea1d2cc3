import http.server
import logging
import multiprocessing
import zlib

import numpy as np
import pytest
from scenery import write_image
from web_services import leaks

from orthoscribe.errors import UsageError
from orthoscribe.geo.locations import Url
from orthoscribe.geo.raster.mosaics.mosaic import open_image


def serve(content, cut, port):
    """It refuses HEAD, as a signed link does, and breaks off its reply to the request of that number."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_HEAD(self):
            self.send_error(403)

        def do_GET(self):
            start, end = map(int, self.headers.get("Range", f"bytes=0-{len(content)}")[6:].split("-"))
            body = content[start : end + 1]
            requests.append(start)
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("Content-Length", len(body))
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}")
            self.end_headers()
            self.wfile.write(body[:100] if len(requests) == cut else body)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    port.put(server.server_port)
    server.serve_forever()


@pytest.mark.parametrize("cut", [1, 3, 4, 5])
def test_a_link_for_get_alone_is_read_past_a_reply_that_breaks_off(scene, tmp_path, monkeypatch, cut):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    content = write_image(tmp_path / "a.tif", scene.rgb, driver="COG", blocksize=256).read_bytes()
    processes = multiprocessing.get_context("spawn")  # GDAL holds this one's lock while it waits
    port = processes.Queue()
    server = processes.Process(target=serve, args=(content, cut, port), daemon=True)
    server.start()
    try:
        with open_image(Url(f"http://127.0.0.1:{port.get(timeout=60)}/a.tif?token=ab")) as image:
            np.testing.assert_array_equal(image.read(0, 0, 640, 640).rgb, scene.rgb.transpose(1, 2, 0))
            assert image.grid.crs
    finally:
        server.kill()


def serve_file(path, log, port):
    """It gives the file's checksum as its ETag, and notes where each range begins."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            content = path.read_bytes()
            start, end = map(int, self.headers.get("Range", f"bytes=0-{len(content)}")[6:].split("-"))
            body = content[start : end + 1]
            with log.open("a") as file:
                print(start, file=file)
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("ETag", zlib.crc32(content))
            self.send_header("Content-Length", len(body))
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(content)}")
            self.end_headers()
            self.wfile.write(body)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    port.put(server.server_port)
    server.serve_forever()


def test_a_file_is_kept_until_it_changes_and_its_keys_are_not(scene, tmp_path, tile_cache, caplog):
    caplog.set_level(logging.DEBUG)
    path, log = tmp_path / "a.tif", tmp_path / "log"
    processes = multiprocessing.get_context("spawn")
    port = processes.Queue()
    server = processes.Process(target=serve_file, args=(path, log, port), daemon=True)
    server.start()
    try:
        url = Url(f"http://me:loginsecret@127.0.0.1:{port.get(timeout=60)}/pathsecret/a.tif?key=querysecret")
        for rgb, is_new in ((scene.rgb, True), (scene.rgb, False), (scene.rgb[::-1], True)):
            write_image(path, rgb, driver="COG", blocksize=256)
            log.write_text("")
            with open_image(url) as image:
                np.testing.assert_array_equal(image.read(0, 0, 640, 640).rgb, rgb.transpose(1, 2, 0))
            assert (set(log.read_text().split()) != {"0"}) == is_new
        with pytest.raises(UsageError, match=r"a\.tif has 3 bands") as refusal:
            open_image(url, ["red"])
    finally:
        server.kill()
    assert not leaks(str(refusal.value), caplog.text, tile_cache)
