"""Reading web services: from MapServer, and from a stand-in that fails."""

import dataclasses
import logging
import pickle
import traceback
from collections import Counter

import numpy as np
import pytest
import shapely
from affine import Affine
from scenery import UTM, write_image
from web_services import FIRST_TILE, MERCATOR, ON_TILES, ZOOM, Tiles, bbox, hosted, leaks, map_server

from orthoscribe.errors import DamagedImageError, ImageError, MissingAreaError, OrthoscribeError, UsageError
from orthoscribe.geo.area import Area
from orthoscribe.geo.grid import same_crs
from orthoscribe.geo.locations import Url, without_addresses
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.services.service import bounded

pytestmark = pytest.mark.usefixtures("tile_cache")
WHOLE = bbox(0, 0, 640, 640)
XYZ = "{z}/{x}/{y}.png"
IN_UTM = Affine(0.5, 0, 500_000, 0, -0.5, 6_650_000)
BAD_TILE = (ZOOM, FIRST_TILE[0] + 2, FIRST_TILE[1])  # which no probe asks for


@pytest.fixture
def tiles(scene):
    with hosted(Tiles(scene.rgb)) as host:
        yield host


@pytest.fixture(scope="module")
def wms(mapserv, scene, tmp_path_factory):
    photo = write_image(tmp_path_factory.mktemp("wms") / "photo.tif", scene.rgb, transform=IN_UTM)
    with hosted(map_server(mapserv, photo)) as host:
        yield host


def pixels(address, area=None):
    with Raster(bounded(Url(address), area, overviews=False)) as image:
        return image.read(0, 0, *image.grid.size)


def utm_area(left=0, top=0, right=640, bottom=640):
    return Area(shapely.box(*(IN_UTM @ (left, bottom)), *(IN_UTM @ (right, top))), UTM)


@pytest.mark.parametrize(
    "query",
    [
        "SERVICE=WMS&REQUEST=GetCapabilities&LAYERS=ortho",
        "service=wms&version=1.1.1&request=GetMap&layers=ortho&srs=EPSG:32632&bbox=1,2,3,4&width=9&height=9&styles=",
    ],
)
def test_mapserver_gives_the_pixels_of_its_file(wms, scene, query):
    patch = pixels(wms.address("cgi", query, "resolution=0.5"), utm_area())
    assert same_crs(patch.grid.crs, UTM)
    assert patch.grid.transform == IN_UTM[:6]
    np.testing.assert_array_equal(patch.rgb, scene.rgb.transpose(1, 2, 0))


@pytest.mark.parametrize("system", ["EPSG:4326", "EPSG:3035", "EPSG:3857"])
def test_any_system_and_order_of_axes_shows_the_right_ground_in_square_metres(wms, scene, system):
    patch = pixels(wms.address("wms", f"LAYERS=ortho&CRS={system}", "resolution=1"), utm_area(200, 200, 400, 400))
    assert patch.grid.pixel_size() == pytest.approx((1, 1), rel=0.02)
    rows, cols = np.nonzero(patch.valid)
    to_file = patch.grid.affine_to(dataclasses.replace(patch.grid, transform=IN_UTM[:6], crs=UTM), 0, 0, 100, 100)
    x, y = (to_file @ [cols + 0.5, rows + 0.5, np.ones(len(rows))]).astype(int)
    assert np.corrcoef(patch.rgb[rows, cols, 1], scene.rgb[1, y, x])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("", "needs LAYERS=NAME.*ortho, empty"),
        ("LAYERS=orto", "has no LAYERS=orto.*ortho"),
        ("LAYERS=orto&CRS=EPSG:32632", "Invalid layer"),
        ("LAYERS=empty&CRS=EPSG:32632", "no imagery of that area"),
    ],
)
def test_a_wrong_layer_is_explained(wms, query, said):
    with pytest.raises(OrthoscribeError, match=said) as refusal:
        pixels(wms.address("wms", query), utm_area(0, 0, 50, 50))
    assert not leaks(str(refusal.value))


def test_mapserver_gives_xyz_tiles(mapserv, scene, tmp_path):
    photo = write_image(tmp_path / "photo.tif", scene.rgb, transform=ON_TILES, crs=MERCATOR)
    with hosted(map_server(mapserv, photo)) as host:
        query = "mode=tile&tilemode=gmap&layers=ortho&tile={x}+{y}+{z}"
        patch = pixels(host.address("cgi", query, f"{bbox(0, 0, 500, 250)}&max_zoom={ZOOM}"))
    np.testing.assert_array_equal(patch.rgb, scene.rgb[:, :250, :500].transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("end", "query", "side"),
    [
        (XYZ, "", 256),
        (XYZ, "", 512),
        ("south/%7Bz%7D/%7Bx%7D/%7B-y%7D.png", "", 256),
        ("1.0.0/WMTSCapabilities.xml", "", 256),
        ("tiles", "SERVICE=WMTS&REQUEST=GetTile&LAYER=ortho&TILEMATRIXSET=web&TILEMATRIX=3&TILEROW=1&TILECOL=1", 256),
    ],
)
def test_tiles_come_from_the_last_level_that_has_any(scene, end, query, side):
    with hosted(Tiles(scene.rgb, side)) as host:
        patch = pixels(host.address(end, query, WHOLE))
    assert patch.grid.transform == pytest.approx(ON_TILES[:6], rel=1e-9)
    np.testing.assert_array_equal(patch.rgb, scene.rgb.transpose(1, 2, 0))


def test_a_notice_beyond_the_last_level_is_no_imagery(tiles):
    notice = tiles.answer.tile(ZOOM, *FIRST_TILE, ".png")
    tiles.answer.fault = lambda z, *_: z > ZOOM and (200, notice)
    assert bounded(Url(tiles.address(XYZ, "", WHOLE))).grid.size == (640, 640)


@pytest.mark.parametrize("setting", ["resolution=1.3", f"max_zoom={ZOOM - 1}"])
def test_the_user_chooses_the_level(tiles, setting):
    assert bounded(Url(tiles.address(XYZ, "", f"{WHOLE}&{setting}"))).grid.size == (320, 320)


def test_a_wide_view_comes_from_a_coarse_level(tiles, scene):
    with Raster(Url(tiles.address(XYZ, "", WHOLE))) as image:
        wide = image.read(0, 0, 160, 160, step=4).rgb.astype(float)
    assert image.overview_factor > 1
    assert np.abs(wide - scene.rgb.reshape(3, 160, 4, 160, 4).mean(axis=(2, 4)).transpose(1, 2, 0)).mean() < 4


EXCEPTION = (
    b'<?xml version="1.0"?><ServiceExceptionReport><ServiceException>%s</ServiceException></ServiceExceptionReport>'
)
FAULTS = {
    "busy": lambda body: (503, b"Later"),
    "too many": lambda body: (429, body),
    "refused": lambda body: (403, b""),
    "exception": lambda body: (200, EXCEPTION % b"querysecret, pathsecret and loginsecret are used up"),
    "page": lambda body: (200, b"<html>Log in to the hotel's network</html>"),
    "empty": lambda body: (200, b""),
    "broken off": lambda body: (200, body[: len(body) // 2], len(body)),
    "cut": lambda body: (200, body[: len(body) // 2]),
}


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_tile_that_fails_is_an_error_without_keys_and_is_not_kept(tiles, tile_cache, caplog, capfd, fault, suffix):
    caplog.set_level(logging.DEBUG)
    address = tiles.address(XYZ.replace(".png", suffix), "", f"{WHOLE}&max_zoom={ZOOM}")
    tiles.answer.fault = lambda *tile: tile[:3] == BAD_TILE and FAULTS[fault](tile[3])
    with pytest.raises(DamagedImageError, match="did not deliver a tile") as failure:
        pixels(address)
    assert not leaks("".join(traceback.format_exception(failure.value)), caplog.text, *capfd.readouterr(), tile_cache)
    assert {"busy": "503", "refused": "403. Check the key", "exception": "used up"}.get(fault, "") in str(failure.value)
    tiles.answer.fault = lambda *_: None
    tiles.requests.clear()
    assert pixels(address).valid.all()
    assert any("{}/{}/{}".format(*BAD_TILE) in request for request in tiles.requests)


def test_every_tile_is_tried_again(tiles, scene):
    tries = Counter()
    tiles.answer.fault = lambda *tile: tries.update([tile]) or (tries[tile] <= 3 and (503, b""))
    np.testing.assert_array_equal(pixels(tiles.address(XYZ, "", WHOLE)).rgb, scene.rgb.transpose(1, 2, 0))


def test_a_missing_tile_is_nodata_until_it_comes(tiles):
    tiles.answer.fault = lambda *tile: tile[:3] == BAD_TILE and (404, b"")
    valid = pixels(tiles.address(XYZ, "", WHOLE)).valid
    assert not valid[:256, 512:].any()
    assert np.count_nonzero(~valid) == 256 * 128
    tiles.answer.fault = lambda *_: None
    assert pixels(tiles.address(XYZ, "", WHOLE)).valid.all()


def test_tiles_are_fetched_once_and_the_cache_keeps_to_its_size(tiles, tile_cache, monkeypatch):
    service = bounded(Url(tiles.address(XYZ, "", WHOLE)))
    first = Raster(service).read(0, 0, 640, 640).rgba
    tiles.requests.clear()
    np.testing.assert_array_equal(Raster(pickle.loads(pickle.dumps(service))).read(0, 0, 640, 640).rgba, first)
    assert not tiles.requests

    monkeypatch.setenv("ORTHOSCRIBE_CACHE_MB", "1")
    for number in range(3):
        pixels(tiles.address(XYZ, f"time={number}", WHOLE))
    assert 0.5e6 < sum(path.stat().st_size for path in tile_cache.rglob("*") if path.is_file()) <= 1e6


def test_a_torn_file_in_the_cache_is_fetched_anew(tiles, tile_cache):
    address = tiles.address("{z}/{x}/{y}.jpg", "", WHOLE)
    whole = pixels(address).rgba
    for path in filter(lambda path: path.is_file(), (tile_cache / "tiles").rglob("*")):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    np.testing.assert_array_equal(pixels(address).rgba, whole)


@pytest.mark.parametrize(
    ("change", "error", "said"),
    [
        (lambda address: address.partition("#")[0], MissingAreaError, "has no edge.*--area"),
        (lambda address: address + "&resolution=fine", UsageError, "resolution=METRES"),
        (lambda address: address + "&loginsecret", UsageError, "can be followed only by"),
        (lambda address: address + "&bbox=9,60,8,61", UsageError, "WEST,SOUTH"),
        (lambda address: address + "&bbox=1,1,1.001,1.001", ImageError, "no imagery of that area"),
        (lambda address: address.replace("{x}", "{TileCol}"), UsageError, "nothing else in braces"),
        (lambda address: address.replace("{x}", "{x}}"), UsageError, "nothing else in braces"),
        (lambda address: address.replace("key=query", "key=old"), ImageError, "403. Check the key"),
        (lambda address: address.replace("loginsecret", "loginsecret/é"), ImageError, "no valid address"),
    ],
)
def test_a_wrong_address_is_explained(tiles, change, error, said):
    with pytest.raises(error, match=said) as refusal:
        pixels(change(tiles.address(XYZ, "", WHOLE)))
    assert not leaks("".join(traceback.format_exception(refusal.value, limit=0)))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:KEY@data.example/KEY/a b.tif?token=KEY", "https://data.example/.../a%20b.tif"),
        ("https://data.example:8080/a.tif?KEY", "https://data.example:8080/a.tif"),
        ("https://data.example/download/KEY", "https://data.example/..."),
        ("https://{s}.tiles.example/KEY/{z}/{x}/{y}.png", "https://{s}.tiles.example/..."),
        ("https://maps.example/KEY?service=wms&layers=ortho&KEY", "ortho at https://maps.example"),
        ("https://me:KEY/x@maps.example/a.tif", "https://.../.../a.tif"),
    ],
)
def test_an_address_is_shown_without_its_keys(address, shown):
    url = Url(address)
    assert str(url) == shown
    assert "KEY" not in repr(url) + url.name + without_addresses(f"'{address.replace('//', '/')}' does not exist.")
    assert without_addresses(f"{url} failed.") == f"{url} failed."
