"""Jobs that are limited to an area: on files, on folders and on web services."""

import json
from functools import cache, partial

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine
from orchards import orchard, place, write_polygons
from scenery import TRANSFORM, UTM, in_pixels, read_lines, write_image
from web_services import FIRST_TILE, MERCATOR, ON_TILES, ZOOM, Tiles, bbox, hosted, leaks, map_server, write_area

import orthoscribe
from orthoscribe.errors import DamagedImageError
from orthoscribe.geo.area import Area
from orthoscribe.geo.locations import Url
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.jobs.run import workers
from orthoscribe.jobs.segment.inference import Segmenter
from orthoscribe.jobs.segment.options import SegmentOptions
from orthoscribe.windows import Box

pytestmark = pytest.mark.usefixtures("tile_cache")
TOWN = shapely.Polygon([(10.2, 20.2), (240.2, 8.2), (120.2, 130.2), (230.2, 250.2), (20.2, 230.2)]) - shapely.box(
    50, 90, 80, 130
)
XYZ = "{z}/{x}/{y}.png"


def band(path):
    with rasterio.open(path) as image:
        return image.read(1)


def covered(shape, side):
    return rasterize(np.array([shape]), [1], 0, 0, side, side) > 0


def shapes_in(path, transform):
    shapes = shapely.from_wkb(pyogrio.raw.read(path, layer=0)[2])
    return np.array([shapely.affinity.affine_transform(each, (~transform).to_shapely()) for each in shapes])


@pytest.mark.parametrize("shape", ["smooth", "square"])
def test_ground_outside_the_area_is_nodata_and_has_no_objects(model, tmp_path, shape):
    plot = orchard(9)
    photo = write_image(tmp_path / "photo.tif", plot.rgb, transform=place(1))
    area = write_area(tmp_path / "town.gpkg", TOWN, place(1), UTM, saved_in="EPSG:4326")
    result = model.segment(photo, tmp_path / "mask.tif", area=area, shape=shape, probability=True)
    mask, inside = band(tmp_path / "mask.tif"), covered(TOWN, 256)
    assert np.count_nonzero((mask != 255) != inside) < 5
    assert np.mean(mask[inside] == plot.mask[inside]) > 0.93
    np.testing.assert_array_equal(np.isnan(band(tmp_path / "mask-probability.tif")), mask == 255)
    assert result.imaged_area == pytest.approx(TOWN.area * place(1).a ** 2, rel=0.01)
    assert not any("no imagery" in note for note in result.notes)
    objects = shapes_in(tmp_path / "mask.gpkg", place(1))
    assert len(objects) > 3
    assert TOWN.buffer(0.01).covers(objects).all()


def test_a_folder_leaves_out_the_tiles_outside_and_says_what_it_lacks(model, tmp_path):
    plot = orchard(9)
    (tmp_path / "tiles").mkdir()
    for left in (0, 96, 192):
        write_image(tmp_path / f"tiles/{left}.tif", plot.rgb[..., left : left + 96], transform=place(1, left))
    area = write_area(tmp_path / "town.gpkg", shapely.box(-50, 40, 150, 200), place(1), UTM)
    result = model.segment(tmp_path / "tiles", tmp_path / "out", area=area)
    assert sorted(path.name for path in result.files) == ["0.tif", "96.tif"]
    masks = np.hstack([band(tmp_path / f"out/{left}.tif") for left in (0, 96)])
    np.testing.assert_array_equal(masks != 255, covered(shapely.box(0, 40, 150, 200), 256)[:, :192])
    assert "outside the area have no result: 1 of them" in " ".join(result.notes)
    assert "25.0% of the area has no imagery" in " ".join(result.notes)


def test_ground_far_from_the_area_is_neither_read_nor_segmented(model, tmp_path):
    """The blocks there are damaged, so reading them would fail."""
    photo = tmp_path / "wide.tif"
    write_image(photo, np.tile(orchard(9).rgb, (1, 1, 24)), transform=place(1), tiled=True, compress="deflate")
    with rasterio.open(photo) as image:
        offsets = [int(image.get_tag_item(f"BLOCK_OFFSET_{col}_0", "TIFF", 1)) for col in range(1, 24)]
    with photo.open("r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(b"\xff" * 100)
    with pytest.raises(DamagedImageError):
        Raster(photo)
    model.segment(photo, tmp_path / "mask.tif", area=write_area(tmp_path / "town.gpkg", TOWN, place(1), UTM))
    assert np.count_nonzero(band(tmp_path / "mask.tif") != 255) == pytest.approx(TOWN.area, rel=0.01)


def test_a_collar_within_a_small_area_is_still_nodata(scene, tmp_path):
    rgb = np.tile(scene.rgb, (1, 1, 8))
    rgb[:, :, :60] = 0
    box = shapely.affinity.affine_transform(shapely.box(20, 100, 400, 400), TRANSFORM.to_shapely())
    with Raster(write_image(tmp_path / "wide.tif", rgb), area=Area(box, UTM)) as image:
        np.testing.assert_array_equal(image.read(0, 0, 640, 640).valid, covered(shapely.box(60, 100, 400, 400), 640))


def test_a_thin_area_on_a_large_image_is_sampled_and_read_at_any_step(scene, tmp_path):
    rgb = np.tile(scene.rgb, (1, 7, 7))
    corridor = shapely.LineString([(10, 30), (4400, 4450)]).buffer(20)
    area = Area(shapely.affinity.affine_transform(corridor, TRANSFORM.to_shapely()), UTM)
    photo = write_image(tmp_path / "large.tif", rgb, tiled=True)
    with Raster(photo, area=area) as image, Raster(photo) as whole:
        assert image.tones == pytest.approx(whole.tones, abs=25)
        for step in (1, 8):
            ours, theirs = (each.read(0, 0, 300, 300, step=step) for each in (image, whole))
            within = covered(shapely.transform(corridor.buffer(-2 * step), lambda xy, step=step: xy / step), 300)
            np.testing.assert_array_equal(ours.rgba[within], theirs.rgba[within])
            assert not ours.valid[200:, :100].any()


def test_roads_end_at_the_border(scene, photo, tmp_path):
    town = shapely.Point(320, 320).buffer(250) - shapely.box(300, 0, 320, 640).intersection(shapely.box(0, 0, 640, 400))
    orthoscribe.roads(photo, tmp_path / "roads.gpkg", area=write_area(tmp_path / "town.gpkg", town, TRANSFORM, UTM))
    found = shapely.MultiLineString([in_pixels(line) for line in read_lines(tmp_path / "roads.gpkg")[0]])
    truth = shapely.MultiLineString([road.axis for road in scene.roads]) & town
    assert town.buffer(0.01).covers(found)
    assert (truth & found.buffer(4)).length > 0.8 * truth.length


def test_an_area_that_misses_or_is_an_output_is_refused(cli, photo, tmp_path):
    write_area(tmp_path / "far.gpkg", shapely.box(900, 0, 999, 99), TRANSFORM, UTM)
    write_area(tmp_path / "town.gpkg", TOWN, TRANSFORM, UTM)
    assert "misses the image" in cli("roads", photo, "-o", "roads.gpkg", "--area", "far.gpkg")[2]
    assert "is an input" in cli("roads", photo, "-o", "town.gpkg", "--area", "town.gpkg", "--overwrite")[2]


def test_the_mask_from_mapserver_is_the_mask_from_its_file(mapserv, cli, tmp_path):
    transform = Affine(0.2, 0, 500_000, 0, -0.2, 6_650_000)
    photo = write_image(tmp_path / "photo.tif", orchard(9).rgb, transform=transform)
    write_area(tmp_path / "town.gpkg", shapely.Point(128, 128).buffer(128), transform, UTM)
    run = partial(cli, "segment", "trees", "--area", "town.gpkg", "--workers", 1, "--objects", "--zones", "town.gpkg")
    assert run(photo, "-o", "file.tif")[0] == 0
    with hosted(map_server(mapserv, photo)) as host:
        status, *said = run(host.address("cgi", "SERVICE=WMS&LAYERS=ortho"), "-o", "service.tif", "--json")
        report = cli("cover", "service.tif", "--image", host.address("wms", "LAYERS=ortho"), "-o", "report")
    assert report[0] == 0, report
    assert status == 0, said
    with rasterio.open("file.tif") as file, rasterio.open("service.tif") as service:
        assert service.transform.almost_equals(file.transform, 1e-6)
        assert service.crs == file.crs
        np.testing.assert_array_equal(service.read(), file.read())
        assert set(np.unique(file.read())) == {0, 1, 255}
    assert "was read at 0.2 m a pixel" in " ".join(json.loads(said[0])["notes"])
    assert not leaks(*said, *report[1:], tmp_path)


def test_roads_from_tiles_are_those_from_the_file_and_only_the_area_is_fetched(scene, tmp_path):
    photo = write_image(tmp_path / "photo.tif", scene.rgb, transform=ON_TILES, crs=MERCATOR)
    area = write_area(tmp_path / "town.gpkg", shapely.box(0, 0, 640, 640) - shapely.box(400, 400, 640, 640))
    orthoscribe.roads(photo, tmp_path / "file.gpkg", area=area)
    with hosted(Tiles(scene.rgb)) as host:
        result = orthoscribe.roads(host.address(XYZ), tmp_path / "service.gpkg", area=area)
    ours, theirs = (np.vstack(read_lines(tmp_path / f"{name}.gpkg")[0]) for name in ("service", "file"))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert not any(f"/{FIRST_TILE[0] + 2}/{FIRST_TILE[1] + 2}" in request for request in host.requests)
    assert not leaks(repr(result), tmp_path)
    assert "no imagery" not in " ".join(result.notes)


def test_roads_tell_of_a_missing_tile(scene, tmp_path):
    with hosted(Tiles(scene.rgb)) as host:
        host.answer.fault = lambda *tile: tile[:3] == (ZOOM, *FIRST_TILE) and (404, b"")
        result = orthoscribe.roads(host.address(XYZ, "", bbox(0, 0, 512, 256)), tmp_path / "roads.gpkg")
    assert "50.0% of the area has no imagery" in " ".join(result.notes)


@pytest.mark.parametrize("command", [("segment", "trees"), ("roads",)])
def test_a_service_without_an_area_is_refused(cli, scene, command):
    with hosted(Tiles(scene.rgb)) as host:
        status, _, said = cli(*command, host.address(XYZ), "-o", "out.tif" if len(command) > 1 else "out.gpkg")
    assert (status, host.requests) == (2, [])
    assert "has no edge" in said and "--area" in said


def test_a_misplaced_address_is_not_printed(cli, photo):
    address = "http://someone:loginsecret@127.0.0.1:1/pathsecret/a.tif?key=querysecret"
    for arguments in (("roads", photo, address), ("segment", address, photo), ("sample", address)):
        status, *said = cli(*arguments, "-o", "out.gpkg")
        assert status == 2
        assert not leaks(*(text.replace("\n", "").replace("│", "").replace(" ", "") for text in said))


def test_workers_share_the_few_requests_and_a_failed_job_resumes(scene, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0)
    rgb = np.tile(scene.rgb[:, :256], (1, 1, 11))
    write_area(tmp_path / "town.gpkg", shapely.box(0, 0, 7000, 256))
    with hosted(Tiles(rgb)) as host:
        host.delay = 0.05
        run = partial(cli, "roads", host.address(XYZ), "-o", "roads.gpkg", "--area", "town.gpkg", "--workers", 2)
        host.answer.fault = lambda z, x, *_: (z, x) == (ZOOM, FIRST_TILE[0] + 26) and (403, b"")
        status, *said = run()
        assert status == 2 and "HTTP status 403" in said[1]
        assert not (tmp_path / "roads.gpkg").exists()
        assert not leaks(*said, tmp_path)
        host.answer.fault = lambda *_: None
        assert run()[0] == 0
    assert 1 < host.most_busy <= 4


def test_a_tile_that_comes_late_is_not_taken_for_background(scene, tmp_path):
    model = orthoscribe.load_model("trees")
    segmenter = Segmenter.of(model.recipe, model.signature, SegmentOptions(effort="low"), None)
    with hosted(Tiles(scene.rgb)) as host:
        host.answer.fault = lambda z, x, *_: (z, x) == (ZOOM, FIRST_TILE[0] + 1) and (404, b"")
        url, box = Url(host.address(XYZ, "", bbox(100, 0, 400, 64))), Box(0, 0, 300, 64)
        early = Raster(url)
        image = segmenter.prepare(early, cache)
        assert (image.window(early.grid, box, early).mask[:, 156:] == 255).all()
        host.answer.fault = lambda *_: None
        mask = image.window(early.grid, box, Raster(early.path)).mask
    assert (mask[:, 164:] == 255).all()
    assert (mask[:, :156] != 255).all()


def test_teaching_takes_the_ground_of_the_labels(mapserv, tmp_path):
    plot = orchard(9)
    photo = write_image(tmp_path / "photo.tif", plot.rgb, transform=place(1))
    write_polygons(tmp_path / "crowns.gpkg", plot.outlines(place(1)))
    with hosted(map_server(mapserv, photo)) as host:
        model = orthoscribe.teach(host.address("wms", "LAYERS=ortho"), tmp_path / "crowns.gpkg", effort="low", depth=3)
    model.save(tmp_path / "taught.model")
    assert model.summary["iou"] > 0.7
    assert not leaks(model.report, repr(model.describe()), tmp_path)
