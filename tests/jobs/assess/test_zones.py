import csv

import numpy as np
import pytest
import rasterio.shutil
import rasterio.vrt
import shapely
from orchards import METRES, orchard, place, read_band, read_objects
from scenery import UTM, write_image

from orthoscribe.errors import UsageError, VectorError
from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.vector.writing import write_shapes

LARGE = orchard(7, 640)
NAMES = ["=1+1", '<script>alert("x")</script>', "Öster, 東区", "@home", "-far away"]


def write_wards(path, crs=UTM, pixels=None):
    """Four that meet on the middles of pixels and overhang the image, and one far from it."""
    hub, (low, high) = (300.5, 200.5), (-100, 740)
    pixels = pixels or [
        shapely.Polygon([(low, low), (300.5, low), hub, (low, 200.5)]),
        shapely.Polygon([(300.5, low), (high, low), (high, 500), hub]),
        shapely.Polygon([hub, (high, 500), (high, high), (100, high)]),
        shapely.Polygon([(low, 200.5), hub, (100, high), (low, high)]),
        shapely.box(2000, 0, 2400, 400),
    ]
    shapes = shapely.transform(pixels, lambda xy: reprojection(UTM, crs)(np.column_stack(place() @ tuple(xy.T))))
    count = len(shapes)
    fields = {
        "county": np.array(["Vik"] * count, object),
        "WardName": np.array(NAMES[:count], object),
        "objects": np.arange(count),
    }
    write_shapes(path, shapes, "Polygon", fields, crs)
    return path


@pytest.fixture
def tiles(tmp_path):
    """They overlap, and the first has a collar where the second has data."""
    (folder := tmp_path / "tiles").mkdir()
    west = LARGE.rgb[..., :400].copy()
    west[..., 350:] = 0
    write_image(folder / "a.tif", west, transform=place(), nodata=0)
    write_image(folder / "b.tif", LARGE.rgb[..., 300:], transform=place(left=300))
    return folder


@pytest.mark.parametrize(("crs", "suffix"), [(UTM, ".shp"), ("EPSG:4326", ".geojson"), ("EPSG:3857", ".gpkg")])
def test_zones_add_up_to_the_whole(model, tiles, tmp_path, crs, suffix):
    done = model.segment(tiles, tmp_path / "out", zones=write_wards(tmp_path / f"wards{suffix}", crs), objects=True)
    assert [zone.name for zone in done.zones] == NAMES
    assert sum(zone.target_area for zone in done.zones) == pytest.approx(done.target_area, rel=1e-9)
    assert sum(zone.imaged_area for zone in done.zones) == pytest.approx(done.imaged_area, rel=1e-9)
    assert done.imaged_area == pytest.approx((640 * METRES / 0.9996) ** 2, rel=1e-5)
    crowns = read_objects(tmp_path / "out" / "merged.gpkg")[0]
    assert sum(zone.objects for zone in done.zones) == done.objects == len(crowns)
    first, far = done.zones[0], done.zones[-1]
    x, y = place() @ (300.5, 200.5)
    middles = shapely.get_coordinates(shapely.centroid(crowns))
    assert first.objects == np.count_nonzero((middles[:, 0] < x) & (middles[:, 1] > y))
    assert first.cover == pytest.approx(read_band(tmp_path / "out" / "a.tif")[:201, :301].mean(), abs=0.003)
    assert first.area == pytest.approx(400.5 * 300.5 * (METRES / 0.9996) ** 2, rel=1e-4)
    assert first.imaged_share == pytest.approx(300.5 * 200.5 / (400.5 * 300.5), abs=0.003)
    assert (far.cover, far.imaged_share, far.objects, done.notes) == (None, 0, 0, [])


def test_the_page_takes_a_title_and_a_date(model, tiles, tmp_path, cli):
    model.save(tmp_path / "trees.model")
    command = "segment", "trees.model", tiles, "-o", "out", "--title", "Elms & <oaks>", "--date", "June 2024"
    status, _, said = cli(*command)
    assert (status, "--zones" in said, (tmp_path / "out").exists()) == (2, True, False)
    assert cli(*command, "--zones", write_wards(tmp_path / "wards.gpkg"))[0] == 0
    page = (tmp_path / "out" / "zones.html").read_text("utf-8")
    assert "<h1>Elms &amp; &lt;oaks&gt;</h1>" in page
    assert "June 2024" in page


def test_nodata_is_not_bare_ground_and_names_stay_text(model, tmp_path, cli):
    rgb = LARGE.rgb.copy()
    rgb[:, :100] = 0
    write_image(tmp_path / "image.tif", rgb, transform=place(), nodata=0)
    model.save(tmp_path / "trees.model")
    status, printed, _ = cli(
        "segment", "trees.model", "image.tif", "-o", "m.tif", "--zones", write_wards(tmp_path / "w.gpkg")
    )
    assert (status, "-far away: not imaged" in printed, (tmp_path / "m.gpkg").exists()) == (0, True, False)
    shapes, fields = read_objects(tmp_path / "m-zones.gpkg")
    assert (list(fields["zone"]), list(fields["input_objects"]), len(shapes)) == (NAMES, [0, 1, 2, 3, 4], 5)
    assert fields["cover_percent"][0] == pytest.approx(100 * LARGE.mask[100:200, :300].mean(), rel=0.06)
    assert np.isnan(fields["cover_percent"][-1])
    with (tmp_path / "m-zones.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["zone"] for row in rows] == [row["WardName"] for row in rows]
    assert [row["zone"] for row in rows] == ["'=1+1", NAMES[1], NAMES[2], "'@home", "'-far away"]
    assert [int(row["objects"]) for row in rows] == list(fields["objects"])
    page = (tmp_path / "m-zones.html").read_text("utf-8")
    assert ("<script" in page, "&lt;script&gt;alert" in page, NAMES[2] in page) == (False, True, True)


def test_tiles_in_two_coordinate_systems_count_their_overlap_once(model, tiles, tmp_path):
    (tiles / "b.tif").unlink()
    write_image(tmp_path / "b.tif", LARGE.rgb[..., 250:], transform=place(left=250))
    with rasterio.open(tmp_path / "b.tif") as b, rasterio.vrt.WarpedVRT(b, crs="EPSG:32633", nodata=0) as warped:
        rasterio.shutil.copy(warped, tiles / "b.tif")
    done = model.segment(tiles, tmp_path / "out", zones=write_wards(tmp_path / "wards.gpkg"))
    assert done.imaged_area == pytest.approx((640 * METRES) ** 2, rel=0.005)
    assert sum(zone.objects for zone in done.zones) == done.objects == pytest.approx(len(LARGE.crowns), rel=0.11)


def test_zones_that_overlap_or_leave_gaps_are_reported_and_unfit_ones_refused(model, tiles, tmp_path):
    wards = write_wards(tmp_path / "w.gpkg", pixels=[shapely.box(0, 0, 320, 640), shapely.box(160, 0, 480, 640)])
    done = model.segment(tiles, tmp_path / "out", zones=wards, zone_name="county")
    assert ("overlap" in done.notes[0], "25.0% of the imaged" in done.notes[1], done.zones[0].name) == (
        True,
        True,
        "Vik",
    )
    with pytest.raises(VectorError, match="no field 'nom'"):
        model.segment(tiles, tmp_path / "none", zones=wards, zone_name="nom")
    with pytest.raises(VectorError, match="misses the image"):
        model.segment(
            tiles, tmp_path / "none", zones=write_wards(tmp_path / "far.gpkg", pixels=[shapely.box(9e3, 0, 1e4, 9)])
        )
    write_image(tiles / "b later.tif", orchard(8, 640).rgb[..., 300:], transform=place(left=300))
    with pytest.raises(UsageError, match="same ground"):
        model.segment(tiles, tmp_path / "none", zones=wards)
    assert not (tmp_path / "none").exists()
