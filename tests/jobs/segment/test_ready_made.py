"""The models that need no labels, and what the cover network adds to taught ones."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
from affine import Affine
from orchards import iou, orchard, park, place, read_band, read_objects
from scenery import write_image

import orthoscribe
from orthoscribe.errors import ModelError
from orthoscribe.jobs.teach.teaching_set import teaching_set
from orthoscribe.segment.operators import OPERATORS
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.teaching.teacher import learn
from orthoscribe.segment.teaching.verifying import verified


@pytest.fixture(scope="module")
def trees():
    return orthoscribe.load_model("trees")


@pytest.fixture(scope="module")
def street(real_data):
    """A tile at 0.1 m, and its canopy."""
    with rasterio.open(real_data / "canopy/train/images/01.tif") as image:
        return image.read()[:3], read_band(real_data / "canopy/train/labels/01.tif") > 0


@pytest.fixture(scope="module")
def taught(real_data, tmp_path_factory):
    """A model of canopy, from the colours of three tiles."""
    folder = tmp_path_factory.mktemp("canopy")
    for part, bands in (("images", 3), ("labels", 1)):
        (folder / part).mkdir()
        for path in sorted((real_data / "canopy/train" / part).iterdir())[1:4]:
            with rasterio.open(path) as tile:
                write_image(folder / part / path.name, tile.read()[:bands], transform=tile.transform)
    return orthoscribe.teach(folder / "images", folder / "labels", effort="low")


@pytest.mark.parametrize(("name", "folder"), [("trees", "canopy"), ("buildings", "buildings-sweden")])
def test_a_ready_made_model_is_named_in_place_of_a_file(cli, real_data, tmp_path, name, folder):
    (tmp_path / name).mkdir()  # a folder of that name is no model
    assert cli("segment", name, real_data / folder / "train/images", "-o", name, "--objects")[0] == 0
    found = orthoscribe.score(tmp_path / name, real_data / folder / "train/labels")
    assert found["masks"]["mean_iou"] > {"trees": 0.57, "buildings": 0.69}[name]
    assert found["objects"]["f1"] > 0.33


def test_a_model_file_of_that_name_comes_first(cli, model, tmp_path):
    assert json.loads(cli("info", "trees", "--json")[1])["ready_made"] == "trees"
    model.save(tmp_path / "trees")
    assert orthoscribe.load_model("trees").summary == model.summary


def test_a_saved_ready_made_model_gives_the_same(trees, tmp_path):
    trees.save(tmp_path / "copy.model")
    found = trees.predict(orchard(0).rgb, pixel_size=0.25)
    assert iou(found == 1, orchard(0).mask) > 0.6
    assert (orthoscribe.load_model(tmp_path / "copy.model").predict(orchard(0).rgb, pixel_size=0.25) == found).all()


@pytest.mark.parametrize(("metres", "least"), [(0.05, 0.9), (0.3, 0.8), (0.6, 0.6), (1.0, 0.5)])
def test_trees_are_found_at_any_resolution(trees, street, metres, least):
    rgb, _ = street
    blend = cv2.INTER_AREA if metres > 0.1 else cv2.INTER_CUBIC
    scaled = np.stack([cv2.resize(band, None, fx=0.1 / metres, fy=0.1 / metres, interpolation=blend) for band in rgb])
    found = cv2.resize(trees.predict(scaled, pixel_size=metres), rgb.shape[1:], interpolation=cv2.INTER_NEAREST)
    assert iou(found == 1, trees.predict(rgb, pixel_size=0.1) == 1) > least


def test_trees_are_found_in_grey_and_in_16_bits(trees, street):
    rgb, _ = street
    usual = trees.predict(rgb, pixel_size=0.1) == 1
    assert iou(trees.predict(rgb.astype(np.uint16) * 16, pixel_size=0.1) == 1, usual) > 0.85
    assert iou(trees.predict(rgb.mean(axis=0, keepdims=True).astype(np.uint8), pixel_size=0.1) == 1, usual) > 0.55


def test_satellite_imagery_is_refused(trees, tmp_path):
    image = write_image(tmp_path / "a.tif", orchard(0).rgb, transform=place() @ Affine.scale(40))
    with pytest.raises(ModelError, match="measure 10 m"):
        trees.segment(image, tmp_path / "mask.tif")


def test_real_heights_clear_the_ground_and_part_the_crowns(trees, real_data, tmp_path):
    image, heights = (real_data / "lidar" / part / "TEAK_058.tif" for part in ("images", "heights"))
    without = trees.segment(image, tmp_path / "a.tif", objects=True)
    helped = trees.segment(image, tmp_path / "b.tif", objects=True, height=heights)
    tall = np.mean(read_band(heights) > 2)
    assert abs(helped.cover - tall) < 0.08 < abs(without.cover - tall)
    assert (helped.objects > without.objects, helped.notes) == (True, [])
    assert read_objects(tmp_path / "b.gpkg")[1]["height_m"].min() > 1.5


def test_trees_are_found_by_the_picture_alone_where_the_heights_end(trees):
    heights = park(0)[1].copy()
    heights[:, 64:] = np.nan
    plain, helped = (trees.predict(orchard(0).rgb, pixel_size=0.25, height=each) for each in (None, heights))
    assert (helped.max(), (plain == helped)[:, 80:].all()) == (1, True)


def test_a_taught_model_gives_the_same_for_a_piece_a_mirror_image_and_in_autumn(taught, street):
    rgb, truth = street
    whole = taught.predict(rgb) == 1
    assert iou(whole, truth) > 0.5
    assert iou(taught.predict(rgb[:, 416:, :608].copy())[100:-100, 100:-100] == 1, whole[516:-100, 100:508]) > 0.9
    assert iou(taught.predict(rgb[:, ::-1, ::-1].copy())[::-1, ::-1] == 1, whole) > 0.85
    autumn = np.stack([0.75 * rgb[0] + 0.37 * rgb[1], 0.97 * rgb[1], 0.92 * rgb[2]]).clip(0, 255).astype(np.uint8)
    assert iou(taught.predict(autumn) == 1, whole) > 0.65


def test_a_taught_model_leans_on_the_network_where_the_imagery_is_unlike(taught, real_data, tmp_path):
    found = taught.segment(real_data / "rasters/santa_monica_2020_41.tif", tmp_path / "mask.tif")
    assert 0.05 < found.cover < 0.25  # a motorway and roofs, with some trees
    found = taught.segment(real_data / "rasters/OSBS_029.tif", tmp_path / "pines.tif")
    assert 0.3 < found.cover < 0.65  # an open wood, all of which the raw network takes for trees


def test_a_policy_that_finds_nothing_on_its_own_examples_is_replaced(plots):
    learned = learn(teaching_set(*plots).labelled, OPERATORS, effort="low")
    recipe, plainest = learned.recipe, (*next(iter(learned.recipe.networks)), "threshold 0.5")
    assert verified(recipe, learned.examples, 0.9, plainest).policies == recipe.policies
    blind = replace(recipe, policies=recipe.policies | {"low": Policy.fixed("", ("brightness", "threshold 0.7"))})
    assert verified(blind, learned.examples, 0.9, plainest).policies["low"].sequences == [plainest]
