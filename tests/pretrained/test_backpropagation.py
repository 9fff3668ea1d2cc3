import numpy as np
import pytest
from scipy.special import expit

from orthoscribe.pretrained.backpropagation import ForwardPass
from orthoscribe.pretrained.roads import road_maps, shipped_weights, tuned_network


@pytest.fixture
def rgb(scene):
    return np.ascontiguousarray(np.moveaxis(scene.rgb, 0, -1)[:320, :384])


def test_numpy_and_both_graphs_are_the_same_network(rgb):
    weights = [each.astype(np.float32) for each in shipped_weights()]
    plain, turned = expit(ForwardPass(weights, np.stack([rgb, rgb[::-1, ::-1]])).logits)
    assert plain.max() > 0.5
    assert np.abs(road_maps(rgb).likelihoods - plain).max() < 0.15  # which is rounded to 8 bits
    tunable = tuned_network(shipped_weights())(rgb).likelihoods
    np.testing.assert_allclose(tunable, (plain + turned[::-1, ::-1]) / 2, atol=1e-3)


def test_each_gradient_foretells_the_change_of_the_loss(rgb):
    weights = [each.astype(np.float32) for each in shipped_weights()]
    pictures = np.stack([rgb[:48, :64], rgb[200:248, 200:264]])
    run = ForwardPass(weights, pictures)
    by_logits = np.random.default_rng(0).normal(size=run.logits.shape).astype(np.float32)
    for number, gradient in enumerate(run.gradients(by_logits)):
        step = gradient / np.sum(gradient**2)  # which should add 1 to the loss
        more, less = (
            ForwardPass([*weights[:number], weights[number] + sign * step, *weights[number + 1 :]], pictures).logits
            for sign in (0.5, -0.5)
        )
        assert np.sum((more - less) * by_logits) == pytest.approx(1, abs=0.1), number
