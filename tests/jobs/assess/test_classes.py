"""Samples, scores and zones of a map with several classes."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from class_maps import COVER, GRID, MAPPED, TRUTH, true_values, write_map
from orchards import place, read_objects
from scenery import UTM, write_image

import orthoscribe
from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.jobs.assess.choices import UNANSWERED, UNSURE, Choices
from orthoscribe.jobs.assess.options import SampleOptions
from orthoscribe.jobs.assess.samples.sample_points import SamplePoints
from orthoscribe.jobs.assess.samples.sampling import stratum_sizes
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.jobs.assess.zones import Zones, Zoning
from orthoscribe.jobs.report.zone_report import write_zones
from orthoscribe.legend import Legend
from orthoscribe.scores.stratified import ErrorMatrix
from orthoscribe.windows import Box

NAMES = dict(zip(COVER.values, COVER.names, strict=True))


@pytest.fixture
def mask(tmp_path):
    return write_map(tmp_path / "map.tif")


def answered(points, name="answered.gpkg", word=NAMES.get):
    shapes, fields = read_objects(points)
    answers = [word(value) for value in true_values(shapes)]
    fields["reference"] = np.array(answers, object if isinstance(answers[0], str) else float)
    write_shapes(points.with_name(name), shapes, "Point", fields, UTM, overwrite=True)
    return points.with_name(name)


def square(left, top, side):
    return shapely.box(*(place() @ (left, top)), *(place() @ (left + side, top + side)))


def test_a_sample_has_enough_points_in_rare_classes_and_corrects_each_area(mask, tmp_path, cli):
    drawn = orthoscribe.sample(mask, tmp_path / "points.gpkg")
    assert (list(drawn.strata), drawn.strata["water"], (MAPPED == 7).mean() < 0.02) == (COVER.names, 100, True)
    found = orthoscribe.score(mask, answered(drawn.file))["statement"]
    assert (found["classes"], "cover" in found) == (COVER.names, False)
    assert np.sum(found["error_matrix"], axis=1).tolist() == list(drawn.strata.values())
    for value, name in NAMES.items():
        true, mapped, cover = value == TRUTH, value == MAPPED, found["class_cover"][name]
        assert cover["mapped"] == pytest.approx(mapped.mean())
        assert abs(cover["estimate"] - true.mean()) < cover["high"] - cover["low"] < 0.04
        assert found["users_accuracy"][name]["estimate"] == pytest.approx(true[mapped].mean(), abs=0.12)
        assert found["producers_accuracy"][name]["estimate"] == pytest.approx(mapped[true].mean(), abs=0.2)
    printed = cli("score", mask, "answered.gpkg")[1]
    assert all(f"\n{name}: " in printed for name in COVER.names)


def test_each_classs_interval_holds_the_truth_as_often_as_it_should(mask):
    strata, random = Strata(mask, None), np.random.default_rng(0)
    sizes = stratum_sizes(strata, strata.census(), SampleOptions())
    joint = np.array([[np.mean((row == MAPPED) & (column == TRUTH)) for column in NAMES] for row in NAMES])
    weights, held = joint.sum(axis=1), []
    for _ in range(1000):
        matrix = ErrorMatrix(random.multinomial(sizes, joint / weights[:, None]), weights)
        estimates = map(matrix.mean, np.eye(len(NAMES)))
        held.append([each.low <= true <= each.high for each, true in zip(estimates, joint.sum(axis=0), strict=True)])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb"])
@pytest.mark.parametrize("word", [int, str, lambda value: f" {NAMES[value].upper()} "])
def test_answers_are_names_in_any_case_or_values(mask, tmp_path, suffix, word):
    blank = orthoscribe.sample(mask, tmp_path / f"blank.{suffix}", points=200).file
    assert SamplePoints.read(blank, [GRID]).choices == Choices.of(COVER)
    points = orthoscribe.sample(mask, tmp_path / "points.gpkg", points=200).file
    assert orthoscribe.score(mask, answered(points, f"a.{suffix}", word)) == orthoscribe.score(mask, answered(points))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_csv_needs_only_the_point_the_answer_and_the_code(mask, tmp_path, encoding):
    points = answered(orthoscribe.sample(mask, tmp_path / "points.gpkg", points=200).file)
    fields, columns = read_objects(points)[1], ("point", "reference", "draw")
    with (path := tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=";").writerows([columns, *zip(*map(fields.get, columns), strict=True)])
    assert orthoscribe.score(mask, path) == orthoscribe.score(mask, points)


def test_ground_of_no_class_is_a_stratum_and_an_answer(tmp_path):
    legend = Legend(COVER.classes[:2], background=True)
    mask = write_map(tmp_path / "map.tif", np.where(MAPPED > 2, 0, MAPPED), legend)
    points = orthoscribe.sample(mask, tmp_path / "points.gpkg").file
    found = orthoscribe.score(mask, answered(points, word=lambda value: NAMES[value] if value < 3 else "Other"))
    assert found == orthoscribe.score(mask, answered(points, word=lambda value: value * (value < 3)))
    assert found["statement"]["class_cover"]["no class"]["estimate"] == pytest.approx((TRUTH > 2).mean(), abs=0.03)


def test_odd_names_mean_one_class_each_and_survive_a_shapefile(tmp_path):
    odd = ["none", "unsure", "Tree", "tree", "a; 9=b %3B", "2", *(f"{k} длинное название класса" for k in range(26))]
    legend = Legend.of(dict(enumerate(odd)), background=False)
    choices = Choices.of(legend)
    assert [choices.answer_for(choices.text_for(k)) for k in (UNANSWERED, UNSURE, *range(32))] == [*range(-2, 32)]
    assert (choices.answer_for("TREE"), choices.answer_for(2.0), choices.answer_for(3)) == (None, 5, None)
    mask = write_map(tmp_path / "map.tif", np.arange(TRUTH.size).reshape(TRUTH.shape) % 32, legend)
    with pytest.raises(UsageError, match="at least 64 points"):
        orthoscribe.sample(mask, tmp_path / "few.shp", points=60)
    points = SamplePoints.read(orthoscribe.sample(mask, tmp_path / "points.shp", points=64).file, [GRID])
    assert (points.choices, set(points.answers())) == (choices, {UNANSWERED})


def test_classes_are_never_merged_into_a_target(mask, tmp_path):
    target = write_image(tmp_path / "target.tif", (MAPPED == 2)[None].astype("uint8"), transform=place())
    points = orthoscribe.sample(mask, tmp_path / "points.gpkg", points=100).file
    of_target = orthoscribe.sample(target, tmp_path / "of target.gpkg", points=100).file
    for first, later in ((mask, mask), (target, mask), (mask, target)):
        with pytest.raises(LabelError, match="a sample of change is for one target"):
            orthoscribe.sample(first, tmp_path / "none.gpkg", later=later)
    for result, answers in ((target, answered(points)), (mask, of_target)):
        with pytest.raises(LabelError, match="was not drawn from"):
            orthoscribe.score(result, answers)
    with pytest.raises(LabelError, match=r"has 'yes'.*1=building"):
        orthoscribe.score(mask, answered(points, word=lambda _: "yes"))
    with pytest.raises(LabelError, match="has several classes"):
        orthoscribe.score(target, mask)
    with pytest.raises(LabelError, match="no legend of classes"):
        orthoscribe.sample(tmp_path, tmp_path / "out" / "none.gpkg")


def test_a_value_that_is_not_in_the_legend_is_refused(tmp_path):
    mask = write_map(tmp_path / "map.tif", np.where(MAPPED == 7, 6, MAPPED))
    with pytest.raises(LabelError, match="has the value 6"):
        orthoscribe.sample(mask, tmp_path / "none.gpkg")


def test_a_result_is_scored_by_class_against_a_mask(mask, tmp_path, cli):
    plain = write_image(tmp_path / "truth.tif", TRUTH[None], transform=place())
    found = orthoscribe.score(mask, plain)["masks"]
    matrix = np.array([[np.sum((row == MAPPED) & (column == TRUTH)) for column in NAMES] for row in NAMES])
    ious = np.diag(matrix) / (matrix.sum(axis=0) + matrix.sum(axis=1) - np.diag(matrix))
    assert (found["classes"], found["confusion_matrix"]) == (COVER.names, matrix.tolist())
    assert [*found["class_iou"].values(), found["mean_iou"]] == pytest.approx([*ious, ious.mean()], abs=1e-4)
    write_image(tmp_path / "other values.tif", 20 - TRUTH[None], transform=place())
    (tmp_path / "classes.json").write_text(json.dumps({20 - value: name.title() for value, name in NAMES.items()}))
    options = "score", mask, "other values.tif", "--classes", "classes.json"
    assert json.loads(cli(*options, "--json")[1])["masks"] == found
    assert f"{ious[-1]:.3f}" in cli(*options)[1]
    trees = write_image(tmp_path / "trees.tif", (MAPPED == 2)[None].astype("uint8"), transform=place())
    picked = orthoscribe.score(trees, plain, classes=dict.fromkeys(NAMES, "background") | {2: "tree"})
    assert picked["masks"]["iou"] == pytest.approx(ious[1], abs=1e-4)
    with pytest.raises(UsageError, match="single target"):
        orthoscribe.score(trees, plain, classes=NAMES)


def test_objects_match_only_within_their_class(tmp_path):
    values = np.full(TRUTH.shape, 5)
    values[:20, :20], values[40:60, 40:60] = 1, 2
    (folder := tmp_path / "out").mkdir()
    write_map(folder / "map.tif", values)
    shapes = np.array([square(0, 0, 20), square(40, 40, 20), square(100, 100, 50)])
    fields = {"class": np.array([NAMES[1], NAMES[2], NAMES[5]], object), "confidence": np.ones(3)}
    write_shapes(folder / "map.gpkg", shapes, "Polygon", fields, UTM)
    kinds = {"kind": np.array([NAMES[1], NAMES[1], NAMES[5]], object)}
    write_shapes(truth := tmp_path / "truth.gpkg", shapes, "Polygon", kinds, UTM)
    found = orthoscribe.score(folder, truth, class_field="kind")
    assert found["masks"]["class_iou"] == dict(zip(COVER.names, [0.5, 0, 1, None], strict=True))
    assert found["objects"]["class_f1"] == pytest.approx({NAMES[1]: 2 / 3, NAMES[2]: 0}, abs=1e-4)
    assert orthoscribe.score(folder / "map.gpkg", truth)["objects"] == found["objects"]
    (folder / "map.tif").unlink()
    with pytest.raises(LabelError, match="their legend is in its mask"):
        orthoscribe.score(folder / "map.gpkg", truth)


def test_zones_get_each_classs_area_and_share_and_names_stay_text(tmp_path):
    names = ["Tree", "tree!", "=zone", "<script>森</script>"]
    classes = [each._replace(name=name) for each, name in zip(COVER.classes, names, strict=True)]
    legend = replace(COVER, classes=tuple(classes))
    wards = tmp_path / "wards.gpkg"
    write_shapes(wards, np.array([square(0, 0, 100)]), "Polygon", {"TREE_percent": np.array([3])}, UTM)
    zones = Zones.read(wards, [GRID], None, None)
    zoning, numbers = Zoning(zones.features(), GRID), np.searchsorted(COVER.values, MAPPED) + 1
    valid = np.broadcast_to(np.arange(GRID.width) >= 20, TRUTH.shape)
    areas = zoning.pixels(Box(0, 0, *GRID.size), np.where(valid, numbers, 255), valid, 4).table(1, 5)
    counts = zoning.points(np.array([[5, 5], [9, 9], [50, 50], [150, 5]]), np.array([2, 2, 3, 1]), 4).table(1, 4)
    assert counts.tolist() == [[0, 2, 1, 0], [1, 0, 0, 0], [1, 2, 1, 0]]
    paths = [tmp_path / f"zones.{suffix}" for suffix in ("gpkg", "csv", "html")]
    (zone,) = write_zones(paths, zones, legend, areas / 16, counts, GRID, [])
    shares = [(MAPPED[:100, 20:100] == value).mean() for value in NAMES]
    assert zone.class_shares == pytest.approx(dict(zip(names, shares, strict=True)))
    assert (zone.class_objects, sum(zone.class_areas.values())) == ({"Tree": 0, "tree!": 2}, 500)
    with paths[1].open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert list(row) == list(read_objects(paths[0])[1])
    stems = "Tree", "tree_2", "zone_5", "script_森_script"
    assert [float(row[f"{stem}_percent"]) for stem in stems] == pytest.approx(100 * np.array(shares), abs=0.01)
    assert (row["tree_2_objects"], row["input_TREE_percent"], "zone_5_objects" in row) == ("2", "3", False)
    page = paths[2].read_text("utf-8")
    assert ("<script" in page, "&lt;script&gt;森" in page, f"{shares[1]:.1%}" in page) == (False, True, True)
