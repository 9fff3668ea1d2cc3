"""Labels as labelme, COCO, Pascal VOC and DeepForest keep them."""

import base64
import json

import cv2
import numpy as np
import pytest
import shapely
from affine import Affine
from orchards import iou, orchard, place, write_polygons
from scenery import write_image

import orthoscribe
from orthoscribe.errors import LabelError
from orthoscribe.jobs.labels.annotation_formats import read_annotations
from orthoscribe.jobs.teach.teaching_set import teaching_set

SEEDS = (0, 1)


def outlines(seed, boxes=False):
    shapes = orchard(seed).outlines(Affine.identity())
    return shapely.envelope(shapes) if boxes else shapes


def rings(seed, boxes=False):
    return [shapely.get_coordinates(shape)[:-1].tolist() for shape in outlines(seed, boxes)]


def write_labelme(path, shapes, image="old name.tif"):
    path.write_text(json.dumps({"shapes": shapes, "imagePath": image, "imageWidth": 256, "imageHeight": 256}))
    return path


def labelme(folder, boxes=False):
    for seed in SEEDS:
        kind = "rectangle" if boxes else "polygon"
        write_labelme(
            folder / f"{seed}.json", [{"label": "tree", "points": r, "shape_type": kind} for r in rings(seed)]
        )
    return folder


def write_coco(path, segmentations, names):
    images = [{"id": 7 - seed, "file_name": name, "width": 256, "height": 256} for seed, name in enumerate(names)]
    entries = [{"image_id": 7 - seed, "segmentation": each} for seed, own in enumerate(segmentations) for each in own]
    path.write_text(json.dumps({"images": images, "annotations": entries}))
    return path


def coco(folder, boxes=False):
    flat = [[[np.ravel(ring).tolist()] for ring in rings(seed, boxes)] for seed in SEEDS]
    return write_coco(folder / "all.json", flat, [f"C:\\plots\\{seed}.tif" for seed in SEEDS])


def coco_runs(folder, boxes=False):
    def runs(mask):
        ends = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False, append=not mask[-1, -1]))
        return [] if boxes else {"size": [256, 256], "counts": np.diff(ends, prepend=0).tolist()}

    masks = [[runs(orchard(seed).numbers == k) for k in np.unique(orchard(seed).numbers)[1:]] for seed in SEEDS]
    return write_coco(folder / "all.json", masks, [f"plots/{seed}.tif" for seed in SEEDS])


def voc(folder, boxes=False):
    for seed in SEEDS:
        points = ["".join(f"<x{k}>{x}</x{k}><y{k}>{y}</y{k}>" for k, (x, y) in enumerate(r, 1)) for r in rings(seed)]
        shapes = ["<bndbox/>" if boxes else f"<bndbox/><polygon>{each}</polygon>" for each in points]
        objects = "".join(f"<object><name>tree</name>{shape}</object>" for shape in shapes)
        (folder / f"{seed}.xml").write_text(f"<annotation><filename>{seed}.tif</filename>{objects}</annotation>")
    return folder


def deepforest(folder, boxes=False):
    rows = [f'{seed}.tif,Tree,"{shape.wkt}"\n' for seed in SEEDS for shape in outlines(seed, boxes)]
    (folder / "all.csv").write_text("image_path,label,geometry\n" + "".join(rows))
    return folder / "all.csv"


FORMATS = [labelme, coco, coco_runs, voc, deepforest]


@pytest.fixture
def images(tmp_path):
    """Also writes their true masks into `result`. The last image has no labels."""
    for name in ("images", "result", "labels"):
        (tmp_path / name).mkdir()
    for seed in (*SEEDS, 2):
        plot, where = orchard(seed), {"transform": place(seed)} if seed else {"transform": None, "crs": None}
        write_image(tmp_path / "images" / f"{seed}.tif", plot.rgb, **where)
        write_image(tmp_path / "result" / f"{seed}.tif", plot.mask[None].astype("uint8"), **where)
    (tmp_path / "images" / "2.xml").write_text("<metadata/>")
    return tmp_path / "images"


@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.parametrize("write", FORMATS)
def test_every_format_teaches_and_scores(images, write, beside):
    written = write(images if beside else images.with_name("labels"))
    labels = images if beside else written
    given = teaching_set(images, labels)
    assert (len(given.unlabelled), given.notes) == (1, [])
    for seed, each in zip(SEEDS, given.labelled, strict=True):
        _, objects, known = each.read(0, 0, 256, 256)
        assert known.all()
        assert objects.max() >= len(orchard(seed).crowns)
        assert iou(objects > 0, orchard(seed).mask) > 0.95
    scores = orthoscribe.score(images.with_name("result"), labels)
    assert (scores["masks"]["iou"] > 0.95, scores["masks"]["files"], scores["left_out"]) == (True, 2, ["2"])


@pytest.mark.parametrize("write", FORMATS)
def test_boxes_are_refused_since_outlines_are_needed(images, write):
    with pytest.raises(LabelError, match=r"has boxes .* outlines are needed"):
        teaching_set(images, write(images, boxes=True))


def test_objects_alone_are_scored_on_the_image_beside_the_labels(images):
    objects = write_polygons(images.with_name("1.gpkg"), orchard(1).outlines(place(1)))
    assert orthoscribe.score(objects, coco(images))["objects"]["f1"] == 1


def test_compressed_runs_are_unpacked(tmp_path):
    # The runs are 6, 40, 3, 2, 1 and 48; the last three are stored as -38, -2 and 46.
    path = write_coco(tmp_path / "a.json", [[{"size": [10, 10], "counts": "6X13jNN^1"}]], ["a.png"])
    (shape,) = (each.shape for each in read_annotations(path)[0].shapes())
    rows, cols = np.indices((10, 10)) + 0.5
    expected = np.repeat([0, 1, 0, 1, 0, 1], [6, 40, 3, 2, 1, 48]).reshape(10, 10).T
    assert (shapely.contains_xy(shape, cols, rows) == expected).all()


def test_labelmes_circles_masks_holes_and_ignored_ground(images):
    picture = base64.b64encode(cv2.imencode(".png", np.full((10, 20), 255, "uint8"))[1]).decode()
    shapes = [
        {"label": "tree", "shape_type": "circle", "points": [[50, 50], [50, 80]]},
        {"label": "_background_", "shape_type": "circle", "points": [[50, 50], [50, 60]]},
        {"label": "tree", "shape_type": "mask", "points": [[100, 10], [119, 19]], "mask": picture},
        {"label": "__ignore__", "points": [[0, 128], [256, 128], [256, 256], [0, 256]]},
    ]
    rows, cols = np.indices((256, 256)) + 0.5
    truth = (np.abs(np.hypot(rows - 50, cols - 50) - 20) < 10) | (rows > 128)
    truth[10:20, 100:120] = True
    mask = write_image(images.with_name("mask.tif"), truth[None].astype("uint8"))
    assert orthoscribe.score(mask, write_labelme(images / "a.json", shapes))["masks"]["iou"] > 0.99


def test_an_image_that_a_shared_file_only_lists_is_not_background(images):
    path = write_coco(images / "all.json", [[[np.ravel(ring).tolist()] for ring in rings(0)]], ["0.tif", "1.tif"])
    assert len(teaching_set(images, path).labelled) == 1


def test_annotations_that_do_not_fit_are_refused_with_the_cause(images):
    path = coco(images)
    with pytest.raises(LabelError, match=r"256 x 256 pixels, but .* is 200 x 256"):
        teaching_set(write_image(images.with_name("0.tif"), orchard(0).rgb[..., :200]), path)
    path.write_text(path.read_text()[:-50])
    with pytest.raises(LabelError, match=r"all\.json is damaged"):
        teaching_set(images, images)
    with pytest.raises(LabelError, match=r"Both 'a/0\.tif'"):
        teaching_set(images, write_coco(path, [], ["a/0.tif", "b/0.tif"]))


def test_a_renamed_file_does_not_also_label_the_image_that_it_still_names(images):
    write_labelme(images / "0.json", [{"label": "tree", "points": ring} for ring in rings(0)], "1.tif")
    assert [each.source.image.path.name for each in teaching_set(images, images).labelled] == ["0.tif"]
