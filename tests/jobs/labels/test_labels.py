import cv2
import numpy as np
import pytest
import shapely
from affine import Affine
from orchards import iou, orchard, place, write_plots, write_polygons
from scenery import UTM, write_image

import orthoscribe
from orthoscribe.errors import ImageError, LabelError, UsageError, VectorError
from orthoscribe.geo.grid import reprojection
from orthoscribe.jobs.teach.teaching_set import teaching_set

PLOT = orchard(0)
BINARY = PLOT.mask[None].astype("uint8")
BARE = {"crs": None, "transform": None}


@pytest.fixture
def read(tmp_path):
    def labels_of(labels, area=None, plot=PLOT):
        image = write_image(tmp_path / "image.tif", plot.rgb, transform=place())
        given = teaching_set(image, labels, area)
        return *given.labelled[0].read(0, 0, *plot.mask.shape)[1:], given.notes

    return labels_of


MASKS = {
    "0 and 1": (BINARY, {}),
    "0 and 255": (255 * BINARY, {}),
    "numbered": (PLOT.numbers[None], {}),
    "float": (BINARY.astype("float32"), {}),
    "background tagged nodata": (255 * BINARY, {"nodata": 0}),
    "palette": (BINARY, {"palette": {0: (0, 0, 0, 255), 1: (0, 200, 0, 255)}}),
    "not georeferenced": (BINARY, BARE),
    "painted red": (BINARY * np.array([255, 0, 0], "uint8")[:, None, None], {"driver": "PNG", **BARE}),
    "black on clear": (BINARY * np.array([0, 0, 0, 255], "uint8")[:, None, None], {"driver": "PNG", **BARE}),
    "JPEG": (255 * BINARY, {"driver": "JPEG", **BARE}),
    "colour JPEG": (255 * BINARY[[0, 0, 0]], {"driver": "JPEG", **BARE}),
    "green JPEG": (BINARY * np.array([0, 160, 0], "uint8")[:, None, None], {"driver": "JPEG", "quality": 95, **BARE}),
    "percentages": (np.where(BINARY, 70, 0).astype("uint8") + np.arange(256, dtype="uint8") % 30, {}),
    "twice as fine": (BINARY.repeat(2, 1).repeat(2, 2), {"transform": place() @ Affine.scale(0.5)}),
    "larger": (np.pad(BINARY, ((0, 0), (9, 9), (30, 0))), {"transform": place(left=-30, top=-9)}),
    "south up": (BINARY[:, ::-1], {"transform": place(top=256) @ Affine.scale(1, -1)}),
}


@pytest.mark.parametrize("name", MASKS)
def test_every_kind_of_mask_means_the_same(read, tmp_path, name):
    bands, options = MASKS[name]
    objects, known, _ = read(write_image(tmp_path / "mask.tif", bands, **{"transform": place(), **options}))
    assert known.all()
    assert iou(objects > 0, PLOT.mask) >= (0.99 if "JPEG" in name else 1)
    patches = cv2.connectedComponents(BINARY[0], connectivity=4)[0] - 1
    assert objects.max() >= len(PLOT.crowns) if name == "numbered" else abs(objects.max() - patches) <= 2


@pytest.mark.parametrize("nodata", [255, None])
def test_a_masks_nodata_and_the_ground_beyond_it_are_unlabelled(read, tmp_path, nodata):
    part = BINARY[:, :200].copy()
    part[..., :50] = 255
    objects, known, _ = read(write_image(tmp_path / "mask.tif", part, transform=place(), nodata=nodata))
    assert (known[:200, 50:].all(), known.sum(), objects[~known].any()) == (True, 200 * 206, False)


@pytest.mark.parametrize(("name", "crs"), [("a.gpkg", UTM), ("a.geojson", UTM), ("a.shp", "EPSG:3857")])
def test_outlines_in_any_system_are_used_as_meant(read, tmp_path, name, crs):
    outlines = shapely.transform(PLOT.outlines(place()), reprojection(UTM, crs))
    objects, known, notes = read(write_polygons(tmp_path / name, outlines, crs))
    assert (known.all(), notes, objects.max()) == (True, [], len(PLOT.crowns))
    assert iou(objects > 0, PLOT.mask) > 0.95


def test_a_few_outlines_in_a_large_image_do_not_make_the_rest_background(read, tmp_path):
    large = orchard(7, 640)
    few = write_polygons(tmp_path / "few.gpkg", large.outlines(place())[(large.crowns[:, :2] < 250).all(axis=1)])
    objects, known, notes = read(few, plot=large)
    assert known[40:220, 40:220].mean() > 0.95
    assert iou((objects > 0) & known, large.mask & known) > 0.92
    assert "--area" in notes[0]
    squares = [shapely.box(*(place() @ (x, x)), *(place() @ (x + 100, x + 100))) for x in (0, 500)]
    objects, known, notes = read(few, write_polygons(tmp_path / "plots.gpkg", squares), large)
    assert (known.sum(), known[500:600, 500:600].all(), notes) == (2 * 100**2, True, [])


def test_one_image_with_outlines_in_one_corner_teaches_the_rest(tmp_path):
    large = orchard(7, 640)
    few = write_polygons(tmp_path / "few.gpkg", large.outlines(place())[(large.crowns[:, :2] < 300).all(axis=1)])
    image = write_image(tmp_path / "image.tif", large.rgb[[0, 1, 2, 1, 0]] * np.uint16(16), transform=place())
    model = orthoscribe.teach(image, few, effort="low", depth=3)
    assert (model.signature.bands, model.signature.ranges[:2]) == (
        ["red", "green", "blue", "other", "other"],
        (0, 4095),
    )
    assert iou(model.predict(large.rgb[[0, 1, 2, 1, 0]]) == 1, large.mask) > 0.8


def test_an_empty_mask_is_background_and_a_missing_one_is_not(tmp_path):
    images, labels = write_plots(tmp_path, range(3))
    (labels / "1.tif").unlink()
    write_image(labels / "2.tif", 0 * BINARY, transform=place(2))
    given = teaching_set(images, labels)
    assert [each.source.image.path.name for each in given.labelled] == ["0.tif", "2.tif"]
    assert [each.image.path.name for each in given.unlabelled] == ["1.tif"]


def test_labels_that_cannot_be_used_are_refused_with_the_cause(read, tmp_path):
    with pytest.raises(LabelError, match=r"256 x 200 pixels.* 256 x 256"):
        read(write_image(tmp_path / "short.tif", BINARY[:, :200], **BARE))
    with pytest.raises(LabelError, match=r"misses.*503000.*500000"):
        read(write_image(tmp_path / "far.tif", BINARY, transform=place(3)))
    with pytest.raises(VectorError, match=r"misses.*5030.*500000"):
        read(write_polygons(tmp_path / "far.gpkg", PLOT.outlines(place(3))))
    with pytest.raises(LabelError, match=r"only background\. Outline"):
        orthoscribe.teach(PLOT.rgb, 0 * BINARY)
    with pytest.raises(LabelError, match=r"only the target\. Add background"):
        orthoscribe.teach(PLOT.rgb, 1 + 0 * BINARY)
    with pytest.raises(LabelError, match="has the name of an image"):
        read(tmp_path)


def test_255_beside_small_numbers_is_unlabelled_in_the_whole_set(tmp_path):
    images, labels = write_plots(tmp_path, range(2))
    void = np.arange(256) < 100
    write_image(labels / "0.tif", np.where(void, 255, PLOT.numbers[None]).astype("uint8"), transform=place(0))
    write_image(labels / "1.tif", np.where(void, 255, 0 * BINARY), transform=place(1))
    for each, truth in zip(teaching_set(images, labels).labelled, (PLOT.mask, 0 * PLOT.mask), strict=True):
        _, objects, known = each.read(0, 0, 256, 256)
        assert (known == ~void).all()
        assert ((objects > 0) == truth & ~void).all()


def test_outlines_that_qgis_drew_below_an_image_with_no_georeferencing_are_turned_over(tmp_path):
    image = write_image(tmp_path / "image.tif", PLOT.rgb, **BARE)
    outlines = write_polygons(tmp_path / "drawn.gpkg", PLOT.outlines(Affine.scale(1, -1)), None)
    assert iou(teaching_set(image, outlines).labelled[0].read(0, 0, 256, 256)[0] > 0, PLOT.mask) > 0.95
    with pytest.raises(LabelError, match="only if all are georeferenced"):
        teaching_set([image, image], outlines)


def test_masks_are_never_taught_as_images_nor_a_stack_as_one(tmp_path):
    write_image(tmp_path / "0.tif", PLOT.rgb, **BARE)
    write_image(tmp_path / "0.png", BINARY, driver="PNG", **BARE)
    assert [each.source.image.path.name for each in teaching_set(tmp_path, tmp_path).labelled] == ["0.tif"]
    with pytest.raises(LabelError, match="among both the images and the labels"):
        teaching_set([tmp_path / "0.tif", tmp_path / "0.png"], tmp_path)
    with pytest.raises(UsageError, match="as a list"):
        teaching_set(PLOT.rgb, BINARY[[0, 0, 0]])
    cv2.imwritemulti(str(tmp_path / "pages.tif"), list(PLOT.rgb))
    with pytest.raises(ImageError, match="3 pages"):
        teaching_set(tmp_path / "pages.tif", PLOT.mask)


def test_a_16_bit_field_with_no_bright_objects_keeps_the_taught_range():
    noise = np.random.default_rng(0).normal(150, 10, (256, 256))
    signature = teaching_set((noise + 3000 * PLOT.mask).astype("uint16"), PLOT.mask).signature
    assert signature.ranges_for(noise.astype("uint16")) == signature.ranges == (0, 4095)
    assert signature.ranges_for((16 * (noise + 3000 * PLOT.mask)).astype("uint16")) == (0, 65535)


def test_a_few_strokes_teach_the_plain_sequence_and_are_said_to_flatter_it():
    plot, labels = orchard(11, 384), np.full((384, 384), -1, np.int16)
    bare = np.argwhere(cv2.distanceTransform((~plot.mask).view(np.uint8), cv2.DIST_L2, 3) > 9)[:, ::-1]
    for value, places in enumerate([bare[:: len(bare) // 14], plot.crowns[::6, :2].astype(int)]):
        for centre in places.tolist():
            cv2.circle(labels, centre, 6, value, -1)
    model = orthoscribe.teach(plot.rgb, labels, effort="low")
    assert "strokes" in model.summary["notes"][0]
    assert iou(model.predict(plot.rgb) == 1, plot.mask) > 0.7


def test_subfolders_with_the_same_names_keep_their_own_labels(tmp_path):
    for seed, part in enumerate(("north", "south", "west")):
        for kind, bands in (("images", orchard(seed).rgb), ("labels", orchard(seed).numbers[None])):
            (tmp_path / kind / part).mkdir(parents=True)
            write_image(tmp_path / kind / part / "1.tif", bands, **BARE)
    (tmp_path / "labels" / "west" / "1.tif").unlink()
    given = teaching_set(tmp_path / "images", tmp_path / "labels")
    assert [each.image.path.parent.name for each in given.unlabelled] == ["west"]
    for seed, each in enumerate(given.labelled):
        assert ((each.read(0, 0, 256, 256)[0] > 0) == orchard(seed).mask).all()
    (result := tmp_path / "labels" / "result").mkdir()
    write_image(result / "north-1.tif", BINARY, **BARE)
    assert orthoscribe.score(result, tmp_path / "labels")["masks"]["iou"] == 1
    with pytest.raises(LabelError, match="could be those of"):
        teaching_set(tmp_path / "images", (tmp_path / "labels" / "north").rename(tmp_path / "flat"))


def test_labels_in_a_subfolder_of_the_images_are_not_images(tmp_path):
    images, labels = write_plots(tmp_path, range(2))
    given = teaching_set(images, labels.rename(images / "labels"))
    assert (len(given.labelled), given.unlabelled) == (2, [])
