import json

import numpy as np
import pytest
import shapely
from orchards import orchard, place, read_objects
from scenery import UTM, write_image

import orthoscribe
from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.grid import reprojection
from orthoscribe.geo.vector.writing import write_shapes
from orthoscribe.scores.stratified import ErrorMatrix

TRUTH = orchard(7, 640).mask
LATER_TRUTH = np.where(np.arange(640) < 150, orchard(8, 640).mask, TRUTH)


def mapped(truth, shift):
    """Too small, and out of place."""
    return (np.roll(truth, shift, axis=0) & np.roll(truth, shift + 3, axis=1)).astype(np.uint8)


@pytest.fixture
def mask(tmp_path):
    return write_image(tmp_path / "mask.tif", mapped(TRUTH, 1)[None], transform=place(), nodata=255)


def at_points(values, path):
    shapes, fields = read_objects(path)
    cols, rows = ~place() @ tuple(shapely.get_coordinates(shapes).T)
    return values[rows.astype(int), cols.astype(int)].astype(int), shapes, fields


def answered(path, name="answered.gpkg", crs=UTM, change=lambda fields: None, **truths):
    """As in a GIS."""
    _, shapes, fields = at_points(TRUTH, path)
    fields |= {field: at_points(truth, path)[0] for field, truth in (truths or {"reference": TRUTH}).items()}
    change(fields)
    write_shapes(
        path.with_name(name), shapely.transform(shapes, reprojection(UTM, crs)), "Point", fields, crs, overwrite=True
    )
    return path.with_name(name)


def test_the_estimator_gives_the_papers_worked_example():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    matrix, hectares = ErrorMatrix(counts, np.array([0.02, 0.015, 0.32, 0.645])), 900_000
    areas = [matrix.mean(worth) for worth in np.eye(4)]
    assert [round(each.value * hectares) for each in areas] == [21_158, 11_686, 285_770, 581_386]
    assert [round(1.96 * each.error * hectares) for each in areas] == [6158, 3756, 15_510, 16_282]
    rounded = lambda estimate: (round(estimate.value, 2), round(1.96 * estimate.error, 2))  # noqa: E731
    assert [rounded(matrix.users(k)) for k in range(4)] == [(0.88, 0.07), (0.73, 0.10), (0.93, 0.04), (0.96, 0.02)]
    assert (rounded(matrix.producers(0)), rounded(matrix.overall)) == ((0.75, 0.21), (0.95, 0.02))


@pytest.mark.parametrize("hidden", [0.0005, 0.002, 0.01])
def test_the_interval_holds_a_rare_change_as_often_as_it_should(hidden):
    random, weights, sizes = np.random.default_rng(0), np.array([0.65, 0.05, 0.05, 0.25]), [370, 130, 130, 250]
    rates = np.array([hidden, 0, 0.15, hidden])
    gains = random.binomial(sizes, rates, (2000, 4))
    found = [ErrorMatrix(np.column_stack([sizes - each, each]), weights).mean(np.array([0, 1])) for each in gains]
    assert 0.93 < np.mean([each.low <= weights @ rates <= each.high for each in found]) < 0.975


def test_a_sample_corrects_a_biased_map_to_the_precision_wanted(mask, tmp_path, cli):
    assert cli("sample", mask, "-o", "points.gpkg", "--precision", 1.5)[0] == 0
    classes, _, fields = at_points(mapped(TRUTH, 1), tmp_path / "points.gpkg")
    assert (list(fields), np.isnan(fields["reference"]).all()) == (["point", "reference", "draw"], True)
    assert 0 < classes[:30].mean() < 1  # they are shuffled
    status, printed, _ = cli("score", mask, answered(tmp_path / "points.gpkg"), "--json")
    found = json.loads(printed)["statement"]
    cover = found["cover"]
    assert cover["mapped"] == pytest.approx(mapped(TRUTH, 1).mean())
    assert cover["mapped"] < cover["low"] < TRUTH.mean() < cover["high"] < cover["low"] + 0.03
    assert (status, np.sum(found["error_matrix"], axis=1).tolist()) == (0, np.bincount(classes).tolist())
    assert "Producer's accuracy" in cli("score", mask, "answered.gpkg")[1]


def test_the_same_seed_gives_the_same_points(mask, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert orthoscribe.sample(mask, tmp_path / f"{name}.gpkg", points=301, seed=seed).points == 301
    a, b, c = (shapely.get_coordinates(read_objects(tmp_path / f"{name}.gpkg")[0]) for name in "abc")
    assert ((a == b).all(), (a == c).all()) == (True, False)


@pytest.mark.parametrize(("name", "crs"), [("a.geojson", "EPSG:4326"), ("a.shp", UTM), ("a.fgb", "EPSG:3857")])
def test_answers_mean_the_same_however_a_gis_saved_them(mask, tmp_path, name, crs):
    def as_typed(fields):
        fields["Reference"] = np.array([" No", "YES"], object)[fields.pop("reference")]

    orthoscribe.sample(mask, points := tmp_path / "points.gpkg")
    assert orthoscribe.score(mask, answered(points, name, crs, as_typed)) == orthoscribe.score(mask, answered(points))


def test_overlapping_masks_and_nodata_count_once_and_not_at_all(tmp_path):
    (folder := tmp_path / "out").mkdir()
    values = mapped(TRUTH, 1)
    values[:100] = 255
    write_image(folder / "a.tif", values[None, :, :400], transform=place(), nodata=255)
    write_image(folder / "b.tif", values[None, :, 200:], transform=place(left=200), nodata=255)
    write_image(folder / "b-probability.tif", values[None, :, 200:] / np.float32(2), transform=place(left=200))
    orthoscribe.sample(folder, points := tmp_path / "points.gpkg", points=4000)
    assert at_points(values, points)[0].max() == 1
    assert at_points(np.broadcast_to(np.arange(640) // 200 == 1, (640, 640)), points)[0].mean() == pytest.approx(
        200 / 640, abs=0.02
    )
    found = orthoscribe.score(folder, answered(points))["statement"]
    assert found["area"] == pytest.approx(540 * 640 / 16, rel=0.002)
    assert found["cover"]["mapped"] == pytest.approx(values[100:].mean())


def test_change_is_estimated_without_the_maps_errors(mask, tmp_path, cli):
    finer = np.kron(mapped(LATER_TRUTH, -2), np.ones((2, 2), np.uint8))[None] * 255
    later = write_image(tmp_path / "later.tif", finer, transform=place() @ place().scale(0.5))
    orthoscribe.sample(mask, points := tmp_path / "points.gpkg", later=later, precision=1)
    answers = answered(points, before=TRUTH, after=LATER_TRUTH)
    found = orthoscribe.score(mask, answers, later=later)["statement"]
    gain, loss = (LATER_TRUTH & ~TRUTH).mean(), (TRUTH & ~LATER_TRUTH).mean()
    for name, truth in {"gain": gain, "loss": loss, "net_change": gain - loss, "cover_before": TRUTH.mean()}.items():
        assert abs(found[name]["estimate"] - truth) < 3 * found[name]["standard_error"] < 0.02
    assert found["gain"]["mapped"] > found["gain"]["high"]
    assert "Net change" in cli("score", mask, answers, "--later", later)[1]
    with pytest.raises(LabelError, match="--later"):
        orthoscribe.score(mask, answers)


def test_what_would_give_a_wrong_statement_is_refused_or_said(mask, tmp_path):
    orthoscribe.sample(mask, points := tmp_path / "points.gpkg", points=300)
    with pytest.raises(LabelError, match="0 answers"):
        orthoscribe.score(mask, points)
    other = write_image(tmp_path / "other.tif", mapped(TRUTH, 2)[None], transform=place())
    with pytest.raises(LabelError, match="was not drawn from"):
        orthoscribe.score(other, answered(points))
    with pytest.raises(LabelError, match="point 8 has '2'"):
        orthoscribe.score(mask, answered(points, change=lambda fields: fields["reference"].put(7, 2)))

    def in_part(fields):
        fields["reference"] = np.concatenate([[-1], fields["reference"][1:200], np.full(100, np.nan)])

    found = orthoscribe.score(mask, answered(points, change=in_part))["statement"]
    assert (found["points"], found["notes"][0][:17], found["notes"][1][:15]) == (
        199,
        "100 of the points",
        "1 of the points",
    )
    with pytest.raises(UsageError, match="precision is from"):
        orthoscribe.sample(mask, tmp_path / "none.gpkg", precision=0.02)


def test_merged_files_count_each_point_once_and_selective_answers_are_refused(mask, tmp_path):
    orthoscribe.sample(mask, points := tmp_path / "points.shp", points=600)
    whole = orthoscribe.score(mask, answered(points))
    shapes, fields = read_objects(answered(points))
    twice = {name: np.concatenate([values, values[::-1]]) for name, values in fields.items()}
    twice["point"], twice["reference"] = (
        twice["point"] * 1.0,
        np.where(np.arange(1200) < 300, np.nan, twice["reference"]),
    )
    write_shapes(tmp_path / "both.gpkg", np.concatenate([shapes, shapes[::-1]]), "Point", twice, UTM)
    assert orthoscribe.score(mask, tmp_path / "both.gpkg") == whole

    def only(chosen):
        return answered(
            points, change=lambda fields: fields.update(reference=np.where(chosen, fields["reference"], np.nan))
        )

    assert orthoscribe.score(mask, only(np.arange(600) % 2))["statement"]["points"] == 300
    with pytest.raises(LabelError, match="Fill in the 0s"):
        orthoscribe.score(mask, only(fields["reference"] == 1))
    with pytest.raises(LabelError, match="lie together"):
        orthoscribe.score(mask, only(shapely.get_x(shapes) < 500_030))


def test_a_map_of_one_class_or_without_georeferencing_is_sampled_too(tmp_path):
    bare = write_image(tmp_path / "bare.png", np.zeros((1, 50, 60), np.uint8), driver="PNG", crs=None, transform=None)
    points = tmp_path / "points.gpkg"
    assert orthoscribe.sample(bare, points, points=50).strata == {
        "background": 50,
        "target": 0,
    }
    shapes, fields = read_objects(points)
    write_shapes(points, shapes, "Point", fields | {"reference": np.arange(50) < 5}, None, overwrite=True)
    found = orthoscribe.score(bare, points)["statement"]
    assert (found["cover"]["estimate"], found["users_accuracy"]["target"], found["unit"]) == (
        pytest.approx(0.1),
        None,
        "px",
    )
