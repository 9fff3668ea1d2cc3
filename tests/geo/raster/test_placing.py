"""The same ground gives the same result, however its pixels are turned and placed."""

import base64
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rasterio
import shapely
from affine import Affine
from orchards import iou, orchard, place, read_band, read_objects
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer
from scenery import TRANSFORM, UTM, at, read_lines, write_image
from serving import served

import orthoscribe
from orthoscribe.errors import ImageError, ModelError, UsageError
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.mosaics.mosaic import adjoining_groups, open_image
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.project.project import Project

PLOT = orchard(9, 384)
RGB, MASK = PLOT.rgb[:, :301, :363], PLOT.mask[:301, :363]
# How the pixels are stored, and the way from those to the north-up ones.
TURNS = {
    "south-up": (lambda a: a[..., ::-1, :], Affine(1, 0, 0, 0, -1, 301)),
    "half": (lambda a: a[..., ::-1, ::-1], Affine(-1, 0, 363, 0, -1, 301)),
    "transposed": (lambda a: a.swapaxes(-1, -2), Affine.permutation()),
    "quarter": (lambda a: np.rot90(a, axes=(-2, -1)), Affine(0, -1, 363, 1, 0, 0)),
}


def segmented(model, path, **options):
    mask = path.with_name(f"{path.stem}-mask.tif")
    model.segment(path, mask, **options)
    return read_band(mask)


@pytest.mark.parametrize("pixel", [1, 0.5])
@pytest.mark.parametrize("turn", TURNS)
def test_a_turned_image_gives_the_same_mask_and_objects(model, tmp_path, turn, pixel):
    (stored, to_upright), grid = TURNS[turn], place() @ Affine.scale(pixel)
    plain = segmented(model, write_image(tmp_path / "a.tif", RGB, transform=grid), objects=True)
    turned = segmented(model, write_image(tmp_path / "b.tif", stored(RGB), transform=grid @ to_upright), objects=True)
    assert np.mean(turned != stored(plain)) < 1e-4
    ours, theirs = (read_objects(tmp_path / f"{name}-mask.gpkg")[0] for name in "ab")
    assert len(ours) > 10
    assert shapely.hausdorff_distance(ours, theirs).max() < 1e-3


@pytest.mark.parametrize("turn", TURNS)
def test_a_turned_image_gives_the_same_roads_and_traced_lines(scene, tmp_path, turn):
    (stored, to_upright), rgb, found = TURNS[turn], scene.rgb[:, :301, :363], []
    clicks = [at(scene.roads[0], distance) for distance in (20, 70)]
    for name, bands, way in (("a", rgb, Affine.identity()), ("b", stored(rgb), to_upright)):
        image = write_image(tmp_path / f"{name}.tif", bands, transform=TRANSFORM @ way)
        orthoscribe.roads(image, tmp_path / f"{name}.gpkg")
        with served(Project(image)) as client:
            for click in clicks:
                (line,) = client.act("click", point=~way @ tuple(click))["lines"]
        found.append([np.vstack(read_lines(tmp_path / f"{name}.gpkg")[0]), [way @ point for point in line["points"]]])
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.02)


def test_a_tilted_image_is_turned_back(model, tmp_path):
    to_upright = Affine.translation(192, 192) @ Affine.rotation(40) @ Affine.translation(-125, -125)
    warp = np.reshape((Affine.translation(-0.5, -0.5) @ to_upright @ Affine.translation(0.5, 0.5))[:6], (2, 3))

    def stored(band, blend):
        return cv2.warpAffine(band, warp, (250, 250), flags=blend | cv2.WARP_INVERSE_MAP)

    rgb = np.array([stored(band, cv2.INTER_CUBIC) for band in PLOT.rgb])
    mask = segmented(model, write_image(tmp_path / "a.tif", rgb, transform=place() @ to_upright), objects=True)
    assert iou(mask == 1, stored(model.predict(PLOT.rgb), cv2.INTER_NEAREST) == 1) > 0.93
    ground = shapely.Polygon([place() @ to_upright @ corner for corner in [(0, 0), (250, 0), (250, 250), (0, 250)]])
    assert ground.buffer(1e-4).covers(read_objects(tmp_path / "a-mask.gpkg")[0]).all()


def test_the_live_overlay_lies_on_a_turned_image(tmp_path):
    stored, to_upright = TURNS["quarter"]
    bare = np.argwhere(cv2.distanceTransform((~MASK).view(np.uint8), cv2.DIST_L2, 3) > 7)[:, ::-1]
    places = {"target": PLOT.crowns[PLOT.crowns[:, 1] < 290][::6, :2], "background": bare[:: len(bare) // 14]}
    with served(Project(write_image(tmp_path / "a.tif", stored(RGB), transform=place() @ to_upright))) as client:
        for kind, points in places.items():
            for point in points[points[:, 0] < 355].tolist():
                client.act("brush", kind=kind, points=[~to_upright @ point], radius=6)
        png = client.ask("overlay", corners=[[0, 0], [301, 363]])["png"]
    alpha = cv2.imdecode(np.frombuffer(base64.b64decode(png), "u1"), cv2.IMREAD_UNCHANGED)[..., 3]
    assert iou(cv2.resize(alpha, (301, 363), interpolation=cv2.INTER_NEAREST) > 0, stored(MASK)) > 0.7


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_read_as_viewers_show_it(tmp_path, orientation, suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(RGB.transpose(1, 2, 0)).save(path, exif=exif, subsampling=0)
    with open_image(path) as image, PIL.Image.open(path) as shown:
        assert (image.grid.georeferenced, image.format) == (False, {"jpg": "JPEG", "png": "PNG"}[suffix])
        expected = np.array(PIL.ImageOps.exif_transpose(shown))
        np.testing.assert_allclose(image.read(0, 0, *image.grid.size).rgb, expected, atol=4)
    path.with_suffix(".wld").write_text("1\n0\n0\n-1\n100\n100\n")  # which is of the pixels as they are stored
    with open_image(path) as image:
        assert image.grid.size == (363, 301)


def test_a_project_of_an_earlier_format_stays_on_a_photographs_stored_pixels(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    path = tmp_path / "a.png"
    PIL.Image.fromarray(RGB.transpose(1, 2, 0)).save(path, exif=exif)
    with Project(path) as project:
        assert project.image.grid.size == (301, 363)
    with closing(sqlite3.connect(project.path)) as database, database:
        earlier = "json_set(json_remove(image, '$.upright'), '$.grid.width', 363, '$.grid.height', 301)"
        columns = "ALTER TABLE areas DROP COLUMN class; ALTER TABLE areas DROP COLUMN name"
        database.executescript(f"UPDATE project SET image = {earlier}; {columns}; PRAGMA user_version = 2")
    for _ in range(2):
        with Project(path) as project:
            np.testing.assert_array_equal(project.image.read(0, 0, 363, 301).rgb, RGB.transpose(1, 2, 0))
            project.reject(np.array([[1.0, 1], [9, 9]]))


def test_a_world_file_is_used_where_its_unit_is_evident(model, tmp_path):
    def bare(name, rgb, transform):
        return write_image(tmp_path / f"{name}.tif", rgb, crs=None, transform=transform)

    plain = model.predict(RGB)
    np.testing.assert_array_equal(segmented(model, bare("metres", RGB, place())), plain)
    np.testing.assert_array_equal(segmented(model, bare("feet", RGB, place() @ Affine.scale(1 / 0.3048))), plain)
    fine, degrees = RGB.repeat(2, 1).repeat(2, 2), Affine(0.125 / 111_320, 0, 30, 0, -0.125 / 110_574, 0.1)
    assert iou(segmented(model, bare("degrees", fine, degrees))[::2, ::2] == 1, plain == 1) > 0.97
    unclear = bare("unclear", fine, place() @ Affine.scale(0.5))
    with pytest.raises(UsageError, match=r"--pixel-size 0\.125 for metres or 0\.0381 for feet"):
        segmented(model, unclear)
    assert iou(segmented(model, unclear, pixel_size=0.125)[::2, ::2] == 1, plain == 1) > 0.97


def test_a_model_taught_on_world_files_keeps_their_scale(tmp_path):
    image = write_image(tmp_path / "plot.tif", PLOT.rgb, crs=None, transform=place())
    orthoscribe.teach(image, PLOT.numbers, effort="low").save(tmp_path / "a.model")
    model, fine, grid = orthoscribe.load_model(tmp_path / "a.model"), RGB.repeat(2, 1).repeat(2, 2), Affine.scale(0.5)
    mask = segmented(model, write_image(tmp_path / "fine.tif", fine, crs=None, transform=place() @ grid))
    assert iou(mask[::2, ::2] == 1, model.predict(RGB) == 1) > 0.97
    with pytest.raises(ModelError, match="metres or feet"):
        segmented(model, write_image(tmp_path / "named.tif", fine, transform=place() @ grid))


@pytest.mark.parametrize("jitter", [0, 1])
def test_control_points_in_two_rows_give_an_affine_grid(tmp_path, jitter):
    random, pixels = np.random.default_rng(0), [(col, row) for row in (0, 300) for col in (0, 180, 360)]
    points = [GroundControlPoint(*(random.normal(0, jitter, 2) + pixel[::-1]), *(place() @ pixel)) for pixel in pixels]
    with open_image(write_image(tmp_path / "a.tif", RGB, transform=None, gcps=points)) as image:
        np.testing.assert_allclose(image.grid.to_map([100, 150]), place() @ (100, 150), rtol=0, atol=1e-6 + jitter / 4)


def test_control_points_that_fix_a_curve_give_gdals(tmp_path):
    places = [(x, y, 10 + 2 * x + 1e-3 * y * y, 60 - 2 * y + 1e-4 * x * y) for x in (0, 40, 99) for y in (0, 60, 99)]
    with GCPTransformer([GroundControlPoint(row, col, x, y) for col, row, x, y in places]) as gdal:
        expected = gdal.xy(70, 20, offset="ul")
    np.testing.assert_allclose(Grid(99, 99, control_points=tuple(places)).to_map([20, 70]), expected)
    points = [GroundControlPoint(row, col, 5, 5) for col, row, _, _ in places]
    with pytest.raises(ImageError, match="one line"):
        open_image(write_image(tmp_path / "a.tif", RGB, transform=None, gcps=points))


def test_tiles_that_differ_only_in_their_vertical_datum_are_one_image(tmp_path):
    write_image(tmp_path / "a.tif", RGB[..., :200], transform=place(), crs=f"{UTM}+7837")
    write_image(tmp_path / "b.tif", RGB[..., 200:], transform=place(0, 200))
    with open_image(tmp_path) as image:
        np.testing.assert_array_equal(image.read(0, 0, 363, 301).rgb, RGB.transpose(1, 2, 0))


@pytest.mark.parametrize("variable", ["PROJ_LIB", "PROJ_DATA"])
def test_another_programs_proj_database_changes_nothing(tmp_path, variable):
    if not (own := Path(rasterio.__file__).parent / "proj_data" / "proj.db").exists():
        pytest.skip("this build of rasterio has no PROJ database of its own")
    with closing(sqlite3.connect(shutil.copy(own, tmp_path))) as database, database:
        database.execute("UPDATE metadata SET value = '2' WHERE key = 'DATABASE.LAYOUT.VERSION.MINOR'")
    command = [sys.executable, "-m", "orthoscribe", "info", write_image(tmp_path / "a.tif", RGB)]
    said = subprocess.run(command, env=os.environ | {variable: str(tmp_path)}, capture_output=True, text=True)
    assert (f"({UTM})" in said.stdout, said.stderr) == (True, "")


def test_a_window_of_an_image_with_control_points_is_written_in_its_place(tmp_path):
    corners = [(0, 0), (363, 0), (0, 301), (363, 301)]
    grid = Grid(363, 301, crs=UTM, control_points=tuple((*corner, *(place() @ corner)) for corner in corners))
    write_geotiff(tmp_path / "a.tif", RGB[:, 40:, 100:], grid.window(100, 40, 263, 261))
    with open_image(tmp_path / "a.tif") as image:
        np.testing.assert_allclose(image.grid.to_map([0, 0]), place() @ (100, 40), rtol=0, atol=1e-6)


def test_tiles_that_meet_only_at_a_corner_form_no_mosaic():
    grids = [Grid(200, 200, tuple(place(0, *corner))[:6], UTM) for corner in [(0, 0), (200, 200), (400, 350)]]
    assert adjoining_groups(grids) == [[0], [1, 2]]
