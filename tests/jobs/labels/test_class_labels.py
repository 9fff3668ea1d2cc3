"""Labels of several classes, as users save them."""

import json

import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from orchards import orchard, place
from scenery import UTM, on_map, write_image

from orthoscribe.errors import LabelError, UsageError
from orthoscribe.geo.raster.masks.legends import write_legend
from orthoscribe.geo.raster.mosaics.mosaic import grid_of
from orthoscribe.jobs.labels.class_key import ClassKey
from orthoscribe.jobs.labels.class_names import folded
from orthoscribe.jobs.labels.files import LabelFiles
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.jobs.teach.teaching_set import read_teaching_set
from orthoscribe.legend import Legend

# Sixteen square parcels of four covers, which are numbered in the order of their names.
SIDE, PARCEL = 192, 48
NAMES = np.array(["", "building", "grass", "tree", "water"])
LAYOUT = np.array([[1, 2, 3, 4], [3, 4, 1, 2], [2, 1, 4, 3], [4, 3, 2, 1]])
TRUTH = LAYOUT.repeat(PARCEL, 0).repeat(PARCEL, 1).astype("uint8")
COVERS = LAYOUT.ravel()
TONES = np.array([[150, 140, 130], [190, 90, 80], [120, 170, 80], [30, 80, 40], [40, 70, 150]])
PAINTS = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 128, 0], [0, 0, 255]], "uint8")
BY_VALUE = {str(value): str(name) for value, name in enumerate(NAMES) if value}
BY_COLOUR = {"#FF0000": "building", "#0f0": "grass", "0, 128, 0": "tree", "#0000ff": "water"}
BARE = {"crs": None, "transform": None}


def parcels(inset=0):
    tops, lefts = np.indices(LAYOUT.shape).reshape(2, -1) * PARCEL
    return shapely.box(lefts + inset, tops + inset, lefts + PARCEL - inset, tops + PARCEL - inset)


def photo(covers):
    noise = np.random.default_rng(0).normal(0, 6, (3, *covers.shape))
    return (np.moveaxis(TONES[covers], -1, 0) + noise).clip(0, 255).astype("uint8")


def write_layer(path, shapes, fields):
    wkb = shapely.to_wkb(shapely.transform(np.array(shapes), lambda xy: on_map(xy, place())))
    table = pa.table({**fields, "geometry": pa.array(wkb, pa.binary())})
    pyogrio.write_arrow(table, path, geometry_name="geometry", geometry_type="Polygon", crs=UTM)
    return path


def write_geojson(path, properties):
    shapes = shapely.transform(parcels(), lambda xy: on_map(xy, place()))
    features = [
        {"type": "Feature", "properties": own, "geometry": shape.__geo_interface__}
        for shape, own in zip(shapes, properties, strict=True)
    ]
    crs = {"type": "name", "properties": {"name": UTM}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return path


@pytest.fixture
def read(tmp_path):
    """Return the legend, each pixel's value in it (-1 if it is unlabelled), and the notes."""

    def values_of(labels, rgb=None, **options):
        rgb = photo(TRUTH) if rgb is None else rgb
        image = write_image(tmp_path / "image.tif", rgb, transform=place())
        given = read_teaching_set(image, labels, TeachOptions(**options))
        classes, instances, valid = given.labelled[0].read(0, 0, *rgb.shape[:0:-1])
        assert (classes.dtype, instances.dtype) == ("uint8", "int32")
        assert ((classes > 0) == (instances > 0)).all()
        return given.legend, np.where(valid, given.legend.to_values(classes).astype(int), -1), " ".join(given.notes)

    return values_of


@pytest.fixture
def mask(tmp_path):
    def written(bands, **options):
        bands = bands.reshape(-1, *bands.shape[-2:])
        return write_image(tmp_path / "mask.tif", bands, **{"transform": place(), **options})

    return written


PAINTED = np.moveaxis(PAINTS[TRUTH], -1, 0)
SHUFFLED = np.array([0, 3, 0, 2, 1], "uint8")[TRUTH]
MASKS = {
    "grey": (TRUTH, {}, BY_VALUE),
    "float": (TRUTH.astype("float32"), {}, BY_VALUE),
    "grey in three bands": (np.array([TRUTH] * 3), {}, BY_VALUE),
    "palette by index": (TRUTH, {"palette": dict(enumerate(map(tuple, PAINTS)))}, BY_VALUE),
    "palette by colour": (SHUFFLED, {"palette": dict(enumerate(map(tuple, PAINTS[[2, 4, 3, 1]])))}, BY_COLOUR),
    "palette of greys": (SHUFFLED, {"palette": {k: (v, v, v) for k, v in enumerate([2, 4, 3, 1])}}, BY_VALUE),
    "colours": (PAINTED, {"driver": "PNG", **BARE}, BY_COLOUR),
    "from names to values": (TRUTH, {}, {name: int(value) for value, name in BY_VALUE.items()}),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_kind_of_mask_gives_the_same_classes(read, mask, name):
    bands, options, classes = MASKS[name]
    legend, values, notes = read(mask(bands, **options), classes=classes)
    assert (legend.names, legend.background, notes) == (list(NAMES[1:]), False, "")
    assert (values == TRUTH).all()


def test_a_compressed_colour_mask_loses_only_its_edges(read, mask):
    legend, values, _ = read(mask(PAINTED, driver="JPEG", quality=90, **BARE), classes=BY_COLOUR)
    assert legend.classes[0].colour == "#ff0000"
    assert (values == TRUTH).mean() > 0.85
    assert (values == TRUTH)[values >= 0].all()


def test_arrays_keep_their_values_and_zero_may_be_a_class():
    stored = np.array([0, 0, 7, 200, 1000])[TRUTH]
    classes = {0: "building", 7: "grass", 200: "tree", 1000: "water"}
    given = read_teaching_set(photo(TRUTH), stored, TeachOptions(classes=classes))
    found = given.legend.to_values(given.labelled[0].read(0, 0, SIDE, SIDE).classes)
    assert (found == np.array([0, 0, 7, 200, 1])[TRUTH]).all()
    assert "'water' is 1" in given.notes[0]


def test_spellings_of_one_name():
    spellings = ["Forêt basse", "fore\u0302t_basse", "FORÊT-BASSE\x00", "\uff46orêt\xa0 basse\u200b"]
    assert set(map(folded, spellings)) == {"forêt basse"}
    assert folded("-1") != folded("1")


def test_classes_json_as_it_is_typed(read, mask, tmp_path):
    text = '{"0": "Background", " 1": "roof ", "2.0": "Green", "03": "green", "4": null, "9": "lava"}'
    (tmp_path / "classes.json").write_text(text, "utf-8-sig")
    legend, values, notes = read(
        mask(np.where(np.arange(SIDE) < 8, 0, TRUTH).astype("uint8")), classes=tmp_path / "classes.json"
    )
    assert (legend.names, legend.background) == (["roof", "Green"], True)
    assert (values[:, 8:] == np.array([0, 1, 2, 2, -1])[TRUTH][:, 8:]).all()
    assert not values[:, :8].any()
    assert "left out: 'lava'" in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"1": "building", "2": "grass", "3": "tree"}', "has '4', and the classes are"),
        ('{"1": "building", "1": "grass"}', "both 'building' and 'grass'"),
        ('{"1": "building",}', "is not JSON"),
        ('["building"]', "must give the name of each value"),
        ('{"1": {"name": "building"}}', "needs a name"),
        ("{}", "names no class"),
        (json.dumps({value: f"c{value}" for value in range(33)}), "33 classes"),
    ],
)
def test_unfit_classes_json_is_refused(read, mask, tmp_path, text, message):
    (tmp_path / "classes.json").write_text(text)
    with pytest.raises(LabelError, match=message):
        read(mask(TRUTH), classes=tmp_path / "classes.json")


def test_a_thin_class_that_is_not_named_is_no_soft_edge(read, mask):
    with pytest.raises(LabelError, match="has '5'"):
        read(mask(np.where(np.arange(SIDE) == 9, 5, TRUTH).astype("uint8")), classes=BY_VALUE)


def test_a_mask_with_our_own_legend_needs_no_option(read, mask):
    own = Legend.of({1: "a", 2: "b", 3: "c"}, background=True)
    path = mask(TRUTH % 4)
    with rasterio.open(path, "r+") as dataset:
        write_legend(dataset, own)
    legend, values, notes = read(path)
    assert (legend, notes, (values == TRUTH % 4).all()) == (own, "", True)
    assert (read(path, one_target=True)[1] == (TRUTH < 4)).all()


def test_a_legend_is_taken_as_it_is(read, mask):
    own = Legend.of({1: "a", 2: "b", 3: "c", 9: "not painted yet"}, background=False)
    legend, values, notes = read(mask(np.array([0, 1, 2, 0, 255], "uint8")[TRUTH]), classes=own)
    assert (legend, notes) == (own, "")
    assert (values == np.array([0, 1, 2, -1, -1])[TRUTH]).all()


@pytest.mark.filterwarnings("ignore:Normalized")
@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp", ".fgb"])
def test_a_field_of_names_in_every_format(read, tmp_path, suffix):
    names = [(name, f" {name.upper()} ")[row in (5, 6)] for row, name in enumerate(NAMES[COVERS].tolist())]
    path = write_layer(tmp_path / f"a{suffix}", parcels(), {"Land_cover_class": names})
    legend, values, notes = read(path, class_field="land_cover_class")
    assert (legend.names, legend.background, notes) == (list(NAMES[1:]), False, "")
    assert (values == TRUTH).all()


@pytest.mark.filterwarnings("ignore:Several features")
@pytest.mark.parametrize("field", ["code", "id"])
def test_numbers_keep_their_values_however_they_are_written(read, tmp_path, field):
    kinds = (int, float, str) if field == "code" else (int,) * 3
    rows = [{field: kinds[row % 3](10 * (cover - 1))} for row, cover in enumerate(COVERS.tolist())]
    legend, values, _ = read(write_geojson(tmp_path / "a.geojson", rows), class_field=field)
    assert legend.names == ["0", "10", "20", "30"]
    assert (values == 10 * (TRUTH - 1)).all()


def test_classes_name_the_values_of_a_field(read, tmp_path):
    path = write_layer(tmp_path / "a.gpkg", parcels(), {"code": COVERS})
    legend, values, _ = read(path, class_field="code", classes=BY_VALUE)
    assert (legend.names, (values == TRUTH).all()) == (list(NAMES[1:]), True)
    named = write_layer(tmp_path / "b.gpkg", parcels(), {"what": NAMES[COVERS]})
    assert (read(named, classes={10 * int(value): name for value, name in BY_VALUE.items()})[1] == 10 * TRUTH).all()


def test_polygons_with_no_class_are_unlabelled_and_the_smaller_of_two_counts(read, tmp_path):
    names = ["tree", None, " ", *NAMES[COVERS[2:]].tolist()]
    path = write_layer(tmp_path / "a.gpkg", [shapely.box(150, 10, 160, 20), *parcels()], {"class": names})
    _, values, notes = read(path, class_field="class")
    expected = TRUTH.astype(int)
    expected[:PARCEL, : 2 * PARCEL], expected[10:20, 150:160] = -1, 3
    assert (values == expected).all()
    assert "no class were left unlabelled: 2" in notes
    assert "on top of it: 1 of" in notes


def test_unfit_options_are_refused(read, mask, tmp_path):
    path = write_layer(tmp_path / "a.gpkg", parcels(), {"cover": NAMES[COVERS], "empty": [""] * 16})
    for labels, options, message in [
        (path, {"class_field": "kind"}, "no field 'kind'. Its fields: cover, empty"),
        (path, {"class_field": "empty"}, "No polygon on the images has a value"),
        (mask(TRUTH), {"class_field": "cover"}, "A mask has no fields"),
        (path, {"one_target": True, "background": False}, "needs a background"),
    ]:
        with pytest.raises(LabelError, match=message):
            read(labels, **options)
    with pytest.raises(UsageError, match="cannot go with"):
        read(path, class_field="cover", one_target=True)


@pytest.mark.parametrize("tool", ["labelme", "coco"])
def test_the_classes_of_labelling_tools(read, tmp_path, tool):
    drawn = list(zip((shapely.get_coordinates(each) for each in parcels(0.01)), COVERS.tolist(), strict=True))
    drawn = [(np.insert(ring, 1, ring[0] + [-0.2, 9], axis=0), cover) for ring, cover in drawn]  # so, no boxes
    labelme = {"shapes": [{"label": NAMES[cover], "points": ring.tolist()} for ring, cover in drawn]}
    coco = {
        "images": [{"id": 1, "file_name": "image.tif"}],
        "categories": [{"id": 10 * int(value), "name": name} for value, name in BY_VALUE.items()],
        "annotations": [
            {"image_id": 1, "category_id": 10 * cover, "segmentation": [ring.ravel().tolist()]} for ring, cover in drawn
        ],
    }
    (path := tmp_path / "image.json").write_text(json.dumps(coco if tool == "coco" else labelme))
    legend, values, _ = read(path, class_field="label")
    assert legend.names == list(NAMES[1:])
    assert (values == TRUTH * (10 if tool == "coco" else 1)).all()
    with pytest.raises(LabelError, match=r"--class-field label.*--one-target"):
        read(path)


def test_references_are_read_by_a_given_legend(tmp_path, mask):
    legend = Legend.of({1: "Water", 2: "tree", 3: "grass", 4: "building"}, background=False)
    image = write_image(tmp_path / "image.tif", photo(TRUTH), transform=place())
    grid = grid_of(image)

    def classes(path, **options):
        labels = LabelFiles(path, [grid]).labels(image, grid, grid, ClassKey.of(legend, **options))
        return labels.read(0, 0, SIDE, SIDE).classes

    layer = write_layer(tmp_path / "a.gpkg", parcels(), {"ward": COVERS, "what": NAMES[COVERS]})
    assert (classes(layer) == 5 - TRUTH).all()
    assert (classes(layer, class_field="ward") == TRUTH).all()
    assert (classes(mask(TRUTH)) == TRUTH).all()
    assert (classes(mask(TRUTH), classes=BY_VALUE) == 5 - TRUTH).all()
    with pytest.raises(LabelError, match="has '5'"):
        classes(mask(TRUTH + 1))


def test_samples_of_land_cover_leave_the_rest_unlabelled(read, mask, tmp_path):
    inside = (np.arange(SIDE) % PARCEL >= 14) & (np.arange(SIDE) % PARCEL < PARCEL - 14)
    samples = TRUTH * np.outer(inside, inside)
    layer = write_layer(tmp_path / "a.gpkg", parcels(14), {"code": COVERS})
    for labels, options in ((layer, {"class_field": "code"}), (mask(samples), {"classes": BY_VALUE})):
        legend, values, notes = read(labels, **options)
        assert (legend.background, "give --background" in notes) == (False, True)
        assert (values == np.where(samples, samples.astype(int), -1)).all()
        legend, values, notes = read(labels, **options, background=True)
        assert (legend.background, notes, (values == samples).all()) == (True, "", True)


def test_whole_parcels_of_every_cover_leave_the_others_unlabelled(read, tmp_path):
    chosen = [0, 1, 2, 3, 8, 9, 10, 11]
    layer = write_layer(tmp_path / "a.gpkg", parcels()[chosen], {"code": COVERS[chosen]})
    assert not read(layer, class_field="code")[0].background


def test_ground_that_is_unlike_the_classes_is_background(read, mask, tmp_path):
    some = np.isin(COVERS, [1, 3])
    expected = TRUTH * np.isin(TRUTH, [1, 3])
    layer = write_layer(tmp_path / "a.gpkg", parcels()[some], {"code": COVERS[some], "from_0": COVERS[some] - 1})
    for labels, options in ((layer, {"class_field": "code"}), (mask(expected), {"classes": {1: "a", 3: "b"}})):
        legend, values, notes = read(labels, **options)
        assert (legend.background, "give --no-background" in notes, (values == expected).all()) == (True, True, True)
    legend, _, notes = read(layer, class_field="from_0")
    assert (legend.values, "'0' has the value 1" in notes) == ([1, 2], True)


@pytest.mark.parametrize(("inset", "background"), [(1, False), (14, True)])
def test_within_an_area_only_slivers_are_not_background(read, tmp_path, inset, background):
    layer = write_layer(tmp_path / "a.gpkg", parcels(inset), {"class": NAMES[COVERS]})
    area = write_layer(tmp_path / "area.gpkg", [shapely.box(0, 0, 3 * PARCEL, PARCEL)], {})
    legend, values, notes = read(layer, class_field="class", area=area)
    assert (legend.names, legend.background) == (["building", "grass", "tree"], background)
    assert (values[20, PARCEL], values[20, 20], values[70, 20]) == (0 if background else -1, 1, -1)
    assert "left out: 'water'" in notes


def test_one_class_in_a_field_is_a_single_target(read, tmp_path):
    layer = write_layer(tmp_path / "a.gpkg", parcels()[COVERS == 1], {"class": ["roof"] * 4})
    legend, values, _ = read(layer, class_field="class")
    assert (legend.names, legend.background) == (["roof"], True)
    assert (values == read(layer)[1]).all()


@pytest.mark.parametrize(
    "fields",
    [{"what": NAMES[COVERS]}, {"class_id": np.arange(16) % 3}, {"marktyp": np.array(["", *"abcd"])[COVERS]}],
    ids=["by its values", "by its name", "by the image"],
)
def test_a_field_of_classes_is_not_merged_silently(read, tmp_path, fields):
    layer = write_layer(tmp_path / "a.gpkg", parcels(4), fields)
    with pytest.raises(LabelError, match=f"--class-field {next(iter(fields))}.*--one-target"):
        read(layer)
    assert read(layer, one_target=True)[0].names == ["target"]


@pytest.mark.parametrize("stored", [TRUTH, TRUTH - 1, PAINTED], ids=["from 1", "from 0", "colours"])
def test_a_mask_of_classes_is_not_merged_silently(read, mask, stored):
    with pytest.raises(LabelError, match=r"'(1|#ff0000)'.*--classes.*--one-target"):
        read(mask(stored))


def test_three_stripes_of_cover_are_not_numbered_objects(read, mask):
    stripes = np.broadcast_to(np.arange(SIDE) // 64, (SIDE, SIDE)).astype("uint8")
    with pytest.raises(LabelError, match="--classes"):
        read(mask(stripes), photo(stripes))


def test_what_only_describes_one_target_is_no_class(read, mask, tmp_path):
    plot = orchard(0)
    count = len(plot.crowns)
    ids = np.arange(count)
    crowns = plot.outlines(Affine.identity())
    plain = {
        "label": ids,
        "height": ids % 5,
        "name": [f"Tree {k}" for k in ids],
        "class": ["tree"] * count,
        "by": ids % 2,
    }
    for number, (fields, note) in enumerate(
        [
            (plain, ""),
            ({"species": np.array(["water oak", "field maple"])[ids % 2]}, "--class-field species"),
            ({"building": np.array(["yes", "house"])[ids % 2]}, "--class-field building"),
        ]
    ):
        legend, _, notes = read(write_layer(tmp_path / f"{number}.gpkg", crowns, fields), plot.rgb)
        assert (legend.names, note in notes, bool(notes)) == (["target"], True, bool(note))
    legend = read(tmp_path / "1.gpkg", plot.rgb, class_field="species")[0]
    assert (legend.background, [each.things for each in legend.classes]) == (True, [True, True])
    assert read(mask(plot.numbers * (plot.numbers < 7)), plot.rgb)[2] == ""
    assert "all taught as one target" in read(mask(plot.mask * (plot.numbers % 3 + 1)), plot.rgb)[2]
