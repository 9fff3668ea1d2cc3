"""Training the click network for a few steps on generated scenes, and the file that comes of it."""

import importlib
import importlib.util
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import require
from orchards import orchard

from orthoscribe.pretrained.clicks import CELLS


@pytest.fixture(scope="module")
def training():
    for package in ("torch", "onnx"):
        require(importlib.util.find_spec(package), f"training needs {package}, which is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "training")
        yield importlib.import_module("train_clicks")


def seeded_episodes(training):
    import torch

    torch.manual_seed(0)
    random, grounds, generated = (
        np.random.default_rng(0),
        [np.moveaxis(orchard(0).rgb, 0, -1).copy()],
        training.generated,
    )
    photos = [make(random, grounds) for make in (generated.houses, generated.pasted_shapes, generated.fields)]
    photos.append(generated.crowns(random, grounds, grounds))
    return training.episodes([training.Source([photo], 1) for photo in photos], random), random


def test_simulated_clicks_lie_on_the_object_and_then_on_the_error(training):
    episodes, random = seeded_episodes(training)
    first, corrections = [], []
    for episode in (next(episodes) for _ in range(40)):
        first += [episode.target[int(y), int(x)] > 0.5 for x, y in episode.inside]
        if episode.correct(np.ones((CELLS, CELLS), np.float32), random):
            corrections += [episode.target[int(y), int(x)] <= 0.5 for x, y in episode.outside]
    assert np.mean(first) > 0.9
    assert len(corrections) > 20 and all(corrections)


def test_the_exported_network_answers_as_the_trained_one(training, tmp_path):
    import torch

    episodes, random = seeded_episodes(training)
    network = training.ClickNetwork()
    untrained = network.head.weight.clone()
    training.fit(network, episodes, 2, random)
    assert not torch.equal(network.head.weight, untrained)
    training.export(network, tmp_path / "clicks.onnx")
    episode = next(episodes)
    inputs = {"cells": episode.network_input()[None], "features": episode.appearance.features[None]}
    (logits,) = onnxruntime.InferenceSession(str(tmp_path / "clicks.onnx")).run(None, inputs)
    assert logits == pytest.approx(network(*map(torch.from_numpy, inputs.values())).detach().numpy(), abs=0.02)
