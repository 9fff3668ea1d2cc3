"""Maps of several classes, from teaching to the files that are written."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from orchards import METRES, iou, orchard, place, read_band, read_objects
from scenery import write_image
from scipy import ndimage

import orthoscribe
from orthoscribe.errors import UsageError
from orthoscribe.geo.raster.masks.legends import read_legend
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.jobs.segment.model import Model
from orthoscribe.segment.objects import coverage
from orthoscribe.segment.objects.borders import smooth_borders
from orthoscribe.segment.score_maps import leads, winners

GRASS, TREE, SHED, POND = 0, 20, 7, 200
NAMES = {GRASS: "grass", SHED: "<b>Schuppen</b>", TREE: "tree", POND: "pond"}


@cache
def village(seed, size=256):
    """A picture, and the values of its classes. The pond is rare: a third of the villages have a small one."""
    plot, random = orchard(seed, size), np.random.default_rng(seed)
    rgb, values = plot.rgb.astype(float), np.where(plot.mask, TREE, GRASS).astype(np.uint8)
    rows, cols = np.indices(values.shape)
    for top in range(8, size - 40, 100):
        for left in range(8, size - 40, 130):
            y, x = random.integers((top, left), (top + 20, left + 20))
            values[y : y + 22, x : x + 30] = SHED
    if seed % 3 == 0:
        values[np.hypot(rows - 80, cols - 90) < 15] = POND
    for value, colour in ((SHED, (190, 90, 70)), (POND, (50, 80, 140))):
        rgb[:, values == value] = random.normal(colour, 3, (np.count_nonzero(values == value), 3)).T
    return rgb.astype(np.uint8), values


def taught(folder, labels_of, names, **options):
    for part in ("images", "labels"):
        (folder / part).mkdir()
    for seed in range(7):
        rgb, values = village(seed)
        write_image(folder / "images" / f"{seed}.tif", rgb, transform=place(seed))
        write_image(folder / "labels" / f"{seed}.tif", labels_of(values)[None], transform=place(seed), **options)
    return orthoscribe.teach(folder / "images", folder / "labels", classes=names, effort="low")


@pytest.fixture(scope="module")
def classes_model(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("villages"), lambda values: values, NAMES)


def test_every_class_is_found_with_its_own_value_and_a_rare_one_is_not_drowned(classes_model, tmp_path):
    classes_model.save(tmp_path / "classes.model")
    loaded, (rgb, values) = orthoscribe.load_model(tmp_path / "classes.model"), village(9)
    assert loaded.legend == classes_model.legend
    found = loaded.predict(rgb)
    np.testing.assert_array_equal(found, classes_model.predict(rgb))
    assert min(iou(found == value, values == value) for value in NAMES) > 0.75
    assert [each.name for each in loaded.legend.classes if each.things] == [NAMES[SHED], "tree"]


def test_the_report_has_each_class_and_the_confusion_matrix(classes_model):
    summary = classes_model.summary
    matrix = np.array(summary["confusion"])
    labelled = [sum(np.count_nonzero(village(seed)[1] == value) for seed in range(7)) for value in NAMES]
    assert matrix.sum(axis=1).tolist() == labelled
    ious = np.diagonal(matrix) / (matrix.sum(axis=0) + matrix.sum(axis=1) - np.diagonal(matrix))
    assert summary["class_ious"] == dict(zip(NAMES.values(), ious.round(3), strict=True))
    assert summary["iou"] == round(ious.mean(), 3)
    assert "&lt;b&gt;Schuppen" in classes_model.report
    assert "<b>Schuppen" not in classes_model.report
    assert f"{100 * matrix[3, 3] / labelled[3]:.1f}%" in classes_model.report


def test_the_files_have_the_legend_a_band_for_each_class_and_nodata(classes_model, tmp_path):
    rgb = village(9)[0].clip(1)
    rgb[:, :40, :100] = 0
    photo = write_image(tmp_path / "photo.tif", rgb, transform=place(), nodata=0)
    done = classes_model.segment(photo, tmp_path / "map.tif", probability=True, objects=True)
    with rasterio.open(tmp_path / "map.tif") as mask, rasterio.open(tmp_path / "map-probability.tif") as probability:
        values, shares = mask.read(1), probability.read()
        assert read_legend(mask) == classes_model.legend
        assert (mask.tags()["CLASS_200"], mask.colormap(1)[TREE][:3]) == ("pond", (0x1B, 0x78, 0x37))
        assert probability.descriptions == tuple(NAMES.values())
    data = rgb[0] > 0
    np.testing.assert_array_equal(values != 255, data)
    np.testing.assert_array_equal(np.isnan(shares), np.broadcast_to(~data, shares.shape))
    np.testing.assert_allclose(shares[:, data].sum(axis=0), 1, atol=0.01)
    assert np.mean(np.take(list(NAMES), shares[:, data].argmax(axis=0)) == values[data]) > 0.98
    areas = {name: np.count_nonzero(values == value) * METRES**2 for value, name in NAMES.items()}
    assert done.class_areas == pytest.approx(areas, rel=0.002)
    shapes, fields = read_objects(tmp_path / "map.gpkg")
    assert {name: shapely.area(shapes[fields["class"] == name]).sum() for name in areas} == pytest.approx(
        areas, rel=0.06
    )
    assert done.class_objects == {name: np.count_nonzero(fields["class"] == name) for name in (NAMES[SHED], "tree")}


@pytest.mark.parametrize("sheet", [1, 4])
def test_polygons_have_no_gaps_or_overlaps_and_things_are_whole_across_cells(
    classes_model, tmp_path, monkeypatch, sheet
):
    monkeypatch.setattr(coverage, "SHEET", sheet)
    monkeypatch.setattr("orthoscribe.segment.segmentation.usual_side", lambda _: 192)
    rgb, values = village(12, 600)
    photo = write_image(tmp_path / "photo.tif", rgb[:, :597], transform=place())
    done = classes_model.segment(photo, tmp_path / "map.tif", objects=True)
    shapes, fields = read_objects(tmp_path / "map.gpkg")
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    assert shapely.area(shapes).sum() == pytest.approx(600 * 597 * METRES**2, rel=1e-9)
    assert done.class_objects[NAMES[SHED]] == len(polygonize(values == SHED))
    assert done.class_objects["tree"] == pytest.approx(len(polygonize(values == TREE)), rel=0.2)
    if sheet == 4:
        grass = shapely.area(shapes[fields["class"] == "grass"])
        assert grass.max() > 0.95 * grass.sum()


@pytest.fixture
def houses_model(classes_model):
    legend = classes_model.legend
    classes = tuple(each._replace(name="Houses") if each.value == SHED else each for each in legend.classes)
    return Model(replace(classes_model.recipe, legend=replace(legend, classes=classes)), classes_model.signature, {})


@pytest.mark.parametrize(("sheet", "turn"), [(1, 0), (4, 3)])
def test_square_buildings_leave_no_gaps_or_overlaps(houses_model, tmp_path, monkeypatch, sheet, turn):
    monkeypatch.setattr(coverage, "SHEET", sheet)
    monkeypatch.setattr("orthoscribe.segment.segmentation.usual_side", lambda _: 160)
    rgb, values = (each[..., :420, :425] for each in village(12, 600))  # its edges cut some of the sheds
    photo = write_image(tmp_path / "photo.tif", rgb, transform=place() @ Affine.rotation(turn))
    done = houses_model.segment(photo, tmp_path / "map.tif", shape="square", workers=1)
    shapes, fields = read_objects(tmp_path / "map.gpkg")
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    assert not shapely.union_all(shapes).interiors
    assert shapely.area(shapes).sum() == pytest.approx(420 * 425 * METRES**2, rel=1e-6)
    houses, trees = (shapely.simplify(shapes[fields["class"] == name], 0.001) for name in ("Houses", "tree"))
    assert len(houses) == done.class_objects["Houses"] == len(polygonize(values == SHED))
    assert np.median(shapely.get_num_coordinates(houses)) == 5
    assert np.median(shapely.get_num_coordinates(trees)) > 10
    houses_model.segment(photo, tmp_path / "shared.tif", shape="square", workers=2)
    assert set(read_objects(tmp_path / "shared.gpkg")[0]) == set(shapes)


def test_a_tree_does_not_get_the_height_of_the_square_building_beside_it(houses_model, tmp_path):
    rgb, values = village(9)
    photo = write_image(tmp_path / "photo.tif", rgb, transform=place())
    roofs = ndimage.binary_erosion(values == SHED, iterations=7)
    heights = write_image(tmp_path / "heights.tif", np.where(roofs, 30, 5).astype(np.float32)[None], transform=place())
    houses_model.segment(photo, tmp_path / "map.tif", shape="square", height=heights)
    _, fields = read_objects(tmp_path / "map.gpkg")
    np.testing.assert_array_equal(fields["height_m"] > 10, fields["class"] == "Houses")


def test_squaring_is_refused_where_no_class_is_named_like_a_building(classes_model, photo, tmp_path):
    with pytest.raises(UsageError, match="only buildings are squared"):
        classes_model.segment(photo, tmp_path / "out.tif", shape="square")
    assert not list(tmp_path.glob("out*"))


def test_ground_of_no_class_stays_out_of_the_map(tmp_path):
    names = {0: "background", SHED: "shed", TREE: "tree"}
    model = taught(tmp_path, lambda values: values * (values != POND), names)
    rgb, values = village(10)
    done = model.segment(write_image(tmp_path / "new.tif", rgb, transform=place()), tmp_path / "map.tif", objects=True)
    found = read_band(tmp_path / "map.tif")
    assert min(iou(found == value, values == value) for value in names) > 0.8
    assert list(done.class_areas) == ["shed", "tree"]
    assert shapely.area(read_objects(tmp_path / "map.gpkg")[0]).sum() == pytest.approx(done.target_area, rel=0.03)


def test_strokes_of_several_classes_are_enough(tmp_path):
    dabs = (np.indices((256, 256)) % 24 < 8).all(axis=0)
    model = taught(tmp_path, lambda values: np.where(dabs, values, 255).astype(np.uint8), NAMES, nodata=255)
    rgb, values = village(9)
    assert min(iou(model.predict(rgb) == value, values == value) for value in NAMES) > 0.65


def test_the_ready_made_land_cover_has_its_six_classes(cli, real_data):
    code, out, _ = cli("segment", "landcover", real_data / "rasters/santa_monica_2020_41.tif", "-o", "a.tif", "--json")
    shares = json.loads(out)["class_shares"]
    assert (code, list(shares)) == (0, ["building", "tree", "low vegetation", "bare ground", "paving", "water"])
    assert list(shares.values()) == pytest.approx(np.bincount(read_band("a.tif").ravel(), minlength=7)[1:] / 256**2)
    assert list(shares.values()) == pytest.approx([0.22, 0.15, 0.08, 0, 0.55, 0], abs=0.06)  # beside a motorway


def test_a_least_height_is_refused_for_several_classes():
    with pytest.raises(UsageError, match="one class"):
        orthoscribe.load_model("landcover").predict(village(0)[0], height=np.ones((256, 256)), min_height=2)


def test_a_class_that_is_not_of_things_is_never_counted(classes_model, tmp_path):
    legend = classes_model.legend
    plain = replace(legend, classes=tuple(each._replace(things=False) for each in legend.classes))
    model = orthoscribe.Model(replace(classes_model.recipe, legend=plain, splitters={}), classes_model.signature, {})
    done = model.segment(write_image(tmp_path / "photo.tif", village(9)[0]), tmp_path / "map.tif", objects=True)
    assert (done.objects, done.class_objects) == (0, {})


@given(arrays(np.float32, (3, 20), elements=st.integers(0, 64).map(lambda level: level / 64)), st.booleans())
def test_a_class_leads_only_where_it_wins(scores, background):
    numbers, masks = winners(scores, background=background), leads(scores, background=background)
    for number, mask in enumerate(masks, 1):
        assert (numbers[mask > 0.5] == number).all()
        assert (numbers[mask < 0.5] != number).all()
    np.testing.assert_array_equal(leads(scores[:1], background=True), scores[:1])


@given(arrays(np.int32, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(1, 3)))
def test_any_regions_stay_a_coverage_when_smoothed(regions):
    shapes = smooth_borders(polygonize(regions), regions)
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    assert shapely.area(shapes).sum() == pytest.approx(regions.size)
