import numpy as np
import pytest
import shapely
from orchards import orchard, place, write_polygons
from scenery import UTM, write_image, write_lines

import orthoscribe
from orthoscribe.errors import LabelError


def square(left, top, side):
    return shapely.box(*(place() @ (left, top)), *(place() @ (left + side, top + side)))


def test_masks_are_compared_where_both_have_data(tmp_path):
    result, truth = np.zeros((2, 1, 100, 100), "uint8")
    result[:, :40, :50], truth[:, 20:80, :50], result[:, 70:] = 1, 255, 255
    write_image(tmp_path / "result.tif", result, transform=place(), nodata=255)
    figures = orthoscribe.score(tmp_path / "result.tif", write_image(tmp_path / "truth.tif", truth, transform=place()))
    assert figures["masks"] == pytest.approx(
        {"files": 1, "mean_iou": 2 / 7, "iou": 2 / 7, "f1": 4 / 9, "precision": 0.5, "recall": 0.4, "cover_bias": -0.2},
        abs=1e-4,
    )
    area = write_polygons(tmp_path / "area.gpkg", [square(40, 20, 20)])
    assert orthoscribe.score(tmp_path / "result.tif", tmp_path / "truth.tif", area=area)["masks"]["iou"] == 1


def test_objects_match_above_half_their_union_against_polygons_or_a_mask(tmp_path):
    result = write_polygons(tmp_path / "result.gpkg", [square(0, 0, 20), square(48, 40, 20), square(70, 70, 20)])
    outlines = write_polygons(tmp_path / "truth.geojson", [square(5, 0, 20), square(40, 40, 20)])
    numbers = np.zeros((1, 100, 100), "uint8")
    numbers[:, :20, 5:25] = numbers[:, 40:60, 40:60] = 1
    for truth in (outlines, write_image(tmp_path / "truth.tif", numbers, transform=place())):
        figures = orthoscribe.score(result, truth)["objects"]
        assert (figures["f1"], figures["result"], figures["reference"]) == (0.4, 3, 2)
    area = write_polygons(tmp_path / "area.gpkg", [square(0, 0, 30)])
    assert orthoscribe.score(result, outlines, area=area)["objects"]["f1"] == 1


def test_lines_agree_within_metres_in_any_system_and_count_once(tmp_path):
    origin = np.array([500_000, 6_650_000])
    write_lines(tmp_path / "truth.gpkg", [origin + np.array([[0, 0], [1000, 0]])], {}, UTM)
    write_lines(tmp_path / "twice.geojson", [origin + np.array([[0, y], [500, y]]) for y in (-3, 3)], {}, UTM)
    near, strict = (orthoscribe.score(tmp_path / "twice.geojson", tmp_path / "truth.gpkg", tolerance=t) for t in (4, 2))
    assert (near["lines"]["precision"], near["lines"]["recall"]) == pytest.approx((0.5, 0.5), abs=0.005)
    assert strict["lines"]["f1"] == 0
    write_lines(tmp_path / "far.gpkg", [origin + np.array([[0, 9e5], [10, 9e5]])], {}, UTM)
    with pytest.raises(LabelError, match="far apart"):
        orthoscribe.score(tmp_path / "far.gpkg", tmp_path / "truth.gpkg")


def test_a_folder_is_scored_by_stem_and_says_what_had_no_reference(plots, tmp_path):
    for name, seed in (("0", 0), ("1", 1), ("other", 2)):
        write_image(tmp_path / f"{name}.tif", orchard(seed).mask[None].astype("uint8"), transform=place(seed))
    figures = orthoscribe.score(tmp_path, plots[1])
    assert (figures["masks"]["files"], figures["masks"]["mean_iou"], figures["left_out"]) == (2, 1, ["other"])


def test_nothing_to_compare_is_no_perfect_score(tmp_path):
    ones = np.ones((1, 256, 256), "uint8")
    result = write_image(tmp_path / "all.tif", ones, transform=place())
    holes = write_image(tmp_path / "holes.tif", np.where(orchard(0).mask, ones, 9), transform=place(), nodata=9)
    with pytest.raises(LabelError, match="has no background"):
        orthoscribe.score(result, holes)
    with pytest.raises(LabelError, match="No data in"):
        orthoscribe.score(write_image(tmp_path / "none.tif", 255 * ones, transform=place(), nodata=255), result)
    empty, one = write_polygons(tmp_path / "empty.gpkg", []), write_polygons(tmp_path / "one.gpkg", [square(0, 0, 9)])
    assert orthoscribe.score(empty, one)["objects"]["f1"] == 0
