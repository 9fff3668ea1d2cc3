import json

import cv2
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rasterio.vrt
import shapely
from affine import Affine
from class_maps import COVER, GRID, TRUTH, write_map
from orchards import METRES, orchard, place, read_band, read_objects, write_polygons
from scenery import UTM, write_image
from zone_files import PIXEL, boxes, page_of, rows_of

import orthoscribe
from orthoscribe.errors import LabelError, OutputError, UsageError
from orthoscribe.geo.grid import reprojection
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints

PLOT = orchard(9, 384)
_CENTRAL = np.argsort(np.hypot(*(PLOT.crowns[:, :2] - 192).T)) + 1
FELLED, MISSED = np.isin(PLOT.numbers, _CENTRAL[[0, 9, 18]]), np.isin(PLOT.numbers, _CENTRAL[[4, 14]])


def write_mask(path, values, transform=None, **options):
    path.parent.mkdir(exist_ok=True)
    write_image(path, values[None].astype("uint8"), transform=transform or place(), nodata=255, **options)
    return path


def moved(values, right, down):
    return np.roll(values, (down, right), axis=(-2, -1))


def squares(*corners, shape=(256, 256)):
    values = np.zeros(shape, np.uint8)
    for left, top, right, bottom in corners:
        values[top:bottom, left:right] = 1
    return values


def test_gain_and_loss_are_exact_in_every_output(tmp_path, cli):
    kept = (20, 20, 60, 60), (150, 30, 200, 90)
    write_mask(tmp_path / "2018.tif", squares(*kept, (108, 120, 148, 150)))
    later = squares(*kept, (30, 200, 50, 220), (60, 20, 62, 60), (100, 240, 104, 244))  # also a sliver and a speck
    later[:, 230:] = 255
    write_mask(tmp_path / "2024.tif", later)
    write_polygons(tmp_path / "wards.gpkg", boxes((0, 0, 128, 256), (128, 0, 256, 256)))
    status, printed, said = cli("change", "2018.tif", "2024.tif", "-o", "out", "--zones", "wards.gpkg", "--json")
    whole = json.loads(printed)["whole"]
    assert (status, "10% of the earlier map's ground" in said, "not checked against photos" in said) == (0, True, True)
    assert [whole["gain_area"], whole["loss_area"], whole["imaged_area"]] == pytest.approx(
        np.multiply([400, 1200, 230 * 256], PIXEL)
    )
    rows = rows_of(tmp_path / "out")
    assert [(row["gain_area_m2"], row["loss_area_m2"]) for row in rows] == [("25.0", "37.5"), ("0.0", "37.5")]
    assert [row["new_objects"] for row in rows] == ["1", "0"]
    values = read_band(tmp_path / "out" / "change.tif")
    assert np.bincount(values.ravel())[[1, 2, 3, 255]].tolist() == [1200, 400, 4600, 26 * 256]
    shapes, fields = read_objects(tmp_path / "out" / "change.gpkg")
    assert (list(fields["change"]), fields["zone"][1]) == (["loss", "gain"], "Zone 1")
    assert shapely.equals(shapes, boxes((108, 120, 148, 150), (30, 200, 50, 220))).all()
    page = page_of(tmp_path / "out")
    assert all(text in page for text in ("Change in cover, 2018 to 2024", "1. Loss of 75", "° N, 9.000"))


@pytest.mark.parametrize("shift", [(2, 1), (-11, 7)])
def test_a_shift_and_wider_borders_are_no_change(tmp_path, shift):
    later = cv2.dilate((PLOT.mask & ~FELLED).view(np.uint8), np.ones((3, 3), np.uint8))
    before, after = write_mask(tmp_path / "a.tif", PLOT.mask), write_mask(tmp_path / "b.tif", moved(later, *shift))
    done = orthoscribe.change(before, after, tmp_path / "out")
    assert done.shift == pytest.approx(np.hypot(*shift) * METRES, abs=0.01)
    assert (done.whole.gain_area, done.whole.classes["target"].lost_objects) == (0, 3)
    assert done.whole.loss_area == pytest.approx(FELLED.sum() * PIXEL, rel=0.06)


def test_the_photos_tell_a_felled_tree_from_a_missed_one(tmp_path):
    rgb = np.where(
        FELLED, np.reshape([104, 126, 72], (3, 1, 1)) + np.random.default_rng(0).normal(0, 3, FELLED.shape), PLOT.rgb
    )
    relit = 255 * (rgb / 255) ** 1.4 * np.reshape([1.1, 0.95, 1], (3, 1, 1))
    photos = tmp_path / "a-photo.tif", tmp_path / "b-photo.tif"
    for path, bands in zip(photos, (PLOT.rgb, moved(relit.astype("uint8"), 2, 1)), strict=True):
        write_image(path, bands, transform=place())
    before = write_mask(tmp_path / "a.tif", PLOT.mask)
    after = write_mask(tmp_path / "b.tif", moved(PLOT.mask & ~FELLED & ~MISSED, 2, 1))
    done = orthoscribe.change(before, after, tmp_path / "out", before_image=photos[0], after_image=photos[1])
    own = done.whole.classes["target"]
    assert [own.loss, own.unconfirmed_loss] == pytest.approx([FELLED.sum() * PIXEL, MISSED.sum() * PIXEL], rel=0.1)
    assert own.mapped_after == pytest.approx(own.after - own.unconfirmed_loss, rel=0.01)
    assert (done.checked, len(read_objects(tmp_path / "out" / "unconfirmed.gpkg")[0])) == (True, 2)
    # An edited copy of a mask has the same photo, which cannot speak against the edits.
    edits = orthoscribe.change(before, after, tmp_path / "edits", before_image=photos[0], after_image=photos[0])
    assert (edits.checked, edits.whole.classes["target"].lost_objects) == (False, 5)


def test_photos_are_mapped_first_and_masks_find_their_own_years(model, tmp_path):
    felled = np.where(FELLED, np.reshape([104, 126, 72], (3, 1, 1)), PLOT.rgb).astype("uint8")
    for year, rgb in (("2016", PLOT.rgb), ("2020", felled)):
        (tmp_path / year).mkdir()
        write_image(tmp_path / year / "tile.tif", rgb, transform=place())
    done = orthoscribe.change(tmp_path / "2016", tmp_path / "2020", out := tmp_path / "out", model=model, workers=1)
    _, fields = read_objects(out / "objects.gpkg")
    assert (done.checked, list(fields["change"])) == (True, ["lost"] * 3)
    again = orthoscribe.change(out / "before", out / "after", tmp_path / "again")
    assert (again.checked, again.whole) == (True, done.whole)
    assert "2016 to 2020" in page_of(tmp_path / "again")
    assert not any(tmp_path.name.encode() in path.read_bytes() for path in out.rglob("*.*"))


def test_folders_of_tiles_give_what_whole_photos_do_though_heights_lie_among_them(model, tmp_path):
    felled = np.where(FELLED, np.reshape([104, 126, 72], (3, 1, 1)), PLOT.rgb).astype("uint8")
    heights = (PLOT.mask * np.random.default_rng(0).uniform(8, 20, PLOT.mask.shape)).astype("float32")
    for year, rgb in (("2016", PLOT.rgb), ("2020", felled)):
        (tmp_path / year).mkdir()
        write_image(tmp_path / f"{year}.tif", rgb, transform=place())
        write_image(tmp_path / year / "chm.tif", heights[None], transform=place())
        for left in (0, 192):
            write_image(tmp_path / year / f"{left}.tif", rgb[..., left : left + 192], transform=place(left=left))
    whole = orthoscribe.change(tmp_path / "2016.tif", tmp_path / "2020.tif", tmp_path / "a", model=model, workers=1)
    tiled = orthoscribe.change(tmp_path / "2016", tmp_path / "2020", tmp_path / "b", model=model, workers=1)
    assert (tiled.checked, tiled.whole.classes["target"].lost_objects) == (True, 3)
    assert tiled.whole.loss_area == pytest.approx(whole.whole.loss_area, rel=0.01)
    of_whole = orthoscribe.cover(tmp_path / "a" / "before.tif", tmp_path / "c")
    assert orthoscribe.cover(tmp_path / "b" / "before", tmp_path / "d").whole.objects == of_whole.whole.objects
    with pytest.raises(LabelError, match="height model"):
        orthoscribe.sample(tmp_path / "2016", tmp_path / "points.gpkg")
    with pytest.raises(LabelError, match="height model"):
        orthoscribe.cover(tmp_path / "2016", tmp_path / "cover")
    with pytest.raises(LabelError, match="height model"):
        orthoscribe.score(tmp_path / "2016" / "chm.tif", tmp_path / "a" / "before.tif")


def test_masks_in_a_subfolder_have_their_objects_counted_too(tmp_path):
    for name, left in (("a.tif", 0), ("b.tif", 256), ("more/c.tif", 512)):
        write_mask(tmp_path / "masks" / name, squares((9, 9, 49, 49)), place(left=left))
    write_polygons(tmp_path / "masks" / "merged.gpkg", boxes((9, 9, 49, 49), (265, 9, 305, 49)))
    assert orthoscribe.cover(tmp_path / "masks", tmp_path / "cover").whole.objects == 3


def test_other_grids_and_systems_and_changes_across_tiles(tmp_path):
    shape, kept = (200, 2400), [(left, 20, left + 50, 70) for left in range(20, 2300, 170)]
    earlier = squares(*kept, (2020, 100, 2080, 160), (2170, 100, 2250, 160), shape=shape)
    write_mask(tmp_path / "early" / "a.tif", earlier[:, :2200])
    write_mask(tmp_path / "early" / "b.tif", earlier[:, 2190:], place(left=2190))
    coarse = write_mask(
        tmp_path / "coarse.tif", squares(*kept, shape=shape)[::2, 400::2], place(left=400) @ Affine.scale(2)
    )
    with rasterio.open(coarse) as source, rasterio.vrt.WarpedVRT(source, crs="EPSG:4326") as warped:
        rasterio.shutil.copy(warped, later := tmp_path / "late.tif")
    done = orthoscribe.change(tmp_path / "early", later, out := tmp_path / "out")
    assert (done.whole.gain_area, done.whole.loss_area) == (0, pytest.approx(8400 * PIXEL))
    assert done.whole.imaged_area == pytest.approx(2000 * 200 * PIXEL, rel=0.02)
    assert read_objects(out / "change.gpkg")[1]["area_m2"] == pytest.approx([4800 * PIXEL, 3600 * PIXEL], abs=0.1)
    assert (read_band(out / "b-change.tif") == 1).sum() == 3600
    back = orthoscribe.change(later, tmp_path / "early", out, overwrite=True)
    assert (back.whole.loss_area, back.whole.gain_area) == (0, pytest.approx(8400 * PIXEL, rel=0.05))
    assert [path.name for path in out.glob("*.tif")] == ["change.tif"]


def test_polygons_give_their_own_lost_and_new_objects(tmp_path):
    kept = [(left, 0, left + 30, 30) for left in range(0, 300, 60)]
    before = write_polygons(tmp_path / "a.gpkg", boxes(*kept, (0, 100, 30, 130), (30, 100, 60, 130)))
    later = shapely.transform(boxes(*kept, (200, 60, 240, 100)), reprojection(UTM, "EPSG:4326"))
    done = orthoscribe.change(before, write_polygons(tmp_path / "b.geojson", later, "EPSG:4326"), tmp_path / "out")
    assert [done.whole.loss_area, done.whole.gain_area] == pytest.approx([1800 * PIXEL, 1600 * PIXEL], rel=0.02)
    assert list(read_objects(tmp_path / "out" / "objects.gpkg")[1]["change"]) == ["new", "lost", "lost"]


@pytest.mark.parametrize(("name", "lost"), [("trees", 1), ("buildings", 0)])
def test_a_crown_that_was_mapped_with_its_neighbours_is_listed_and_a_wing_is_not(tmp_path, name, lost):
    before = write_polygons(tmp_path / "a.gpkg", boxes((0, 0, 120, 30), (0, 100, 50, 150)))
    after = write_polygons(tmp_path / "b.gpkg", boxes((0, 0, 90, 30), (0, 100, 50, 150)))
    own = orthoscribe.change(before, after, tmp_path / "out", class_name=name).whole.classes["target"]
    assert (own.lost_objects, own.loss) == (lost, pytest.approx(900 * PIXEL, rel=0.01))


def test_a_year_with_nothing_in_it_and_a_year_with_no_change(tmp_path):
    bare, wooded = write_mask(tmp_path / "a.tif", squares()), write_mask(tmp_path / "b.tif", squares((9, 9, 49, 49)))
    write_polygons(bare.with_suffix(".gpkg"), [])
    write_polygons(wooded.with_suffix(".gpkg"), boxes((9, 9, 49, 49)))
    assert orthoscribe.cover(bare, tmp_path / "cover").whole.objects == 0
    for name, years, counts in (("new", (bare, wooded), (1, 0)), ("same", (wooded, wooded), (0, 0))):
        own = orthoscribe.change(*years, tmp_path / name, class_name="trees").whole.classes["target"]
        assert (own.new_objects, own.lost_objects) == counts


def test_masks_with_no_georeferencing_are_compared_in_pixels(tmp_path):
    for name, values in (("a", PLOT.mask), ("b", PLOT.mask & ~FELLED)):
        cv2.imwrite(str(tmp_path / f"{name}.png"), values * np.uint8(255))
    done = orthoscribe.change(tmp_path / "a.png", tmp_path / "b.png", tmp_path / "out")
    assert (done.unit, done.whole.loss_area) == ("px", pytest.approx(FELLED.sum(), rel=0.01))
    assert orthoscribe.cover(tmp_path / "a.png", tmp_path / "cover").whole.target_area == PLOT.mask.sum()


def test_several_classes_change_into_each_other(tmp_path):
    earlier = TRUTH.copy()
    earlier[100:140, 100:140], earlier[20:50, 20:50] = 2, 5
    later = earlier.copy()
    later[100:140, 100:140], later[20:50, 20:50] = 1, 7
    before, after = write_map(tmp_path / "a.tif", earlier), write_map(tmp_path / "b.tif", later)
    done = orthoscribe.change(before, after, out := tmp_path / "out")
    nets = [done.whole.classes[name].net / PIXEL for name in COVER.names]
    assert nets == pytest.approx([1600, -1600, -900, 900])
    _, fields = read_objects(out / "change.gpkg")
    assert list(zip(fields["before"], fields["after"], strict=True)) == [
        ("tree", "building"),
        ("prés fauchés", "water"),
    ]
    with rasterio.open(out / "change.tif") as raster:
        assert np.array_equal(raster.read(), [earlier, later])
    assert (rows_of(out)[0]["tree_loss_area_m2"], rows_of(out)[0]["loss_area_m2"]) == ("100.1", "156.4")
    trees = write_mask(tmp_path / "trees.tif", later == 2)
    with pytest.raises(UsageError, match="--class"):
        orthoscribe.change(before, trees, tmp_path / "trees")
    done = orthoscribe.change(before, trees, tmp_path / "trees", class_name="tree")
    assert (done.whole.gain_area, done.whole.loss_area) == (0, pytest.approx(1600 * PIXEL))


def test_a_sample_corrects_the_change(tmp_path):
    earlier, later = squares((0, 0, 256, 128)), squares((0, 0, 256, 64), (0, 200, 256, 256))
    before, after = write_mask(tmp_path / "a.tif", earlier), write_mask(tmp_path / "b.tif", later)
    orthoscribe.sample(before, points := tmp_path / "points.gpkg", later=after, points=400)
    drawn = SamplePoints.read(points, [GRID])
    cols, rows = GRID.to_pixels(drawn.places).astype(int).T
    truly = later[rows, cols] | ((cols < 128) & (rows < 128))  # nothing was felled in the west
    drawn.with_answers(dict(enumerate((earlier[rows, cols] + 2 * truly).tolist()))).write(points, overwrite=True)
    wards = write_polygons(tmp_path / "wards.gpkg", boxes((0, 0, 128, 256), (128, 0, 256, 256)))
    done = orthoscribe.change(before, after, tmp_path / "out", zones=wards, points=points)
    assert [zone.shares["loss"].estimate for zone in done.estimates.zones] == pytest.approx([0, 0.25])
    assert done.estimates.whole.shares["loss"].low < 0.125 < done.estimates.whole.shares["loss"].high
    assert [row["loss_estimate_percent"] for row in rows_of(tmp_path / "out")] == ["0.0", "25.0"]


def test_mistakes_are_named_before_anything_is_written(tmp_path):
    mask, out = write_mask(tmp_path / "year" / "a.tif", PLOT.mask), tmp_path / "out"
    with pytest.raises(LabelError, match="share no ground"):
        orthoscribe.change(mask, write_mask(tmp_path / "far.tif", PLOT.mask, place(3)), out)
    with pytest.raises(LabelError, match="has no data where"):
        orthoscribe.change(mask, write_mask(tmp_path / "blank.tif", np.full((384, 384), 255)), out)
    with pytest.raises(OutputError, match="outside it"):
        orthoscribe.change(mask.parent, mask, mask.parent / "change")
    with pytest.raises(UsageError, match="--min-width"):
        orthoscribe.change(mask, mask, out, min_width=-1)
    assert not out.exists()
    assert orthoscribe.change(mask, mask, out).whole.loss_area == 0
    with pytest.raises(OutputError, match="is an input"):
        orthoscribe.change(
            mask,
            mask,
            out,
            zones=write_polygons(tmp_path / "w.gpkg", boxes((0, 0, 9, 9))).replace(out / "zones.gpkg"),
            overwrite=True,
        )
