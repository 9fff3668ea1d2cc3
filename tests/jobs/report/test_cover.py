import json
import shutil

import numpy as np
import pytest
import rasterio
import shapely
from class_maps import COVER, GRID, MAPPED, TRUTH, true_values, write_map
from orchards import orchard, place, read_band, read_objects, write_polygons
from scenery import UTM, write_image
from zone_files import PIXEL, boxes, page_of, rows_of

import orthoscribe
from orthoscribe.errors import LabelError, OutputError, UsageError
from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.vector import polygon_layer
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints


@pytest.fixture
def halves(tmp_path):
    return write_polygons(tmp_path / "halves.gpkg", boxes((0, 0, 128, 256), (128, 0, 256, 256)))


@pytest.fixture
def found(model, tmp_path, halves):
    """The result for two tiles that overlap."""
    (survey := tmp_path / "photos" / "2019").mkdir(parents=True)
    for left in (0, 100):
        write_image(survey / f"tile{left}.tif", orchard(9).rgb[..., left : left + 156], transform=place(left=left))
    return model.segment(survey, tmp_path / "masks", objects=True, zones=halves)


def test_it_gives_the_figures_of_segment_and_finds_the_photos_without_their_path(found, halves, tmp_path):
    done = orthoscribe.cover(tmp_path / "masks", tmp_path / "out", zones=halves, class_name="<trees>")
    assert rows_of(tmp_path / "out") == rows_of(tmp_path / "masks")
    assert (done.whole.objects, done.whole.cover) == (found.objects, pytest.approx(found.cover))
    page = page_of(tmp_path / "out")
    assert "Cover of &lt;trees&gt; by zone" in page
    assert "2019; tile0.tif and tile100.tif; pixels of 0.25 m" in page
    assert "10 m</text>" in page
    for path in [*(tmp_path / "masks").iterdir(), *done.files]:
        assert tmp_path.name.encode() not in path.read_bytes()


def test_corrections_to_the_polygons_or_the_mask_reach_every_figure(found, halves, tmp_path):
    crowns, _ = read_objects(merged := tmp_path / "masks" / "merged.gpkg")
    with rasterio.open(tmp_path / "masks" / "tile0.tif", "r+") as mask:
        values = mask.read()
        values[..., :128] = 0
        mask.write(values)
    erased = orthoscribe.cover(tmp_path / "masks", tmp_path / "erased", zones=halves)
    assert erased.zones[0].cover == 0
    in_east = shapely.area(shapely.intersection(crowns, boxes((128, 0, 256, 256)))) / shapely.area(crowns)
    assert erased.whole.objects == np.count_nonzero(in_east > 0.1) < len(crowns) - 10
    assert erased.zones[1] == found.zones[1]
    merged.unlink()
    write_polygons(merged, crowns[5:])
    deleted = orthoscribe.cover(merged, tmp_path / "deleted", zones=halves)
    assert (deleted.whole.objects, deleted.notes) == (len(crowns) - 5, [])
    assert deleted.whole.imaged_area == pytest.approx(found.imaged_area)
    assert deleted.whole.target_area == pytest.approx(shapely.union_all(crowns[5:]).area, rel=0.005)


def test_a_bare_mask_has_its_patches_counted_once_across_blocks_and_files(tmp_path, cli):
    values = np.zeros((1, 60, 4200), np.uint8)
    for left in (10, 2040, 2990, 4000):
        values[0, 10:30, left : left + 20] = 1
    values[0, 50:] = 255
    (tmp_path / "masks").mkdir()
    write_image(tmp_path / "masks" / "a.tif", values[..., :3000], transform=place(), nodata=255)
    write_image(tmp_path / "masks" / "b.tif", values[..., 2900:], transform=place(left=2900), nodata=255)
    status, printed, _ = cli("cover", "masks", "-o", "masks", "--json")
    whole = json.loads(printed)["whole"]
    assert (status, whole["objects"], whole["cover"]) == (0, 4, pytest.approx(1600 / (50 * 4200)))
    (row,) = rows_of(tmp_path / "masks")
    assert (row["zone"], float(row["target_area_m2"]), row["objects"]) == ("All the imaged ground", 100.1, "4")
    wards = write_polygons(tmp_path / "wards.gpkg", boxes((0, 0, 2049, 60), (2049, 0, 4200, 60)))
    done = orthoscribe.cover(tmp_path / "masks", tmp_path / "out", zones=wards)
    assert [zone.objects for zone in done.zones] == [1, 3]


@pytest.mark.parametrize(("crs", "held"), [(UTM, 100), ("EPSG:4326", 100), (UTM, 1)])
def test_bare_polygons_speak_for_the_zones_and_count_overlaps_once(tmp_path, halves, monkeypatch, crs, held):
    monkeypatch.setattr(polygon_layer, "_MOST_HELD", held)
    shapes = shapely.transform(boxes((0, 0, 40, 40), (20, 0, 60, 40), (100, 100, 140, 140)), reprojection(UTM, crs))
    kinds = {"class": np.array(["roof", "Roof", "pond"], object)}
    write_shapes(layer := tmp_path / "things.gpkg", shapes, "Polygon", kinds, crs)
    west, east = orthoscribe.cover(layer, tmp_path / "out", zones=halves).zones
    assert west.class_areas == pytest.approx({"Roof": 2400 * PIXEL, "pond": 1120 * PIXEL}, rel=0.01)
    assert (west.class_objects, east.class_objects) == ({"Roof": 2}, {"Roof": 0})
    assert east.imaged_share == pytest.approx(1, abs=0.003)
    ponds = orthoscribe.cover(layer, tmp_path / "ponds", class_name="Pond")
    assert (ponds.whole.objects, ponds.whole.target_area) == (1, pytest.approx(1600 * PIXEL, rel=0.01))
    assert "rectangle" in ponds.notes[0]


def test_polygons_speak_only_for_the_ground_of_their_photo(tmp_path, halves):
    rgb = orchard(9).rgb.copy()
    rgb[:, 128:] = 0
    write_image(photo := tmp_path / "photo.tif", rgb, transform=place(), nodata=0)
    with rasterio.open(photo, "r+") as dataset:
        dataset.update_tags(ACQUISITION_DATE="20210603", TIFFTAG_DATETIME="2023:01:01 10:00:00")
    layer = write_polygons(tmp_path / "crowns.geojson", boxes((0, 0, 64, 64)))
    done = orthoscribe.cover(layer, tmp_path / "out", zones=halves, image=photo)
    assert [zone.cover for zone in done.zones] == pytest.approx([0.25, 0], abs=0.001)
    assert "2021-06-03; photo.tif" in page_of(tmp_path / "out")


def test_a_sample_corrects_each_zone_that_has_enough_points(tmp_path):
    wards = write_polygons(tmp_path / "w.gpkg", boxes((0, 0, 128, 256), (128, 0, 254, 256), (254, 0, 256, 256)))
    mask, points = write_map(tmp_path / "map.tif"), tmp_path / "points.gpkg"
    orthoscribe.sample(mask, points, points=900)
    drawn = SamplePoints.read(points, [GRID])
    answers = map(COVER.values.index, true_values(shapely.points(drawn.places)))
    drawn.with_answers(dict(enumerate(answers))).write(points, overwrite=True)
    done = orthoscribe.cover(mask, tmp_path / "out", zones=wards, points=points)
    statement = orthoscribe.score(mask, points)["statement"]["class_cover"]["tree"]
    whole = done.estimates.whole.shares["tree"]
    assert (whole.estimate, whole.low) == (statement["estimate"], statement["low"])
    assert whole.plain_high == pytest.approx(statement["estimate"] + 1.96 * statement["standard_error"])
    west, _, strip = done.estimates.zones
    assert (sum(zone.points for zone in done.estimates.zones), strip.shares) == (900, {})
    for value, name in zip(COVER.values, COVER.names, strict=True):
        assert west.shares[name].mapped == pytest.approx(np.mean(MAPPED[:, :128] == value))
        assert (
            abs(west.shares[name].estimate - np.mean(TRUTH[:, :128] == value))
            < 3 * west.shares[name].standard_error + 0.005
        )
    rows, page = rows_of(tmp_path / "out"), page_of(tmp_path / "out")
    assert float(rows[0]["tree_plain_low_percent"]) == round(100 * west.shares["tree"].plain_low, 2)
    assert (rows[2]["tree_estimate_percent"], "too few points" in page) == ("", True)
    assert f"{100 * whole.plain_low:.1f} to {whole.plain_high:.1%}" in page
    corrected = write_map(tmp_path / "corrected.tif", TRUTH)
    with pytest.raises(LabelError, match="not drawn from"):
        orthoscribe.cover(corrected, tmp_path / "trees", points=points)
    trees = orthoscribe.cover(corrected, tmp_path / "trees", points=points, sampled_mask=mask, class_name="2")
    assert (trees.whole.cover, trees.estimates.whole.shares) == (pytest.approx(np.mean(TRUTH == 2)), {"tree": whole})


def test_mistakes_are_named_and_nothing_is_lost(tmp_path, halves):
    mask = write_map(tmp_path / "map.tif")
    write_image(photo := tmp_path / "photo.tif", orchard(9).rgb, transform=place())
    with pytest.raises(LabelError, match="photograph"):
        orthoscribe.cover(photo, tmp_path / "out")
    with pytest.raises(UsageError, match="no class 'trees'"):
        orthoscribe.cover(mask, tmp_path / "out", class_name="trees")
    with pytest.raises(OutputError, match="folder"):
        orthoscribe.cover(mask, tmp_path / "out.csv")
    assert not (tmp_path / "out").exists()
    shutil.copy(halves, wards := tmp_path / "zones.gpkg")
    with pytest.raises(OutputError, match="is an input"):
        orthoscribe.cover(mask, tmp_path, zones=wards, overwrite=True)
    orthoscribe.cover(mask, tmp_path / "out")
    with pytest.raises(OutputError, match="exists already"):
        orthoscribe.cover(mask, tmp_path / "out")
    assert np.array_equal(read_band(mask), MAPPED)
