"""Servers of imagery on the loopback: MapServer behind a CGI host, and a stand-in whose tiles can be made to fail."""

import base64
import functools
import http.server
import math
import os
import re
import subprocess
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl

import cv2
import numpy as np
import rasterio
import shapely
from affine import Affine

from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.vector.writing import write_shapes

KEYS = ("querysecret", "pathsecret", "loginsecret")
MERCATOR, HALF_WORLD, ZOOM, FIRST_TILE = "EPSG:3857", math.pi * 6378137, 17, (68_812, 38_116)  # near 60 degrees north
_PIXEL = 2 * HALF_WORLD / 256 / 2**ZOOM
ON_TILES = Affine(_PIXEL, 0, -HALF_WORLD, 0, -_PIXEL, HALF_WORLD) @ Affine.translation(*np.multiply(FIRST_TILE, 256))


class Host(http.server.ThreadingHTTPServer):
    """It wants all three `KEYS`. `answer(path, query)` gives a status, a body, and perhaps a length to claim."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.delay = answer, [], 0
        self.busy = self.most_busy = 0
        self.lock = threading.Lock()

    def handle_error(self, *_):
        pass

    def address(self, end, query="", settings=""):
        root = f"http://someone:loginsecret@127.0.0.1:{self.server_port}/pathsecret/"
        return f"{root}{end}?key=querysecret{query and '&'}{query}{settings and '#'}{settings}"


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        host = self.server
        path, _, query = self.path.partition("?")
        with host.lock:
            host.requests.append(self.path)
            host.busy += 1
            host.most_busy = max(host.most_busy, host.busy)
        time.sleep(host.delay)
        login = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
        if all(key in self.path + login for key in KEYS):
            status, body, *length = host.answer(path.removeprefix("/pathsecret/"), query)
        else:
            status, body, length = 403, f"Wrong: {self.path} {login}".encode(), ()
        with host.lock:
            host.busy -= 1
        self.send_response(status)
        self.send_header("Content-Length", str(length[0] if length else len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def hosted(answer):
    with Host(answer) as host:
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()


def map_server(program, photo):
    """An `answer` that has MapServer draw the photo as the layer `ortho`, beside an empty one."""
    with rasterio.open(photo) as image:
        system, extent = f"epsg:{image.crs.to_epsg()}", " ".join(map(repr, image.bounds))
    projection = f'PROJECTION "init={system}" END'
    photo.with_suffix(".conf").write_text('CONFIG ENV MS_MAP_PATTERN "." END END')
    photo.with_suffix(".map").write_text(f"""
        MAP NAME "all" EXTENT {extent} {projection}
          WEB METADATA "wms_enable_request" "*" "wms_srs" "EPSG:4326 EPSG:3857 EPSG:3035 {system.upper()}"
            "wms_onlineresource" "http://127.0.0.1:1/behind-a-proxy?" END END
          LAYER NAME "ortho" TYPE RASTER STATUS ON DATA "{photo.as_posix()}" {projection} END
          LAYER NAME "empty" TYPE POINT STATUS ON {projection} FEATURE POINTS 0 0 END END END
        END""")

    @functools.cache
    def answer(_, query):
        cgi = {
            "REQUEST_METHOD": "GET",
            "QUERY_STRING": query,
            "MS_MAPFILE": str(photo.with_suffix(".map")),
            "MAPSERVER_CONFIG_FILE": str(photo.with_suffix(".conf")),
        }
        reply = subprocess.run([program], env={"PATH": os.environ["PATH"], **cgi}, capture_output=True).stdout
        return 200, reply.partition(b"\r\n\r\n")[2]

    return answer


class Tiles:
    """An `answer` with a picture that lies `ON_TILES`, as XYZ and as WMTS. `fault(z, x, y, body)` may give a reply."""

    def __init__(self, rgb, side=256):
        self.side, self.fault = side, lambda *_: None
        self.bgra = cv2.cvtColor(np.ascontiguousarray(rgb.transpose(1, 2, 0)), cv2.COLOR_RGB2BGRA)
        self.deepest = ZOOM - side // 512

    def __call__(self, path, query):
        asked = {name.lower(): value for name, value in parse_qsl(query)}
        if path.endswith(".xml") or asked.get("request") == "GetCapabilities":
            return 200, self.capabilities(restful=path.endswith(".xml")).encode()
        if asked.get("request") == "GetTile":
            path = "{tilematrix}/{tilecol}/{tilerow}.png".format_map(asked)
        z, x, y = map(int, re.findall(r"\d+", path)[-3:])
        y = 2**z - 1 - y if path.startswith("south") else y
        body = self.tile(z, x, y, path[-4:])
        return self.fault(z, x, y, body) or ((200, body) if body else (404, b""))

    def tile(self, z, x, y, suffix):
        if z > self.deepest:
            return b""
        step = 2 ** (self.deepest - z)
        left, top = np.multiply((x, y), self.side * step) - np.multiply(FIRST_TILE, 256)
        to_picture = np.array([[step, 0, left + step // 2], [0, step, top + step // 2]], float)
        tile = cv2.warpAffine(self.bgra, to_picture, (self.side,) * 2, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        return cv2.imencode(suffix, tile)[1].tobytes() if tile.any() else b""

    def capabilities(self, *, restful):
        matrices = "".join(
            f"""<TileMatrix><ows:Identifier>level:{z:02}</ows:Identifier>
            <ScaleDenominator>{_PIXEL * 2 ** (ZOOM - z) / 0.00028}</ScaleDenominator>
            <TopLeftCorner>{-HALF_WORLD} {HALF_WORLD}</TopLeftCorner><TileWidth>256</TileWidth>
            <TileHeight>256</TileHeight><MatrixWidth>{2**z}</MatrixWidth><MatrixHeight>{2**z}</MatrixHeight>
            </TileMatrix>"""
            for z in range(21)
        )
        resource = """<ResourceURL format="image/png" resourceType="tile"
            template="/pathsecret/{Style}/{TileMatrixSet}/{TileMatrix}/{TileCol}/{TileRow}.png"/>"""
        return f"""<Capabilities xmlns="http://www.opengis.net/wmts/1.0" xmlns:ows="http://www.opengis.net/ows/1.1">
            <Contents><Layer><ows:Identifier>ortho</ows:Identifier><Format>image/png</Format>
            <Style isDefault="true"><ows:Identifier>plain</ows:Identifier></Style>{resource * restful}
            <TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink></Layer>
            <TileMatrixSet><ows:Identifier>web</ows:Identifier>
            <ows:SupportedCRS>urn:ogc:def:crs:EPSG:6.18:3:3857</ows:SupportedCRS>{matrices}</TileMatrixSet>
            </Contents></Capabilities>"""


def write_area(path, pixels, transform=ON_TILES, crs=MERCATOR, *, saved_in=None):
    """Write a polygon that is given in an image's pixels."""
    shape = shapely.affinity.affine_transform(pixels, transform.to_shapely())
    shape = shapely.transform(shape, reprojection(crs, saved_in))
    write_shapes(path, np.array([shape]), "Polygon", {}, saved_in or crs)
    return path


def bbox(left, top, right, bottom):
    """The setting for a box in the pixels of a picture that lies `ON_TILES`."""
    corners = np.array([ON_TILES @ (left, bottom), ON_TILES @ (right, top)])
    return "bbox=" + ",".join(map(repr, reprojection(MERCATOR, "EPSG:4326")(corners).ravel().tolist()))


def leaks(*things):
    """The keys that are in any of these texts, or in the names or contents of the files in these folders."""
    texts = [each.encode() for each in things if isinstance(each, str)]
    for path in (path for each in things if not isinstance(each, str) for path in each.rglob("*")):
        texts += [path.name.encode(), path.read_bytes() if path.is_file() else b""]
    return [key for key in KEYS if any(key.encode() in text for text in texts)]
