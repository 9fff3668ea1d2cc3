import http.server
import multiprocessing

import numpy as np
import pytest
from scenery import write_image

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


@pytest.mark.parametrize("cut", [2, 3, 4])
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
