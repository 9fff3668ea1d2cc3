import cv2
import numpy as np
import pytest
from conftest import require
from orchards import iou, orchard, place, write_plots
from scenery import write_image

import orthoscribe
from orthoscribe.errors import ModelError, UsageError
from orthoscribe.labels import Labels
from orthoscribe.segment import OPERATORS, operator
from orthoscribe.segment.operator import Library
from orthoscribe.segment.operators import deep
from orthoscribe.segment.operators.fine_tuned import fine_tuned
from orthoscribe.segment.pipeline import Pipeline
from orthoscribe.segment.teaching.examples.example import Example
from orthoscribe.segment.teaching.fitting import CrossFitter
from orthoscribe.segment.tokens import TONE_SHARES, Scene
from orthoscribe.windows import Box

STEP = 4
LIBRARY = Library(OPERATORS, STEP)
BEFORE = {"image": (), "features": ("colour and texture",), "probability": ("greenness",)}
BEFORE["mask"] = ("greenness", "threshold 0.5")


def result(each, picture, tones):
    scene = Scene(picture, np.ones(picture.shape[1:], bool), tones, tones * 0.8 + 20, STEP)
    return each.function(Pipeline(LIBRARY, scene, {})[BEFORE[each.takes]])


def tones_of(picture):
    return np.quantile(picture.reshape(len(picture), -1), TONE_SHARES, axis=1).T


@pytest.mark.parametrize("each", [each for each in OPERATORS if each is not deep.probe], ids=lambda each: each.key)
def test_an_operator_takes_any_bands_and_any_flat_image_and_keeps_to_its_margin(each):
    rgb = orchard(0, 512).rgb
    for picture in (np.concatenate([rgb, rgb])[:, :64, :48].copy(), np.zeros((3, 8, 8), np.uint8)):
        assert np.isfinite(result(each, picture, tones_of(picture))).all()
    whole, half = (result(each, picture, tones_of(rgb)).astype(float) for picture in (rgb, rgb[..., :384].copy()))
    steps = (*BEFORE[each.takes], each.key)
    far = (384 - LIBRARY.margin(steps)) * whole.shape[-1] // 512
    spread = whole.std(axis=(-2, -1), keepdims=True) + 1e-3
    changes = np.abs(whole[..., :far] - half[..., :far]) / spread
    # The cover network sees farther than any margin that is worth its time, but what lies there counts for little.
    assert changes.mean() < 0.05 if "network" in each.key or each.imagery == "none" else changes.max() < 0.25


def test_sequences_are_well_typed_bounded_in_depth_and_use_each_family_once():
    sequences = list(LIBRARY.sequences(4, lambda _: True))
    assert len(set(map(frozenset, sequences))) == len(sequences) > 500
    assert {len(steps) for steps in sequences} == {2, 3, 4}
    for steps in sequences:
        operators = [LIBRARY[key] for key in steps]
        assert [each.takes for each in operators] + ["mask"] == ["image"] + [each.gives for each in operators]
        assert len({each.family for each in operators}) == len(steps)


def test_a_shared_beginning_is_run_and_charged_once():
    calls = []

    @operator("image", "probability", margin=0, cost=160)
    def counted(token):
        calls.append(token)
        return token.scene.lightness(STEP)

    library, rgb = Library([*OPERATORS, counted], STEP), orchard(0).rgb
    run = Pipeline(library, Scene(rgb, np.ones(rgb.shape[1:], bool), tones_of(rgb), tones_of(rgb), STEP), {})
    masks = [run[steps] for steps in library.sequences(4, lambda way: not library[way[-1]].learned, ("counted",))]
    assert (len(calls), len(masks) > 50) == (1, True)
    first, second = ("counted", "threshold 0.3"), ("counted", "threshold 0.4")
    assert library.cost(first, second) - library.cost(first) == pytest.approx(1 / STEP**2)


@operator("image", "probability", margin=1, cost=20)
def dark_green(token):
    light = token.scene.lightness(token.scene.step)
    return cv2.medianBlur(np.clip(2.5 - 5 * light, 0, 1), 3)


def test_a_users_operator_is_taught_with_saved_and_asked_for_on_loading(plots, tmp_path):
    thresholds = [each for each in OPERATORS if each.family == "threshold"]
    model = orthoscribe.teach(*plots, operators=[*thresholds, dark_green], prune=False)
    model.save(tmp_path / "own.model")
    with pytest.raises(ModelError, match="dark_green"):
        orthoscribe.load_model(tmp_path / "own.model")
    loaded = orthoscribe.load_model(tmp_path / "own.model", operators=[dark_green])
    assert iou(loaded.predict(orchard(9).rgb) == 1, orchard(9).mask) > 0.5


def test_a_wrong_operator_is_named(plots):
    with pytest.raises(UsageError, match="backward"):
        operator("mask", "image", margin=0, cost=1, key="backward")(lambda token: token.values)
    misshapen = operator("image", "mask", margin=0, cost=1, key="misshapen")(lambda token: token.values)
    with pytest.raises(UsageError, match="misshapen"):
        orthoscribe.teach(*plots, operators=[misshapen])


def test_the_dinov2_probe_finds_the_trees_that_a_blank_probability_does_not():
    require(deep.installed(), "the deep extra is not installed")
    blank = operator("image", "probability", margin=0, cost=1, key="blank")(lambda token: np.full((64, 64), 0.5))
    library, steps, examples = Library([blank, deep.probe], STEP), ("blank", deep.probe.key), []
    for seed, (rgb, numbers, _) in enumerate(map(orchard, range(4))):
        known = np.ones(numbers.shape, bool)
        scene = Scene(rgb, known, tones_of(rgb), tones_of(rgb), STEP)
        examples.append(Example(seed, Box(0, 0, 256, 256), scene, Labels.of_target(numbers, known), fold=seed % 2))
    CrossFitter(library, examples, 40_000, seed=0, aerial=False)(steps)
    # Marking everything gets its cover.
    assert np.mean([each.reward(each.held_out[steps]) - np.mean(each.labels.classes) for each in examples]) > 0.15


def test_the_fine_tuned_network_learns_a_target_that_it_did_not_know(tmp_path, monkeypatch):
    monkeypatch.setattr("orthoscribe.pretrained.cover_tuning._STEPS", 30)
    images, labels = write_plots(tmp_path, range(3))
    for seed in range(3):
        write_image(labels / f"{seed}.tif", np.uint8(~orchard(seed).mask)[None], transform=place(seed))
    operators = [each for each in OPERATORS if each is not deep.probe and "context" not in each.key]
    orthoscribe.teach(images, labels, effort="high", operators=operators).save(tmp_path / "tuned.model")
    loaded = orthoscribe.load_model(tmp_path / "tuned.model")
    ((_, (network,)),) = [each for each in loaded.recipe.networks.items() if each[0][-1] == fine_tuned.key]
    rgb = orchard(9).rgb
    scene = Scene(rgb, np.ones(rgb.shape[1:], bool), tones_of(rgb), tones_of(rgb), STEP, metres=0.25)
    assert iou(fine_tuned.tuner.run(scene, 1, network) > 0.5, ~orchard(9).mask) > 0.85
    assert iou(loaded.predict(orchard(9).rgb) == 1, ~orchard(9).mask) > 0.8
